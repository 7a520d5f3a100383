"""What the text formats without a header share: lines that start with times and end with a label."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from analysis.errors import InputError
from analysis.formats.grid import NO_VALUE, TOP, Row
from analysis.formats.levels import MARKERS, NO_MARKS, Mark, Span, assemble, some, with_marks
from analysis.formats.safe import plain_cell, safe_cell
from analysis.formats.source import NotStructureError, SourceFile
from analysis.formats.times import as_time, check_scale, parse_time
from analysis.memory import memoised
from analysis.readings import SongReadings
from analysis.structure import SECTIONS, Segment, labelled

INTERVALS, LENGTHS, REGIONS, VALUES, INSTANTS = "intervals", "lengths", "regions", "values", "instants"
UNNAMED = "-"
#: How many rows decide a file's layout.
JUDGED = 200

_CONFLICT = re.compile(r"<{7}|={7}$|>{7}")
_DECIMAL = re.compile(r"^(\w+ )?[\dOol]+[.,]\d+\D?$")
_CHORD = re.compile(r"[A-G][#b]?:(maj|min|dim|aug|sus|hdim|[1-9(])\S*")
_KEY = re.compile(r"Key\s+[A-G][#b]?(:\w+)?")
#: B/2 is also half of section B, so this is a chord only among segments as short as chords are.
_INVERSION = re.compile(r"[A-G][#b]?/[#b]?\d")
_COUNTED = re.compile(r"(start|from)?[ _]?(mc|mn|(bar|measure|(quarter|down)?beat|tick|sample|frame)s?)([ _]\w+)?")
#: A row with more numbers than this is a frame of features.
_MOST_NUMBERS = 8


class Line(NamedTuple):
    times: list[float]
    label: str
    place: str

    @property
    def segment(self) -> Segment:
        try:
            return labelled("" if self.label == UNNAMED else plain_cell(self.label))
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None


def timed_lines(source: SourceFile, count: int, *, known_unit: bool = False) -> list[Line]:
    """Every annotation line, as `count` times and the rest. Only titles above and comments may be anything else."""
    body = _body(source)
    if not body:
        raise NotStructureError("no line starts with a time, so this is not a structure annotation")
    for row in source.grid.rows:
        if row.line >= body[0].line:
            break
        if (
            len(row.cells) > 1
            and (unit := _COUNTED.fullmatch(row.cells[0].casefold()))
            and source.grid.separator != " "
        ):
            unit_name = "bars" if unit[2] in ("mc", "mn") else unit[2].removesuffix("s") + "s"
            advice = "give the song beats first, or " * (unit_name in ("bars", "measures")) + "add a column 'start'"
            raise InputError(f"line {row.line}: the times are in {unit_name}, not in seconds; {advice}")
        if _is_content(row):
            source.notes.append(f"line {row.line} was read as a title and left out")
    found = [_line(row, count, source.grid.separator) for row in body]
    check_scale([row.cells[0] for row in body], found[-1].place, seconds=known_unit)
    return found


def layout(source: SourceFile) -> str | None:
    """What the leading numbers of a file without a header mean, judged by how each line meets the next."""
    if source.syntax not in ("text", "sheet") or source.grid.header is not None:
        return None
    if "layout" not in source.memo:
        body = _body(source)[:JUDGED]
        if body and sum(as_time(cell) is not None for cell in body[-1].cells) > _MOST_NUMBERS:
            raise NotStructureError("the rows are lists of numbers, so this is not a structure annotation")
        rows = [times for row in body if (times := _leading(row, source.grid.separator))]
        source.memo["layout"] = layout_of(rows) if rows else None
    return source.memo["layout"]


def one_level(source: SourceFile, items: Sequence[Span | Mark]) -> list[SongReadings]:
    """The song of a file with one level. Where the scheme has marks, a row that ends where it starts is one."""
    refuse_other_music_data(items)
    has_marks = source.scheme.names != source.scheme.segment_names
    points = [item for item in items if has_marks and _is_mark(item)]
    if points:
        source.notes.append(f"{some([point.place for point in points])}: a row that ends where it starts is a mark")
        items = [item for item in items if not _is_mark(item)]
    reading = assemble({SECTIONS: items}, source.notes)
    return [SongReadings("", (with_marks(reading, {MARKERS: points}) if points else reading,))]


def _is_mark(item: Span | Mark) -> bool:
    return isinstance(item, Span) and item.start == item.end and item.segment.label.casefold() not in NO_MARKS


def refuse_other_music_data(items: Sequence[Span | Mark]) -> None:
    """Beats, chords and keys share these formats and often their songs' file names."""
    labels = [item.segment.label for item in items]
    if (keys := set(labels) - {"Silence"}) and all(map(_KEY.fullmatch, keys)):
        raise NotStructureError("the labels are keys, so this is not a structure annotation")
    if len(items) < 8:
        return
    step = median(later - earlier for earlier, later in pairwise(sorted(item[0] for item in items)))
    chords = sum(n for x, n in Counter(labels).items() if _CHORD.fullmatch(x) or (step < 4 and _INVERSION.fullmatch(x)))
    if chords > len(items) / 5 or set(labels) == {"N", "X"}:  # no chord, and one outside the vocabulary
        raise NotStructureError("the labels are chords, so this is not a structure annotation")
    # A beat's time, count and bar look like a region, but one that runs far into the next.
    dense = step < 1.2 and len(items) > 32 and (isinstance(items[-2], Mark) or items[-2].end > items[-1][0] + step)
    if dense and not any(map(str.isalpha, "".join(labels).replace("New Point", ""))):
        raise NotStructureError("the marks are as dense as beats, so this is not a structure annotation")


@memoised
def one_line(label: str) -> str:
    """A label as a tab-separated line can hold it."""
    label = " ".join(label.split())
    if label == UNNAMED or plain_cell(label) != label:
        return safe_cell(label)
    return '"' + label.replace('"', '""') + '"' if label.startswith('"') else label


def layout_of(rows: list[list[float]]) -> str:
    """As `layout`, from the leading numbers of the first rows."""

    def share(test: Callable[[list[float]], bool]) -> float:
        return sum(map(test, rows)) / len(rows)

    def meets(length: Callable[[list[float]], float]) -> float:
        steps = [(row, after) for row, after in pairwise(rows) if len(row) > 1]
        return sum(abs(row[0] + length(row) - after[0]) < 0.11 for row, after in steps) / max(len(steps), 1)

    if share(lambda row: len(row) > 1) < 0.5:
        return INSTANTS
    ends = meets(lambda row: row[1] - row[0])
    three = share(lambda row: len(row) > 2) > 0.5
    if three and meets(lambda row: row[-1]) > max(ends, 0.5):
        return REGIONS
    if meets(lambda row: row[1]) > max(ends, 0.5):
        return LENGTHS
    if ends < 0.5 and share(_is_region) > 0.5:
        return REGIONS
    if ends >= 0.5 or share(lambda row: len(row) > 1 and row[1] >= row[0]) > 0.6:
        return INTERVALS
    return REGIONS if three else VALUES


def _is_region(row: list[float]) -> bool:
    """Where rows are too few to meet, or have gaps: a whole value, and a longer duration that is no numeric label."""
    return len(row) > 2 and row[1] % 1 == 0 and row[1] < row[2] and (row[1] <= 1 or row[2] % 1 > 0)


def _leading(row: Row, separator: str) -> list[float]:
    times = []
    for cell in _cells(row, 2, separator)[:3]:
        if (time := as_time(cell)) is None:
            break
        times.append(time)
    return times


def _cells(row: Row, count: int, separator: str) -> list[str]:
    cells = row.cells if all(row.cells) else [cell for cell in row.cells if cell]
    if separator == "\t" and count > 1 and len(cells) == 2 and " " in cells[1] and cells[1][0].isdigit():
        return [cells[0], *cells[1].split(" ", 1)]
    return cells


def _line(row: Row, count: int, separator: str) -> Line:
    place = f"line {row.line}"
    cells = _cells(row, count, separator)
    if (first := as_time(cells[0])) is None:
        cells = row.text.split(None, count)
        if (first := as_time(cells[0])) is None:
            if cells[0][0].isdigit():
                parse_time(row.cells[0] or cells[0], place)
            raise InputError(f"{place} is not an annotation: {row.text.strip()[:40]!r}")
    if len(cells) < count:
        raise InputError(f"{place} needs {count} numbers before its label: {row.text.strip()[:40]!r}")
    times = [first, *(parse_time(cell, place) for cell in cells[1:count])]
    return Line(times, (" " if separator in " \t" else f"{separator} ").join(cells[count:]), place)


def _is_content(row: Row) -> bool:
    """Audacity puts a label's frequencies on a line of their own, after a backslash."""
    return row.cells[0] != "\\" and not row.is_comment


def _body(source: SourceFile) -> list[Row]:
    rows = [row for row in source.grid.rows if row.cells[0][:1].isdigit() or _is_content(row)]
    for index, row in enumerate(rows[:TOP]):
        if _is_meant_as_data(row, rows[-1]) and not _is_numeric_title(row, rows[index + 1 : TOP]):
            return rows[index:]
    return []


def _is_numeric_title(row: Row, below: list[Row]) -> bool:
    """Such as "7 rings", above a list in m:ss that starts earlier."""
    if not (row.cells[0].isdigit() and below and all(":" in other.cells[0] for other in below)):
        return False
    return (as_time(below[0].cells[0]) or 0) < (as_time(row.cells[0]) or 0)


def _is_meant_as_data(row: Row, last: Row) -> bool:
    """A first line whose time is mistyped or missing is no title, and must be refused rather than passed over."""
    cells = [cell for cell in row.cells if cell]
    if as_time(cells[0]) is not None or _CONFLICT.match(row.text):
        return True
    if len(row.cells) < 2 or len(row.cells) > len(last.cells) + 3:
        return False
    blank = not row.cells[0] and bool(last.cells[0] and row.cells[1])
    same_shape = len(row.cells) == len(last.cells) > 2 and as_time(row.cells[1]) is not None
    if same_shape and cells[0][-1].isdigit():
        return True
    return blank or bool(NO_VALUE.fullmatch(cells[0]) or any(_DECIMAL.search(cell) for cell in cells[:2]))
