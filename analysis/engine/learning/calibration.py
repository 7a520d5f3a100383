"""Turning a network's chances into the rates at which it is right on songs that it did not learn from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from analysis.engine.learning.cues import distances, labels_at
from analysis.structure import Level

#: A stated confidence, and how far what it spoke of was right, from 0 to 1.
Verdict = tuple[float, float]

#: Seconds within which a boundary counts as right.
_WINDOW = 3.0
#: How firmly few verdicts are kept from changing much.
_FIRMNESS = 2.0
#: Where a segment is looked at, as shares of its length.
_PROBES = (np.arange(9) + 0.5) / 9


@dataclass(frozen=True)
class Calibration:
    """A straight line from logit to logit. By default it changes nothing."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, chance: float) -> float:
        """The confidence to state for a network's `chance`."""
        return round(float(expit(self.slope * _logit(chance) + self.intercept).clip(0.01, 0.99)), 2)

    @classmethod
    def fitted(cls, verdicts: Sequence[Verdict]) -> Calibration:
        """The likeliest line for these `verdicts` on chances that were not calibrated."""
        chances, right = np.reshape(verdicts, (-1, 2)).T
        columns = np.column_stack([_logit(chances), np.ones(len(chances))])
        line = plain = np.array([1.0, 0.0])
        # The curvature is nowhere greater than this, so no step overshoots.
        curvature = columns.T @ columns / 4 + _FIRMNESS * np.eye(2)
        for _ in range(60):
            gradient = columns.T @ (expit(columns @ line) - right) + _FIRMNESS * (line - plain)
            line = line - np.linalg.solve(curvature, gradient)
        return cls(*line.round(3).tolist())


def _logit(chances: float | np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 0.01, 0.99))


def on_cuts(reference: Level, estimate: Level, parent: Level | None = None) -> Iterator[Verdict]:
    """For each boundary of `estimate` that has a confidence and is not its `parent`'s."""
    inherited = set(parent.times if parent else ())
    away = distances(np.array(reference.times), np.array(estimate.times))
    for cut, seconds in zip(estimate.boundaries, away, strict=True):
        if cut.confidence is not None and cut.time not in inherited and reference.start < cut.time < reference.end:
            yield cut.confidence, float(seconds <= _WINDOW)


def on_labels(reference: Level, estimate: Level, *, names: bool) -> Iterator[Verdict]:
    """For each label of `estimate` that has a confidence, by the share of its time for which it is right.

    With `names` it must be the reference's own. Otherwise a label that came before is right if the reference also has
    a repeat of one of those segments, and a new one if the reference has something new.
    """
    times = np.array(estimate.times)
    found = np.char.lower(labels_at(reference, times[:-1, None] + np.diff(times)[:, None] * _PROBES))
    meant: dict[str, set[str]] = {}
    for segment, theirs in zip(estimate.segments, found.tolist(), strict=True):
        if names:
            right = [label == segment.label.lower() for label in theirs]
        elif segment.label in meant:
            right = [label in meant[segment.label] for label in theirs]
        else:
            right = [not any(label in earlier for earlier in meant.values()) for label in theirs]
        meant.setdefault(segment.label, set()).add(max(theirs, key=theirs.count))
        if segment.confidence is not None and all(theirs):
            yield segment.confidence, float(np.mean(right))
