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
from analysis.metrics.runs import Integers, Runs, frame_index, frame_times
from analysis.structure import Level

#: A level that starts or ends within this many seconds of the span's edge is taken to reach it.
EDGE = 3.0
#: Combinations of labels in two hierarchies. Three hours in unnamed five-second phrases have about 4,500.
MAX_KINDS = 6000

Span = tuple[float, float]


def span_of(levels: Iterable[Level]) -> Span:
    """From the earliest start to the latest end."""
    starts, ends = zip(*((level.start, level.end) for level in levels), strict=True)
    return min(starts), max(ends)


class Aligned(NamedTuple):
    """A level that covers a span exactly. Labels are normalised, and None is a gap."""

    times: list[float]
    labels: list[str | None]
    groups: Integers

    @classmethod
    def of(cls, level: Level, span: Span, protocol: Protocol) -> Aligned:
        times, merge = level.times, protocol.merge_primes
        labels = [label and normalise(label, merge_primes=merge) for label in level.labels]
        if times[0] > span[0] + EDGE:
            times, labels = [span[0], *times], [None, *labels]
        if times[-1] < span[1] - EDGE:
            times, labels = [*times, span[1]], [*labels, None]
        times[0], times[-1] = span
        return cls(times, labels, np.array(groups(labels)))

    @property
    def interior(self) -> list[float]:
        return self.times[1:-1]

    def runs(self, samples: np.ndarray) -> Runs:
        """The groups at these times, which count from the start of the span."""
        return Runs(samples.searchsorted(np.array(self.times) - self.times[0]), self.groups)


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
        self._detections: dict[float, tuple[Retrieval, Retrieval]] = {}

    def detection(self, tolerance: float, *, ends: bool) -> Retrieval:
        """With `ends`, the span's start and end count too, as two more hits."""
        if tolerance not in self._detections:
            reference, estimate = self.reference.interior, self.estimate.interior
            counts = (
                len(boundaries.match(reference, estimate, tolerance + boundaries.SLACK)),
                len(reference),
                len(estimate),
            )
            self._detections[tolerance] = boundaries.retrieval(*counts), boundaries.retrieval(*(n + 2 for n in counts))
        return self._detections[tolerance][ends]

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
        gaps = [label is None for label in level.labels]
        placed = np.where(gaps, ranking.NOWHERE, level.groups) if any(gaps) else level.groups
        return Runs(frame_index(np.array(level.times) - level.times[0], self.protocol.frame), placed)

    @cached_property
    def l_scores(self) -> Retrieval:
        return ranking.l_scores(self.sides[0], self.sides[1], max_kinds=MAX_KINDS)

    @cached_property
    def t_scores(self) -> tuple[Retrieval, Retrieval]:
        return ranking.t_scores(
            self.sides[0], self.sides[1], int(frame_index(self.protocol.window, self.protocol.frame))
        )
