"""Score one reading against another."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from analysis.metrics.pairs import Aligned, HierarchyPair, LevelPair, Span, span_of
from analysis.metrics.protocol import DEFAULT, Protocol
from analysis.metrics.registry import BOUNDARIES, HIERARCHY_METRICS, NAMING, Metric, level_metrics
from analysis.structure import FUNCTIONS, Level, Structure

#: `{"levels": {level: {metric: number or None}}, "l_measure": number or None, ...}`
Scores = dict[str, Any]


def compare(
    reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT, *, only: Container[str] | None = None
) -> Scores:
    """Every measure, or `only` those named, on each level that both have and on their hierarchies."""
    metrics, nested = (
        {name: metric for name, metric in registry.items() if only is None or name in only}
        for registry in (level_metrics(protocol), HIERARCHY_METRICS)
    )
    first, second = align(reference, estimate, protocol)
    levels = {
        name: _level_scores(LevelPair(level, second[name], protocol), metrics, named=name == FUNCTIONS)
        for name, level in first.items()
        if name in second
    }
    if not (nested and reference.hierarchy and estimate.hierarchy):
        return {"levels": levels, **dict.fromkeys(nested)}
    pair = HierarchyPair(
        [first[level.name] for level in reference.hierarchy],
        [second[level.name] for level in estimate.hierarchy],
        protocol,
    )
    return {"levels": levels, **{name: _number(metric.compute(pair)) for name, metric in nested.items()}}


def measure(
    name: str, reference: Level, estimate: Level, protocol: Protocol = DEFAULT, *, span: Span | None = None
) -> float | None:
    """One measure of two levels, whatever their names. A `span` is widened if need be to hold both."""
    start, end = span_of((reference, estimate))
    span = (min(start, span[0]), max(end, span[1])) if span else (start, end)
    pair = LevelPair(Aligned.of(reference, span, protocol), Aligned.of(estimate, span, protocol), protocol)
    return _level_scores(pair, {name: level_metrics(protocol)[name]}, named=True)[name]


def confusion(reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT) -> dict[str, dict[str, float]]:
    """Seconds by the reference's function label and then the estimate's; "" is unnamed. Empty without functions."""
    first, second = align(reference, estimate, protocol)
    seconds: dict[str, dict[str, float]] = {}
    if FUNCTIONS in first and FUNCTIONS in second:
        for (row, column), value in sorted(LevelPair(first[FUNCTIONS], second[FUNCTIONS], protocol).confusion.items()):
            seconds.setdefault(row, {})[column] = value
    return seconds


def align(first: Structure, second: Structure, protocol: Protocol) -> tuple[dict[str, Aligned], dict[str, Aligned]]:
    """Each side's levels by name, on the span that holds both."""
    if not (first.levels and second.levels):
        return {}, {}
    span = span_of((*first.levels, *second.levels))
    one, other = ({level.name: Aligned.of(level, span, protocol) for level in side.levels} for side in (first, second))
    return one, other


def _level_scores(pair: LevelPair, metrics: Mapping[str, Metric], *, named: bool) -> dict[str, float | None]:
    return {
        name: _number(metric.compute(pair)) if pair.labelled or metric.family == BOUNDARIES else None
        for name, metric in metrics.items()
        if named or metric.family != NAMING
    }


def _number(value: float) -> float | None:
    return value if value == value else None
