"""mir_eval's way of giving a segmentation, an array of (start, end) rows and a list of labels, and its checks."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.metrics.runs import distinct

Intervals = NDArray[np.floating]
Labels = Sequence[Any]

_BEFORE, _AFTER = "__T_MIN", "__T_MAX"


def fit(intervals: ArrayLike, labels: Labels, end: float | None = None) -> tuple[Intervals, list[Any]]:
    """Crop or pad so that the intervals start at 0 and, if `end` is given, stop there."""
    rows, names = np.asarray(intervals), list(labels)
    if not rows.size:
        if end is None:
            raise ValueError("The reference has no intervals")
        return np.array([[0.0, end]]), [_BEFORE]
    first = int((rows[:, 1] >= 0).argmax())
    rows, names = np.maximum(rows[first:], 0.0), names[first:]
    if (start := rows.min()) > 0:
        rows, names = np.vstack(([0.0, start], rows)), [_BEFORE, *names]
    return (rows, names) if end is None else _fit_end(rows, names, end)


def _fit_end(rows: Intervals, names: list[Any], end: float) -> tuple[Intervals, list[Any]]:
    if (late := rows[:, 0] > end).any():
        rows, names = rows[: late.argmax()], names[: late.argmax()]
    rows = np.minimum(rows, end)
    if (stop := rows.max()) < end:
        return np.vstack((rows, [stop, end])), [*names, _AFTER]
    return rows, names


def boundary_times(intervals: Intervals) -> list[float]:
    return distinct(intervals.round(5)).tolist()


def label_numbers(labels: Labels) -> list[int]:
    """Each label's place in alphabetical order. mir_eval ignores case, even of single letters."""
    names = [str(label).lower() for label in labels]
    order = {name: index for index, name in enumerate(sorted(set(names)))}
    return [order[name] for name in names]


def check(intervals: Intervals) -> None:
    if intervals.ndim != 2 or intervals.shape[1] != 2:
        raise ValueError(f"Intervals must have the shape (n, 2), not {intervals.shape}")
    if intervals.min(initial=0) < 0:
        raise ValueError("An interval has a negative time")
    if (intervals[:, 1] <= intervals[:, 0]).any():
        raise ValueError("An interval does not end after it starts")


def check_same_span(first: Intervals, second: Intervals) -> None:
    for intervals in (first, second):
        check(intervals)
        if intervals.size and intervals.min() > 1e-8:
            raise ValueError("The intervals must start at 0")
    if first.size and second.size and abs(first.max() - second.max()) > 1e-8 + 1e-5 * second.max():
        raise ValueError("The two sets of intervals must end together")


def warn_if_fewer(least: int, reference: Intervals, estimate: Intervals) -> None:
    for side, intervals in (("Reference", reference), ("Estimated", estimate)):
        if len(intervals) < least:
            warnings.warn(f"{side} intervals are empty.", stacklevel=3)
