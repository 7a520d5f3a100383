"""Tables with a header (CSV, TSV, .xlsx), read by their column names: JSD, Reaper, Audition, people's own sheets."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from analysis.errors import InputError
from analysis.formats.audacity import MARKERS, regions_and_points
from analysis.formats.entries import AUDIO, base_name
from analysis.formats.grid import Row, column
from analysis.formats.levels import Mark, Span, assemble, depth_name, known_level
from analysis.formats.lines import UNNAMED, refuse_other_music_data
from analysis.formats.output import Written, losses
from analysis.formats.safe import csv_bytes, plain_cell, safe_name, storable, unique_name
from analysis.formats.source import NotStructureError, Source
from analysis.formats.times import end_of, parse_time, spelled
from analysis.readings import ALGORITHM, CONSENSUS, HUMAN, Reading, SongReadings
from analysis.structure import FUNCTIONS, MAX_NAME, PHRASES, SECTIONS, Segment

HEADER = ("song", "annotator", "kind", "level", "start", "end", "label", "alternatives", "note")
_CARRIED = ("alternative labels", "notes", "line breaks in labels", "the annotator's name", "the kind of reading")
#: Columns that say nothing about a segment, and so are not kept as its attributes.
_IGNORED = {
    "",
    "#",
    "id",
    "no",
    "nr",
    "index",
    "color",
    "colour",
    "time format",
    "type",
    "value",
    "kind",
    "title",
    "artist",
}
_NOT_SECONDS = ("samples", "frames", "bars", "beats", "measures", "ticks")
_UNITS = re.compile(r"-|[(\[]?(s|secs?|seconds|(h+:)?m+:ss(\.\w+)?)[)\]]?", re.IGNORECASE)
_TOTAL = re.compile(r"(total|sum):?", re.IGNORECASE)
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00([.,]0+)?( AM)?")


@dataclass(frozen=True)
class _Columns:
    """Positions by meaning, the label column of each level, other columns by name, and each time column's unit."""

    at: dict[str, int]
    labels: dict[str, int | None]
    others: dict[str, int]
    per_second: dict[str, float]

    def text(self, row: Row, meaning: str) -> str:
        return _cell(row, self.at.get(meaning))

    def time(self, row: Row, meaning: str) -> float | None:
        text = self.text(row, meaning)
        return parse_time(text, f"line {row.line}") / self.per_second[meaning] if text.strip("-–") else None


def recognise(source: Source) -> bool:
    return source.syntax in ("text", "sheet") and source.grid.header is not None


def read(source: Source) -> list[SongReadings]:
    if (at := source.grid.header) is None:
        raise NotStructureError("no row names a start column, so this is not a table of segments")
    header, *rows = source.grid.rows[at:]
    rows = [row for row in rows if row.cells != header.cells and not (row.is_comment and not any(row.cells[1:]))]
    columns = _columns(header)
    if rows and _UNITS.fullmatch(columns.text(rows[0], "start")):
        del rows[0]
    if rows and _TOTAL.fullmatch(next(filter(None, rows[-1].cells))):
        source.notes.append(f"line {rows.pop().line} was read as a total and left out")
    _check(header, rows, columns)
    songs: defaultdict[str, defaultdict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    song = annotator = ""
    for row in rows:
        # People write a song or an annotator once, above its rows.
        named = columns.text(row, "song")
        song, annotator = (
            named or song,
            columns.text(row, "annotator") or ("" if named not in ("", song) else annotator),
        )
        songs[song][annotator].append(row)
    return [_song(name, readings, columns, source.notes) for name, readings in songs.items()]


def write(song: SongReadings) -> Written:
    return Written(
        {f"{safe_name(song.name)}.csv": csv_bytes([HEADER, *_rows(song)])}, (*losses(song, carried=_CARRIED),)
    )


def _rows(song: SongReadings) -> Iterator[tuple[str, ...]]:
    taken: set[str] = set()
    for index, reading in enumerate(song.readings, 1):
        annotator = unique_name(reading.annotator or (f"reading{index}" if len(song.readings) > 1 else ""), taken)
        for level in reading.structure.levels:
            for start, end, s in level.spans():
                times = spelled(start), spelled(end)
                yield song.name, annotator, reading.kind, level.name, *times, s.label, "|".join(s.alternatives), s.note


def _cell(row: Row, index: int | None) -> str:
    return plain_cell(row.cells[index]) if index is not None and index < len(row.cells) else ""


def _columns(header: Row) -> _Columns:
    at: dict[str, int] = {}
    others, per_second = {}, {}
    for index, name in enumerate(header.cells):
        meaning, unit = column(name)
        if name.casefold() == "frame" or (meaning in ("start", "end", "duration") and unit in _NOT_SECONDS):
            meaning = ""
        if meaning and meaning not in at:
            at[meaning] = index
            per_second[meaning] = {"ms": 1000, "milliseconds": 1000, "min": 1 / 60, "minutes": 1 / 60}.get(unit, 1)
        elif name.casefold() in _IGNORED:
            at.setdefault(name.casefold(), index)
        else:
            others[storable(name.casefold())[:MAX_NAME]] = index
    if "start" not in at:
        raise InputError(f"line {header.line}: the times are not in seconds; set the ruler to seconds and export again")
    return _Columns(at, _label_columns(at, others), others, per_second)


def _label_columns(at: dict[str, int], others: dict[str, int]) -> dict[str, int | None]:
    levels: dict[str, int | None] = {name: at[name] for name in (SECTIONS, PHRASES, FUNCTIONS) if name in at}
    if "label" in at and ("level" in at or SECTIONS in at):
        others |= {name: index for name, index in levels.items() if index is not None}
        return {SECTIONS: at["label"]}
    if "label" in at or ("name" in at and SECTIONS not in at):
        return {SECTIONS: at.get("label", at.get("name"))} | levels
    if levels:
        return levels
    if others.keys() & {"beat", "beats", "downbeat", "chord", "chords", "pitch", "frequency", "word", "lyrics"}:
        raise NotStructureError(f"the columns ({', '.join(others)}) are not those of a structure annotation")
    fallbacks = (at.pop(meaning) for meaning in ("value", "note", "title", "type") if meaning in at)
    return {SECTIONS: others.pop(next(iter(others))) if len(others) == 1 else next(fallbacks, None)}


def _check(header: Row, rows: list[Row], columns: _Columns) -> None:
    """Refuse tables whose times would read without error, but wrongly."""
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise InputError(f"line {row.line} has more cells than the header; put quotes around cells with commas")
        unit = columns.text(row, "time format")
        if unit and unit.casefold() != "decimal":
            raise InputError(f"line {row.line}: the time format is {unit[:30]!r}; export again with decimal times")
    starts = [columns.text(row, "start") for row in rows]
    if len(starts) > 2 and all(map(_WHOLE_MINUTES.fullmatch, starts)) and any(int(t[:9].split(":")[0]) for t in starts):
        raise InputError(
            f"line {rows[-1].line}: {starts[-1]!r} looks like m:ss that a spreadsheet turned into hours; "
            "format the time columns as text or as h:mm"
        )


def _song(name: str, rows_by_annotator: dict[str, list[Row]], columns: _Columns, notes: list[str]) -> SongReadings:
    readings = tuple(_reading(annotator, rows, columns, notes) for annotator, rows in rows_by_annotator.items())
    first = next(iter(rows_by_annotator.values()))[0]
    name = base_name(name) if name.lower().endswith(tuple(AUDIO)) else name
    return SongReadings(name, readings, columns.text(first, "title"), columns.text(first, "artist"))


def _reading(annotator: str, rows: list[Row], columns: _Columns, notes: list[str]) -> Reading:
    by_level: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_level[columns.text(row, "level")].append(row)
    tracks: dict[str, Sequence[Span | Mark]] = {}
    for name, key in _level_names(by_level).items():
        for index, (level, at) in enumerate(columns.labels.items()):
            track = _track(by_level[key], columns, at, main=index == 0)
            tracks |= _split(track, name if level == SECTIONS else level, columns)
    kind = columns.text(rows[0], "kind").casefold()
    return replace(assemble(tracks, notes), annotator=annotator, kind=kind if kind in (ALGORITHM, CONSENSUS) else HUMAN)


def _level_names(by_level: dict[str, list[Row]]) -> dict[str, str]:
    """Numbered levels are ordered by their size, since tools count them in both directions."""
    if all(key.isdigit() or not key for key in by_level):
        ordered = sorted(by_level, key=lambda key: (len(by_level[key]), key))
        return {depth_name(depth): key for depth, key in enumerate(ordered)}
    taken: set[str] = set()
    return {unique_name(known_level(key) or key or SECTIONS, taken): key for key in by_level}


def _track(rows: list[Row], columns: _Columns, at: int | None, *, main: bool) -> list[Span]:
    """A row without an end is a point. Beside other label columns, an empty label continues the segment above."""
    spans: list[Span] = []
    for row in rows:
        start, end = columns.time(row, "start"), columns.time(row, "end")
        if start is None:
            raise InputError(f"line {row.line} has no start time: {row.text.strip()[:40]!r}")
        if end is None:
            end = end_of(start, length) if (length := columns.time(row, "duration")) else start
        label = _cell(row, at)
        if label or len(columns.labels) == 1:
            segment = _segment(row, "" if label == UNNAMED else label, columns if main else None)
            spans.append(Span(start, end, segment, f"line {row.line}"))
        elif spans and spans[-1].end == start != spans[-1].start:
            spans[-1] = spans[-1]._replace(end=end)
    refuse_other_music_data(spans)
    return spans


def _segment(row: Row, label: str, columns: _Columns | None) -> Segment:
    """With `columns`, the row's other cells belong to this segment too."""
    try:
        if columns is None:
            return Segment(label)
        alternatives = tuple(filter(None, map(str.strip, columns.text(row, "alternatives").split("|"))))
        attributes = tuple(sorted((name, text) for name, at in columns.others.items() if (text := _cell(row, at))))
        return Segment(label, alternatives, columns.text(row, "note"), attributes=attributes)
    except InputError as error:
        raise InputError(f"line {row.line}: {error}") from None


def _split(spans: list[Span], name: str, columns: _Columns) -> dict[str, Sequence[Span | Mark]]:
    """Reaper and Audition list markers among regions. In other tables a row without an end lasts until the next."""
    if not spans:
        return {}
    if columns.at.keys() & {"#", "time format"} and columns.at.keys() & {"name"}:
        return regions_and_points(spans, name, MARKERS)
    ordered = sorted(spans, key=lambda span: (span.start, span.end))
    following = {span.place: after.start for span, after in pairwise(ordered)}
    if all(span.start == span.end for span in spans):
        return {name: [Mark(span.start, span.segment, span.place) for span in spans]}
    return {name: [_lasting(span, following.get(span.place)) for span in spans]}


def _lasting(span: Span, until: float | None) -> Span | Mark:
    if span.start != span.end:
        return span
    return Mark(span.start, span.segment, span.place) if until is None else span._replace(end=until)
