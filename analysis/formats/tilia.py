"""TiLiA's .tla projects. Level 1 of a hierarchy timeline is the finest, the opposite of JAMS."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis.formats.levels import MARKERS, Mark, Span, assemble, depth_name, known_level, with_marks
from analysis.formats.safe import unique_name
from analysis.formats.source import NotStructureError, SourceFile, mapping, number, objects, words
from analysis.readings import SongReadings
from analysis.scheme import MARKS, Scheme
from analysis.structure import MAX_NAME, Segment

_ATTRIBUTES = ("formal_function", "formal_type")
_FORM = re.compile("form|structure|section", re.IGNORECASE)


def recognise(source: SourceFile) -> bool:
    return source.syntax == "json" and "timelines" in source.json_object


def read(source: SourceFile) -> list[SongReadings]:
    document = mapping(source.json)
    timelines = _members(document.get("timelines"), "'timelines'")
    markers = _filled(timelines, "MARKER")
    instants = {level.name.casefold() for level in source.scheme if level.kind == MARKS}
    found = _filled(timelines, "HIERARCHY") or [line for line in markers if _title(line).casefold() not in instants]
    if not (found or markers):
        raise NotStructureError("there is no hierarchy or marker timeline, so this is not a structure annotation")
    for timeline in timelines:
        if timeline.get("components") and timeline not in (*found, *markers):
            source.notes.append(f"the timeline {words(timeline.get('name') or timeline.get('kind'))!r} was left out")
    taken: set[str] = set()
    marks = {unique_name(_title(line) or MARKERS, taken): _layers(line)[0] for line in markers if line not in found}
    reading = with_marks(assemble(_tracks(found, source.scheme) if found else {}, source.notes), marks)
    about = {key: words(value) for key, value in mapping(document.get("media_metadata")).items()}
    length = about.pop("media length", "")
    title, artist = about.pop("title", ""), about.pop("performer", "")
    duration = number(length, "the media length") if length else None
    metadata = about | {"audio": words(document.get("media_path"))}
    return [SongReadings("", (reading,), title, artist, duration, metadata)]


def _members(value: Any, what: str) -> list[dict[str, Any]]:
    return objects(list(value.values()) if isinstance(value, dict) else value, what)


def _filled(timelines: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    return [line for line in timelines if words(line.get("kind")).upper().startswith(kind) and line.get("components")]


def _title(timeline: dict[str, Any]) -> str:
    return words(timeline.get("name"))[: MAX_NAME - 3]


def _tracks(timelines: list[dict[str, Any]], scheme: Scheme) -> dict[str, Sequence[Span | Mark]]:
    """The timeline of the form gives `sections` and the levels within it. Others run beside it, under their names."""
    beside = {name.casefold() for name in scheme.names if name != scheme.main}
    ranked = sorted(timelines, key=lambda line: (_title(line).casefold() in beside, not _FORM.search(_title(line))))
    layers = [] if _title(ranked[0]).casefold() in beside else _layers(ranked[0])
    others = ranked[1:] if layers else ranked
    tracks = {depth_name(depth): layer for depth, layer in enumerate(layers)}
    taken = set(tracks)
    for timeline in others:
        title = _title(timeline) or "timeline"
        tracks |= {unique_name(known_level(title) or title, taken): layer for layer in _layers(timeline)}
    return tracks


def _layers(timeline: dict[str, Any]) -> list[Sequence[Span | Mark]]:
    by_level: defaultdict[float, list[Span]] = defaultdict(list)
    marks = []
    for index, unit in enumerate(_members(timeline["components"], "'components'"), 1):
        place = f"unit {index}"
        attributes = tuple((name, value) for name in _ATTRIBUTES if (value := words(unit.get(name))))
        segment = Segment(words(unit.get("label")), note=words(unit.get("comments")), attributes=attributes)
        if "time" in unit:
            marks.append(Mark(number(unit["time"], f"the time of {place}"), segment, place))
        else:
            start, end, level = (number(unit.get(key), f"the {key} of {place}") for key in ("start", "end", "level"))
            early, late = (number(unit.get(key) or 0, f"the {key} of {place}") for key in ("pre_start", "post_end"))
            before = round(max(start - early, 0.0), 6) if unit.get("pre_start") is not None else 0.0
            segment = replace(segment, begins_before=before, ends_after=round(max(late - end, 0.0), 6))
            by_level[level].append(Span(start, end, segment, place))
    if not by_level:
        return [sorted(marks, key=lambda mark: mark.time)]
    return [sorted(by_level[level], key=lambda span: span.start) for level in sorted(by_level, reverse=True)]
