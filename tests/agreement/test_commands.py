"""`songform compare` and `songform agreement` on files."""

import json

import pytest
from django.core.management import CommandError, call_command

from analysis.formats import write
from analysis.readings import Reading, SongReadings
from analysis.study.outputs import OUTPUTS
from tests.support.world import form

PLAIN, WRONG = form(), form("AB", [0, 15, 40])


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, second in (("easy", PLAIN), ("hard", WRONG)):
        readings = Reading(PLAIN, "Annotator 1"), Reading(second, "Annotator 2")
        write(SongReadings(name, readings, metadata={"genre": name})).save(tmp_path / "corpus")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/hard.lab").write_text("0 10 A\n10 20 B\n20 30 A\n30 40 B\n")

    def command(line):
        call_command(*line.split())
        text = capsys.readouterr().out
        return json.loads(text) if "--json" in line else text

    return command


def boundary(scores):
    return scores["levels"]["sections"]["boundary_f_3"]


def test_compare_gives_the_mean_over_references_or_the_one_chosen(run):
    assert boundary(run("compare corpus/hard.jams mine/hard.lab --json")) == 0.5
    call_command("compare", "corpus/hard.jams", "mine", "--reference-by", "annotator 2", "--variants")
    assert "Best of SegmXML variants" in run("compare corpus/hard.jams mine/hard.lab")


def test_compare_pairs_two_versions_of_a_file_by_annotator(run):
    assert boundary(run("compare corpus/hard.jams corpus/hard.jams --json")) == 1


def test_compare_takes_two_lone_levels_as_meant_for_each_other(run, tmp_path):
    (tmp_path / "other.phrases.lab").write_text("0 11 a\n11 40 b\n")
    scores = run("compare mine/hard.lab other.phrases.lab --json --tolerance 1,5")
    assert scores["levels"]["sections"]["boundary_f_1.5"] == 0.5


def test_agreement_prints_tables_and_writes_every_output(run, tmp_path):
    text = run("agreement corpus --by Genre --out report")
    assert "0.50 [0.00, 1.00]" in text and "by genre" in text
    assert {path.name for path in (tmp_path / "report").iterdir()} >= {*OUTPUTS, "scores.csv", "tables", "figures"}
    assert json.loads((tmp_path / "report/report.json").read_bytes()) == run("agreement corpus --json")


@pytest.mark.parametrize("options", ["", "--estimates mine --by genre", "--by genre --measure rand", "--all"])
def test_the_tables_are_the_same_whether_or_not_every_measure_is_computed(run, options):
    assert run(f"agreement corpus {options} --out report").startswith(run(f"agreement corpus {options}"))


def test_agreement_ranks_a_folder_of_estimates_and_counts_a_broken_file(run, tmp_path):
    (tmp_path / "mine/easy.lab").write_text("")
    (entry,) = run("agreement corpus --estimates mine --json")["leaderboards"][0]["entries"]
    assert (entry["name"], boundary(entry)["mean"], entry["failed"]) == ("mine", 0.5, 1)


def test_a_second_run_leaves_no_figure_of_the_first_and_keeps_other_files(run, tmp_path):
    run("agreement corpus --by genre --measure rand --out report")
    stale = tmp_path / "report/figures/rand-index-sections-by-genre.pdf"
    (own := stale.with_name("mine.pdf")).write_bytes(stale.read_bytes())
    run("agreement corpus --out report")
    assert own.exists() and not stale.exists()


def test_output_in_frames_is_refused_and_padding_is_flagged(run, tmp_path, capsys):
    (tmp_path / "mine/easy.lab").write_text("0 430 A\n430 1720 B\n")
    (entry,) = run("agreement corpus --estimates mine --json")["leaderboards"][0]["entries"]
    assert (entry["scored"], entry["failed"]) == (1, 1)
    with pytest.raises(CommandError, match="must be in seconds"):
        run("compare corpus/easy.jams mine/easy.lab")
    (tmp_path / "mine/easy.lab").write_text("0 10 A\n10 40 B\n40 300 Z\n")
    call_command("compare", "corpus/easy.jams", "mine/easy.lab")
    assert "it ends at 5:00 and the song at 0:40" in capsys.readouterr().err


def test_diagram_stacks_files_under_their_names(run, tmp_path):
    run("diagram corpus/hard.jams mine/hard.lab --level sections --width column --out plots/form.SVG")
    assert all(f">{name}<" in (tmp_path / "plots/form.SVG").read_text() for name in ("Annotator 2", "mine"))


def test_an_unreadable_file_is_named_and_the_rest_are_still_reported(run, tmp_path, capsys):
    (tmp_path / "corpus/broken.jams").write_text("{")
    with pytest.raises(CommandError, match=r"broken\.jams"):
        run("agreement corpus --json")
    assert boundary(json.loads(capsys.readouterr().out))["songs"] == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare missing.lab mine/hard.lab", "missing.lab"),
        ("compare mine/hard.lab corpus/hard.jams", "hard.jams: there are several annotations"),
        ("compare corpus mine", "corpus: the folder holds 2 songs"),
        ("compare corpus/hard.jams mine --reference-by nobody", "no annotation by 'nobody'"),
        ("compare mine mine --levels sections bars", "no level 'bars'"),
        ("compare mine mine --frame 0", "frame length"),
        ("agreement", "either annotation files"),
        ("agreement mine", "mine: no song has two annotations"),
        ("agreement corpus --by tempo", "columns: genre"),
        ("agreement corpus --by genre --measure luck", "no measure 'luck'"),
        ("agreement corpus --split test", "the songs have no splits"),
        ("agreement corpus --label-map none.csv", "none.csv: No such file"),
        ("diagram corpus/hard.jams --out form.gif", "must end in"),
        ("agreement corpus --out mine/hard.lab", "a folder is needed"),
    ],
)
def test_a_mistake_names_its_cause(run, line, message):
    with pytest.raises(CommandError, match=message):
        run(line)
