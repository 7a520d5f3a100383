"""Measures of how two labellings group the frames, all read from one sparse contingency table."""

from __future__ import annotations

from functools import cache, cached_property
from math import lgamma, nan

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Overlaps, ranges, totals

#: Overlaps further than this many standard deviations from their expectation are too unlikely to change a result.
_REACH = 7.5
#: In standard deviations: how far a whole bell lies from its limits, and the inverse of the widest step along it.
_CLEAR, _FINE = 5.5, 1.4
#: A cell's code packs its table and its two groups into this many bits each.
_BITS = 21
_MASK = (1 << _BITS) - 1
#: The terms of so many cells with about as many are summed at once, within the processor's cache.
_CELLS = 512

#: Numbers of frames, and the table that each belongs to.
Sizes = tuple[NDArray, Integers]


class Contingency:
    """The tables of several pairs, laid end to end and counted together. Each measure has an entry for each pair.

    `sizes` has the frames in each group of the references, of the estimates, and in each two that overlap. `kinds`
    counts each side's groups; `entropies` are each side's and the joint one, in nats.
    """

    def __init__(self, overlaps: Overlaps) -> None:
        count, owners, reference, estimate, lengths = overlaps
        self.frames = np.bincount(owners, lengths, count).astype(np.int64)
        codes, cells = totals(owners << 2 * _BITS | reference << _BITS | estimate, lengths)
        margins = totals(codes & ~_MASK, cells), totals(codes & ~(_MASK << _BITS), cells), (codes, cells)
        self.sizes: list[Sizes] = [(sizes, keys >> 2 * _BITS) for keys, sizes in margins]
        self.kinds = np.array([np.bincount(owners, minlength=count) for _, owners in self.sizes[:2]])
        self._alike = self._sums([sizes * (sizes - 1) / 2 for sizes, _ in self.sizes])
        self._total = self.frames * (self.frames - 1) / 2
        self.pairwise = Retrieval(ratio(self._alike[2], self._alike[1]), ratio(self._alike[2], self._alike[0]))

    def _sums(self, values: list[NDArray]) -> NDArray:
        """[kind of `sizes`, table]"""
        count = len(self.frames)
        sums = [np.bincount(owners, own, count) for own, (_, owners) in zip(values, self.sizes, strict=True)]
        return np.array(sums, float)

    @cached_property
    def entropies(self) -> NDArray:
        shares = [sizes / self.frames[owners] for sizes, owners in self.sizes]
        return self._sums([-share * np.log(share) for share in shares])

    @property
    def rand(self) -> NDArray:
        reference, estimate, both = self._alike
        return ratio(self._total + 2 * both - reference - estimate, self._total)

    @property
    def adjusted_rand(self) -> NDArray:
        reference, estimate, both = self._alike
        neither = self._total + both - reference - estimate
        surplus = both * neither - (reference - both) * (estimate - both)
        return ratio(2 * surplus, reference * (self._total - estimate) + estimate * (self._total - reference))

    @cached_property
    def mutual_information(self) -> NDArray:
        reference, estimate, joint = self.entropies
        return np.maximum(reference + estimate - joint, 0.0)

    @property
    def normalised_mutual_information(self) -> NDArray:
        reference, estimate, _ = self.entropies
        return np.minimum(ratio(self.mutual_information, np.sqrt(reference * estimate)), 1.0)

    @property
    def adjusted_mutual_information(self) -> NDArray:
        """After Vinh, Epps and Bailey (2010), over the larger entropy."""
        fewest, chance = self.kinds.min(0), self._chance()
        adjusted = ratio(self.mutual_information - chance, self.entropies[:2].max(0) - chance)
        return np.where((self.kinds.max(0) <= 1) | (fewest == self.frames), nan, np.where(fewest == 1, 0.0, adjusted))

    def _chance(self) -> NDArray:
        """The mean mutual information of random labellings with each table's group sizes."""
        a, b, owners, repeats = _size_pairs(self.sizes[0], self.sizes[1])
        varied = (self.kinds.min(0) > 1)[owners]
        a, b, owners, repeats = a[varied], b[varied], owners[varied], repeats[varied]
        repeats *= _expected_information(a, b, self.frames[owners])
        return np.bincount(owners, repeats, len(self.frames))

    @cached_property
    def entropy_scores(self) -> Retrieval:
        """Lukashevich's (2008) over- and under-segmentation scores: 1 means none of either."""
        return self._certainty(np.log(np.maximum(self.kinds, 1)))

    @cached_property
    def v_scores(self) -> Retrieval:
        return self._certainty(self.entropies[:2])

    def _certainty(self, scales: NDArray) -> Retrieval:
        """`scales` are the reference's and the estimate's."""
        doubt = ratio(self.entropies[2] - self.entropies[:2], scales[::-1])
        return Retrieval(*np.minimum(np.maximum(1 - doubt, 0.0), 1.0))


def _expected_information(a: Integers, b: Integers, total: Integers) -> NDArray:
    """What the cell of a row of `a` frames and a column of `b` adds on average. Its overlap is hypergeometric."""
    expected = a * b / total
    deviation = np.sqrt(expected * (total - a) * (total - b)) / total
    reach = _REACH * deviation + _REACH
    least, most = np.maximum(a + b - total, 1), np.minimum(a, b)
    low = np.maximum(least, (expected - reach).astype(np.int64))
    high = np.minimum(most, (expected + reach).astype(np.int64))
    # Where the bell is whole and wide, every `step`th term, times `step`, gives the same sum to the last digits.
    whole = np.minimum(expected - least, most - expected) > _CLEAR * deviation
    step = np.where(whole, np.maximum(deviation // _FINE, 1), 1).astype(np.int64)
    counts = (high - low) // step + 1
    logs, factorials = _logarithms(int(total.max(initial=0)).bit_length())
    margins = factorials[a] + factorials[b] + factorials[total - a] + factorials[total - b] - factorials[total]
    rest, centre, sums = total - a - b, np.log(expected), np.zeros(len(a))
    order = counts.astype(np.int16).argsort(kind="stable")
    for start in range(0, len(order), _CELLS):
        cells = order[start : start + _CELLS]
        terms = np.arange(counts[cells[-1]])[:, None]
        overlap = np.minimum(low[cells] + terms * step[cells], high[cells])  # [term, cell]
        likelihood = margins[cells] - factorials.take(overlap) - factorials.take(rest[cells] + overlap)
        likelihood -= factorials.take(a[cells] - overlap) + factorials.take(b[cells] - overlap)
        information = overlap * (logs.take(overlap) - centre[cells]) * np.exp(likelihood)
        sums[cells] = (information * (terms < counts[cells])).sum(0)
    return sums * step / total


def _size_pairs(rows: Sizes, columns: Sizes) -> tuple[Integers, Integers, Integers, NDArray]:
    """Each distinct pair of a row's and a column's size within a table, that table, and how often the pair occurs."""
    (a, a_repeats), (b, b_repeats) = (
        totals(owners << 32 | sizes.astype(np.int64)) for sizes, owners in (rows, columns)
    )
    first, last = (b >> 32).searchsorted(((a >> 32), (a >> 32) + 1))
    i, j = np.arange(len(a)).repeat(last - first), ranges(first, last - first)
    return a[i] & 0xFFFFFFFF, b[j] & 0xFFFFFFFF, a[i] >> 32, (a_repeats[i] * b_repeats[j]).astype(float)


@cache
def _logarithms(bits: int) -> tuple[NDArray, NDArray]:
    """log n (0 for n = 0) and log n! for every n below `2 ** bits`."""
    size = 1 << bits
    return np.log(np.maximum(np.arange(size), 1)), np.fromiter(map(lgamma, range(1, size + 1)), float, size)
