"""Pairs of readings, aligned and sorted by level so that each measure is computed once for them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.aligned import Aligned, Levels
from analysis.metrics.functions import function_level
from analysis.metrics.marks import MarkPairs
from analysis.metrics.naming import Confusion
from analysis.metrics.pairs import HierarchyPairs, LevelPairs
from analysis.metrics.protocol import Protocol
from analysis.metrics.ranking import Hierarchy
from analysis.metrics.registry import (
    ATTRIBUTES,
    BOUNDARIES,
    HIERARCHY,
    WHOLE_METRICS,
    Metric,
    metrics_of,
)
from analysis.metrics.spans import Span, music_of, spanning
from analysis.scheme import MARKS
from analysis.structure import Level, Structure

#: A reference and an estimate.
Pair = tuple[Structure, Structure]


class Block(NamedTuple):
    """The scores of one level, or with "" of the whole. `values` is [pair, metric], for the pairs `owners`."""

    level: str
    owners: Sequence[int]
    metrics: Mapping[str, Metric]
    values: NDArray


class _Reading:
    """What the measures need to know of a structure, on whatever span."""

    def __init__(self, structure: Structure, protocol: Protocol) -> None:
        self.structure, self.protocol = structure, protocol
        self.segmented = [level for level in structure.levels if protocol.scheme[level.name].kind != MARKS]
        self.nested = [level.name for level in protocol.scheme.hierarchy(structure)]
        self.size = sum(map(size_of, structure.levels)) + sum([len(level.marks) for level in structure.marks])
        found = function_level(structure, protocol.scheme, protocol.label_map)
        self.functions = found.name if found else ""

    @cached_property
    def music(self) -> list[Span]:
        """Empty if it has no segments."""
        return [music_of(self.structure.levels, self.protocol.scheme)] if self.structure.levels else []


class _Side(NamedTuple):
    """A reading on the span of a comparison. `levels` has each one's index in its batch."""

    reading: _Reading
    levels: dict[str, int]


class Batch:
    """Pairs that are scored together. `protocol` is the `given` one with a scheme, if that has none."""

    def __init__(self, given: Protocol, protocol: Protocol) -> None:
        self.given, self.protocol, self.size = given, protocol, 0.0
        self.aligned: list[Aligned] = []
        self.sides: list[tuple[_Side, _Side]] = []
        #: For each pair, the levels that both have.
        self.shared: list[list[str]] = []
        self._readings: dict[int, _Reading] = {}
        self._known: dict[tuple[_Reading, Span], _Side] = {}

    def add(self, pair: Pair, *, mutual: bool) -> None:
        reference, estimate = map(self._reading, pair)
        span = spanning(reference.music + estimate.music if mutual or not reference.music else reference.music)
        first, second = self._side(reference, span), self._side(estimate, span)
        marks = [name for name in pair[0].mark_names if self.protocol.scheme[name].kind == MARKS]
        self.sides.append((first, second))
        self.shared.append([*filter(second.levels.__contains__, first.levels), *filter(pair[1].get_marks, marks)])
        self.size += reference.size + estimate.size

    def _reading(self, structure: Structure) -> _Reading:
        if id(structure) not in self._readings:  # While its reading lives, no other structure can take the id.
            self._readings[id(structure)] = _Reading(structure, self.given)
        return self._readings[id(structure)]

    def _side(self, reading: _Reading, span: Span) -> _Side:
        if (reading, span) not in self._known:
            places = {level.name: place for place, level in enumerate(reading.segmented, len(self.aligned))}
            self.aligned += [Aligned(level, span, self.given) for level in reading.segmented]
            self._known[reading, span] = _Side(reading, places)
        return self._known[reading, span]

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.aligned, self.protocol.frame)

    def blocks(self, only: Container[str] | None) -> Iterator[Block]:
        """Every measure, or `only` some."""
        wanted: Callable[..., Mapping[str, Metric]] = _wanted if isinstance(only, Hashable) else _wanted.__wrapped__
        segmented: defaultdict[str, list[int]] = defaultdict(list)
        marked: defaultdict[str, list[int]] = defaultdict(list)
        for owner, ((first, second), names) in enumerate(zip(self.sides, self.shared, strict=True)):
            for name in names:
                (segmented if name in first.levels and name in second.levels else marked)[name].append(owner)
        if segmented:
            yield from self._of_levels(segmented, {name: wanted(only, name, self.protocol) for name in segmented})
        for name, owners in marked.items():
            yield self._of_marks(name, owners, wanted(only, name, self.protocol))
        yield self._of_whole(wanted(only, "", self.protocol))

    def _of_levels(
        self, owners: Mapping[str, list[int]], metrics: Mapping[str, Mapping[str, Metric]]
    ) -> Iterator[Block]:
        places, meanings = [], []
        for name, own in owners.items():
            places += [(self.sides[owner][0].levels[name], self.sides[owner][1].levels[name]) for owner in own]
            meanings += [self.protocol.scheme[name]] * len(own)
        everything = {name: metric for own in metrics.values() for name, metric in own.items()}
        scores, done = level_scores(LevelPairs(self.levels, places, meanings), everything), 0
        for name, own in owners.items():
            columns = [scores[metric][done : done + len(own)] for metric in metrics[name]]
            yield Block(name, own, metrics[name], np.array(columns).reshape(-1, len(own)).T)
            done += len(own)

    def _of_marks(self, name: str, owners: list[int], metrics: Mapping[str, Metric]) -> Block:
        levels: list[Any] = [[side.reading.structure.get_marks(name) for side in self.sides[own]] for own in owners]
        pairs = MarkPairs(levels, self.protocol.scheme[name], merge_primes=self.protocol.merge_primes)
        columns = [metric.compute(pairs) for metric in metrics.values()]
        return Block(name, owners, metrics, np.array(columns).reshape(-1, len(owners)).T)

    def _of_whole(self, metrics: Mapping[str, Metric]) -> Block:
        values = np.full((len(self.sides), len(metrics)), nan)
        for column, metric in enumerate(metrics.values()):
            owners, pairs = self._hierarchies if metric.family == HIERARCHY else self._functions
            if owners:
                values[owners, column] = metric.compute(pairs)
        return Block("", range(len(self.sides)), metrics, values)

    @cached_property
    def _hierarchies(self) -> tuple[list[int], HierarchyPairs]:
        """The pairs in which both sides have one."""
        tracks = self.levels.tracks if self.aligned else []
        known = {
            id(side): Hierarchy([tracks[side.levels[name]] for name in side.reading.nested])
            for side in self._known.values()
            if side.reading.nested
        }
        pairs = {
            owner: (known[id(first)], known[id(second)])
            for owner, (first, second) in enumerate(self.sides)
            if first.reading.nested and second.reading.nested
        }
        return list(pairs), HierarchyPairs(list(pairs.values()), self.protocol)

    @cached_property
    def _functions(self) -> tuple[list[int], Confusion | None]:
        """The pairs in which both sides name functions, and the time that they give to each class."""
        pairs = {
            owner: (first.levels[first.reading.functions], second.levels[second.reading.functions])
            for owner, (first, second) in enumerate(self.sides)
            if first.reading.functions in first.levels and second.reading.functions in second.levels
        }
        if not pairs:
            return [], None
        return list(pairs), LevelPairs(self.levels, list(pairs.values())).function_confusion(self.protocol.label_map)


def size_of(level: Level) -> float:
    """How much work a level is: its segments, and one more for every ten seconds."""
    return len(level.segments) + level.end / 10


@lru_cache(maxsize=512)
def _wanted(only: Container[str] | None, level: str, protocol: Protocol) -> Mapping[str, Metric]:
    metrics = metrics_of(level, protocol) if level else WHOLE_METRICS
    return {name: metric for name, metric in metrics.items() if only is None or name in only}


def level_scores(pairs: LevelPairs, metrics: Mapping[str, Metric]) -> dict[str, NDArray]:
    """Without a label on each side, only boundaries and attributes are scored."""
    labelled = np.where(pairs.labelled, 1, nan)
    return {
        name: metric.compute(pairs) * (1.0 if metric.family in (BOUNDARIES, ATTRIBUTES) else labelled)
        for name, metric in metrics.items()
    }
