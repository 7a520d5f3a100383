"""Files as people type them, and as spreadsheets and scripts save them."""

import json
import random
import unicodedata

import pytest

from analysis.errors import InputError
from analysis.formats import label_studio, parse
from analysis.formats.corpus import read_corpus
from analysis.formats.source import SourceFile
from tests.analysis.formats.samples import SAMPLES, lab, load, regions, spans

FORM = [(0, 15, "Intro"), (15, 45, "Verse 1"), (45, 90, "Chorus")]
SAME = {
    "label first": "My song\n\nIntro 0:00\nVerse 1 0:15\nChorus 0:45\nEnd 1:30",
    "label first, ranges": "Intro: 0:00-0:15\nVerse 1: 0:15 - 0:45\nChorus (0:45–1:30)",
    "label first, columns": "Intro,0,15\nVerse 1,15,45\nChorus,45,90",
    "numbered rows": "1,0,15,Intro\n2,15,45,Verse 1\n3,45,90,Chorus",
    "numbered list": "1. 0:00 Intro\n2. 0:15 Verse 1\n3. 0:45 Chorus\n4. 1:30 End",
    "brackets": "[0:00] Intro\n[0:15] Verse 1\n[0:45] Chorus\n[1:30] End",
    "primes": "0'00 Intro\n0'15 Verse 1\n0'45 Chorus\n1'30 End",
    "no-break spaces": "0\u00a0Intro\n15\u00a0Verse 1\n45\u00a0Chorus\n90\u00a0End",
    "a title with a number": "7 rings\n0:00 Intro\n0:15 Verse 1\n0:45 Chorus\n1:30 End",
    "pandas": "0,1,2\n0,15,Intro\n15,45,Verse 1\n45,90,Chorus",
    "pandas with its index": ",0,1,2\n0,0,15,Intro\n1,15,45,Verse 1\n2,45,90,Chorus",
    "header and spaces": "start end label\n0 15 Intro\n15 45 Verse 1\n45 90 Chorus",
    "markdown": "|Start|End|Label|\n|:--|---|---|\n|0|15|Intro|\n|15|45|Verse 1|\n|45|90|Chorus|",
    "ranges in a column": "Time,Section\n0:00-0:15,Intro\n0:15 - 0:45,Verse 1\n0:45–1:30,Chorus",
    "German": "Start;Ende;Label\n0;15;Intro\n15;45;Verse 1\n45;90;Chorus",
    "ELAN": "Begin Time - msec\tEnd Time - msec\tform\n0\t15000\tIntro\n15000\t45000\tVerse 1\n45000\t90000\tChorus",
    "camel case": "startMs,endMs,label\n0,15000,Intro\n15000,45000,Verse 1\n45000,90000,Chorus",
    "minutes": "Start (min),End (min),Label\n0,0.25,Intro\n0.25,0.75,Verse 1\n0.75,1.5,Chorus",
    "m:ss under minutes": "Start (min),End (min),Label\n0:00,0:15,Intro\n0:15,0:45,Verse 1\n0:45,1:30,Chorus",
    "m.ss": "Start (min.sec),End (min.sec),Label\n0,0.15,Intro\n0.15,0.45,Verse 1\n0.45,1.3,Chorus",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_reads_like_a_clean_one(text):
    assert spans(load(text)) == FORM


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Start (bar),End (bar),Label\n1,9,A\n9,25,B", "line 1: the times are not in seconds"),
        ("Start measure,End measure,Label\n1,9,A\n9,25,B", "line 1: the times are not in seconds"),
        ("start,end,label\n0,15500,A\n15500,45000,B", "line 3: '15500' would be 4 hours"),
        ("0 A\n15500 B\n45000 end", "line 3: '45000' would be 12 hours"),
        ("0:00:00 A\n0:15:00 B\n1:30:00 End", "a spreadsheet turned into hours"),
        ("0 A\n10 B\n20 end\n0 C\n12 D\n25 end", "line 4: the times start again"),
        ("0,0\n15,5\n45,25", "one time with a decimal comma, or a time and a label"),
        ("about 0\t851\tA\n851\t900\tB", "line 1 is not an annotation"),
        ("First song 3:45\nSecond song 4:10", "not a structure annotation"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_text_in_another_encoding_is_refused_with_the_way_to_save_it(encoding):
    with pytest.raises(InputError, match=r"not UTF-8 text; save the file as UTF-8 \(in Excel, CSV UTF-8\)"):
        load(lab([(0, 9, "début")]).encode(encoding))


@pytest.mark.parametrize("format", ["jams", "segmxml", "svl", "csv", "lab", "salami"])
def test_an_accent_is_one_label_however_it_is_stored(format):
    name, text = SAMPLES[format]
    decomposed = text.replace("intro", unicodedata.normalize("NFD", "début"))
    assert load(decomposed, name).song == load(text.replace("intro", "début"), name).song


@pytest.mark.parametrize("column", ["Title", "id", "Song title"])
def test_a_column_that_changes_where_the_times_start_again_names_the_song(column):
    loaded = load(f"{column},Start,Label\nOne,0,x\nOne,20,end\nTwo,0,y\nTwo,25,end")
    assert {song.name: spans(song) for song in loaded.songs} == {"One": [(0, 20, "x")], "Two": [(0, 25, "y")]}


def test_seconds_that_count_up_are_not_row_numbers():
    assert spans(load("0 1 a\n1 2 b\n2 3 c")) == [(0, 1, "a"), (1, 2, "b"), (2, 3, "c")]


def test_a_comment_above_a_chorus_file_leaves_its_times_in_hundredths():
    name, text = SAMPLES["rwc"]
    assert spans(load(f"# Exported: 10:30\n{text}", name)) == spans(load(text, name))


def corpus_of(folder, names):
    for index, name in enumerate(names):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(lab([(0, 10 + index, "A"), (10 + index, 100, "B")]))
    return read_corpus([folder])


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        (["sections/tune.lab", "phrases/tune.lab"], {"": ["sections", "phrases"]}),
        (
            ["first/lower/tune.lab", "second/upper/tune.lab", "second/lower/tune.lab", "first/upper/other.lab"],
            {"first": ["phrases"], "second": ["sections", "phrases"]},
        ),
        (["tune_annotator1.lab", "tune_annotator2.lab"], {"annotator1": ["sections"], "annotator2": ["sections"]}),
        (["first/tune.lab", "second/Tune.lab"], {"first": ["sections"], "second": ["sections"]}),
    ],
)
def test_folders_and_suffixes_name_levels_and_annotators(tmp_path, names, readings):
    (song,) = (song for song in corpus_of(tmp_path, names).songs if song.name != "other")
    assert (song.name, {r.annotator: r.structure.names for r in song.readings}) == ("tune", readings)


def test_a_spreadsheet_that_is_not_read_is_named(tmp_path):
    (skipped,) = corpus_of(tmp_path, ["tune.lab", "old.xls"]).skipped
    assert str(skipped).endswith("old.xls: this kind of file is not read; save it as .xlsx or .csv")


@pytest.mark.parametrize("start", [8.5, 8.501, 9, "8.5"])
def test_label_studio_regions_read_alike_whether_or_not_they_need_a_repair(start):
    rows = [(start, 100, " verse"), (0, 8.5, "intro")]
    loaded = load(json.dumps({"data": {}, "annotations": [{"result": regions(rows)}]}), "song.json")
    assert spans(loaded) == [(0, 8.501 if start == 8.501 else 8.5, "intro"), (float(start), 100, "verse")]


def _odd_export(seed):
    """Three tasks, in which a few values are not what Label Studio usually writes."""
    draw = random.Random(seed)
    odd = [None, True, 7, "8.5", "é", -1, 1e9, [], ["a", "b"], [3], {}]
    tasks = []
    for number in range(3):
        results = regions([(0, 8.5, "A"), (8.5, 20, "B")], "form") + regions([(0, 4, "a"), (4, 20, "b")], "motif")
        work = {"completed_by": 1, "result": results}
        tasks.append({"id": number, "data": {"audio": f"{number}.mp3"}, "annotations": [work], "predictions": [5]})
        result = draw.choice(results)
        places = [(result["value"], key) for key in ("start", "end", "labels", "text")]
        places += [(result, "value"), (result, "from_name"), (result, "original_length"), (work, "result")]
        holder, key = draw.choice([*places, (work, "was_cancelled"), *[(work, "lead_time")] * 9])
        holder[key] = draw.choice(odd)
    return json.dumps(tasks, ensure_ascii=False).encode()


def test_a_label_studio_export_reads_the_same_with_and_without_its_shortcuts(monkeypatch):
    def outcome(seed):
        try:
            return parse("project.json", _odd_export(seed))
        except InputError as error:
            return str(error)

    quick = [outcome(seed) for seed in range(200)]
    assert sum(not isinstance(one, str) for one in quick) > 100
    monkeypatch.setattr(SourceFile, "json_as", lambda *_: None)
    monkeypatch.setattr(label_studio, "_clean_levels", lambda *_: ())
    assert [outcome(seed) for seed in range(200)] == quick


@pytest.mark.parametrize(("fault", "reason"), [(b'"\xe9"', "UTF-8"), (b"[" * 9000 + b"]" * 9000, "nested too deeply")])
def test_a_label_studio_export_is_checked_in_the_parts_that_are_not_used(fault, reason):
    task = {"data": {}, "meta": "here", "annotations": [{"result": regions()}]}
    with pytest.raises(InputError, match=reason):
        parse("project.json", json.dumps([task]).encode().replace(b'"here"', fault))
