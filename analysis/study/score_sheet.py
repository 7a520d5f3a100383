"""`scores.csv`: every score of every pair, one in each row."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, product

from analysis.formats.corpus import natural
from analysis.formats.safe import csv_bytes, csv_text, plain_cell
from analysis.metrics import Protocol
from analysis.study.columns import all_columns, columns_in
from analysis.study.gathering import ScoredSong
from analysis.study.schema import Report, SongRow

NAME = "scores.csv"
HEAD = csv_bytes([("song", "level", "reference", "estimate", "measure", "value")])


def score_sheet(songs: Iterable[ScoredSong], protocol: Protocol) -> Iterator[bytes]:
    """The file for `songs`, which were scored by `protocol`: its `HEAD`, and then a piece for each song."""
    yield HEAD
    yield from (rows_of(song, protocol) for song in songs)


def rows_of(song: ScoredSong, protocol: Protocol) -> bytes:
    """One song's rows. An undefined score has none. Each name is guarded and quoted once, not in each of its rows."""
    scores, columns = song.scores, _columns(song.scores.levels, protocol)
    name, people = _cell(song.name), list(map(_cell, scores.annotators))
    sides = [people[first] + people[second] for first, second in scores.pairs]
    sides += [person + one for one, person in product(map(_cell, scores.algorithms), people[: scores.against.shape[1]])]
    rows = [
        f"{name}{level}{pair}{metric}{value!r}\r\n"
        for pair, values in zip(sides, scores.each.tolist(), strict=True)
        for (level, metric), value in zip(columns, values, strict=True)
        if value == value
    ]
    return "".join(rows).encode()


def _cell(text: str) -> str:
    """As it stands in a row, with the comma that follows it."""
    return csv_text([(text, "")]).removesuffix("\r\n")


@lru_cache(maxsize=256)
def _columns(levels: tuple[str, ...], protocol: Protocol) -> list[tuple[str, str]]:
    return [(_cell(level), _cell(metric)) for level, metric in all_columns(levels, protocol)]


def of_means(report: Report) -> Iterator[bytes]:
    """The pieces of the file for a `report` that was saved without its pairs: each song's means, with nobody named."""
    songs = sorted(((song["name"], _means(song)) for song in report["per_song"]), key=lambda song: natural(song[0]))
    return chain([HEAD], (rows for _, rows in songs))


def _means(song: SongRow) -> bytes:
    scores = ((column, column.of(song)) for column in columns_in(song))
    return csv_bytes((song["name"], level, "", "", metric, x) for (level, metric), x in scores if x is not None)


def without_rows(rows: bytes, names: Collection[str]) -> bytes:
    """`rows` without those in which one of `names` is the reference or the estimate."""
    read = csv.reader(io.StringIO(rows.decode(), newline=""))
    file = io.StringIO()
    csv.writer(file).writerows(row for row in read if not any(plain_cell(cell) in names for cell in row[2:4]))
    return file.getvalue().encode()
