"""A corpus of scored songs, laid out as tables with one row for each song."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import Protocol
from analysis.study.columns import Column, all_columns, headline, nest
from analysis.study.gathering import Gathered, Song
from analysis.study.schema import ByMeasure, Distribution
from analysis.study.song_scores import FIRST_ALGORITHM, HUMANS
from analysis.study.statistics import Summary, summarise


@dataclass(frozen=True)
class Sample:
    """Some of the songs whose `scores` are gathered, and the columns to report on them."""

    scores: Gathered
    songs: Sequence[Song]
    columns: tuple[Column, ...]
    protocol: Protocol
    seed: int

    @classmethod
    def of(
        cls, scores: Gathered, songs: Sequence[Song], levels: Iterable[str], protocol: Protocol, seed: int
    ) -> Sample:
        """With every measure of `levels` and of the whole; but function accuracy, the last, only if a song has it."""
        sample = cls(scores, songs, all_columns(tuple(levels), protocol), protocol, seed)
        _, rows, last = scores.means.whole(sample.numbers, sample.columns[-1:])
        lacking = np.isnan(last[(rows == HUMANS) | (rows >= FIRST_ALGORITHM)]).all()
        return replace(sample, columns=sample.columns[:-1]) if lacking else sample

    @cached_property
    def numbers(self) -> NDArray:
        """Each song's place in the stacks of `scores`."""
        return np.array([song.number for song in self.songs], int)

    @cached_property
    def brief(self) -> Sample:
        """With the headline columns alone."""
        return replace(self, columns=headline(self.columns))

    @cached_property
    def people(self) -> tuple[list[str], NDArray]:
        """The annotators' names, in order; and which of them each annotation is by, song after song."""
        names = sorted({name for song in self.songs for name in song.annotators})
        places = {name: place for place, name in enumerate(names)}
        return names, np.array([places[name] for song in self.songs for name in song.annotators], int)

    @cached_property
    def sizes(self) -> NDArray:
        """Each song's number of annotators."""
        return np.array([len(song.annotators) for song in self.songs], int)

    def table(self, rows: int | NDArray, among: slice | list[int] = slice(None)) -> NDArray:
        """[song, column] from the same row of each song's means, or from one row for each; `among` picks songs."""
        return self.scores.means.table(
            self.numbers[among], rows if isinstance(rows, int) else rows[among], self.columns
        )

    def summary(self, table: NDArray) -> ByMeasure[Summary]:
        """The means and intervals of a table with these columns, in the shape that `compare` gives."""
        return nest(self.columns, summarise(table, seed=self.seed))

    def distributions(self, table: NDArray) -> ByMeasure[Distribution | None]:
        """For each headline measure, its quartiles over songs and a count of songs in each twentieth of 0 to 1."""
        kept = headline(self.columns)
        return nest(kept, (_distribution(table[:, self.columns.index(column)]) for column in kept))


def by_frequency(keys: NDArray) -> list[tuple[int, NDArray]]:
    """Each number in `keys` with the places where it stands. The most frequent comes first, and then the lowest."""
    found, counts = np.unique(keys, return_counts=True)
    groups = zip(found.tolist(), np.split(keys.argsort(kind="stable"), counts.cumsum()), strict=False)
    return sorted(groups, key=lambda group: -len(group[1]))


def _distribution(values: NDArray) -> Distribution | None:
    values = values[values == values]
    if not len(values):
        return None
    counts = np.bincount(np.minimum(values * 20 + 1e-9, 19).astype(int), minlength=20)
    return {"quartiles": np.quantile(values, [0.25, 0.5, 0.75]).tolist(), "histogram": counts.tolist()}
