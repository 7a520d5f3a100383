import json
import zipfile
from dataclasses import replace

import pytest

from analysis.errors import InputError
from analysis.formats import write
from analysis.formats.corpus import read_corpus
from analysis.lint import lint
from tests.analysis.formats.samples import PLAIN, SAMPLES, annotation, jams, lab, load, regions, spans
from tests.support.corpora import DATA, needs_data, needs_unpublished_data

LONG = lab([(0, 50, "A"), (50, 200, "B")])
OTHER = lab([(0, 30, "A"), (30, 101, "B")])


@pytest.fixture
def corpus(tmp_path):
    def make(files, *below):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return read_corpus([tmp_path.joinpath(*below)])

    return make


def outline(corpus):
    return {s.name: {r.annotator: " ".join(r.structure.names) for r in s.readings} for s in corpus.songs}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.phrases.lab": lab(), "a.sections.lab": lab()}, {"a": {"": "sections phrases"}}),
        ({"a.sections.lab": lab(), "a.motifs.lab": lab()}, {"a": {"": "sections motifs"}}),
        ({"a_l.lab": lab(), "a_s.lab": lab(), "b_s.lab": lab()}, {"a": {"": "sections phrases"}, "b": {"": "phrases"}}),
        ({"a/sections.lab": lab(), "a/phrases.lab": lab()}, {"a": {"": "sections phrases"}}),
        (
            {"a.annotator1.lab": lab(), "a.annotator2.lab": LONG},
            {"a": {"annotator1": "sections", "annotator2": "sections"}},
        ),
        ({"a.5.phrases.lab": lab(), "a.8.phrases.lab": lab()}, {"a": {"5": "phrases", "8": "phrases"}}),
        ({"Band.One.lab": lab(), "Band.Two.lab": LONG}, {"Band.One": {"": "sections"}, "Band.Two": {"": "sections"}}),
        ({"Mr. A.lab": lab(), "Mr. B.lab": lab()}, {"Mr. A": {"": "sections"}, "Mr. B": {"": "sections"}}),
        ({"x/a.lab": lab(), "y/a.lab": OTHER}, {"a": {"x": "sections", "y": "sections"}}),
        ({"x/01.lab": lab(), "y/01.lab": LONG}, {"x - 01": {"": "sections"}, "y - 01": {"": "sections"}}),
        ({"small.lab": lab(), "markers.csv": lab()}, {"markers": {"": "sections"}, "small": {"": "sections"}}),
        ({"a/labels.txt": lab(), "b/labels.txt": OTHER}, {"a": {"": "sections"}, "b": {"": "sections"}}),
        ({"a/rater1.lab": lab(), "a/rater2.lab": OTHER}, {"a": {"rater1": "sections", "rater2": "sections"}}),
        (
            {"a/x.lab": lab(), "a/y.lab": OTHER, "b/x.lab": LONG, "b/y.lab": LONG},
            {name: {"x": "sections", "y": "sections"} for name in "ab"},
        ),
        ({"a.lab": lab(), "a.jams": jams(annotation(PLAIN, annotator="me"))}, {"a": {"me": "sections"}}),
    ],
)
def test_files_are_grouped_into_songs_by_name_folder_and_length(corpus, files, expected):
    assert outline(corpus(files)) == expected


@pytest.mark.parametrize("below", [(), ("annotations",)])
def test_the_salami_layout_takes_annotators_from_its_table_and_prefers_raw_files(corpus, below):
    found = corpus(
        {
            "metadata/metadata.csv": "SONG_ID,ANNOTATOR1,ANNOTATOR2,SONG_DURATION,SONG_TITLE,GENRE,XEQS1\n"
            "2,5,8,100,A_B,Pop,",
            "annotations/2/textfile1.txt": SAMPLES["salami"][1],
            "annotations/2/textfile1b.txt": "0\tA\n100\tEnd",
            "annotations/2/parsed/textfile1_uppercase.txt": "0\tZ\n100\tEnd",
            "annotations/2/parsed/textfile2_uppercase.txt": "0\tA\n100\tEnd",
            "annotations/2/parsed/textfile2_lowercase.txt": "0\ta\n100\tEnd",
        },
        *below,
    )
    (song,) = found.songs
    assert outline(found) == {
        "2": {"5": "sections phrases functions", "5b": "sections functions", "8": "sections phrases"}
    }
    assert (song.title, song.duration, song.metadata) == ("A B", 100, {"genre": "Pop"})
    assert (spans(song)[0][2], song.readings[1].provenance) == ("A", {"version_of": "5"})


def test_the_harmonix_table_gives_the_end_that_a_file_lacks(corpus):
    found = corpus({"metadata.csv": 'File,Title,Duration\n01_a,"1, 2",9.5\n', "segments/01_a.txt": "0 A\n5 B\n"})
    assert (found.songs[0].title, spans(found.songs[0])[-1]) == ("1, 2", (5, 9.5, "B"))


def test_a_table_may_say_whose_each_file_is(corpus):
    table = "My list\nFile;Song;Annotator;Title\nx1.lab;tune;Annotator 1;A tune\nx2.lab;tune;Annotator 2;A tune\n"
    found = corpus({"metadata.csv": table, "x1.lab": lab(), "x2.lab": OTHER})
    assert outline(found) == {"tune": {"Annotator 1": "sections", "Annotator 2": "sections"}}
    assert found.songs[0].title == "A tune"


def test_audio_is_paired_by_name_whatever_its_case_and_punctuation(corpus):
    names = ["labels/01_-_Help.lab", "labels/1-11.lab", "audio/01 help.MP3", "audio/11-1.wav"]
    found = corpus(dict.fromkeys(names, lab()))
    assert {song: entry.name for song, entry in found.audio.items()} == {"01_-_Help": "01 help.MP3", "11-1": "11-1.wav"}


def test_one_bad_file_is_reported_and_other_kinds_of_file_are_passed_over(corpus):
    found = corpus(
        {
            "good.lab": lab(),
            "bad.lab": "?",
            "README.txt": "1 thing",
            "list.csv": "a,b",
            "good.beats.txt": "1",
            "._a.lab": "?",
        }
    )
    assert list(outline(found)) == ["good"]
    assert [remark.path.rpartition("/")[2] for remark in found.failures] == ["bad.lab"]
    skipped = sorted(remark.path.rpartition("/")[2] for remark in found.skipped)
    assert skipped == ["._a.lab", "README.txt", "good.beats.txt", "list.csv"]


def test_one_overlap_in_a_label_studio_export_does_not_hold_back_the_other_tasks(corpus):
    results = regions([(0, 7, "A"), (5, 9, "B")]), regions()
    tasks = [{"id": n, "data": {}, "annotations": [{"result": result}]} for n, result in enumerate(results, 1)]
    found = corpus({"project.json": json.dumps(tasks)})
    assert list(outline(found)) == ["task-2"]
    assert "region 1 of task 1 and region 2 of task 1 overlap" in found.failures[0].message


def test_a_corpus_too_large_to_hold_is_refused(corpus, monkeypatch):
    monkeypatch.setattr("analysis.formats.corpus.MAX_CORPUS_SEGMENTS", 5)
    with pytest.raises(InputError, match="over 5 segments"):
        corpus({"a.lab": lab(), "b.lab": lab()})


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="gone: there is no such file"):
        read_corpus([tmp_path / "gone"])


def test_a_zip_reads_like_its_folder_and_its_paths_cannot_leave_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in (
            "set/a.sections.lab",
            "set/a.phrases.lab",
            "__MACOSX/set/b.lab",
            "../c.lab",
            "/d.lab",
            "C:\\e.lab",
        ):
            archive.writestr(name, lab())
    found = read_corpus([tmp_path / "all.zip"])
    assert outline(found) == {"a": {"": "sections phrases"}}
    assert [remark.message for remark in found.failures] == ["its path leaves the zip's folder"] * 3


@needs_data("salami")
def test_all_of_salami_loads_and_lint_finds_its_known_faults():
    found = read_corpus([DATA / "salami"])
    assert (len(found.songs), sum(len(song.readings) for song in found.songs), found.failures) == (1359, 2247, ())
    findings = lint(found.songs)
    assert 590 < sum(finding.check == "not_nested" for finding in findings) < 630
    assert [finding.song for finding in findings if finding.check == "ends_differ"] == ["382", "412", "418", "1034"]


@needs_data("harmonix")
def test_all_of_harmonix_loads():
    found = read_corpus([DATA / "harmonix"])
    assert (len(found.songs), found.failures, found.skipped) == (912, (), ())


@needs_unpublished_data
@needs_data("formats", "harmonix")
def test_real_files_load_or_are_refused_for_a_good_reason():
    found = read_corpus([DATA / "formats", DATA / "harmonix"])
    assert len(found.songs) == 912 + 29
    refused = {remark.path.rpartition("/")[2][:9]: remark.message for remark in (*found.failures, *found.skipped)}
    reasons = {"SALAMI_11": "0.2", "old_jams.": "0.2", "RM-C025_A": "empty", "audio_cla": "not a structure"}
    reasons |= {"spinetail": "overlap", "cold_fore": "overlap"}  # birdsong
    reasons |= {"SOURCES.t": "its name"}
    assert refused.keys() == reasons.keys()
    assert all(reasons[name] in refused[name] for name in reasons)


@needs_data("segmxml", "spam")
@pytest.mark.parametrize(
    ("folder", "format", "readings"), [("segmxml", "segmxml", 1), ("segmxml", "jams", 1), ("spam", "jams", 5)]
)
def test_real_corpora_are_unchanged_by_export_and_import(folder, format, readings):
    for song in read_corpus([DATA / folder]).songs:
        written = write(song, format)
        ((name, data),) = written.files.items()
        assert (replace(load(data, name).song, name=song.name), written.losses, len(song.readings)) == (
            song,
            (),
            readings,
        )
