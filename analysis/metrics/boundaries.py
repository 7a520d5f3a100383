"""Measures on boundary times alone. Every list of times is in rising order."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from math import inf, nan

from analysis.metrics.ratios import Retrieval, ratio

#: Added to a tolerance so that a difference of exactly that much is a hit, however the subtraction rounds.
SLACK = 1e-7


def match(reference: Sequence[float], estimate: Sequence[float], window: float) -> list[tuple[int, int]]:
    """A largest set of index pairs at most `window` apart, each boundary used once.

    On a line, giving each estimate the earliest free reference in its window is optimal, so the general bipartite
    matching of mir_eval, whose import alone takes longer than most comparisons, finds no more.
    """
    pairs, free, count = [], 0, len(reference)
    for index, time in enumerate(estimate):
        free = bisect_left(reference, time - window, free)
        if free < count and reference[free] <= time + window:
            pairs.append((free, index))
            free += 1
    return pairs


def retrieval(hits: int, references: int, estimates: int) -> Retrieval:
    return Retrieval(ratio(hits, estimates), ratio(hits, references))


def nearest(times: Sequence[float], time: float) -> int:
    """The index of the closest of `times`, which is not empty."""
    after = bisect_left(times, time)
    if after == len(times) or (after and time - times[after - 1] <= times[after] - time):
        return after - 1
    return after


def mutual_nearest(first: Sequence[float], second: Sequence[float], window: float) -> list[tuple[int, int]]:
    """The index pairs within `window` in which each is the other's closest: the same boundary, marked twice."""
    if not second:
        return []
    closest = ((index, nearest(second, time)) for index, time in enumerate(first))
    return [(i, j) for i, j in closest if abs(first[i] - second[j]) <= window and nearest(first, second[j]) == i]


def median_deviation(sources: Sequence[float], targets: Sequence[float]) -> float:
    """The median distance from a source to its closest target."""
    if not sources or not targets:
        return nan
    distances, later = [], iter(targets)
    before, after = -inf, next(later)
    for time in sources:
        while after < time:
            before, after = after, next(later, inf)
        distances.append(time - before if time - before < after - time else after - time)
    distances.sort()
    middle = len(distances) // 2
    return (distances[middle] + distances[~middle]) / 2


def directional_hamming(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """For each side, the share of time outside its segments' longest uncut parts. Both share their ends."""
    span = first[-1] - first[0]
    return max(0.0, 1 - _uncut(first, second) / span), max(0.0, 1 - _uncut(second, first) / span)


def _uncut(times: Sequence[float], cuts: Sequence[float]) -> float:
    """The sum over the segments of the longest part that no cut divides."""
    total, start, later = 0.0, times[0], iter(cuts)
    cut = next(later)
    for end in times[1:]:
        longest = 0.0
        while cut < end:
            if cut - start > longest:
                longest = cut - start
            start, cut = cut, next(later)
        total += longest if longest > end - start else end - start
        start = end
    return total
