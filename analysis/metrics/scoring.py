"""Score one reading against another, or many such pairs at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.aligned import Aligned, Levels
from analysis.metrics.batches import Batch, Pair, level_scores, size_of
from analysis.metrics.pairs import LevelPairs
from analysis.metrics.protocol import DEFAULT, Protocol
from analysis.metrics.registry import (
    level_metrics,
)
from analysis.metrics.spans import Span, music_of
from analysis.scheme import NAMES
from analysis.structure import FUNCTIONS, Level, Structure

#: `{"levels": {level: {metric: number or None}}, "l_measure": number or None, ...}`
Scores = dict[str, Any]
#: Seconds by the reference's label and then the estimate's, where "" is unnamed.
Seconds = dict[str, dict[str, float]]

#: About how much is scored at once, as `size_of` counts it. More would only take more memory.
_TOGETHER = 100_000


def compare(
    reference: Structure,
    estimate: Structure,
    protocol: Protocol = DEFAULT,
    *,
    only: Container[str] | None = None,
    mutual: bool = False,
) -> Scores:
    """Every measure, or `only` those named, on each level that both have and on the whole.

    They are scored on the reference's music or, if `mutual`, on all that either calls music, as two people are.
    """
    return Comparer(protocol).compare([(reference, estimate)], only, mutual=mutual)[0]


class Comparer:
    """Does `compare` for many pairs, which is many times quicker than one by one."""

    def __init__(self, protocol: Protocol = DEFAULT) -> None:
        self.protocol = protocol

    def compare(
        self, pairs: Sequence[Pair], only: Container[str] | None = None, *, mutual: bool = False
    ) -> list[Scores]:
        """What `compare` gives for each of `pairs`."""
        found: list[Scores] = []
        for batch in self._batches(pairs, mutual):
            scores: list[Scores] = [{"levels": dict.fromkeys(names)} for names in batch.shared]
            for level, owners, metrics, values in batch.blocks(only):
                for owner, row in zip(owners, _listed(values), strict=True):
                    if level:
                        scores[owner]["levels"][level] = dict(zip(metrics, row, strict=True))
                    else:
                        scores[owner].update(zip(metrics, row, strict=True))
            found += scores
        return found

    def table(
        self,
        pairs: Sequence[Pair],
        columns: Sequence[tuple[str, str]],
        only: Container[str] | None,
        *,
        mutual: bool = False,
    ) -> NDArray:
        """The same as [pair, column], with NaN for None. A column is a level, or "" for the whole, and a measure."""
        places = {column: place for place, column in enumerate(columns)}
        table, done = np.full((len(pairs), len(columns) + 1), nan), 0
        for batch in self._batches(pairs, mutual):
            for level, owners, metrics, values in batch.blocks(only):
                table[done:][np.ix_(owners, [places.get((level, name), -1) for name in metrics])] = values
            done += len(batch.sides)
        return table[:, :-1]

    def _batches(self, pairs: Sequence[Pair], mutual: bool) -> Iterator[Batch]:
        for protocol, alike in groupby(pairs, self.protocol.on):
            batch = Batch(self.protocol, protocol)
            for pair in alike:
                if batch.size > _TOGETHER:
                    yield batch
                    batch = Batch(self.protocol, protocol)
                batch.add(pair, mutual=mutual)
            yield batch


def measure(
    name: str, reference: Level, estimate: Level, protocol: Protocol = DEFAULT, *, span: Span | None = None
) -> float | None:
    """One measure of two levels, whatever their names, on `span` or else on the reference's music."""
    return measures([name], [reference], estimate, protocol, span or music_of([reference]))[name][0]


def measures(
    names: Sequence[str], references: Sequence[Level], estimate: Level, protocol: Protocol, span: Span
) -> dict[str, list[float | None]]:
    """For each of the measures `names`, the score of `estimate` against each of `references`, on `span`."""
    found: dict[str, list[float | None]] = {name: [] for name in names}
    metrics = {name: level_metrics(protocol)[name] for name in names}
    step = 1 + int(_TOGETHER / (size_of(estimate) + max(map(size_of, references), default=0)))
    for start in range(0, len(references), step):
        levels = [Aligned(level, span, protocol) for level in (estimate, *references[start : start + step])]
        pairs = LevelPairs(Levels(levels, protocol.frame), [(index, 0) for index in range(1, len(levels))])
        for name, values in level_scores(pairs, metrics).items():
            found[name] += _listed(values)
    return found


def confusions(
    reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT, *, mutual: bool = False
) -> dict[str, Seconds]:
    """For each level of names that both have, seconds by the reference's label and then the estimate's."""
    batch = Batch(protocol, protocol.on((reference, estimate)))
    batch.add((reference, estimate), mutual=mutual)
    [(first, second)] = batch.sides
    labels = [label or "" for level in batch.aligned for label in (*level.labels, None)]
    found: dict[str, Seconds] = {}
    for name in (name for name in batch.shared[0] if batch.protocol.scheme[name].kind == NAMES):
        pair = LevelPairs(batch.levels, [(first.levels[name], second.levels[name])])
        seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
        for i, j, length in zip(pair.pieces.first, pair.pieces.second, pair.seconds.tolist(), strict=True):
            seconds[labels[i], labels[j]] += length
        seconds.pop(("", ""), None)
        for (row, column), value in sorted(seconds.items()):
            found.setdefault(name, {}).setdefault(row, {})[column] = value
    return found


def confusion(reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT) -> Seconds:
    """The `confusions` of the level `functions`; empty without it."""
    return confusions(reference, estimate, protocol).get(FUNCTIONS, {})


def _listed(values: NDArray) -> list[Any]:
    """As lists, with None in place of NaN."""
    return np.where(values == values, values, np.array(None)).tolist()
