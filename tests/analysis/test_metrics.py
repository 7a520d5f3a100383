"""Songform's own scoring rules, on cases small enough to work out by hand."""

import json

import mir_eval
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.metrics import (
    HIERARCHY_METRICS,
    METRICS,
    Comparer,
    Protocol,
    compare,
    confusion,
    hierarchy,
    measure,
    normalise,
    segment,
)
from analysis.metrics.boundaries import match
from analysis.metrics.naming import Confusion, alpha
from analysis.scheme import DEFAULT_SCHEME
from analysis.structure import Level, Structure
from analysis.study.columns import all_columns


def level(labels, times=None, name="sections"):
    return Level.of(name, times or range(0, 10 * len(labels) + 1, 10), labels)


def reading(*levels):
    return Structure(levels)


FIRST = reading(
    level("ABAC", [0, 12, 30, 41, 60]),
    level("ababcabd", [0, 6, 12, 18, 24, 30, 41, 50, 60], "phrases"),
    level(["verse", "chorus", "verse", "outro"], [0, 12, 30, 41, 60], "functions"),
)
SECOND = reading(
    level("XYX", [0, 12.3, 32, 60]),
    level("pqpqr", [0, 6.2, 12.3, 32, 45, 60], "phrases"),
    level(["Verse", "bridge", "verse"], [0, 12.3, 32, 60], "functions"),
)


def value(name, reference, estimate):
    scores = compare(reference, estimate, only={name})
    return scores[name] if name in HIERARCHY_METRICS else scores["levels"]["functions"][name]


@pytest.mark.parametrize(("name", "metric"), (METRICS | HIERARCHY_METRICS).items())
def test_each_measure_is_best_on_a_copy_and_is_symmetric_if_it_says_so(name, metric):
    same, forward, backward = value(name, FIRST, FIRST), value(name, FIRST, SECOND), value(name, SECOND, FIRST)
    assert forward >= same == pytest.approx(0) if metric.lower_is_better else forward <= same
    assert metric.lower_is_better or name == "mutual_information" or same == pytest.approx(1)
    assert (forward == pytest.approx(backward)) == metric.symmetric


@st.composite
def readings(draw):
    def any_level(name):
        times = sorted(draw(st.sets(st.integers(0, 4000), min_size=2, max_size=7)))
        labels = st.lists(st.sampled_from(["A", "B", "a", "", None]), min_size=len(times) - 1, max_size=len(times) - 1)
        return level(draw(labels), [time / 100 for time in times], name)

    return reading(*map(any_level, ["sections", "phrases", "functions"][: draw(st.integers(1, 3))]))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(readings(), readings())
def test_any_two_readings_give_json_in_which_symmetric_measures_between_people_ignore_the_order(first, second):
    names = {name for name, metric in (METRICS | HIERARCHY_METRICS).items() if metric.symmetric and "mirex" not in name}
    json.dumps(compare(first, second), allow_nan=False)
    forward, backward = (compare(*pair, only=names, mutual=True) for pair in ((first, second), (second, first)))
    for name, scores in forward.pop("levels").items():
        assert scores == pytest.approx(backward["levels"][name], abs=1e-9)
    assert forward == pytest.approx({name: backward[name] for name in forward}, abs=1e-9)


def test_pairs_scored_together_get_the_scores_they_get_alone():
    instant, endless = reading(level("A", [0, 0.01])), reading(level(["A", None, "", "A"], [5, 20, 21, 40, 700]))
    readings = [FIRST, instant, SECOND, reading(), endless]
    pairs = [(first, second) for first in readings for second in readings]
    for pair, together in zip(pairs, Comparer().compare(pairs), strict=True):
        assert together == compare(*pair)


def random_reading(random, depth):
    """So many levels, which need not nest, with gaps and unnamed segments, of a few seconds up to half an hour."""
    end, levels = random.choice([4, 90, 240, 1800]), []
    for name in ("sections", "phrases", "functions")[:depth]:
        times = np.unique(random.uniform(0, end, random.integers(2, 40)).round(random.integers(3)))
        if len(times) > 1:
            levels.append(Level.of(name, times, random.choice(["verse", "chorus", "A", "", None], len(times) - 1)))
    return Structure(tuple(levels))


@pytest.mark.parametrize("window", [15, 600])
def test_a_pair_scores_the_same_whatever_is_scored_with_it(window):
    random, protocol = np.random.default_rng(window), Protocol(scheme=DEFAULT_SCHEME, window=window, tolerances=(30,))
    readings = [random_reading(random, depth) for depth in (3, 1, 3, 2, 3)]
    readings += [Structure((Level.of("sections", [0, 1800], [label]),)) for label in ("A", None)]
    pairs = [(first, second) for first in readings for second in readings]
    columns = all_columns(("sections", "phrases", "functions"), protocol)
    together = Comparer(protocol).table(pairs, columns, None)
    alone = [[column.of(scores) for column in columns] for scores in (compare(*pair, protocol) for pair in pairs)]
    np.testing.assert_allclose(together, np.array(alone, float), rtol=0, atol=1e-13)
    assert np.isfinite(together).any(0).all()


HALF_SECONDS = st.lists(st.integers(0, 40).map(lambda steps: steps / 2), unique=True).map(sorted)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(HALF_SECONDS, HALF_SECONDS, st.sampled_from([0, 0.5, 3]))
def test_matching_in_one_pass_finds_as_many_hits_as_bipartite_matching(first, second, window):
    found = match(first, second, window)
    assert len(found) == len(mir_eval.util.match_events(np.array(first), np.array(second), window))
    assert all(abs(first[i] - second[j]) <= window for i, j in found)
    assert len({i for i, _ in found}) == len({j for _, j in found}) == len(found)


def test_on_tidy_readings_the_product_and_the_drop_ins_agree():
    def given_as(structure):
        levels = structure.hierarchy
        return [np.column_stack([each.times[:-1], each.times[1:]]) for each in levels], [each.labels for each in levels]

    scores, (a, b), (c, d) = compare(FIRST, SECOND), given_as(FIRST), given_as(SECOND)
    flat, nested = segment.evaluate(a[0], b[0], c[0], d[0]), hierarchy.evaluate(a, b, c, d)
    keys = {"boundary_f_0.5_mirex": "F-measure@0.5", "pairwise_precision": "Pairwise Precision", "v_recall": "V Recall"}
    keys |= {"entropy_over": "NCE Over", "adjusted_mutual_information": "Adjusted Mutual Information"}
    assert [scores["levels"]["sections"][name] for name in keys] == pytest.approx([flat[key] for key in keys.values()])
    assert (scores["l_recall"], scores["t_precision_reduced"]) == (nested["L-Recall"], nested["T-Precision reduced"])


def test_the_headline_boundary_score_leaves_out_the_start_and_end():
    pair = level("AB", [0, 10, 40]), level("AB", [0, 30, 40])
    assert measure("boundary_f_3", *pair) == 0
    assert measure("boundary_f_3_mirex", *pair) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("first", "second", "hit"), [(3.9, 4.4, 1), (127.8, 128.3, 1), (10, 10.501, 0)])
def test_a_difference_of_exactly_the_tolerance_is_a_hit(first, second, hit):
    pair = level("AB", [0, first, 200]), level("AB", [0, second, 200])
    assert measure("boundary_f_0.5", *pair) == measure("boundary_f_0.5", *pair[::-1]) == hit


def test_one_boundary_answers_for_only_one():
    assert measure("boundary_precision_3", level("AB", [0, 10, 40]), level("ABC", [0, 9, 11, 40])) == 0.5


def test_any_tolerance_can_be_added_to_the_standard_ones():
    scores = compare(FIRST, SECOND, Protocol(tolerances=(0.1, 2)))["levels"]["sections"]
    assert [scores[f"boundary_recall_{key}"] for key in (0.1, 0.5, 2, 3)] == pytest.approx([0, 1 / 3, 2 / 3, 2 / 3])


@pytest.mark.parametrize(
    "options", [{"tolerances": (-1,)}, {"tolerances": (float("nan"),)}, {"frame": 0}, {"window": 0}]
)
def test_an_impossible_protocol_is_refused(options):
    with pytest.raises(InputError):
        Protocol(**options)


def test_ends_that_differ_a_little_cost_nothing_but_stopping_early_does():
    assert measure("boundary_f_0.5", level("AB", [0.8, 10, 40]), level("AB", [0, 10, 42])) == 1
    assert measure("boundary_recall_3", level("ABAB"), level("AB")) == pytest.approx(1 / 3)
    assert measure("pairwise_f", level("ABAB"), level("AB")) == pytest.approx(33 / 58)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [("A", "a", False), ("A'", "a'", False), ("Verse", " verse ", True), ("A′", "A'", True), ("A'", "A", False)],
)
def test_single_letters_keep_their_case_and_words_do_not(first, second, same):
    assert (normalise(first) == normalise(second)) == same


def test_whether_a_prime_counts_is_a_setting():
    pair = level(["A", "B", "A'"]), level("ABA")
    assert measure("pairwise_f", *pair) < measure("pairwise_f", *pair, Protocol(merge_primes=True)) == 1


@pytest.mark.parametrize("blank", [None, ""])
def test_gaps_and_unnamed_segments_are_not_one_shared_label(blank):
    holes = level(["A", blank, "B", blank, "A"])
    assert measure("pairwise_f", holes, level("AXBYA")) == 1 > measure("pairwise_f", holes, level("AXBXA"))


def test_a_gap_in_the_phrases_does_not_join_the_sections_above_it():
    partial = reading(level("ABC"), level(["a", None], [0, 10, 30], "phrases"))
    assert compare(partial, reading(level("ABC")))["l_measure"] == 1


def test_an_undefined_score_is_null_and_a_failure_is_zero():
    whole, unnamed = level("A", [0, 40]), level(["", "", "", ""])
    assert measure("boundary_f_3", whole, whole) is measure("adjusted_rand", whole, whole) is None
    assert measure("boundary_precision_3", level("ABAB"), whole) is None
    assert measure("boundary_f_3", level("ABAB"), whole) == 0
    assert (measure("pairwise_f", level("ABAB"), unnamed), measure("boundary_f_3", level("ABAB"), unnamed)) == (None, 1)
    assert compare(FIRST, Structure())["l_measure"] is None


def test_functions_are_not_a_level_of_the_hierarchy():
    assert compare(reading(*FIRST.hierarchy), SECOND)["l_measure"] == compare(FIRST, SECOND)["l_measure"]


def test_directional_hamming_tells_too_many_cuts_from_too_few():
    pair = level("AB", [0, 20, 40]), level("ABC", [0, 5, 20, 40])
    assert (measure("hamming_over", *pair), measure("hamming_under", *pair)) == (5 / 40, 0)


def test_the_formal_distance_ratio_renames_labels_and_counts_edits():
    assert measure("formal_distance_ratio", level("ABAB"), level("XYXY")) == 1
    assert measure("formal_distance_ratio", level("ABAB"), level("XYXZ")) == 0.75
    shifted = level("ABAB", [0, 12, 22, 32, 40])
    assert measure("formal_distance_ratio", level("ABAB"), shifted) == 1 - 4 / 40


def test_function_labels_are_compared_by_name():
    assert compare(FIRST, SECOND)["levels"]["functions"]["label_accuracy"] == pytest.approx((12 + 9) / 60)
    assert confusion(FIRST, SECOND)["chorus"] == pytest.approx({"verse": 0.3, "bridge": 17.7})
    assert "label_accuracy" not in compare(FIRST, SECOND)["levels"]["sections"]


def test_alpha_follows_its_definition():
    # Ten units and twenty values, 14 of one label and 6 of the other; four units differ.
    reference, estimate, seconds = np.array([(1, 1, 5), (2, 2, 1), (1, 2, 3), (2, 1, 1), (2, 0, 7)]).T
    assert alpha(Confusion(1, np.zeros(5, int), reference, estimate, seconds), 1) == pytest.approx(
        1 - 19 * 4 / (14 * 6)
    )


def test_alpha_is_the_same_to_the_last_bit_whatever_is_scored_beside_it():
    rng = np.random.default_rng(0)

    def named():
        times = [0, *np.sort(rng.uniform(1, 99, 7)).round(3), 100]
        return Structure((Level.of("functions", times, rng.choice(["intro", "verse", "chorus", "bridge", "solo"], 8)),))

    pairs = [(named(), named()) for _ in range(40)]
    together = [scores["levels"]["functions"]["label_alpha"] for scores in Comparer().compare(pairs)]
    assert together == [compare(*pair)["levels"]["functions"]["label_alpha"] for pair in pairs]
