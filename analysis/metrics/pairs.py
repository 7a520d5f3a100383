"""Two readings aligned to one span, with the intermediate results that several measures share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from analysis.metrics import boundaries, form, ranking
from analysis.metrics.contingency import Contingency
from analysis.metrics.labels import groups, normalise
from analysis.metrics.naming import Confusion
from analysis.metrics.protocol import Protocol
from analysis.metrics.ratios import Retrieval
from analysis.metrics.runs import Runs, frame_index, frame_times
from analysis.structure import Level

#: A level that starts or ends within this many seconds of the span's edge is taken to reach it.
EDGE = 3.0

Span = tuple[float, float]


def span_of(levels: Iterable[Level]) -> Span:
    """From the earliest start to the latest end."""
    starts, ends = zip(*((level.start, level.end) for level in levels), strict=True)
    return min(starts), max(ends)


class Aligned(NamedTuple):
    """A level that covers a span exactly. Labels are normalised, and None is a gap."""

    times: list[float]
    labels: list[str | None]

    @classmethod
    def of(cls, level: Level, span: Span, protocol: Protocol) -> Aligned:
        times, merge = level.times, protocol.merge_primes
        labels = [label and normalise(label, merge_primes=merge) for label in level.labels]
        if times[0] > span[0] + EDGE:
            times, labels = [span[0], *times], [None, *labels]
        if times[-1] < span[1] - EDGE:
            times, labels = [*times, span[1]], [*labels, None]
        times[0], times[-1] = span
        return cls(times, labels)

    @property
    def interior(self) -> list[float]:
        return self.times[1:-1]

    def runs(self, samples: np.ndarray) -> Runs:
        """The groups at these times, which count from the start of the span."""
        return Runs(samples.searchsorted(np.array(self.times) - self.times[0]), np.array(groups(self.labels)))


def overlaps(first: Aligned, second: Aligned) -> list[tuple[float, float, int, int]]:
    """(start, end, segment of the first, segment of the second) for each stretch between their merged boundaries."""
    pieces, i, j = [], 0, 0
    for start, end in pairwise(sorted({*first.times, *second.times})):
        pieces.append((start, end, i, j))
        i, j = i + (first.times[i + 1] == end), j + (second.times[j + 1] == end)
    return pieces


class LevelPair:
    """The same level of two readings. Each result is computed when first asked for."""

    def __init__(self, reference: Aligned, estimate: Aligned, protocol: Protocol) -> None:
        self.reference, self.estimate, self.protocol = reference, estimate, protocol
        self.duration = reference.times[-1] - reference.times[0]
        self.labelled = any(reference.labels) and any(estimate.labels)
        self._hits: dict[float, int] = {}

    def detection(self, tolerance: float, *, ends: bool) -> Retrieval:
        """With `ends`, the span's start and end count too, as two more hits."""
        reference, estimate, extra = self.reference.interior, self.estimate.interior, 2 * ends
        if tolerance not in self._hits:
            self._hits[tolerance] = len(boundaries.match(reference, estimate, tolerance + boundaries.SLACK))
        return boundaries.retrieval(self._hits[tolerance] + extra, len(reference) + extra, len(estimate) + extra)

    @cached_property
    def deviations(self) -> tuple[float, float]:
        reference, estimate = self.reference.interior, self.estimate.interior
        return boundaries.median_deviation(reference, estimate), boundaries.median_deviation(estimate, reference)

    @cached_property
    def hamming(self) -> tuple[float, float]:
        return boundaries.directional_hamming(self.reference.times, self.estimate.times)

    @cached_property
    def table(self) -> Contingency:
        samples = frame_times(self.duration, self.protocol.frame)
        return Contingency(self.reference.runs(samples), self.estimate.runs(samples))

    @property
    def formal_distance_ratio(self) -> float:
        samples = np.arange(min(form.STEP, self.duration) / 2, self.duration, form.STEP)
        sides = self.reference.runs(samples), self.estimate.runs(samples)
        return form.formal_distance_ratio(*(side.groups.repeat(side.edges[1:] - side.edges[:-1]) for side in sides))

    @cached_property
    def confusion(self) -> Confusion:
        seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
        for start, end, i, j in overlaps(self.reference, self.estimate):
            seconds[self.reference.labels[i] or "", self.estimate.labels[j] or ""] += end - start
        seconds.pop(("", ""), None)
        return seconds


class HierarchyPair:
    """All the nested levels of two readings, which may differ in depth."""

    def __init__(self, reference: list[Aligned], estimate: list[Aligned], protocol: Protocol) -> None:
        self.protocol = protocol
        self.sides = [[[self._track(level)] for level in side] for side in (reference, estimate)]

    def _track(self, level: Aligned) -> Runs:
        named = zip(level.labels, groups(level.labels), strict=True)
        placed = [ranking.NOWHERE if label is None else group for label, group in named]
        return Runs(frame_index(np.array(level.times) - level.times[0], self.protocol.frame), np.array(placed))

    @cached_property
    def l_scores(self) -> Retrieval:
        return ranking.l_scores(*self.sides)

    @cached_property
    def t_scores(self) -> tuple[Retrieval, Retrieval]:
        return ranking.t_scores(
            self.sides[0], self.sides[1], int(frame_index(self.protocol.window, self.protocol.frame))
        )
