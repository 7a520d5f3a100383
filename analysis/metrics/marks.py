"""Measures for marks: named instants, matched one to one within a tolerance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from analysis.metrics.boundaries import SLACK, Times, hits, retrieval
from analysis.metrics.labels import normalise
from analysis.metrics.ratios import Retrieval
from analysis.scheme import LevelScheme
from analysis.structure import MarkLevel


class MarkPairs:
    """The same level of marks in pairs of readings."""

    def __init__(self, pairs: Sequence[Sequence[MarkLevel]], meaning: LevelScheme, *, merge_primes: bool) -> None:
        self.pairs = pairs
        self.meaning = meaning
        self.merge_primes = merge_primes

    @property
    def by_time(self) -> Retrieval:
        """Any two marks can match."""
        return self._matched(lambda label: "")

    @property
    def by_label(self) -> Retrieval:
        """Only marks with the same label can match."""
        return self._matched(lambda label: label)

    @property
    def by_class(self) -> Retrieval:
        """Only marks of the same class can match."""
        return self._matched(self.meaning.class_of)

    def _matched(self, sort: Callable[[str], str]) -> Retrieval:
        times: defaultdict[tuple[int, str], tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
        for index, pair in enumerate(self.pairs):
            for side, level in enumerate(pair):
                for mark in level.marks:
                    times[index, sort(normalise(mark.label, merge_primes=self.merge_primes))][side].append(mark.time)
        reference, estimate = (Times.of([own[side] for own in times.values()]) for side in (0, 1))
        owners = np.array([index for index, _ in times], np.int64)
        counts = hits(reference, estimate, self.meaning.tolerance + SLACK), reference.counts, estimate.counts
        return retrieval(*(np.bincount(owners, own, len(self.pairs)) for own in counts))
