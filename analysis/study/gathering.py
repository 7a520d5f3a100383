"""The scores of a corpus, gathered into a few large arrays. As objects they take several times the room."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from sys import intern
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import Protocol
from analysis.study.columns import Column, all_columns, headline, is_headline
from analysis.study.song_scores import SongScores
from analysis.study.variants import VARIANT_METRICS

Names = tuple[str, ...]

#: The column of a pair's one figure of agreement.
FIGURE = Column("", "agreement")
HABITS = ("segment_seconds", "granularity", "offset")
#: Rows that are copied in one step, which takes as much memory again.
_AT_ONCE = 4096


@dataclass(frozen=True, slots=True)
class ScoredSong:
    """`failed` names the algorithms that were run on the song and gave nothing; `id` is its key in an installation."""

    name: str
    scores: SongScores
    title: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    failed: Sequence[str] = ()
    id: int | None = None


class Song(NamedTuple):
    """What a `ScoredSong` has besides arrays. `number` is its place in each `Stack`."""

    number: int
    name: str
    title: str
    metadata: Mapping[str, str]
    failed: Sequence[str]
    id: int | None
    agreement: float | None
    levels: Names
    shared: Names
    annotators: Names
    algorithms: Names
    doubtful: Names


class Stack:
    """Some rows of numbers for each song. `columns_of` names the columns of a song that has the given levels."""

    def __init__(self, columns_of: Callable[[Names], Sequence[Hashable]]) -> None:
        self._columns_of = columns_of
        #: By levels: a number for that kind of song, the place of each of its columns, and the rows of all such songs.
        self._kinds: dict[Names, tuple[int, dict[Hashable, int], bytearray]] = {}
        #: For each song: its kind, its first row and its number of rows.
        self._songs = array("q")

    def add(self, levels: Names, table: NDArray) -> None:
        """Take the next song's [row, column] table of floats."""
        if levels not in self._kinds:
            places = {column: place for place, column in enumerate(self._columns_of(levels))}
            self._kinds[levels] = (len(self._kinds), places, bytearray())
        kind, _, stored = self._kinds[levels]
        self._songs.extend((kind, len(stored) // table[0].nbytes if table.size else 0, len(table)))
        stored += table.tobytes()

    def _places(self, songs: NDArray) -> NDArray:
        return np.frombuffer(self._songs, np.int64).reshape(-1, 3)[songs].T

    def table(self, songs: NDArray, rows: NDArray | int, columns: Sequence[Hashable]) -> NDArray:
        """[song, column]: row `rows[i]` of the song numbered `songs[i]`, with NaN in the columns that it lacks."""
        table = np.full((len(songs), len(columns)), np.nan)
        kinds, starts, _ = self._places(songs)
        starts, known = starts + rows, list(self._kinds.values())
        for kind, own, stored in (known[number] for number in np.bincount(kinds).nonzero()[0]):
            here = [place for place, column in enumerate(columns) if column in own]
            there = [own[columns[place]] for place in here]
            chosen = np.flatnonzero((kinds == kind) & bool(here))
            for first in range(0, len(chosen), _AT_ONCE):
                part = chosen[first : first + _AT_ONCE]
                table[part[:, None], here] = np.frombuffer(stored).reshape(-1, len(own))[starts[part, None], there]
        return table

    def whole(self, songs: NDArray, columns: Sequence[Hashable]) -> tuple[NDArray, NDArray, NDArray]:
        """Every row of these songs: the place of its song in `songs`, its place in that song, and the `table`."""
        owners, rows = spread(self._places(songs)[2])
        return owners, rows, self.table(songs[owners], rows, columns)


def spread(counts: NDArray) -> tuple[NDArray, NDArray]:
    """For groups of so many items, laid end to end: each item's group, and its place in that group."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


class Coincidences:
    """Those of all songs on one level of names, as columns. A label is its number in `labels`."""

    def __init__(self) -> None:
        self.labels: dict[str, int] = {}
        self.songs = array("i")
        self.firsts = array("i")
        self.seconds = array("i")
        self.lengths = array("d")

    def add(self, song: int, coincidences: Sequence[tuple[str, str, float]]) -> None:
        """Take those of the song with this number: two labels, and for how many seconds they coincide."""
        labels = self.labels
        self.songs.extend([song] * len(coincidences))
        for first, second, length in coincidences:
            self.firsts.append(labels.setdefault(first, len(labels)))
            self.seconds.append(labels.setdefault(second, len(labels)))
            self.lengths.append(length)


class Gathered:
    """Takes `scored` songs one at a time, and holds on to none of them.

    A song's rows are those of `SongScores` in `means` and `best_variants`; its pairs in `pairs`; its annotators in
    `habits`; and each algorithm with each reference in `against`. `coincidences` is by level.
    """

    def __init__(self, scored: Iterable[ScoredSong], protocol: Protocol) -> None:
        every = partial(all_columns, protocol=protocol)
        self._is_brief = cache(lambda levels: np.array([is_headline(column.metric) for column in every(levels)]))
        self._shared_names = cache(lambda names: tuple([intern(str(name)) for name in names]))
        self.means = Stack(every)
        self.pairs = Stack(lambda levels: (*headline(every(levels)), FIGURE))
        self.against = Stack(lambda levels: headline(every(levels)))
        self.habits = Stack(lambda levels: [Column(level, habit) for level in levels for habit in HABITS])
        self.best_variants = Stack(lambda _: VARIANT_METRICS)
        self.coincidences: defaultdict[str, Coincidences] = defaultdict(Coincidences)
        self.songs = [self._add(number, song) for number, song in enumerate(scored)]

    def _add(self, number: int, song: ScoredSong) -> Song:
        scores, levels = song.scores, song.scores.levels
        self.means.add(levels, scores.means)
        figures = np.array(scores.pair_figures, float)[:, None]
        self.pairs.add(levels, np.concatenate((scores.pair_scores, figures), 1))
        self.against.add(levels, scores.each[len(scores.pairs) :].compress(self._is_brief(levels), 1))
        self.habits.add(levels, scores.habits.swapaxes(0, 1))
        self.best_variants.add((), scores.best_variants)
        for level, own in scores.coincidences.items():
            self.coincidences[level].add(number, own)
        about = (song.name, song.title, song.metadata, song.failed, song.id, scores.agreement)
        names = (levels, scores.shared, scores.annotators, scores.algorithms, scores.doubtful)
        return Song(number, *about, *(self._shared_names(tuple(own)) for own in names))
