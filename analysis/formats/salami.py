"""SALAMI's raw files. A line mixes an upper letter, a lower letter, functions and bracketed leading instruments."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from analysis.formats import lines
from analysis.formats.levels import Mark, assemble
from analysis.formats.safe import composed
from analysis.formats.source import SourceFile
from analysis.readings import SongReadings
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Segment, labelled

#: A file's stem in the published layout: the annotator's slot, a letter for a second version, and a parsed level.
TEXTFILE = re.compile(r"textfile(\d)([a-z]?)(?:_(uppercase|lowercase|functions))?", re.IGNORECASE)

_UPPER = re.compile(r"[A-Z]{1,2}'*(/[A-Z]{1,2}'*)*")
_LOWER = re.compile(r"[a-z]{1,2}'*(/[a-z]{1,2}'*)*")
_NO_FUNCTION = Segment("no_function")


class _Labels(NamedTuple):
    section: Segment | None
    phrase: Segment | None
    function: Segment | None
    opened: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()


def recognise(source: SourceFile) -> bool:
    if source.syntax != "text":
        return False
    if match := TEXTFILE.fullmatch(source.path.stem):
        return not match[3]
    if lines.layout(source) != lines.INSTANTS:
        return False
    rows = [_labels(", ".join(row.cells[1:])[:200]) for row in source.grid.rows[:60]]
    both = any(row.section and row.phrase and row.section != row.phrase for row in rows)
    return both and sum(row.phrase is not None for row in rows) > len(rows) / 2


def read(source: SourceFile) -> list[SongReadings]:
    return [SongReadings("", (assemble(tracks(lines.timed_lines(source, 1), source.notes), source.notes),))]


def tracks(rows: list[lines.Line], notes: list[str], *, by_line: bool = False) -> dict[str, list[Mark]]:
    """The marks of each level. With `by_line` every row starts a phrase, and only a section starts a function."""
    tracks: dict[str, list[Mark]] = {SECTIONS: [], PHRASES: [], FUNCTIONS: []}
    playing: tuple[str, ...] = ()
    if (ordered := sorted(rows, key=lambda row: row.times)) != rows:
        notes.append("rows out of order were sorted")
    for (time,), text, place in ordered:
        section, phrase, function, opened, closed = _labels(text)
        if by_line:
            aside = function.label if function and not section else ""
            phrase = phrase or Segment(note=aside)
            function = function if section else None
        if opened:
            playing = tuple(dict.fromkeys(playing + opened))
        if section:
            tracks[SECTIONS].append(Mark(time, section, place))
        if phrase:
            tracks[PHRASES].append(Mark(time, _with_instruments(phrase, playing), place))
        if function:
            tracks[FUNCTIONS].append(Mark(time, function, place))
        if closed:
            playing = tuple(name for name in playing if name not in closed)
    return tracks


@lru_cache(maxsize=8192)
def _labels(text: str) -> _Labels:
    """Silence and End hold for every level. A new section without a function ends the function before it."""
    tokens = [token for part in re.split(r"[,;]|\.? (?=\()", composed(text)) if (token := part.strip())]
    opened = tuple(token.strip("()") for token in tokens if token[0] == "(")
    closed = tuple(token.strip("()") for token in tokens if token[-1] == ")")
    tokens = [token for token in tokens if token[0] != "(" and token[-1] != ")"]
    upper = [label for token in tokens if _UPPER.fullmatch(token) for label in token.split("/")]
    lower = [label for token in tokens if _LOWER.fullmatch(token) for label in token.split("/")]
    functions = [token for token in tokens if not (_UPPER.fullmatch(token) or _LOWER.fullmatch(token))]
    everywhere = [token for token in functions if token.casefold() in ("silence", "end")]
    function = _segment(functions) or (_NO_FUNCTION if upper else None)
    return _Labels(_segment(upper or everywhere), _segment(lower or everywhere), function, opened, closed)


def _segment(labels: list[str]) -> Segment | None:
    if len(labels) > 1:
        return Segment(labels[0], tuple(labels[1:]))
    return labelled(labels[0]) if labels else None


@lru_cache(maxsize=8192)
def _with_instruments(phrase: Segment, playing: tuple[str, ...]) -> Segment:
    return replace(phrase, attributes=(("instruments", ", ".join(playing)),)) if playing else phrase
