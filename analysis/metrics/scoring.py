"""Score one reading against another."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from analysis.metrics.pairs import Aligned, Batch, HierarchyPair, LevelPair, Span, span_of
from analysis.metrics.protocol import DEFAULT, Protocol
from analysis.metrics.ranking import Hierarchy
from analysis.metrics.registry import BOUNDARIES, HIERARCHY_METRICS, NAMING, Metric, level_metrics
from analysis.structure import FUNCTIONS, Level, Structure

#: `{"levels": {level: {metric: number or None}}, "l_measure": number or None, ...}`
Scores = dict[str, Any]

#: How many pairs are scored at once, and how many aligned readings are kept. More would only take more memory.
_TOGETHER = 16


def compare(
    reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT, *, only: Container[str] | None = None
) -> Scores:
    """Every measure, or `only` those named, on each level that both have and on their hierarchies."""
    return Comparer(protocol).compare([(reference, estimate)], only)[0]


class Comparer:
    """Does `compare` for many pairs. That is quicker than one by one, above all where a reading is in several."""

    def __init__(self, protocol: Protocol = DEFAULT) -> None:
        self.protocol, self._known = protocol, dict[tuple[int, Span], _Side]()

    def compare(self, pairs: Sequence[tuple[Structure, Structure]], only: Container[str] | None = None) -> list[Scores]:
        metrics, nested = (
            {name: metric for name, metric in registry.items() if only is None or name in only}
            for registry in (level_metrics(self.protocol), HIERARCHY_METRICS)
        )
        scores: list[Scores] = []
        for start in range(0, len(pairs), _TOGETHER):
            sides = [self.align(*pair) for pair in pairs[start : start + _TOGETHER]]
            scores += _compared(sides, metrics, nested, self.protocol)
            self._known = dict(list(self._known.items())[-_TOGETHER:])
        return scores

    def align(self, first: Structure, second: Structure) -> tuple[_Side, _Side]:
        """Both on the span that holds both."""
        span = span_of(levels) if (levels := first.levels + second.levels) else (0.0, 0.0)
        for structure in (first, second):
            if (id(structure), span) not in self._known:
                self._known[id(structure), span] = _Side(structure, span, self.protocol)
        return self._known[id(first), span], self._known[id(second), span]


def measure(
    name: str, reference: Level, estimate: Level, protocol: Protocol = DEFAULT, *, span: Span | None = None
) -> float | None:
    """One measure of two levels, whatever their names. A `span` is widened if need be to hold both."""
    start, end = span_of((reference, estimate))
    span = (min(start, span[0]), max(end, span[1])) if span else (start, end)
    pair = LevelPair(Batch([(Aligned.of(reference, span, protocol), Aligned.of(estimate, span, protocol))]))
    return _level_scores(pair, {name: level_metrics(protocol)[name]}, named=True)[name]


def confusion(reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT) -> dict[str, dict[str, float]]:
    """Seconds by the reference's function label and then the estimate's; "" is unnamed. Empty without functions."""
    first, second = Comparer(protocol).align(reference, estimate)
    seconds: dict[str, dict[str, float]] = {}
    if FUNCTIONS in first.levels and FUNCTIONS in second.levels:
        pair = LevelPair(Batch([(first.levels[FUNCTIONS], second.levels[FUNCTIONS])]))
        for (row, column), value in sorted(pair.confusion.items()):
            seconds.setdefault(row, {})[column] = value
    return seconds


class _Side:
    """A reading on the span of a comparison."""

    def __init__(self, structure: Structure, span: Span, protocol: Protocol) -> None:
        self.structure = structure  # While this lives, no other structure can take its id.
        self.levels = {level.name: Aligned.of(level, span, protocol) for level in structure.levels}
        self.nested = [self.levels[level.name] for level in structure.hierarchy]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy([[level.track] for level in self.nested])


def _compared(
    sides: list[tuple[_Side, _Side]], metrics: Mapping[str, Metric], nested: Mapping[str, Metric], protocol: Protocol
) -> Iterator[Scores]:
    shared = [{n: (level, b.levels[n]) for n, level in a.levels.items() if n in b.levels} for a, b in sides]
    batch = Batch([pair for levels in shared for pair in levels.values()])
    pairs = (LevelPair(batch, index) for index in range(len(batch.sides)))
    for (first, second), names in zip(sides, shared, strict=True):
        levels = {name: _level_scores(next(pairs), metrics, named=name == FUNCTIONS) for name in names}
        if nested and first.nested and second.nested:
            pair = HierarchyPair(first.hierarchy, second.hierarchy, protocol)
            yield {"levels": levels, **{name: _number(metric.compute(pair)) for name, metric in nested.items()}}
        else:
            yield {"levels": levels, **dict.fromkeys(nested)}


def _level_scores(pair: LevelPair, metrics: Mapping[str, Metric], *, named: bool) -> dict[str, float | None]:
    return {
        name: _number(metric.compute(pair)) if pair.labelled or metric.family == BOUNDARIES else None
        for name, metric in metrics.items()
        if named or metric.family != NAMING
    }


def _number(value: float) -> float | None:
    return value if value == value else None
