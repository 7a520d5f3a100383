"""Reports on small corpora whose results can be worked out by hand."""

import csv
import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from analysis.metrics import DEFAULT, compare
from analysis.readings import ALGORITHM, CONSENSUS, Reading, SongReadings
from analysis.structure import Level, Segment
from analysis.study import statistics
from analysis.study.agreement import MAX_PEERS, compared_pairs, song_agreement
from analysis.study.baselines import BASELINES, baselines, partners
from analysis.study.outputs import OUTPUTS
from analysis.study.report import study
from analysis.study.scorer import Scorer
from analysis.study.song_scores import SongScores, score_songs
from analysis.study.variants import best_of_variants, has_variants
from tests.analysis.test_metrics import FIRST, SECOND, level, reading

PLAIN, WRONG = reading(level("ABAB")), reading(level("AB", [0, 15, 40]))


def song(name, *people, metadata=None, **algorithms):
    readings = [Reading(structure, f"Annotator {number}") for number, structure in enumerate(people, 1)]
    readings += [Reading(structure, key, ALGORITHM) for key, structure in algorithms.items()]
    return SongReadings(str(name), tuple(readings), metadata=metadata or {})


def boundary(scores):
    return scores["levels"]["sections"]["boundary_f_3"]


def test_songs_weigh_the_same_however_many_annotators_they_have():
    report = study([song("crowded", *[PLAIN] * 5), song("hard", PLAIN, WRONG), song("alone", PLAIN)])
    assert boundary(report) == {"mean": 0.5, "low": 0, "high": 1, "songs": 2}
    assert (report["counts"]["songs"], report["counts"]["pairs"]) == (3, 11)
    assert [each["name"] for each in report["per_song"]] == ["hard", "crowded"]


def test_one_pair_gives_the_numbers_of_compare_and_only_symmetric_ones():
    report, scores = study([song("one", FIRST, SECOND)]), compare(FIRST, SECOND)
    for name, summaries in report["levels"].items():
        assert {key: each["mean"] for key, each in summaries.items()}.items() <= scores["levels"][name].items()
        assert "pairwise_f" in summaries and "pairwise_precision" not in summaries
    assert report["l_measure"]["mean"] == scores["l_measure"]
    assert report["agreement"]["mean"] == song_agreement([FIRST, SECOND])


def test_undefined_scores_are_counted_and_do_not_pull_the_mean_down():
    whole = reading(level("A", [0, 40]))
    report = study([song("drone", whole, whole), song("pop", PLAIN, PLAIN), song("deep", FIRST, FIRST)])
    assert (boundary(report)["mean"], boundary(report)["songs"], boundary(report["undefined"])) == (1, 2, 1)
    assert report["undefined"]["levels"]["phrases"]["boundary_f_3"] == 0


def test_a_consensus_a_second_version_and_exposed_work_are_no_second_opinion():
    extra = (
        Reading(PLAIN, "consensus", CONSENSUS),
        Reading(PLAIN, "Annotator 1b", provenance={"version_of": "Annotator 1"}),
        Reading(PLAIN, "Annotator 3", provenance={"independent": False}),
    )
    songs = [replace(base := song("one", PLAIN, WRONG), readings=base.readings + extra)]
    assert boundary(study(songs))["mean"] == 0
    assert "left out 1 further annotation " in study(songs)["method"]
    assert boundary(study(songs, include_exposed=True))["mean"] == pytest.approx(1 / 3)


def test_a_report_depends_on_its_seed_and_not_on_the_order_of_songs_or_processes(monkeypatch):
    songs = [song(n, PLAIN, reading(level("ABC", [0, 10 + n, 30, 40]))) for n in range(8)]
    monkeypatch.setattr("analysis.study.song_scores._WORTH_A_PROCESS", 2)
    assert study(songs) == study(songs[::-1], jobs=2)
    assert study(songs)["levels"] != study(songs, seed=1)["levels"]


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_covers_the_songs_levels_and_scores_below_a_person(name):
    made = baselines([FIRST], SECOND)[name]
    assert made.names == FIRST.names and {(each.start, each.end) for each in made.levels} == {(0, 60)}
    assert 0 < compare(FIRST, made)["levels"]["sections"]["pairwise_f"] < 1


def test_the_unrelated_song_is_never_the_song_itself():
    ring = partners("abcdef", 0)
    assert sorted(ring.values()) == list("abcdef") and all(name != other for name, other in ring.items())
    assert boundary(study([song("only", PLAIN, PLAIN)])["baselines"]["unrelated"])["mean"] is None


def test_a_crowd_is_compared_in_a_ring_that_treats_everyone_alike():
    pairs = compared_pairs(100)
    assert len(set(pairs)) == len(pairs)
    assert {sum(index in pair for pair in pairs) for index in range(100)} == {MAX_PEERS}


def test_habits_show_who_is_late_and_who_cuts_finer():
    late = reading(level("abababab", [0, 5, 10.3, 15, 20.3, 25, 30.3, 35, 40]))
    report = study([song(n, PLAIN, late) for n in range(3)])
    first, second = ({k: v["mean"] for k, v in each["levels"]["sections"].items()} for each in report["annotators"])
    assert first.pop("agreement") == second.pop("agreement") == pytest.approx(report["agreement"]["mean"])
    assert first == pytest.approx({"segment_seconds": 10, "granularity": 0.5, "offset": -0.3})
    assert second == pytest.approx({"segment_seconds": 5, "granularity": 2, "offset": 0.3})


def test_the_matrix_has_each_two_annotators_on_the_songs_that_they_share():
    pairs = study([song(1, PLAIN, PLAIN, WRONG), song(2, PLAIN, WRONG)])["matrix"]["pairs"]
    cells = {(pair["first"][-1], pair["second"][-1]): (pair["songs"], boundary(pair)) for pair in pairs}
    assert cells == {("1", "2"): (2, 0.5), ("1", "3"): (1, 0), ("2", "3"): (1, 0)}


def test_breakdowns_group_words_in_any_case_and_cut_numbers_at_their_quartiles():
    def metadata(n):
        return {"genre": ["Pop", "jazz", "pop", ""][n % 4], "year": str(1980 + n), "_carried": "x"}

    found = study([song(n, PLAIN, WRONG if n % 2 else PLAIN, metadata=metadata(n)) for n in range(16)])["breakdowns"]
    groups = [(group["value"], group["songs"], boundary(group)["mean"]) for group in found["genre"]]
    assert groups == [("Pop", 8, 1), ("jazz", 4, 0), ("(not given)", 4, 0)]
    assert (list(found), found["year"][0]["value"]) == (["genre", "year"], "1980 to 1983")


def test_function_agreement_pools_any_number_of_annotators():
    alpha = study([song("one", FIRST, SECOND)])["functions"]["alpha"]["mean"]
    assert alpha == pytest.approx(compare(FIRST, SECOND)["levels"]["functions"]["label_alpha"])
    named = [reading(level(["verse", word], name="functions")) for word in ("chorus", "chorus", "verse")]
    functions = study([song("one", *named)])["functions"]
    assert (functions["labels"], functions["confusion"]) == (["verse", "chorus"], [[15, 5], [5, 5]])
    assert functions["alpha"]["mean"] == pytest.approx(1 - 599 * 200 / (2 * 400 * 200))


def test_algorithms_are_ranked_on_the_same_songs_by_their_mean_over_references():
    songs = [song(n, PLAIN, PLAIN, good=PLAIN, bad=WRONG) for n in range(9)]
    songs += [song("split", PLAIN, WRONG, good=PLAIN, bad=WRONG), song("crash", PLAIN, PLAIN, good=WRONG)]
    (board,) = study([*songs, song("unseen", PLAIN)], failed={"crash": ["bad"]})["leaderboards"]
    rows = {each["name"]: (boundary(each)["mean"], each["failed"], each["not_run"]) for each in board["entries"]}
    assert rows == {"good": (0.95, 0, 1), "bad": (0.05, 1, 1)}
    assert (board["songs"], boundary(board["humans"])["mean"], list(board["baselines"])) == (10, 0.9, list(BASELINES))
    family = [test for test in board["tests"] if test["metric"] == "boundary_f_3"]
    assert (family[0]["first"], family[0]["second"], family[0]["p"]) == ("bad", "good", 2 / 2**9)
    assert len(family) == 1 + 2 * 4 and family[0]["p_holm"] > family[0]["p"]


def test_an_algorithm_run_on_a_few_songs_does_not_shrink_the_others_board():
    songs = [song(n, PLAIN, wide=WRONG) for n in range(5)] + [song("easy", PLAIN, wide=WRONG, narrow=PLAIN)]
    boards = study(songs, failed={"0": ["broken"]})["leaderboards"]
    found = [(board["songs"], [each["name"] for each in board["entries"]]) for board in boards]
    assert found == [(6, ["wide"]), (1, ["narrow"]), (0, ["broken"])]


def test_an_algorithm_given_a_persons_boundaries_earns_nothing_for_them():
    helped = Reading(PLAIN, "grouper", ALGORITHM, {"boundaries_of": "Annotator 1"})
    (entry,) = study([SongReadings("one", (Reading(PLAIN), helped))])["leaderboards"][0]["entries"]
    assert (boundary(entry)["mean"], entry["levels"]["sections"]["pairwise_f"]["mean"]) == (None, 1)


def test_the_best_variant_is_reported_apart_from_the_plain_score():
    segments = (Segment("A"), Segment("B"), Segment("A"), Segment("C", ("B",)))
    reference = reading(Level("sections", PLAIN.levels[0].boundaries, segments))
    assert has_variants(reference) and not has_variants(FIRST)
    assert best_of_variants(reference, PLAIN).items() >= {"variants": 2, "pairwise_f": 1}.items()
    (entry,) = study([song("one", reference, mine=PLAIN)])["leaderboards"][0]["entries"]
    assert entry["levels"]["sections"]["pairwise_f"]["mean"] < entry["best_of_variants"]["pairwise_f"]["mean"] == 1


def test_a_songs_scores_survive_storage():
    [scores] = score_songs(
        [(song("one", FIRST, SECOND, mine=PLAIN).readings, None)], Scorer(DEFAULT.on([FIRST, SECOND]))
    )
    stored = SongScores.from_bytes(scores.to_bytes())
    assert stored.to_bytes() == scores.to_bytes() and stored.annotators == scores.annotators
    for name in ("means", "pair_scores", "habits", "best_variants", "between", "against"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(scores, name), strict=True)


HOSTILE = r"=1+1 <script>&\input{x}_%"


@pytest.fixture(scope="module")
def hostile():
    structure = reading(level("AB", name=HOSTILE), level([HOSTILE, "verse"], name="functions"))
    readings = Reading(structure, HOSTILE), Reading(structure, "B"), Reading(structure, HOSTILE, ALGORITHM)
    return study([SongReadings(HOSTILE + n, readings, HOSTILE, metadata={HOSTILE: HOSTILE}) for n in "12"])


@pytest.mark.parametrize("name", OUTPUTS)
def test_each_output_holds_the_results_and_keeps_users_text_as_text(name, hostile):
    text = OUTPUTS[name].write(hostile, HOSTILE).decode()
    if name.endswith(".csv"):
        head, *rows = csv.reader(io.StringIO(text))
        assert rows and {len(row) for row in rows} == {len(head)}
        assert not any(cell.startswith("=") for row in (head, *rows) for cell in row)
    elif name.endswith(".html"):
        assert "<svg" in text and "&lt;script&gt;" in text and not re.search("<script|src=|href=|url\\(", text)
    elif name.endswith(".tex"):
        assert r"\textbackslash{}input\{x\}\_\%" in text.replace(r"\allowbreak{}", "") and r"\input" not in text
    else:
        assert json.loads(text) == hostile


@pytest.mark.parametrize(
    "songs", [[], [song("alone", PLAIN)], [song("apart", PLAIN, reading(level("a", name="other")))]]
)
def test_a_corpus_with_nothing_to_compare_can_still_be_written(songs):
    report = study(songs, failed={"alone": ["broken"]})
    assert report["levels"] == {} and all(output.write(report, "Empty") for output in OUTPUTS.values())


def test_songs_that_are_summed_in_blocks_give_the_intervals_of_plain_resampling(monkeypatch):
    monkeypatch.setattr(statistics, "_SUMMED", 16)
    monkeypatch.setattr(statistics, "_DRAWN", 120)
    table = np.random.default_rng(1).random((51, 3))
    table[::3, 1] = np.nan
    means = np.sort(np.nanmean(table[np.random.default_rng(9).integers(51, size=(1000, 51))], 1), 0)
    found = [[one["mean"], one["low"], one["high"]] for one in statistics.summarise(table, seed=9)]
    np.testing.assert_allclose(found, np.transpose([np.nanmean(table, 0), means[25], means[974]]), rtol=1e-12)
