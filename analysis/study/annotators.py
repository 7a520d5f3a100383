"""Who agrees with whom, and each annotator's habits."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from analysis.formats.corpus import natural
from analysis.study.agreement import compared_pairs, figure_parts
from analysis.study.columns import Column, nest
from analysis.study.gathering import FIGURE, HABITS
from analysis.study.sample import Sample, by_frequency
from analysis.study.schema import AnnotatorRow, Habits, Matrix, PairRow
from analysis.study.statistics import Summary, column_means, group_means, numbers, summarise

#: The matrix holds this many of the annotators with the most songs.
MATRIX_SIZE = 40


def annotators(sample: Sample, levels: list[str]) -> list[AnnotatorRow]:
    """Most songs first. `granularity` is segments for each of the peers' segments; a positive `offset` is late."""
    names, people = sample.people
    table = _habit_table(sample, levels)
    return [_annotator(names[person], table[rows], levels, sample.seed) for person, rows in by_frequency(people)]


def _pairs(sample: Sample) -> NDArray:
    """[pair, side], song after song: the places of its two annotations among all of the sample's."""
    within = cache(lambda size: np.array(compared_pairs(size), int).reshape(-1, 2))
    own = [within(size) for size in sample.sizes.tolist()]
    starts = (sample.sizes.cumsum() - sample.sizes).repeat([len(pairs) for pairs in own])
    return np.concatenate([within(0), *own]) + starts[:, None]


def _habit_table(sample: Sample, levels: list[str]) -> NDArray:
    """A row for each annotator of each song: agreement with the others and, for each level, that on it and 3 habits."""
    sides, count = _pairs(sample).ravel(), sample.sizes.sum()

    def agreement(columns: list[Column]) -> NDArray:
        figures = column_means(sample.scores.pairs.whole(sample.numbers, columns)[2].T)
        return group_means(figures.repeat(2)[:, None], sides, count)

    parts = [agreement([FIGURE])]
    for level in levels:
        parts.append(agreement([Column(*part) for part in figure_parts([level], sample.protocol.scheme)]))
        parts.append(sample.scores.habits.whole(sample.numbers, [Column(level, habit) for habit in HABITS])[2])
    return np.hstack(parts)


def _annotator(name: str, table: NDArray, levels: list[str], seed: int) -> AnnotatorRow:
    agreement, *rest = summarise(table, seed=seed)
    by_level: dict[str, Habits] = {
        level: {"agreement": own, "segment_seconds": length, "granularity": _power_of_two(finer), "offset": offset}
        for level, own, length, finer, offset in zip(levels, *(rest[part::4] for part in range(4)), strict=True)
    }
    return {"name": name, "songs": len(table), "agreement": agreement, "levels": by_level}


def _power_of_two(summary: Summary) -> Summary:
    centre, low, high = (None if x is None else 2**x for x in (summary["mean"], summary["low"], summary["high"]))
    return Summary(mean=centre, low=low, high=high, songs=summary["songs"])


def matrix(sample: Sample) -> Matrix:
    """The mean of the sample's headline columns for each two annotators, over the songs that they share."""
    names, people = sample.people
    shown = [person for person, _ in by_frequency(people)[:MATRIX_SIZE]]
    sides = np.sort(people[_pairs(sample)], 1)
    kept = np.flatnonzero(np.isin(sides, shown).all(1) & (sides[:, 0] != sides[:, 1]))
    table = sample.scores.pairs.whole(sample.numbers, (*sample.columns, FIGURE))[2]
    cells: list[PairRow] = []
    for key, rows in sorted(by_frequency(sides[kept] @ [len(names), 1]), key=lambda group: group[1][0]):
        first, second = (names[person] for person in divmod(key, len(names)))
        *scores, figure = numbers(column_means(table[kept[rows]]))
        nested = nest(sample.columns, scores)
        cells.append({"first": first, "second": second, "songs": len(rows), "agreement": figure, **nested})
    return {"annotators": sorted((names[person] for person in shown), key=natural), "pairs": cells}
