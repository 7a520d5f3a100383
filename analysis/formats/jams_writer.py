"""Writing JAMS that passes strict validation and reads back unchanged.

A reading's hierarchy is one `multi_segment` annotation, or `segment_open` if it has one level. Each other level of
segments is a `segment_open` annotation beside it, and each level of marks a `tag_open` one. Whatever observations
cannot say goes in the sandbox, as does the scheme.

The jams library judges the imported parts that are written again, such as beats. It takes a second to load, so it is
imported only for a song that has some.
"""

from __future__ import annotations

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import sub
from typing import Any

import orjson

from analysis.formats import beats
from analysis.formats.jams import CARRIED, MULTI, OURS
from analysis.formats.levels import SNAP
from analysis.formats.output import Written
from analysis.formats.safe import safe_name
from analysis.formats.source import mapping, words
from analysis.formats.times import end_of
from analysis.readings import HUMAN, Reading, SongReadings
from analysis.scheme import Scheme
from analysis.structure import GAP, Level, Mark, MarkLevel, labelled

JAMS_VERSION = "0.3.5"
_OPTIONS = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY

_TEXT_FIELDS = ("corpus", "version", "annotation_tools", "annotation_rules", "validation", "data_source")


def write(song: SongReadings) -> Written:
    carried = orjson.loads(song.metadata.get(CARRIED, "{}"))
    ours: dict[str, Any] = {"metadata": {key: text for key, text in song.metadata.items() if not key.startswith("_")}}
    if not song.duration:
        ours["duration"] = "unknown"
    if song.scheme and song.scheme.stated:
        ours["scheme"] = song.scheme.to_dict()
    numbered = enumerate(song.readings, 1)
    annotations = [part for index, reading in numbered for part in _annotations(reading, index, song.scheme)]
    own = len(annotations)
    if (bars := beats.carried_beats(song.metadata)) and bars != beats.from_others(carried.get("annotations", [])):
        annotations.append(beats.to_jams(bars))
    for other in carried.get("annotations", []):
        (annotations if is_valid(other) else ours.setdefault("invalid_annotations", [])).append(other)
    about = {
        "title": song.title,
        "artist": song.artist,
        "release": song.metadata.get("album", ""),
        "duration": song.duration or max((part["duration"] for part in annotations[:own]), default=0.0),
        "identifiers": carried.get("identifiers", {}),
        "jams_version": JAMS_VERSION,
    }
    sandbox = carried.get("sandbox", {}) | {OURS: ours}
    document = {"file_metadata": about, "annotations": annotations, "sandbox": sandbox}
    return Written({f"{safe_name(song.name)}.jams": orjson.dumps(document, option=_OPTIONS)})


def _annotations(reading: Reading, index: int, scheme: Scheme) -> Iterator[dict[str, Any]]:
    structure, imported = reading.structure, mapping(reading.provenance.get("jams"))
    about = valid_metadata(mapping(imported.get("metadata")))
    if not imported:
        about |= {"annotation_tools": "Songform", "data_source": "" if reading.kind == HUMAN else reading.kind}
    about["annotator"] = about["annotator"] | {"name": reading.annotator} if reading.annotator else {}
    once = {"kind": reading.kind, "order": structure.names, "provenance": dict(reading.provenance)}
    hierarchy = scheme.hierarchy(structure)
    nested = {level.name for level in hierarchy}
    groups = [hierarchy, *([level] for level in structure.levels if level.name not in nested)]
    for annotation, ours in (*map(_of_levels, filter(None, groups)), *map(_of_marks, structure.marks)):
        sandbox = mapping(imported.get("sandbox")) | {OURS: {"reading": index, **ours, **once}}
        once = {}
        yield annotation | {"annotation_metadata": about, "time": 0.0, "sandbox": sandbox}


def _of_levels(levels: Sequence[Level]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An annotation's namespace, data and duration, and what its sandbox says of them."""
    exact = {level.name: level.to_dict() for level in levels if not _is_plain(level)}
    details = {level.name: found for level in levels if level.name not in exact and (found := _details(level))}
    ours = {"levels": [level.name for level in levels], "exact": [*exact.values()], "details": details}
    annotation = {
        "namespace": MULTI if len(levels) > 1 else "segment_open",
        "data": _observations(levels),
        "duration": max(level.end for level in levels),
    }
    return annotation, {key: value for key, value in ours.items() if value}


def _of_marks(level: MarkLevel) -> tuple[dict[str, Any], dict[str, Any]]:
    """As `_of_levels`. The sandbox has the marks of each time at which one is more than a label."""
    data = [{"time": m.time, "duration": 0.0, "value": m.label, "confidence": m.point.confidence} for m in level.marks]
    detailed = {mark.time for mark in level.marks if mark != Mark.at(mark.time, mark.label.strip())}
    details = [mark.to_dict() for mark in level.marks if mark.time in detailed]
    annotation = {"namespace": "tag_open", "data": data, "duration": max(level.times, default=0.0)}
    return annotation, {"marks": level.name} | ({"details": details} if details else {})


def _observations(levels: Sequence[Level]) -> list[dict[str, Any]]:
    nested = len(levels) > 1
    return [
        {
            "time": start,
            "duration": end - start,
            "value": {"label": segment.label, "level": depth} if nested else segment.label,
            "confidence": confidence,
        }
        for depth, level in enumerate(levels)
        for (start, end), segment, confidence in zip(
            pairwise(level.times), level.segments, level.confidences, strict=False
        )
        if not segment.gap
    ]


def _details(level: Level) -> list[dict[str, Any]]:
    """Each distinct segment that is more than a label, with the times at which it starts."""
    starts = defaultdict(list)
    for start, segment in zip(level.times, level.segments, strict=False):
        if segment is not (plain := labelled(segment.label)) and not segment.gap and segment != plain:
            starts[segment].append(start)
    return [segment.to_dict() | {"starts": times} for segment, times in starts.items()]


def _is_plain(level: Level) -> bool:
    """Whether the observations and `_details` read back as exactly this level. If not, it is stored whole."""
    if any(b.origin or b.uncertain or b.spread is not None for b in level.detailed_boundaries):
        return False
    if [s for s in level.segments if s.label != s.label.strip() or (s.gap and s != GAP)]:
        return False
    times, confidences = level.times, level.confidences
    if min(map(sub, times[1:], times)) <= 2 * SNAP:
        return False
    for index, segment in enumerate((*level.segments, GAP)):
        if segment.gap:
            start, end = times[index - 1], times[index]
            if not index or level.segments[index - 1].gap or confidences[index] is not None:
                return False
            if end_of(start, end - start) != end:
                return False
    return True


def valid_metadata(about: dict[str, Any]) -> dict[str, Any]:
    """Annotation metadata with exactly the fields, and the types, that the schema has."""
    curator = {key: words(mapping(about.get("curator")).get(key)) for key in ("name", "email")}
    fields = {key: words(about.get(key)) for key in _TEXT_FIELDS}
    return fields | {"curator": curator, "annotator": mapping(about.get("annotator"))}


def is_valid(annotation: dict[str, Any]) -> bool:
    """Whether the jams library accepts a beat, chord or other annotation as it stands.

    It is slow for each row, so it is shown only one of the rows that differ in nothing but a valid time and duration.
    """
    import jams

    if isinstance(rows := annotation.get("data"), list):
        annotation = annotation | {"data": list({_kind_of_row(row): row for row in rows}.values())}
    document = {"file_metadata": {"duration": 0}, "annotations": [annotation]}
    try:
        jams.load(io.StringIO(json.dumps(document)), validate=True, strict=True)
    except (jams.JamsError, TypeError, ValueError, KeyError, AttributeError):
        return False
    return True


def _kind_of_row(row: Any) -> bytes:
    times = [mapping(row).get(key) for key in ("time", "duration")]
    timely = all(isinstance(time, int | float) and not isinstance(time, bool) and time >= 0 for time in times)
    return orjson.dumps(row | {"time": 0, "duration": 0} if timely else row)
