"""A leaderboard's algorithms in detail: by song, by annotator and by group. A report that was saved early has none."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from analysis.metrics import Protocol
from analysis.study.columns import Column
from analysis.study.leaderboard import ranked
from analysis.study.rendering.tables import (
    SAME_NAMES,
    Cell,
    Names,
    Table,
    estimate,
    level_columns,
    number,
    protocol_of,
    titles,
)
from analysis.study.schema import Leaderboard, Report


def best_annotator(board: Leaderboard, level: str, by: Column, protocol: Protocol) -> Table:
    """Empty unless some song has several annotators."""
    columns = level_columns(board["humans"], level)
    rows = [
        [Cell(entry["name"]), *(estimate(column.of(best)) for column in columns)]
        for entry in ranked(board, by)
        if (best := entry.get("best_annotator"))
    ]
    note = (
        "For each song and measure, the score against whichever annotator gives the highest. It rises with the number "
        "of annotators alone, so it does not enter the ranking."
    )
    return Table(f"Against the best annotator on {level}", note, ["Algorithm", *titles(columns, protocol)], rows)


def by_annotator(board: Leaderboard, level: str, by: Column, protocol: Protocol, shown: Names = SAME_NAMES) -> Table:
    """Empty if there is only one annotator."""
    columns = level_columns(board["humans"], level)
    rows = [
        [
            Cell(entry["name"]),
            Cell(shown.get(person["name"], person["name"])),
            Cell(f"{person['songs']:,}"),
            *(estimate(column.of(person)) for column in columns),
        ]
        for entry in ranked(board, by)
        if len(entry.get("annotators", ())) > 1
        for person in entry["annotators"]
    ]
    head = ["Algorithm", "Annotator", "Songs", *titles(columns, protocol)]
    return Table(f"Against each annotator on {level}", "Means over their songs, with 95% intervals.", head, rows, 2)


def hardest_first(board: Leaderboard, column: Column) -> list[int]:
    """The places of the board's songs, by the algorithms' mean on the headline measure `column`."""
    scores = [column.of(entry["per_song"]) for entry in board["entries"] if "per_song" in entry]
    table = np.array([list(own) for own in scores if own], float, ndmin=2)
    counts = np.isfinite(table).sum(0)
    means = np.where(counts, np.nansum(table, 0) / np.maximum(counts, 1), 2)
    return np.argsort(means, kind="stable").tolist()


def by_song(report: Report, board: Leaderboard, column: Column, places: Sequence[int]) -> Table:
    """The songs at `places`, with each algorithm's score on the headline measure `column`."""
    entries = ranked(board, column)
    ids = {song["name"]: song["id"] for song in report.get("song_ids", ())}
    columns = [list(column.of(entry["per_song"])) for entry in entries] if places else []
    rows = []
    for place in places:
        name, title = board["song_names"][place]
        scores = (Cell(number(own[place])) for own in columns)
        rows.append([Cell(title or name, name if title not in ("", name) else "", song=ids[name]), *scores])
    title = column.title(protocol_of(report))
    note = f"{title}: each algorithm’s mean over the song’s annotators, lowest first."
    head = ["Song", *(entry["name"] for entry in entries)]
    return Table("The algorithms on each song", note, head, rows, caption=f"Hardest songs for the algorithms: {title}")


def by_group(board: Leaderboard, name: str, columns: Sequence[Column], protocol: Protocol) -> Table:
    """The breakdown `name` on `columns`, the first of which says the level and the order of the algorithms."""
    order = [entry["name"] for entry in ranked(board, columns[0])]
    rows = [
        [
            Cell(group["value"]),
            Cell(algorithm),
            Cell(f"{group['songs']:,}"),
            *(estimate(column.of(group["algorithms"][algorithm])) for column in columns),
        ]
        for group in board.get("breakdowns", {}).get(name, ())
        for algorithm in order
    ]
    head = [name, "Algorithm", "Songs", *titles(columns, protocol)]
    title = f"The algorithms on {columns[0].level or 'the whole annotation'} by {name}"
    return Table(title, "Means over each group’s songs, with 95% intervals.", head, rows, 2)
