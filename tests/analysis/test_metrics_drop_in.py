"""The drop-ins give mir_eval's keys and values. mir_eval is slow, so the pieces are short or the frames long."""

import math
import warnings

import mir_eval
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.metrics import hierarchy, segment

pytestmark = pytest.mark.filterwarnings("ignore")

LABELS = st.sampled_from(["A", "a", "B", "A'", "Verse", "verse", "none", 7])
TIMES = st.integers(1, 60).map(lambda tenths: tenths / 10) | st.floats(0.05, 6)
OPTIONS = {"beta": st.sampled_from([0.58, 2.0]), "frame_size": st.sampled_from([0.25, 0.3, np.float64(0.1)])}


@st.composite
def levels(draw, end=None):
    """Mostly tidy, but some start late, leave a gap or overlap."""
    times = sorted(
        {draw(st.sampled_from([0.0, 0.0, 0.45])), *draw(st.lists(TIMES, max_size=6)), end or draw(TIMES) + 1}
    )
    times = [time for time in times if time <= (end or math.inf)]
    intervals = np.column_stack([times[:-1], times[1:]])
    if len(intervals) > 2:
        intervals[1, 0] = max(0, intervals[1, 0] + draw(st.sampled_from([0, 0, 0, -0.001, -0.7, 0.04])))
    labels = draw(st.lists(LABELS, min_size=len(intervals), max_size=len(intervals)))
    return (
        (np.delete(intervals, 1, 0), labels[1:]) if len(intervals) > 3 and draw(st.booleans()) else (intervals, labels)
    )


@st.composite
def hierarchies(draw):
    end = draw(st.sampled_from([3.0, 4.37, 5.5]))
    return [list(part) for part in zip(*draw(st.lists(levels(end), min_size=1, max_size=3)), strict=True)]


def assert_same(ours, theirs, *arguments, **options):
    try:
        expected = theirs(*arguments, **options)
    except ValueError:
        with pytest.raises(ValueError):
            ours(*arguments, **options)
        return
    found = ours(*arguments, **options)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
    assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    levels(),
    levels(),
    st.fixed_dictionaries({}, optional={**OPTIONS, "trim": st.booleans(), "marginal": st.booleans(), "window": TIMES}),
)
def test_flat_measures_equal_mir_eval(reference, estimate, options):
    assert_same(segment.evaluate, mir_eval.segment.evaluate, *reference, *estimate, **options)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    hierarchies(),
    hierarchies(),
    st.fixed_dictionaries({}, optional={**OPTIONS, "window": st.sampled_from([None, 1.0, 2.5, 0.01])}),
)
def test_hierarchical_measures_equal_mir_eval(reference, estimate, options):
    assert_same(hierarchy.evaluate, mir_eval.hierarchy.evaluate, *reference, *estimate, **options)


def cut(*times):
    return np.column_stack([times[:-1], times[1:]])


EMPTY = np.empty((0, 2)), []
PIECE = cut(0, 13.37, 41.2, 77.7, 100.05), list("ABCB")
EDGE_CASES = {
    "one section against several": (PIECE, (cut(0, 100.05), ["A"])),
    "several against one section": ((cut(0, 100.05), ["A"]), PIECE),
    "one section each": ((cut(0, 9), ["A"]), (cut(0, 9), ["B"])),
    "identical": (PIECE, PIECE),
    "empty estimate": (PIECE, EMPTY),
    "empty reference": (EMPTY, PIECE),
    "one frame": ((cut(0, 0.15), ["A"]), (cut(0, 0.05, 0.15), ["A", "B"])),
    "negative start": ((cut(-3, -1, 4, 9), list("ABC")), (cut(0, 5, 9), list("AB"))),
    "a boundary at the reference's end": ((cut(0, 4, 9), list("AB")), (cut(0, 9, 12), list("AB"))),
    "exactly the tolerance": ((cut(0, 1.1, 10.3, 20), list("ABA")), (cut(0, 1.6, 13.3, 20), list("ABC"))),
    "too few labels": ((cut(0, 4, 9), ["A"]), (cut(0, 9), ["A"])),
    "rows out of order": ((cut(0, 4, 9, 12)[::-1], list("ABA")), (cut(0, 5, 12), list("AB"))),
}


@pytest.mark.parametrize("case", EDGE_CASES)
@pytest.mark.parametrize("name", ["evaluate", "pairwise", "rand_index", "ari", "mutual_information", "nce", "vmeasure"])
def test_label_measures_equal_mir_eval_on_edge_cases(name, case):
    reference, estimate = EDGE_CASES[case]
    assert_same(getattr(segment, name), getattr(mir_eval.segment, name), *reference, *estimate)


@pytest.mark.parametrize("case", EDGE_CASES)
def test_boundary_measures_equal_mir_eval_on_edge_cases(case):
    (reference, _), (estimate, _) = EDGE_CASES[case]
    assert_same(segment.detection, mir_eval.segment.detection, reference, estimate, window=3, beta=0.58, trim=True)
    assert_same(segment.deviation, mir_eval.segment.deviation, reference, estimate)


def test_single_hierarchical_measures_equal_mir_eval():
    reference, estimate = [cut(0, 4, 9), cut(0, 2, 4, 7, 9)], [cut(0, 5, 9), cut(0, 2, 6, 9)]
    labels = [list("AB"), list("abab")], [list("AA"), list("abc")]
    assert_same(hierarchy.tmeasure, mir_eval.hierarchy.tmeasure, reference, estimate, True, 3.0, 0.5)
    assert_same(hierarchy.tmeasure, mir_eval.hierarchy.tmeasure, reference, estimate, frame_size=0)
    assert_same(hierarchy.tmeasure, mir_eval.hierarchy.tmeasure, reference, [cut(0, 12)])
    assert_same(hierarchy.lmeasure, mir_eval.hierarchy.lmeasure, reference, labels[0], estimate, labels[1], 0.5)


def test_levels_that_are_not_nested_draw_mir_evals_warning():
    levels = [cut(0, 5, 9), cut(0, 6, 9)]
    with warnings.catch_warnings(), pytest.warns(UserWarning, match="inconsistent at level 1"):
        hierarchy.tmeasure(levels, levels)


def test_working_in_blocks_changes_nothing(monkeypatch):
    reference = [cut(0, 40, 90), cut(0, 20, 40, 70, 90)], [list("AB"), list("abab")]
    estimate = [cut(0, 50, 90), cut(0, 22, 50, 61, 90)], [list("AB"), list("abca")]
    whole = hierarchy.evaluate(*reference, *estimate)
    monkeypatch.setattr("analysis.metrics.ranking._BLOCK", 50)
    assert hierarchy.evaluate(*reference, *estimate) == pytest.approx(whole)
