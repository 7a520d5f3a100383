"""Which files are one song, and what is said about it."""

import random
import unicodedata
import zipfile

import pytest

from analysis.errors import InputError
from analysis.formats.corpus import read_corpus
from analysis.formats.layouts import AmbiguousLayoutError, Layout
from tests.analysis.formats.samples import PLAIN, SAMPLES, annotation, jams, lab
from tests.analysis.formats.test_cases import CASES
from tests.support.corpora import DATA, needs_data

TITLES = ["Help!", "Mr. Blue", "01_-_Come_On", "Café 2", "0042", "I Feel Fine", "Rāga_l_x", "A-B", "Op.27", "Small"]
PEOPLE = ["anna", "Ben K", "worker_17", "annotator3", "Zoë", "P4"]
LAYOUTS = [
    "{song}.lab",
    "{song}.{level}.lab",
    "{song}_{level}.lab",
    "{level}/{song}.lab",
    "{song}/{level}.lab",
    "{song}/form.lab",
    "{song}/{song}.lab",
    "{song}.{annotator}.lab",
    "{song}.{annotator}.{level}.lab",
    "{annotator}/{song}.lab",
    "{annotator}/{song}.{level}.lab",
    "{annotator}/{song}_{level}.lab",
    "{annotator}/{level}/{song}.lab",
    "{annotator}/{song}/{level}.lab",
    "{annotator}/{song}/labels.txt",
    "{annotator}/*/{song}.lab",
    "{level}/{annotator}/{song}.lab",
    "{song}/{annotator}.lab",
    "{song}/{annotator}.{level}.lab",
    "{song}/{annotator}/{level}.lab",
]


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(corpus):
    return {
        (song.name, reading.annotator, level.name): [(a, b, segment.label) for a, b, segment in level.spans()]
        for song in corpus.songs
        for reading in song.readings
        for level in reading.structure.levels
    }


def random_corpus(layout, chance):
    """Songs of different lengths, whose annotators end up to a second apart."""
    titles = chance.sample(TITLES, chance.randint(2, 6))
    people = chance.sample(PEOPLE, chance.randint(2, 4)) if "{annotator}" in layout else [""]
    levels = ["sections", "phrases", "functions"][: chance.randint(2, 3) if "{level}" in layout else 1]
    corpus = {}
    for title, length in zip(titles, chance.sample(range(100, 400, 30), len(titles)), strict=True):
        for person in people:
            for level in levels:
                times = [0, *sorted(chance.sample(range(5, 95), 3)), length + chance.randrange(5) / 4]
                corpus[title, person, level] = [(times[n], times[n + 1], chance.choice("ABC")) for n in range(4)]
    return corpus


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_random_corpus_reads_back_the_same_whether_its_layout_is_given_or_recognised(tmp_path, layout):
    for seed in range(12):
        corpus = random_corpus(layout, random.Random(f"{layout} {seed}"))
        paths = {key: layout.format(song=key[0], annotator=key[1], level=key[2]).replace("*", "x") for key in corpus}
        save(folder := tmp_path / str(seed), {paths[key]: lab(rows) for key, rows in corpus.items()})
        for given in (None, layout):
            found = read_corpus([folder], layout=given)
            assert contents(found) == corpus
            assert found.layout == Layout((layout,), *(len(set(names)) for names in zip(*corpus, strict=True)))


@pytest.mark.parametrize(
    ("case", "layout"),
    [
        ("folder_per_song", Layout(("{song}/form.lab",), 3, 1, 1)),
        ("same_title", Layout(("{song}.lab",), 2, 1, 1)),
        ("coarse_fine", Layout(("{level}/{song}.csv",), 1, 1, 2)),
        ("upper_case_suffix", Layout(("{song}_{level}.lab",), 2, 1, 2)),
    ],
)
def test_a_folder_gives_its_right_songs(case, layout):
    assert read_corpus([CASES / case]).layout == layout


@pytest.mark.parametrize(
    ("ends", "songs"),
    [
        ({"a/x": 200, "a/y": 201, "b/x": 100, "c/y": 150, "c/z": 150}, {"a": "xy", "b": "x", "c": "yz"}),
        ({"a/w": 200, "a/x": 201, "b/y": 100, "b/z": 100, "c/v": 50}, {"a": "wx", "b": "yz", "c": "v"}),
        ({"x/a": 200, "y/a": 201, "x/b": 300, "y/b": 285, "z/c": 99}, {"a": "xy", "b": "xy", "c": "z"}),
        ({"a_rater_1": 200, "a_rater_2": 100}, {"a": "rater_1rater_2"}),
        ({"No.1": 400, "No.2": 380}, {"No.1": "", "No.2": ""}),
        ({"x/Melody": 200, "y/Melody": 200}, {"Melody": "xy"}),
        ({"large/a": 200, "small/a": 200}, {"a": ""}),
        ({"Help": 140, "Help.live": 180}, {"Help": "", "Help.live": ""}),
        ({"Help": 140, "Help.anna": 140}, {"Help": "annareading2"}),
        ({"St.Louis": 200, "St.Thomas": 210}, {"St.Louis": "", "St.Thomas": ""}),
        ({"x/a": 600, "y/a": 607, "x/b": 300, "y/c": 900}, {"x - a": "", "y - a": "", "b": "", "c": ""}),
        ({"x/a": 600, "y/a": 600, "x/b": 300, "y/c": 900}, {"a": "xy", "b": "x", "c": "y"}),
    ],
)
def test_uneven_corpora_are_joined_only_as_far_as_their_lengths_show(tmp_path, ends, songs):
    save(tmp_path, {f"{name}.lab": lab([(0, end, name)]) for name, end in ends.items()})
    assert {s.name: "".join(r.annotator for r in s.readings) for s in read_corpus([tmp_path]).songs} == songs


def test_namesakes_that_are_equally_long_by_chance_do_not_make_concerts_people(tmp_path):
    lengths = {"Todi": (600, 600), "Kalyani": (300, 500), "Tillana": (200, 330)}
    files = {f"{title} {'AB'[n]}/{title}.lab": lab([(0, lengths[title][n], "A")]) for title in lengths for n in (0, 1)}
    save(tmp_path, files)
    assert read_corpus([tmp_path]).layout == Layout(("{song}.lab",), 6, 1, 1)


def test_the_keys_chords_and_beats_beside_a_corpus_are_no_annotators(tmp_path):
    others = {
        "keylab/album/a.lab": "0\t1\tSilence\n1\t100\tKey\tE:minor\n",
        "majmin/album/a.lab": lab([(n * 10, n * 10 + 10, "NX"[n % 2]) for n in range(10)]),
        "beats/album/a.txt": "".join(f"{n * 0.53:.2f}\t{n % 4 + 1}\t{n // 4 + 1}\n" for n in range(188)),
    }
    save(tmp_path, others | {"seglab/album/a.lab": lab()})
    found = read_corpus([tmp_path])
    assert (found.layout, len(found.skipped), found.failures) == (Layout(("{song}.lab",), 1, 1, 1), 3, ())


def test_an_annotator_who_shares_a_method_s_name_stays_a_person(tmp_path):
    for name in ("logan", "chai", "foote"):
        (tmp_path / f"song.{name}.lab").write_text("0\t10\tA\n10\t20\tB\n")
    (song,) = read_corpus([tmp_path]).songs
    kinds = {reading.annotator: reading.kind for reading in song.readings}
    assert kinds == {"logan": "human", "chai": "human", "foote": "algorithm"}


def test_spams_annotators_count_once_where_both_of_its_forms_are_there(tmp_path):
    layers = {f"original_references/Colin/a_{size}.svl": SAMPLES["svl"][1] for size in "ls"}
    save(tmp_path, layers | {"references/a.jams": jams(annotation(PLAIN, annotator="Colin Hua"))})
    found = read_corpus([tmp_path])
    assert (set(contents(found)), len(found.skipped)) == ({("a", "Colin Hua", "sections")}, 2)


def test_a_duration_that_is_no_time_is_named():
    (note,) = read_corpus([CASES / "bad_duration"]).notes
    assert "metadata.csv: line 2, column 'duration': 'about 95'" in str(note)


def test_sessions_subtitles_and_video_are_read():
    found = read_corpus([CASES / "unread"])
    assert ([song.name for song in found.songs], set(found.audio)) == (["labels", "other", "session"], {"clip", "tone"})


def test_many_folders_with_one_file_name_are_songs_though_some_are_equally_long(tmp_path):
    save(tmp_path, {f"{n:04}/mine.lab": lab([(0, 150 + n // 2, "A")]) for n in range(200)})
    assert read_corpus([tmp_path]).layout == Layout(("{song}/*.lab",), 200, 1, 1)


def test_where_two_patterns_fit_both_are_named_and_each_can_be_given(tmp_path):
    save(tmp_path, {f"{a}/{b}.phrases.lab": lab([(0, 30, a + b)]) for a in "xy" for b in ("one", "two", "six")})
    with pytest.raises(AmbiguousLayoutError, match=r'--layout "\{annotator\}/\{song\}.* or --layout') as raised:
        read_corpus([tmp_path])
    assert [(choice.songs, choice.annotators) for choice in raised.value.choices] == [(3, 2), (2, 3)]
    assert [read_corpus([tmp_path], layout=c.patterns[0]).layout for c in raised.value.choices] == raised.value.choices
    (tmp_path / "x.mp3").touch()
    assert [song.name for song in read_corpus([tmp_path]).songs] == ["x", "y"]


def test_a_given_layout_needs_no_evidence_and_names_what_it_leaves_out(tmp_path):
    save(tmp_path, {"anna-a_b.seg": lab(), "ben-a_b.seg": lab([(0, 9, "A")]), "stray.lab": lab()})
    found = read_corpus([tmp_path], layout="{annotator}-{song}.seg")
    assert set(contents(found)) == {("a_b", "anna", "sections"), ("a_b", "ben", "sections")}
    assert str(*found.skipped).endswith("stray.lab: it does not fit the layout {annotator}-{song}.seg")


@pytest.mark.parametrize("layout", ["song.lab", "{track}.lab", "{level}/{level}", "{song", "*a*a*a*a*a", "*/" * 101])
def test_a_pattern_that_is_none_is_refused(tmp_path, layout):
    with pytest.raises(InputError, match="is no layout"):
        read_corpus([tmp_path], layout=layout)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_every_file_is_read_or_named_with_a_reason(tmp_path):
    twins = {unicodedata.normalize(form, "é.lab"): lab([(0, 9, form)]) for form in ("NFC", "NFD")}
    others = ["cover.jpg", ".hidden.lab", "README.txt", "a.beats.txt", "Makefile", ".git/config"]
    save(tmp_path, twins | dict.fromkeys(others, "x") | {"songs.csv": "song,start,end,label\nb,0,9,A"})
    (tmp_path / "link").symlink_to(tmp_path / "gone")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, label in (("c.lab", "A"), ("c.lab", "B"), ("d.lab", "A"), ("d.lab", "A")):
            archive.writestr(name, lab([(0, 9, label)]))
    found = read_corpus([tmp_path])
    failed, skipped = ({r.path.rpartition("/")[2] for r in remarks} for remarks in (found.failures, found.skipped))
    assert [song.name for song in found.songs] == ["b", "c", "d", "é"]
    assert (failed, skipped) == ({"é.lab", "c.lab"}, {*others[:-1], ".git", "link", "d.lab"})


def test_saragas_other_files_and_second_spelling_are_passed_over(tmp_path):
    kinds = ["sections-manual-p", "sections-manual", "sama-manual", "bpm-manual", "mphrases-manual", "ctonic"]
    for concert, length in (("First", 84.5), ("Second", 90.5)):
        save(tmp_path, {f"{concert}/Todi/Todi.{kind}.txt": f"0.0,1,{length},{kind}" for kind in kinds})
    found = read_corpus([tmp_path])
    assert contents(found) == {
        ("First - Todi", "", "sections"): [(0, 84.5, kinds[0])],
        ("Second - Todi", "", "sections"): [(0, 90.5, kinds[0])],
    }
    assert len(found.skipped) == 10


@needs_data("published")
@pytest.mark.parametrize(
    ("folder", "layout"),
    [
        ("billboard", Layout(("{song}/salami_chords.txt",), 80, 1, 3)),
        ("jsd/data/annotations_raw", Layout(("{song}.txt",), 88, 1, 1)),
        ("jsd/data/annotations_sv", Layout(("{song}.sv",), 7, 1, 2)),
        ("jsd", Layout(("{song}.csv",), 193, 1, 1)),
        ("spam", Layout(("{annotator}/{song}_{level}.svl",), 4, 5, 2)),
        ("saraga", Layout(("{song}/{song}.{level}.txt",), 43, 1, 1)),
    ],
)
def test_corpora_load_as_published(folder, layout):
    found = read_corpus([DATA / "published" / folder])
    assert (found.layout, found.failures) == (layout, ())
    assert folder != "spam" or read_corpus([DATA / "published/spam"], layout=layout.patterns[0]).songs == found.songs
