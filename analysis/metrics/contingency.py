"""Measures of how two labellings group the frames, all read from one sparse contingency table."""

from __future__ import annotations

from functools import cache, cached_property
from math import lgamma, log, nan, sqrt

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Runs, distinct, merged_edges

#: Overlaps further than this many standard deviations from their expectation are too unlikely to change a result.
_REACH = 7.5


class Contingency:
    """The frames in each group of the reference, of the estimate, and in `cells` of each two that overlap."""

    def __init__(self, reference: Runs, estimate: Runs) -> None:
        edges = merged_edges((reference, estimate))
        codes = reference.at(edges[:-1]) << 32 | estimate.at(edges[:-1])
        used = distinct(codes)
        self.cells = np.bincount(used.searchsorted(codes), edges[1:] - edges[:-1])
        rows, columns = np.bincount(used >> 32, self.cells), np.bincount(used & 0xFFFFFFFF, self.cells)
        self.reference_sizes, self.estimate_sizes = rows[rows > 0], columns[columns > 0]
        self.frames = int(edges[-1])

    @cached_property
    def _pairs(self) -> list[int]:
        """Pairs of frames that are grouped together by both, by the reference, by the estimate; and all pairs."""
        squares = [int(sizes.dot(sizes)) for sizes in (self.cells, self.reference_sizes, self.estimate_sizes)]
        return [(square - self.frames) // 2 for square in (*squares, self.frames**2)]

    @cached_property
    def pairwise(self) -> Retrieval:
        both, reference, estimate, _ = self._pairs
        return Retrieval(ratio(both, estimate), ratio(both, reference))

    @property
    def rand(self) -> float:
        both, reference, estimate, total = self._pairs
        return ratio(total + 2 * both - reference - estimate, total)

    @property
    def adjusted_rand(self) -> float:
        both, reference, estimate, total = self._pairs
        chance = reference * estimate
        return ratio(2 * (both * total - chance), (reference + estimate) * total - 2 * chance)

    @cached_property
    def entropies(self) -> list[float]:
        """Of the reference, the estimate and both together, in nats."""
        shares = (sizes / self.frames for sizes in (self.reference_sizes, self.estimate_sizes, self.cells))
        return [-float(share.dot(np.log(share))) for share in shares]

    @property
    def mutual_information(self) -> float:
        reference, estimate, joint = self.entropies
        return max(0.0, reference + estimate - joint)

    @property
    def normalised_mutual_information(self) -> float:
        reference, estimate, _ = self.entropies
        return min(ratio(self.mutual_information, sqrt(reference * estimate)), 1.0)

    @property
    def adjusted_mutual_information(self) -> float:
        """After Vinh, Epps and Bailey (2010), over the larger entropy."""
        kinds = len(self.reference_sizes), len(self.estimate_sizes)
        if max(kinds) <= 1 or min(kinds) == self.frames:
            return nan
        if min(kinds) == 1:
            return 0.0
        chance = _expected_information(self.reference_sizes, self.estimate_sizes, self.frames)
        return (self.mutual_information - chance) / (max(self.entropies[:2]) - chance)

    @cached_property
    def entropy_scores(self) -> Retrieval:
        """Lukashevich's (2008) over- and under-segmentation scores: 1 means none of either."""
        return self._certainty(log(len(self.reference_sizes) or 1), log(len(self.estimate_sizes) or 1))

    @cached_property
    def v_scores(self) -> Retrieval:
        return self._certainty(*self.entropies[:2])

    def _certainty(self, reference_scale: float, estimate_scale: float) -> Retrieval:
        reference, estimate, joint = self.entropies
        over, under = ratio(joint - reference, estimate_scale), ratio(joint - estimate, reference_scale)
        return Retrieval(min(max(1 - over, 0.0), 1.0), min(max(1 - under, 0.0), 1.0))


def _expected_information(row_sizes: NDArray, column_sizes: NDArray, total: int) -> float:
    """The mean mutual information of random labellings with these group sizes, whose overlaps are hypergeometric."""
    a, b, repeats = _size_pairs(row_sizes, column_sizes)
    expected = a * b / total
    reach = _REACH * np.sqrt(expected * (total - a) * (total - b)) / total + _REACH
    low = np.maximum(np.maximum(a + b - total, 1), (expected - reach).astype(np.int64))
    counts = np.minimum(np.minimum(a, b), (expected + reach).astype(np.int64)) - low + 1
    overlap = np.arange(counts.sum()) + (low - counts.cumsum() + counts).repeat(counts)
    logs, factorials = _logarithms(total.bit_length())
    margins = factorials[a] + factorials[b] + factorials[total - a] + factorials[total - b] - factorials[total]
    likelihood = margins.repeat(counts) - factorials[overlap] - factorials[(total - a - b).repeat(counts) + overlap]
    likelihood -= factorials[a.repeat(counts) - overlap] + factorials[b.repeat(counts) - overlap]
    information = overlap * (logs[overlap] - np.log(expected).repeat(counts))
    return float((information * np.exp(likelihood)).dot(repeats.repeat(counts))) / total


def _size_pairs(row_sizes: NDArray, column_sizes: NDArray) -> tuple[Integers, Integers, NDArray]:
    """Each distinct pair of a row's and a column's size, and how often it occurs."""
    a, b = distinct(row_sizes), distinct(column_sizes)
    repeats = np.bincount(a.searchsorted(row_sizes))[:, None] * np.bincount(b.searchsorted(column_sizes))
    i, j = np.divmod(np.arange(repeats.size), len(b))
    return a.astype(np.int64)[i], b.astype(np.int64)[j], repeats.ravel().astype(float)


@cache
def _logarithms(bits: int) -> tuple[NDArray, NDArray]:
    """log n (0 for n = 0) and log n! for every n below `2 ** bits`."""
    size = 1 << bits
    return np.log(np.maximum(np.arange(size), 1)), np.fromiter(map(lgamma, range(1, size + 1)), float, size)
