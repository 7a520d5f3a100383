"""Pairs of aligned levels and hierarchies, with the intermediate results that several measures share.

One pair is too small to repay NumPy, so every result is an array with an entry for each of many pairs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import boundaries, form, ranking
from analysis.metrics.aligned import Levels
from analysis.metrics.boundaries import Times
from analysis.metrics.contingency import Contingency
from analysis.metrics.functions import Classes, function_classes
from analysis.metrics.naming import Confusion
from analysis.metrics.protocol import Protocol
from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Overlaps, changes, frame_index, ranges
from analysis.scheme import NAMES, Attribute, LevelScheme

#: Combinations of labels in two hierarchies. Three hours in unnamed five-second phrases have about 4,500.
MAX_KINDS = 6000


class Pieces(NamedTuple):
    """The stretches between the merged boundaries of pairs: each one's pair, and its segment on each side."""

    owners: Integers
    first: Integers
    second: Integers

    def lengths(self, edges: NDArray) -> NDArray:
        """In the unit of `edges`, which has the place of each boundary."""
        ends = np.minimum(edges[1:][self.first], edges[1:][self.second])
        return ends - np.maximum(edges[self.first], edges[self.second])


class LevelPairs:
    """Pairs of `levels` on the same span, by their indexes. Each result is computed when first asked for.

    `meanings` says what each pair's level is. Without them, labels are taken as names.
    """

    def __init__(self, levels: Levels, pairs: Sequence[tuple[int, int]], meanings: Sequence[LevelScheme] = ()) -> None:
        self.levels, self.meanings, self.count = levels, meanings, len(pairs)
        self.reference, self.estimate = self._sides = np.array(pairs, np.int64).T
        self.labelled = levels.labelled[self.reference] & levels.labelled[self.estimate]
        self._detections: dict[tuple[float, bool], Retrieval] = {}

    def detection(self, tolerance: float, *, ends: bool) -> Retrieval:
        """Within the music; or, with `ends`, as mir_eval counts: from 0 to the reference's end, both included."""
        if (tolerance, ends) not in self._detections:
            sides, window = (self._edges, tolerance) if ends else (self._cuts, tolerance + boundaries.SLACK)
            self._detections[tolerance, ends] = boundaries.detection(*sides, window)
        return self._detections[tolerance, ends]

    @cached_property
    def _cuts(self) -> tuple[Times, Times]:
        return self.levels.cuts.take(self.reference), self.levels.cuts.take(self.estimate)

    @cached_property
    def _edges(self) -> tuple[Times, Times]:
        reference, estimate = map(self.levels.edges.take, self._sides)
        ends = reference.values[reference.starts + reference.counts - 2]
        estimate = Times(np.minimum(estimate.values, ends[estimate.owners]), estimate.counts)
        return reference.where(reference.values < inf), estimate.without_repeats()

    @cached_property
    def deviations(self) -> tuple[NDArray, NDArray]:
        reference, estimate = self._cuts
        return boundaries.median_deviation(reference, estimate), boundaries.median_deviation(estimate, reference)

    @cached_property
    def pieces(self) -> Pieces:
        times, sides = self.levels.times, self._sides.ravel()
        counts = times.counts[sides] - 1
        segments = ranges(times.starts[sides], counts)
        keys = np.tile(np.arange(self.count, dtype=complex), 2).repeat(counts)
        keys.imag = times.values[segments]
        order, references = keys.argsort(kind="stable"), counts[: self.count].sum()
        # Where both sides start a segment at once, the piece begins with the later of the two entries.
        kept = np.append(changes(keys[order])[1:], True).nonzero()[0]
        seen = (order < references).cumsum()[kept]
        return Pieces(keys.real[seen - 1].astype(np.int64), segments[seen - 1], segments[references + kept - seen])

    @cached_property
    def seconds(self) -> NDArray:
        """The length of each of the `pieces`."""
        return self.pieces.lengths(self.levels.times.values)

    @cached_property
    def hamming(self) -> tuple[NDArray, NDArray]:
        """For each side, the share of time outside its segments' longest uncut parts."""
        return self._cut_off(self.pieces.first), self._cut_off(self.pieces.second)

    def _cut_off(self, segments: Integers) -> NDArray:
        starts = (changes(segments) | changes(self.pieces.owners)).nonzero()[0]
        uncut = np.bincount(self.pieces.owners[starts], np.maximum.reduceat(self.seconds, starts))
        return np.maximum(1 - uncut / self.levels.durations[self.reference], 0.0)

    @cached_property
    def table(self) -> Contingency:
        return Contingency(self._overlaps(self.levels.frames))

    @property
    def formal_distance_ratio(self) -> NDArray:
        return form.formal_distance_ratios(self._overlaps(self.levels.samples))

    def _overlaps(self, edges: Integers) -> Overlaps:
        lengths, groups = self.pieces.lengths(edges), self.levels.groups
        kept = lengths.nonzero()[0]
        owners, first, second = (own[kept] for own in self.pieces)
        return Overlaps(self.count, owners, groups[first], groups[second], lengths[kept])

    @cached_property
    def confusion(self) -> Confusion:
        """Of the pairs that have names."""
        return self._confusion(lambda pair, labels: labels)

    @cached_property
    def class_confusion(self) -> Confusion:
        return self._confusion(lambda pair, labels: [own and self.meanings[pair].class_of(own) for own in labels])

    def function_confusion(self, classes: Classes) -> Confusion:
        return self._confusion(lambda pair, labels: function_classes(labels, classes))

    def _confusion(self, rename: Callable[[int, list[str | None]], Iterable[str | None]]) -> Confusion:
        """`rename` is given the index of a pair, and the labels of one of its levels."""
        named = np.array([meaning.kind == NAMES for meaning in self.meanings] or [True] * self.count)
        pairs = dict(zip(self._sides[:, named].ravel().tolist(), named.nonzero()[0].tolist() * 2, strict=True))
        labels = {index: list(rename(pair, self.levels.levels[index].labels)) for index, pair in pairs.items()}
        # Numbered alphabetically, so that a pair's sums do not depend on the pairs beside it.
        names = sorted({label for own in labels.values() for label in own if label})
        known = {None: 0, "": 0} | {name: number for number, name in enumerate(names, 1)}
        numbers = self.levels.numbers({index: [known[one] for one in own] for index, own in labels.items()})
        kept = named[self.pieces.owners]
        owners, first, second = (own[kept] for own in self.pieces)
        return Confusion(self.count, owners, numbers[first], numbers[second], self.seconds[kept])

    def attribute_accuracy(self, attribute: Attribute) -> NDArray:
        """The share of their values that both give, averaged over the time in which either gives one."""
        agreed, given = np.zeros((2, self.count))
        limits, starts = self.pieces.owners.searchsorted(np.arange(self.count + 1)), self.levels.times.starts
        for pair, meaning in enumerate(self.meanings):
            if not (own := next((one for one in meaning.attributes if one.name == attribute.name), None)):
                continue
            i, j = self._sides[:, pair]
            if any(second := self.levels.levels[j].values(own)) and any(first := self.levels.levels[i].values(own)):
                part = slice(limits[pair], limits[pair + 1])
                columns = self.pieces.first[part] - starts[i], self.pieces.second[part] - starts[j], self.seconds[part]
                agreed[pair], given[pair] = _shared_values(first, second, *columns)
        return ratio(agreed, given)


def _shared_values(first: list[frozenset[str]], second: list[frozenset[str]], *pieces: NDArray) -> tuple[float, float]:
    """The seconds that agree and those with any value, from each piece's segment on each side and its length."""
    agreed = given = 0.0
    for i, j, seconds in zip(*(column.tolist() for column in pieces), strict=True):
        if either := first[i] | second[j]:
            agreed += seconds * len(first[i] & second[j]) / len(either)
            given += seconds
    return agreed, given


class HierarchyPairs:
    """All the nested levels of pairs of readings, which may differ in depth."""

    def __init__(self, pairs: Sequence[tuple[ranking.Hierarchy, ranking.Hierarchy]], protocol: Protocol) -> None:
        self.rankings, self.protocol = ranking.Rankings(pairs), protocol

    @cached_property
    def l_scores(self) -> Retrieval:
        return self.rankings.l_scores(MAX_KINDS)

    @cached_property
    def t_scores(self) -> tuple[Retrieval, Retrieval]:
        return self.rankings.t_scores(int(frame_index(self.protocol.window, self.protocol.frame)))
