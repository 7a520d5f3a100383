""".lab: `start end label`, as MIREX, Isophonics and mir_eval use it."""

from __future__ import annotations

from analysis.formats import lines
from analysis.formats.grid import Row
from analysis.formats.levels import Span
from analysis.formats.output import Written, file_per_level
from analysis.formats.source import SourceFile
from analysis.formats.times import as_time, end_of, spelled
from analysis.readings import SongReadings
from analysis.structure import Level


def recognise(source: SourceFile) -> bool:
    return lines.layout(source) in (lines.INTERVALS, lines.LENGTHS)


def read(source: SourceFile) -> list[SongReadings]:
    return lines.one_level(source, spans(source))


def spans(source: SourceFile) -> list[Span]:
    rows = lines.timed_lines(source, 2)
    if source.grid.separator == " " and all(map(_repeats_length, rows)):
        rows = lines.timed_lines(SourceFile(source.name, source.data), 3)
    elif source.grid.separator != " " and all(map(_has_value, source.grid.rows[-len(rows) :])):
        if not all(map(_repeats_length, rows)):
            source.notes.append("the number before each label was left out")
        rows = lines.timed_lines(SourceFile(source.name, source.data), 3)
    if lines.layout(source) == lines.LENGTHS:
        source.notes.append("the second column was read as a duration")
        return [Span(row.times[0], end_of(*row.times[:2]), row.segment, row.place) for row in rows]
    return [Span(row.times[0], row.times[1], row.segment, row.place) for row in rows]


def write(song: SongReadings) -> Written:
    return file_per_level(song, ".lab", lambda level: render(level, lines.UNNAMED))


def render(level: Level, unnamed: str) -> bytes:
    return "".join(
        [
            f"{spelled(start)}\t{spelled(end)}\t{lines.one_line(segment.label) or unnamed}\n"
            for start, end, segment in level.spans()
        ]
    ).encode()


def _has_value(row: Row) -> bool:
    """Whether a number has a cell of its own before the label, as Vamp plugins write it."""
    return len(row.cells) > 3 and as_time(row.cells[2]) is not None and bool(row.cells[3])


def _repeats_length(row: lines.Line) -> bool:
    """Whether the line is `start end duration label`."""
    first, _, label = row.label.partition(" ")
    length = as_time(first.rstrip(",;"))
    return bool(label) and length is not None and abs(row.times[1] - row.times[0] - length) < 0.02
