"""Scores as rows of numbers. A column is a level and a measure; measures of the whole annotation have no level."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from analysis.metrics import WHOLE_METRICS, Metric, Protocol, Scores, metric_called, metrics_of
from analysis.metrics.registry import ATTRIBUTE, FUNCTION_ACCURACY
from analysis.study.schema import ByMeasure, T
from analysis.study.statistics import mean

#: The measures that are also kept for each song and pair, and on which algorithms are tested.
HEADLINE = (
    "boundary_f_0.5",
    "boundary_f_3",
    "pairwise_f",
    "label_accuracy",
    "class_accuracy",
    "mark_f",
    "mark_label_f",
    "l_measure",
    FUNCTION_ACCURACY,
)


class Column(NamedTuple):
    level: str
    metric: str

    def of(self, scores: Mapping[str, Any]) -> Any:
        """This column's entry in anything shaped like the result of `compare`, or None."""
        return (scores["levels"].get(self.level, {}) if self.level else scores).get(self.metric)

    def describe(self, protocol: Protocol) -> Metric:
        return metric_called(self.metric, protocol)

    def title(self, protocol: Protocol) -> str:
        title = self.describe(protocol).title
        return f"{title}, {self.level}" if self.level else title

    @property
    def key(self) -> str:
        return f"{self.level}:{self.metric}" if self.level else self.metric


@lru_cache(maxsize=256)
def all_columns(levels: tuple[str, ...], protocol: Protocol) -> tuple[Column, ...]:
    flat = (Column(level, name) for level in levels for name in metrics_of(level, protocol))
    return (*flat, *(Column("", name) for name in WHOLE_METRICS))


def headline(columns: Iterable[Column]) -> tuple[Column, ...]:
    return tuple(column for column in columns if is_headline(column.metric))


def is_headline(metric: str) -> bool:
    """Each attribute's accuracy is one too."""
    return metric in HEADLINE or metric.startswith(ATTRIBUTE)


def in_summary(metric: str) -> bool:
    """Whether the tables that do not list every measure have this one."""
    return is_headline(metric) or metric.startswith(("boundary_f", "t_", "label", "class", "mark"))


def leading(scores: Mapping[str, Any], level: str) -> Column:
    """The measure by which `level` is shown first, and algorithms are ranked on it."""
    return Column(level, "mark_f" if "mark_f" in scores["levels"][level] else "boundary_f_3")


def columns_in(scores: Mapping[str, Any]) -> Iterator[Column]:
    for level, metrics in scores["levels"].items():
        yield from (Column(level, name) for name in metrics)
    yield from (Column("", name) for name in WHOLE_METRICS if name in scores)


def nest(columns: Sequence[Column], values: Iterable[T]) -> ByMeasure[T]:
    """A row in the shape that `compare` gives."""
    scores: Scores = {"levels": {}}
    for (level, metric), value in zip(columns, values, strict=True):
        (scores["levels"].setdefault(level, {}) if level else scores)[metric] = value
    return cast(ByMeasure[T], scores)


def mean_scores(several: Sequence[Scores]) -> Scores:
    """Each measure's mean over the comparisons in which it is defined."""
    columns = list(dict.fromkeys(column for scores in several for column in columns_in(scores)))
    return dict(nest(columns, (mean(column.of(scores) for scores in several) for column in columns)))
