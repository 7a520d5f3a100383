"""A drop-in for `mir_eval.hierarchy`: its arguments, keys and values. Levels are listed coarsest first."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.metrics import intervals as given
from analysis.metrics import ranking
from analysis.metrics.intervals import Intervals, Labels
from analysis.metrics.runs import Runs, frame_index

_KEYS = (
    *("T-Precision reduced", "T-Recall reduced", "T-Measure reduced"),
    *("T-Precision full", "T-Recall full", "T-Measure full"),
    *("L-Precision", "L-Recall", "L-Measure"),
)


def evaluate(
    ref_intervals_hier: Sequence[Intervals],
    ref_labels_hier: Sequence[Labels],
    est_intervals_hier: Sequence[Intervals],
    est_labels_hier: Sequence[Labels],
    **kwargs: Any,
) -> OrderedDict[str, float]:
    """The T- and L-measures. Reads `window`, `frame_size` and `beta`, and ignores other options."""
    frame, beta = kwargs.get("frame_size", 0.1), kwargs.get("beta", 1.0)
    window = _window(kwargs.get("window", 15.0), frame)
    end: Any = max(np.max(level, initial=0) for level in ref_intervals_hier)  # In the intervals' own precision.
    reference = _fit(ref_intervals_hier, ref_labels_hier, None)
    estimate = _fit(est_intervals_hier, est_labels_hier, end)
    pair = _rankings(*reference, *estimate, frame)
    scores = (*pair.t_scores(window), pair.l_scores())
    return OrderedDict(zip(_KEYS, (value for score in scores for value in score.triple(beta)), strict=True))


def tmeasure(
    reference_intervals_hier: Sequence[Intervals],
    estimated_intervals_hier: Sequence[Intervals],
    transitive: bool = False,
    window: float | None = 15.0,
    frame_size: float = 0.1,
    beta: float = 1.0,
) -> tuple[float, float, float]:
    """T precision, recall and F: full if `transitive`, otherwise reduced."""
    frames = _window(window, frame_size)
    reference, estimate = (
        (side, [range(len(level)) for level in side]) for side in (reference_intervals_hier, estimated_intervals_hier)
    )
    reduced, full = _rankings(*reference, *estimate, frame_size).t_scores(frames)
    return (full if transitive else reduced).triple(beta)


def lmeasure(
    reference_intervals_hier: Sequence[Intervals],
    reference_labels_hier: Sequence[Labels],
    estimated_intervals_hier: Sequence[Intervals],
    estimated_labels_hier: Sequence[Labels],
    frame_size: float = 0.1,
    beta: float = 1.0,
) -> tuple[float, float, float]:
    """L precision, recall and F."""
    _window(None, frame_size)
    pair = _rankings(
        reference_intervals_hier, reference_labels_hier, estimated_intervals_hier, estimated_labels_hier, frame_size
    )
    return pair.l_scores().triple(beta)


def _window(seconds: float | None, frame: float) -> int | None:
    if frame <= 0:
        raise ValueError(f"frame_size must be positive, not {frame}")
    if seconds is not None and frame > seconds:
        raise ValueError(f"frame_size ({frame}) must not exceed window ({seconds})")
    return None if seconds is None else int(frame_index(seconds, frame))


def _fit(
    levels: Sequence[Intervals], labels: Sequence[Labels], end: float | None
) -> tuple[Sequence[Intervals], Sequence[Labels]]:
    fitted = [given.fit(level, names, end) for level, names in zip(levels, labels, strict=False)]
    return [level for level, _ in fitted], [names for _, names in fitted]


def _rankings(
    reference: Sequence[Intervals],
    reference_labels: Sequence[Labels],
    estimate: Sequence[Intervals],
    estimate_labels: Sequence[Labels],
    frame: float,
) -> ranking.Rankings:
    first, second = _hierarchy(reference, reference_labels, frame), _hierarchy(estimate, estimate_labels, frame)
    if first.frames != second.frames:
        raise ValueError("The two hierarchies must cover the same number of frames")
    return ranking.Rankings([(first, second)])


def _hierarchy(levels: Sequence[Intervals], labels: Sequence[Labels], frame: float) -> ranking.Hierarchy:
    levels = [np.asarray(level) for level in levels]
    _check_nesting(levels)
    times = np.concatenate(levels)
    start, end = (time - time % frame for time in (times.min(), times.max()))
    frames = int((end - start) / frame)
    tracks = [
        _tracks(np.minimum(frame_index(level, frame), frames).tolist(), given.label_numbers(names), frames)
        for level, names in zip(levels, labels, strict=False)
    ]
    return ranking.Hierarchy(
        [track for own in tracks for track in own], [depth for depth, own in enumerate(tracks, 1) for _ in own]
    )


def _check_nesting(levels: Sequence[Intervals]) -> None:
    coarser = set(given.boundary_times(levels[0]))
    for depth, level in enumerate(levels[1:], 1):
        given.check_same_span(levels[0], level)
        times = set(given.boundary_times(level))
        if not coarser <= times:
            warnings.warn(f"Segment hierarchy is inconsistent at level {depth}", stacklevel=5)
        coarser |= times


def _tracks(spans: list[list[int]], numbers: list[int], frames: int) -> list[Runs]:
    """Lay a level's segments on as few tracks as keeps them from overlapping."""
    tracks: list[tuple[list[int], list[int]]] = [([0], [])]
    for (start, stop), number in sorted(zip(spans, numbers, strict=False)):
        if stop <= start:
            continue
        for edges, groups in tracks:  # noqa: B007
            if edges[-1] <= start:
                break
        else:
            tracks.append(([0], []))
            edges, groups = tracks[-1]
        edges += start, stop
        groups += ranking.NOWHERE, number
    return [Runs(np.array([*edges, frames]), np.array([*groups, ranking.NOWHERE])) for edges, groups in tracks]
