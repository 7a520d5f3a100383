"""Who agrees with whom, and each annotator's habits."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from analysis.formats.corpus import natural
from analysis.metrics import Protocol
from analysis.study.agreement import figure_parts
from analysis.study.columns import Column, all_columns, headline, nest
from analysis.study.sample import Sample, ScoredSong
from analysis.study.schema import AnnotatorRow, Habits, Matrix, PairRow
from analysis.study.statistics import Summary, column_means, group_means, numbers, summarise

#: The matrix holds this many of the annotators with the most songs.
MATRIX_SIZE = 40


def annotators(sample: Sample, levels: list[str]) -> list[AnnotatorRow]:
    """Most songs first. `granularity` is segments for each of the peers' segments; a positive `offset` is late."""
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(name for song in sample.songs for name in song.scores.annotators):
        rows[name].append(row)
    table = _habit_table(sample, levels)
    ordered = sorted(rows, key=lambda name: (-len(rows[name]), name))
    return [_annotator(name, table[rows[name]], levels, sample.seed) for name in ordered]


def _habit_table(sample: Sample, levels: list[str]) -> NDArray:
    """A row for each annotator of each song: agreement with the others and, for each level, that on it and 3 habits."""
    starts = [0, *accumulate(len(song.scores.annotators) for song in sample.songs)]
    table = np.full((starts[-1], 1 + 4 * len(levels)), np.nan)
    alike = defaultdict(list)
    for song, start in zip(sample.songs, starts, strict=False):
        alike[song.scores.levels].append((song.scores, start))
    for own_levels, songs in alike.items():
        rows = [start + person for scores, start in songs for person in range(len(scores.annotators))]
        pairs = np.searchsorted(
            rows, [start + person for scores, start in songs for pair in scores.pairs for person in pair]
        )
        pair_scores = np.concatenate([scores.pair_scores for scores, _ in songs])
        habits = np.concatenate([scores.habits for scores, _ in songs], 1) if own_levels else ()
        figures = np.full((len(pair_scores), 1 + len(levels)), np.nan)
        figures[:, 0] = [figure for scores, _ in songs for figure in scores.pair_figures]
        for level, own, parts in zip(own_levels, habits, _figure_places(own_levels, sample.protocol), strict=False):
            if level in levels:
                place = levels.index(level)
                figures[:, 1 + place] = column_means(pair_scores[:, parts].T)
                table[rows, 2 + 4 * place : 5 + 4 * place] = own
        table[np.ix_(rows, [0, *range(1, table.shape[1], 4)])] = group_means(figures.repeat(2, 0), pairs, len(rows))
    return table


@lru_cache(maxsize=256)
def _figure_places(levels: tuple[str, ...], protocol: Protocol) -> list[list[int]]:
    """For each level, the headline columns that would make up the agreement figure if it were the only one."""
    columns = headline(all_columns(levels, protocol))
    return [[columns.index(Column(*part)) for part in figure_parts([level], protocol.scheme)] for level in levels]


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
    counts = Counter(name for song in sample.songs for name in song.scores.annotators)
    names = set(sorted(counts, key=lambda name: (-counts[name], name))[:MATRIX_SIZE])
    keys: dict[tuple[str, ...], int] = {}
    owners, tables = [], [np.empty((0, len(sample.columns) + 1))]
    for song in sample.songs:
        people = song.scores.annotators
        owners += [keys.setdefault(tuple(sorted((people[i], people[j]))), len(keys)) for i, j in song.scores.pairs]
        tables.append(_pair_table(sample, song))
    table, order = np.concatenate(tables), np.argsort(owners, kind="stable")
    groups = np.split(order, np.bincount(np.array(owners, int)).cumsum()[:-1])
    cells: list[PairRow] = []
    for (first, second), rows in zip(keys, groups, strict=False):
        if first != second and {first, second} <= names:
            *scores, figure = numbers(column_means(table[rows]))
            nested = nest(sample.columns, scores)
            cells.append({"first": first, "second": second, "songs": len(rows), "agreement": figure, **nested})
    return {"annotators": sorted(names, key=natural), "pairs": cells}


def _pair_table(sample: Sample, song: ScoredSong) -> NDArray:
    table = np.full((len(song.scores.pairs), len(sample.columns) + 1), np.nan)
    here, there = sample.places(song.scores.levels, of_pairs=True)
    table[:, here], table[:, -1] = song.scores.pair_scores[:, there], song.scores.pair_figures
    return table
