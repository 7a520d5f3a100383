"""The corpora that the figures came from can be built again from the publishers' downloads."""

import json
import sys

import numpy as np
import pytest

from analysis.errors import InputError
from benchmarks.corpora import billboard
from benchmarks.corpora.__main__ import main
from benchmarks.corpora.building import MEASURED, Outcome, build, checksum
from benchmarks.corpora.recipes import RECIPES
from tests.support.corpora import DATA, needs_data, needs_unpublished_data

FLICKR = "songs/Creative Commons/Jonathan Coulton - Flickr"


@pytest.fixture
def downloads(tmp_path):
    def unpack(files):
        for name, text in files.items():
            (path := tmp_path / "downloads" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "downloads"

    return unpack


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.glob("*/**/*") if path.is_file()}


@needs_data("published", "billboard", "billboard_voice", "pop909")
def test_the_built_files_equal_those_of_the_corpora(tmp_path):
    outcomes = build(DATA / "published", tmp_path)
    assert (outcomes["billboard"].built, outcomes["pop909"].built) == (2, 3)
    assert not any(outcome.missing for name, outcome in outcomes.items() if name.startswith("published"))
    for chords in (DATA / "published").rglob("salami_chords.txt"):
        billboard.write_labels(chords, tmp_path)
    tables = list(tmp_path.rglob("*.lab"))
    assert len(tables) == 320
    for built in [*tables, *tmp_path.rglob("*.mid")]:
        assert built.read_bytes() == (DATA / built.relative_to(tmp_path)).read_bytes(), built
    for built in tmp_path.rglob("*.npz"):
        with np.load(built) as found, np.load(DATA / built.relative_to(tmp_path)) as expected:
            np.testing.assert_equal(dict(found), dict(expected))


@needs_unpublished_data
@needs_data
def test_the_recorded_checksums_are_those_of_the_corpora_that_were_measured():
    assert {name: checksum(recipe, DATA) for name, recipe in RECIPES.items()} == {
        name: part["checksum"] for name, part in MEASURED.items()
    }


def test_words_and_notes_become_sung_spans_and_semiotic_labels_become_letters(downloads, tmp_path):
    folder = downloads(
        {
            "jamendolyrics/mp3/Mes_Larmes_-_kobzx2z.mp3": "one",
            "jamendolyrics/annotations/words/Mes_Larmes_-_kobzx2z.csv": "a,b,c\n1,5,nan\n2,3,3\n5.9,7,nan\n8.1,9,9\n",
            f"{FLICKR}/audio.mp3": "two",
            f"{FLICKR}/instrumental.mp3": "no voice",
            f"{FLICKR}/song.txt": "#BPM:150,0\n#GAP:2000\nF 0 4 -2 la\n- 5\n: 13 7 1 la\n- 21 22\n* 40 5 1 la\nE",
            "IRISA.RWC-MDB-P-2012.SEMLAB_v003_reduced/RM-P005.lab": "0 0.1284 &\n0.1284 4 (1/2)A'\n4 9.5 J/C\n",
            "IRISA.RWC-MDB-P-2012.SEMLAB_v003_full/RM-P005.lab": "0 9.5 A\n",
        }
    )
    build(folder, tmp_path / "out", measured={name: MEASURED[name] for name in ("real", "rwc_pop sections")})
    assert contents(tmp_path / "out") == {
        "real/mes_larmes.mp3": "one",
        "real/mes_larmes.sung.tsv": "1.00\t7.00\n8.10\t9.00\n",
        "real/flickr.mp3": "two",
        "real/flickr.sung.tsv": "2.00\t4.00\n6.00\t6.50\n",
        "rwc_pop/P005.sections.lab": "0.000\t0.128\tsilence\n0.128\t4.000\tA\n4.000\t9.500\tCJ\n",
    }


def test_only_the_measured_songs_are_built_unless_all_are_asked_for_and_any_difference_is_told(downloads, tmp_path):
    folder, out = downloads({f"ep/groundtruth/{name}.xml": name for name in "abc"}), tmp_path / "out"
    part = {"songs": ["a.xml", "b.xml"], "checksum": ""}

    def outcome(**options):
        return build(folder, out, measured={"segmxml": part}, **options)["segmxml"]

    assert outcome() == Outcome(2, [], as_measured=False)
    part["checksum"] = checksum(RECIPES["segmxml"], out)
    assert outcome(everything=True) == Outcome(3, [], as_measured=False)
    assert outcome() == Outcome(2, [], as_measured=True)
    assert contents(out) == {"segmxml/a.xml": "a", "segmxml/b.xml": "b"}
    downloads({"ep/groundtruth/b.xml": "corrected"})
    assert outcome() == Outcome(2, [], as_measured=False)
    (folder / "ep/groundtruth/b.xml").unlink()
    assert outcome() == Outcome(1, ["b.xml"], as_measured=False)
    downloads({"again/groundtruth/a.xml": "a"})
    assert outcome().built == 1
    downloads({"again/groundtruth/a.xml": "another"})
    with pytest.raises(InputError, match="differ; keep only one"):
        outcome()


def test_the_command_names_what_is_missing_and_spares_a_folder_that_is_not_its_own(
    downloads, tmp_path, monkeypatch, capsys
):
    folder = downloads({"groundtruth/Seal_-_Crazy.xml": "x"})

    def run(out):
        monkeypatch.setattr(sys, "argv", ["corpora", str(folder), str(out)])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code
        return capsys.readouterr()

    for _ in range(2):
        said = run(tmp_path / "out")
        assert "INCOMPLETE: 36 not found" in said.err and "NOT FOUND" in said.err
        assert json.loads(said.out)["segmxml"] == 1
    assert "did not build" in run(tmp_path).err
    assert "name a folder beside it" in run(folder / "out").err
