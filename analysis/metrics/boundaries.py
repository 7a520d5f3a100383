"""Measures on boundary times alone, for many pairs at once. Every list of times is in rising order."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from math import nan

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, Values, ratio
from analysis.metrics.runs import Integers, changes, ranges

#: Added to a tolerance so that a difference of exactly that much is a hit, however the subtraction rounds.
SLACK = 1e-7


class Times:
    """Lists of times, laid end to end. `counts` has the length of each."""

    def __init__(self, values: NDArray, counts: Integers) -> None:
        self.values, self.counts = values, counts
        self.starts = counts.cumsum() - counts
        #: The list that each time belongs to.
        self.owners = np.arange(len(counts)).repeat(counts)

    @classmethod
    def of(cls, lists: Sequence[Sequence[float]]) -> Times:
        return cls(np.fromiter(chain.from_iterable(lists), float), np.fromiter(map(len, lists), np.int64))

    def take(self, lists: Integers) -> Times:
        """The lists with these indexes."""
        counts = self.counts[lists]
        return Times(self.values[ranges(self.starts[lists], counts)], counts)

    def where(self, kept: NDArray) -> Times:
        """The same lists with only the times that are `kept`."""
        return Times(self.values[kept], np.bincount(self.owners[kept], minlength=len(self.counts)))

    def without_repeats(self) -> Times:
        return self.where(changes(self.values) | changes(self.owners))

    def medians(self) -> NDArray:
        """Each list's, in whatever order its values are; NaN for an empty one."""
        ordered, medians, filled = np.sort(self.keys).imag, np.full(len(self.counts), nan), self.counts > 0
        starts, counts = self.starts[filled], self.counts[filled]
        medians[filled] = (ordered[starts + counts // 2] + ordered[starts + (counts - 1) // 2]) / 2
        return medians

    @cached_property
    def keys(self) -> NDArray:
        """The times as numbers that rise from the first list to the last."""
        return self.keyed(self.values)

    def keyed(self, values: NDArray) -> NDArray:
        """A value for each time as a complex number. NumPy sorts those by their real part, the list, first."""
        keys = self.owners.astype(complex)
        keys.imag = values
        return keys


def matches(reference: Times, estimate: Times, window: Values) -> tuple[Integers, NDArray]:
    """For each estimate, the index of its reference and whether it has one, in a largest one-to-one matching.

    On a line, giving each estimate the earliest free reference in its `window` is optimal, so the general bipartite
    matching of mir_eval, whose import alone takes longer than most comparisons, finds no more.
    """
    first = reference.keys.searchsorted(estimate.keyed(estimate.values - window))
    stop = reference.keys.searchsorted(estimate.keyed(estimate.values + window), "right")
    # An estimate moves the earliest free reference on by one, but to no less than `first + 1` and no more than `stop`.
    # Such clamps compose to a clamp, so each round doubles the number of earlier estimates that are accounted for.
    low, high, step = np.minimum(first + 1, stop), stop.copy(), 1
    while len(undecided := (low[step:] < high[step:]).nonzero()[0] + step):
        least, most = low[undecided], high[undecided]
        low[undecided], high[undecided] = (
            np.minimum(np.maximum(limit[undecided - step] + step, least), most) for limit in (low, high)
        )
        step *= 2
    np.maximum(first[1:], low[:-1], out=first[1:])
    return first, first < stop


def match(reference: Sequence[float], estimate: Sequence[float], window: float) -> list[tuple[int, int]]:
    """A largest set of index pairs at most `window` apart, each boundary used once."""
    partners, found = matches(Times.of([reference]), Times.of([estimate]), window)
    return list(zip(partners[found].tolist(), found.nonzero()[0].tolist(), strict=True))


def hits(reference: Times, estimate: Times, window: Values) -> Integers:
    """How many `matches` each pair of lists has."""
    return np.bincount(estimate.owners[matches(reference, estimate, window)[1]], minlength=len(estimate.counts))


def retrieval(hits: Values, references: Values, estimates: Values) -> Retrieval:
    return Retrieval(ratio(hits, estimates), ratio(hits, references))


def detection(reference: Times, estimate: Times, window: float) -> Retrieval:
    return retrieval(hits(reference, estimate, window), reference.counts, estimate.counts)


def median_deviation(sources: Times, targets: Times) -> NDArray:
    """For each pair of lists, the median distance from a source to its closest target."""
    sources, closest = _closest(sources, targets)
    return Times(abs(sources.values - targets.values[closest]), sources.counts).medians()


def mutual_nearest(first: Times, second: Times, window: float) -> tuple[Integers, Integers]:
    """The indexes on each side of times within `window` of which each is the other's closest: one boundary, twice."""
    own, others = (((one.counts > 0)[other.owners]).nonzero()[0] for one, other in ((second, first), (first, second)))
    there, back = _closest(first, second)[1], np.zeros(len(second.values), np.int64)
    back[others] = _closest(second, first)[1]
    kept = (back[there] == own) & (abs(first.values[own] - second.values[there]) <= window)
    return own[kept], there[kept]


def _closest(sources: Times, targets: Times) -> tuple[Times, Integers]:
    """The sources whose list has any targets, and the index of the closest to each. Of two, that is the earlier."""
    if not targets.counts.all():
        sources = sources.where((targets.counts > 0)[sources.owners])
    after, first = targets.keys.searchsorted(sources.keys), targets.starts[sources.owners]
    earlier, later = np.maximum(after - 1, first), np.minimum(after, first + targets.counts[sources.owners] - 1)
    nearer = sources.values - targets.values[earlier] <= targets.values[later] - sources.values
    return sources, np.where(nearer, earlier, later)


def nearest(times: Sequence[float], time: float) -> int:
    """The index of the closest of `times`, which is not empty."""
    after = bisect_left(times, time)
    if after == len(times) or (after and time - times[after - 1] <= times[after] - time):
        return after - 1
    return after
