"""A drop-in for `mir_eval.segment`: its arguments, keys and values, edge cases included.

So mir_eval's conventions hold here, not Songform's: the estimate is fitted to the reference's span, labels lose their
case, gaps share one label, and most undefined scores are 0.
"""

from __future__ import annotations

from collections import OrderedDict
from math import isnan
from typing import Any

import numpy as np

from analysis.metrics import boundaries
from analysis.metrics import intervals as given
from analysis.metrics.boundaries import Times
from analysis.metrics.contingency import Contingency
from analysis.metrics.intervals import Intervals, Labels
from analysis.metrics.runs import Overlaps, Runs, distinct, frame_times

Triple = tuple[float, float, float]

_NOTHING = (0.0, 0.0, 0.0)
_KEYS = (
    *("Precision@0.5", "Recall@0.5", "F-measure@0.5", "Precision@3.0", "Recall@3.0", "F-measure@3.0"),
    *("Ref-to-est deviation", "Est-to-ref deviation"),
    *("Pairwise Precision", "Pairwise Recall", "Pairwise F-measure", "Rand Index", "Adjusted Rand Index"),
    *("Mutual Information", "Adjusted Mutual Information", "Normalized Mutual Information"),
    *("NCE Over", "NCE Under", "NCE F-measure", "V Precision", "V Recall", "V-measure"),
)


def evaluate(
    ref_intervals: Intervals, ref_labels: Labels, est_intervals: Intervals, est_labels: Labels, **kwargs: Any
) -> OrderedDict[str, float]:
    """All the flat measures. Reads `trim`, `beta`, `frame_size` and `marginal`, and ignores other options."""
    ref_intervals, ref_labels = given.fit(ref_intervals, ref_labels)
    est_intervals, est_labels = given.fit(est_intervals, est_labels, ref_intervals.max())
    beta = kwargs.get("beta", 1.0)
    times = _times(ref_intervals, est_intervals, kwargs.get("trim", False))
    table = _table(ref_intervals, ref_labels, est_intervals, est_labels, kwargs.get("frame_size", 0.1))
    assert table is not None
    values = (
        *_detection(*times, 0.5, beta),
        *_detection(*times, 3.0, beta),
        *_deviation(*times),
        *_pairwise(table, beta),
        table.rand.item(),
        _adjusted_rand(table),
        *_information(table),
        *_entropy(table, beta, kwargs.get("marginal", False)),
        *_entropy(table, beta, True),
    )
    return OrderedDict(zip(_KEYS, values, strict=True))


def detection(
    reference_intervals: Intervals,
    estimated_intervals: Intervals,
    window: float = 0.5,
    beta: float = 1.0,
    trim: bool = False,
) -> Triple:
    """Boundary precision, recall and F."""
    return _detection(*_times(reference_intervals, estimated_intervals, trim), window, beta)


def deviation(
    reference_intervals: Intervals, estimated_intervals: Intervals, trim: bool = False
) -> tuple[float, float]:
    """The median seconds from reference to estimated boundaries, and back."""
    return _deviation(*_times(reference_intervals, estimated_intervals, trim))


def pairwise(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
    beta: float = 1.0,
) -> Triple:
    """Pairwise precision, recall and F."""
    table = _table(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size)
    return _pairwise(table, beta) if table else _NOTHING


def rand_index(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
    beta: float = 1.0,
) -> float | Triple:
    table = _table(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size)
    return table.rand.item() if table else _NOTHING


def ari(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
) -> float | Triple:
    table = _table(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size)
    return _adjusted_rand(table) if table else _NOTHING


def mutual_information(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
) -> Triple:
    """Plain, adjusted and normalised."""
    table = _table(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size)
    return _information(table) if table else _NOTHING


def nce(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
    beta: float = 1.0,
    marginal: bool = False,
) -> Triple:
    """The over- and under-segmentation scores and their F."""
    table = _table(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size)
    return _entropy(table, beta, marginal) if table else _NOTHING


def vmeasure(
    reference_intervals: Intervals,
    reference_labels: Labels,
    estimated_intervals: Intervals,
    estimated_labels: Labels,
    frame_size: float = 0.1,
    beta: float = 1.0,
) -> Triple:
    return nce(reference_intervals, reference_labels, estimated_intervals, estimated_labels, frame_size, beta, True)


def _times(reference: Intervals, estimate: Intervals, trim: bool) -> tuple[list[float], list[float]]:
    given.warn_if_fewer(2 if trim else 1, reference, estimate)
    given.check(reference)
    given.check(estimate)
    kept = slice(1, -1) if trim else slice(None)
    return given.boundary_times(reference)[kept], given.boundary_times(estimate)[kept]


def _detection(reference: list[float], estimate: list[float], window: float, beta: float) -> Triple:
    return boundaries.detection(Times.of([reference]), Times.of([estimate]), window).triple(beta)


def _deviation(reference: list[float], estimate: list[float]) -> tuple[float, float]:
    there, back = boundaries.median_deviation(Times.of([reference, estimate]), Times.of([estimate, reference])).tolist()
    return there, back


def _table(
    reference: Intervals, reference_labels: Labels, estimate: Intervals, estimate_labels: Labels, frame: float
) -> Contingency | None:
    given.check_same_span(reference, estimate)
    if len(reference) != len(reference_labels) or len(estimate) != len(estimate_labels):
        raise ValueError("There must be one label for each interval")
    given.warn_if_fewer(1, reference, estimate)
    if not (reference.size and estimate.size):
        return None
    first, second = _runs(reference, reference_labels, frame), _runs(estimate, estimate_labels, frame)
    if first.edges[-1] != second.edges[-1]:
        raise ValueError("The two sets of intervals must cover the same number of frames")
    return Contingency(Overlaps.of(first, second))


def _runs(intervals: Intervals, labels: Labels, frame: float) -> Runs:
    """An interval holds the frames on both its ends, a later one overwrites an earlier, and the rest are 'None'."""
    samples = frame_times(int(intervals.max() / frame), frame)
    starts, stops = samples.searchsorted(intervals[:, 0]), samples.searchsorted(intervals[:, 1], "right")
    edges = distinct(np.concatenate(([0, len(samples)], starts, stops)))
    *numbers, unlabelled = given.label_numbers([*labels, None])
    groups = [unlabelled] * (len(edges) - 1)
    for start, stop, number in zip(*edges.searchsorted((starts, stops)).tolist(), numbers, strict=True):
        groups[start:stop] = [number] * (stop - start)
    return Runs(edges, np.array(groups, np.int64))


def _pairwise(table: Contingency, beta: float) -> Triple:
    """Undefined scores stay so, as in mir_eval."""
    scores = table.pairwise
    return scores.precision.item(), scores.recall.item(), scores.f(beta).item()


def _adjusted_rand(table: Contingency) -> float:
    return 1.0 if isnan(value := table.adjusted_rand.item()) else value


def _entropy(table: Contingency, beta: float, marginal: bool) -> Triple:
    return (table.v_scores if marginal else table.entropy_scores).triple(beta)


def _information(table: Contingency) -> Triple:
    if table.kinds.max() <= 1:
        return 0.0, 1.0, 1.0
    normalised = (
        _rounding_error(table) / 1e-10 if table.kinds.min() == 1 else table.normalised_mutual_information.item()
    )
    return table.mutual_information.item(), table.adjusted_mutual_information.item(), normalised


def _rounding_error(table: Contingency) -> float:
    """What summing the definition leaves where one side has a single label and the true information is 0.

    mir_eval divides this by 1e-10 and reports it as the normalised score, so it shows in the sixth decimal.
    """
    cells, _ = table.sizes[2]
    shares, whole = cells / table.frames, np.log(float(table.frames.item()))
    surprise = whole - np.log(cells * table.frames) + whole
    return float((shares * (np.log(cells) - whole) + shares * surprise).sum())
