"""Reading JAMS without the jams library, whose strict validation refuses real corpora and accepts overlaps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import orjson

from analysis.bars import Bars
from analysis.errors import InputError
from analysis.formats import beats
from analysis.formats.levels import Span, assemble, depth_name, faultless, in_order, known_level, mark_level
from analysis.formats.source import NotStructureError, SourceFile, mapping, number, objects, plain, words
from analysis.memory import memoised
from analysis.readings import ALGORITHM, CONSENSUS, HUMAN, Reading, SongReadings
from analysis.scheme import NO_SCHEME, Scheme, scheme_from_dict
from analysis.seconds import denoised
from analysis.structure import (
    FUNCTIONS,
    MAX_LEVELS,
    PHRASES,
    SECTIONS,
    Level,
    Mark,
    MarkLevel,
    Segment,
    Structure,
    labelled,
)

#: Songform's key in a sandbox.
OURS = "songform"
#: The song metadata key for what a file holds besides structure, as JSON, so that writing can put it back.
CARRIED = "_jams"
MULTI = "multi_segment"

_NAMESPACES = {"segment_salami_upper": SECTIONS, "segment_salami_lower": PHRASES, "segment_salami_function": FUNCTIONS}
_OLD_KEYS = {"sections", "segment", "beats", "beat", "chords", "chord"}
_span = partial(tuple.__new__, Span)
_MACHINES = {"msaf", "program", "algorithm", "automatic", "machine"}


@dataclass
class _Draft:
    """A reading, as its annotations arrive."""

    first: dict[str, Any]
    levels: dict[str, Level] = field(default_factory=dict)
    marks: list[MarkLevel] = field(default_factory=list)
    namespaces: set[str] = field(default_factory=set)
    sandbox: dict[str, Any] = field(default_factory=dict)


def recognise(source: SourceFile) -> bool:
    if source.path.suffix.lower() == ".jams":
        return True
    return source.syntax == "json" and "file_metadata" in source.json_object


def read(source: SourceFile) -> list[SongReadings]:
    document = mapping(source.json)
    if "annotations" not in document and document.keys() & _OLD_KEYS:
        raise InputError("this JAMS file has the layout from before version 0.2; convert it to the current one")
    annotations = objects(document.get("annotations"), "'annotations'")
    segments: list[dict[str, Any]] = []
    others: list[dict[str, Any]] = []
    for annotation in annotations:
        (segments if _is_structure(annotation) else others).append(annotation)
    if not segments:
        raise NotStructureError("there is no segment annotation, so this is not a structure annotation")
    about, ours = mapping(document.get("file_metadata")), _ours(document)
    duration = None if about.get("duration") is None or ours.get("duration") == "unknown" else about["duration"]
    metadata = _metadata(document, others)
    readings = tuple(map(_reading, _drafts(segments, source.notes)))
    seconds = None if duration is None else number(duration, "the file's duration")
    title, artist = words(about.get("title")), words(about.get("artist"))
    try:
        scheme = _scheme(_dump(ours["scheme"])) if "scheme" in ours else NO_SCHEME
    except InputError as error:
        raise InputError(f"the scheme in its sandbox is not valid: {error}") from None
    return [SongReadings("", readings, title, artist, seconds, metadata, scheme)]


@lru_cache(maxsize=4)
def _scheme(text: str) -> Scheme:
    """The files of a corpus share one."""
    return scheme_from_dict(orjson.loads(text))


def beats_of(song: SongReadings) -> Bars | None:
    """The beats that came with a song: Songform's own, or else those among the rest of its JAMS file."""
    others = orjson.loads(song.metadata.get(CARRIED, "{}")).get("annotations", [])
    return beats.carried_beats(song.metadata) or beats.from_others(others)


def retimed(carried: str, to_new: Callable[[float], float | None]) -> str:
    """What a file held besides structure, on another recording. `to_new` gives None for a time that was cut out."""
    document = orjson.loads(carried)
    for annotation in document.get("annotations", []):
        rows = annotation.get("data")
        dense = isinstance(rows, dict) and all(isinstance(column, list) for column in rows.values())
        rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=False)] if dense else rows
        if isinstance(rows, list):
            rows = [moved for row in rows if (moved := _retimed(row, to_new)) is not None]
            annotation["data"] = {key: [row[key] for row in rows] for key in annotation["data"]} if dense else rows
            annotation |= {"time": 0, "duration": None}
    return _dump(document)


def _retimed(row: Any, to_new: Callable[[float], float | None]) -> Any:
    """An observation that is not well formed stays as it came."""
    if not isinstance(row, dict) or not all(isinstance(row.get(key), int | float) for key in ("time", "duration")):
        return row
    start, end = to_new(row["time"]), to_new(row["time"] + row["duration"])
    if start is None:
        return None
    return row | {"time": start, "duration": row["duration"] if end is None else round(max(end - start, 0), 4)}


def _is_structure(annotation: dict[str, Any]) -> bool:
    return words(annotation.get("namespace")).startswith(("segment", MULTI)) or "marks" in _ours(annotation)


def _ours(holder: dict[str, Any]) -> dict[str, Any]:
    sandbox = holder.get("sandbox")
    return ours if isinstance(sandbox, dict) and isinstance(ours := sandbox.get(OURS), dict) else {}


def _foreign(holder: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping(holder.get("sandbox")).items() if key != OURS}


def _metadata(document: dict[str, Any], others: list[dict[str, Any]]) -> dict[str, str]:
    about, ours = mapping(document.get("file_metadata")), _ours(document)
    carried = {"identifiers": mapping(about.get("identifiers")), "sandbox": _foreign(document)}
    shown = mapping(ours.get("metadata")) if ours else carried["sandbox"] | carried["identifiers"]
    metadata = {key: words(value) for key, value in shown.items() if not key.startswith("_")}
    metadata["album"] = words(about.get("release"))
    metadata |= beats.carrying(bars.to_dict() if (bars := beats.from_jams(filter(beats.is_ours, others))) else None)
    others = [annotation for annotation in others if not beats.is_ours(annotation)]
    others = others + objects(ours.get("invalid_annotations", []), "'invalid_annotations'")
    if others or any(carried.values()):
        metadata[CARRIED] = _dump(plain(carried) | {"annotations": others})
    return metadata


def _dump(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError as error:
        raise InputError(f"the other annotations cannot be kept: {error}") from None


def _name(annotation: dict[str, Any]) -> str:
    who = mapping(annotation.get("annotation_metadata")).get("annotator")
    name = words(who.get("name") or who.get("id") or who.get("email")) if isinstance(who, dict) else words(who)
    return "" if name == "TODO" and not _ours(annotation) else name


def _drafts(annotations: list[dict[str, Any]], notes: list[str]) -> list[_Draft]:
    """Join annotations by annotator. Explicit levels go first, so that a second copy of them is recognised."""
    keys = list(map(_key, annotations))
    drafts: dict[tuple[str, str], list[_Draft]] = {key: [] for key in keys}
    numbered = list(enumerate(annotations, 1))
    if not any(map(_ours, annotations)):
        numbered.sort(key=lambda item: (_namespace(item[1]) not in _NAMESPACES, _namespace(item[1]) != MULTI))
    for index, annotation in numbered:
        said: list[str] = []
        try:
            own = drafts[keys[index - 1]]
            if "marks" in _ours(annotation):
                own[:] = own or [_Draft(annotation)]
                own[-1].marks.append(_marks(annotation, said))
            else:
                _join(annotation, _levels(annotation, said), own, said)
        except InputError as error:
            raise InputError(f"annotation {index}: {error}") from None
        notes += [f"annotation {index}: {note}" for note in said]
    return [draft for group in drafts.values() for draft in group]


def _key(annotation: dict[str, Any]) -> tuple[str, str]:
    return _name(annotation), words(_ours(annotation).get("reading"))


def _namespace(annotation: dict[str, Any]) -> str:
    return words(annotation["namespace"])


def _join(annotation: dict[str, Any], levels: list[Level], drafts: list[_Draft], notes: list[str]) -> None:
    namespace = _namespace(annotation)
    repeats = namespace == MULTI and not _ours(annotation)
    for draft in drafts[-MAX_LEVELS:]:
        clashes = [level for level in levels if level.name in draft.levels]
        if not clashes or (repeats and MULTI not in draft.namespaces):
            notes[:] = [] if clashes else notes
            if not all(_same(level, draft.levels[level.name]) for level in clashes):
                notes.append("it differs from the same annotator's separate levels, which were kept")
            break
        if namespace not in draft.namespaces and len(levels) == 1:
            if _same(levels[0], draft.levels[levels[0].name]):
                break
            if FUNCTIONS not in draft.levels:
                levels = [Level(FUNCTIONS, levels[0].boundaries, levels[0].segments)]
                break
    else:
        drafts.append(draft := _Draft(annotation))
    draft.levels |= {level.name: level for level in levels if level.name not in draft.levels}
    draft.namespaces.add(namespace)
    draft.sandbox = _foreign(annotation) | draft.sandbox


def _same(first: Level, second: Level) -> bool:
    ours, theirs = list(first.spans()), list(second.spans())
    return len(ours) == len(theirs) and all(
        abs(a[0] - b[0]) < 1e-5 and abs(a[1] - b[1]) < 1e-5 and a[2].label.strip() == b[2].label.strip()
        for a, b in zip(ours, theirs, strict=True)
    )


def _observations(data: Any) -> list[dict[str, Any]]:
    if not isinstance(data, dict):
        return objects(data, "its data")
    columns = {key: values for key, values in data.items() if isinstance(values, list)}
    if len(set(map(len, columns.values()))) > 1:
        raise InputError("the lists in its data differ in length")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _spans(annotation: dict[str, Any]) -> dict[float, list[Span]]:
    """By level. This loop is most of the time that loading takes, so the usual types skip the general checks."""
    by_depth: defaultdict[float, list[Span]] = defaultdict(list)
    harmonix = mapping(annotation.get("annotation_metadata")).get("corpus") == "Harmonix" and not _ours(annotation)
    items = _observations(annotation.get("data"))
    for item, place in zip(items, _places(len(items).bit_length()), strict=False):
        depth: Any = 0
        start, length, value, sure = item.get("time"), item.get("duration"), item.get("value"), item.get("confidence")
        if type(start) is not float or type(length) is not float:
            start, length = number(start, f"the time of {place}"), number(length, f"the duration of {place}")
        if type(value) is dict:
            depth, value = value.get("level"), value.get("label")
            if type(depth) is not int:
                depth = number(depth, f"the level of {place}")
        if sure is not None:
            sure = float(sure) if type(sure) in (int, float) and 0 <= sure <= 1 else None
        if not (harmonix and value == "end"):  # from a doubled end mark in the song's text file
            segment = _segment(value) if type(value) is str else labelled(words(value))
            by_depth[depth].append(_span((start, denoised(start + length), segment, place, sure)))
    if len(by_depth) > MAX_LEVELS:
        raise InputError(f"there are more than {MAX_LEVELS} levels")
    return by_depth


@lru_cache(maxsize=8)
def _places(bits: int) -> list[str]:
    """What messages call each of up to `2 ** bits` observations."""
    return [f"segment {index}" for index in range(1, 1 << bits)]


@memoised
def _segment(label: str) -> Segment:
    return labelled(words(label))


def _levels(annotation: dict[str, Any], notes: list[str]) -> list[Level]:
    by_depth, ours = _spans(annotation), _ours(annotation)
    names = [words(name) for name in ours["levels"]] if isinstance(ours.get("levels"), list) else []
    if not names and _namespace(annotation) != MULTI:
        stated = known_level(words(_foreign(annotation).get("level")))
        names = [_NAMESPACES.get(_namespace(annotation)) or stated or SECTIONS]
    depths = sorted(by_depth)
    if not all(depth in range(len(names)) for depth in depths) or len(set(names)) < len(names):
        names = [depth_name(depth) for depth in range(len(depths))]
        by_depth = {index: by_depth[depth] for index, depth in enumerate(depths)}
    levels = []
    stored = Structure.from_dict({"levels": ours["exact"]}).levels if "exact" in ours else ()
    exact = {level.name: level for level in stored}
    for depth, name in enumerate(names):
        spans = _detailed(by_depth.get(depth, []), mapping(ours.get("details")).get(name), notes)
        if name in exact and _describes(exact[name], spans):
            levels.append(exact[name])
            continue
        if name in exact:
            notes.append(f"'{name}' was edited elsewhere, so its alternatives and notes in the sandbox were left out")
        levels += _plain_levels(name, spans, [other for other in names if other != name], notes)
    return levels


def _marks(annotation: dict[str, Any], notes: list[str]) -> MarkLevel:
    """With what the sandbox adds to each mark whose time and label are as then."""
    ours = _ours(annotation)
    level = mark_level(words(ours["marks"]), (span for spans in _spans(annotation).values() for span in spans))
    details = defaultdict(list)
    for mark in map(Mark.from_dict, objects(ours.get("details", []), "'details'")):
        details[mark.time, words(mark.label)].append(mark)
    marks = tuple(found.pop(0) if (found := details.get((mark.time, mark.label))) else mark for mark in level.marks)
    if any(details.values()):
        notes.append("marks were edited elsewhere, so their alternatives and notes in the sandbox were left out")
    return MarkLevel(level.name, marks)


def _detailed(spans: list[Span], details: Any, notes: list[str]) -> list[Span]:
    """With alternatives, notes and attributes from the sandbox, for each segment whose start and label are as then."""
    if details is None:
        return spans
    by_start = {}
    for detail in objects(details, "'details'"):
        starts = detail["starts"] if isinstance(detail.get("starts"), list) else []
        detailed = Segment.from_dict({key: value for key, value in detail.items() if key != "starts"})
        by_start.update({start: detailed for start in starts if type(start) in (int, float)})
    for index, (start, end, segment, place, confidence) in enumerate(spans):
        if (full := by_start.get(start)) and (segment.label == full.label or segment.label == words(full.label)):
            spans[index] = _span((start, end, by_start.pop(start), place, confidence))
    if by_start:
        notes.append("segments were edited elsewhere, so their alternatives and notes in the sandbox were left out")
    return spans


def _plain_levels(name: str, spans: list[Span], reserved: list[str], notes: list[str]) -> tuple[Level, ...]:
    """Some corpora store boundaries alone, as observations with no duration."""
    if level := faultless(name, spans):
        return (level,)
    if len(spans) > 1 and all(span.start == span.end for span in spans):
        spans = sorted(spans, key=lambda span: span.start)
        spans = [span._replace(end=after.start) for span, after in zip(spans, [*spans[1:], spans[-1]], strict=True)]
    return assemble({name: spans} | {other: [] for other in reserved}, notes).structure.levels


def _describes(level: Level, spans: list[Span]) -> bool:
    """Whether a level from the sandbox still says what the observations do."""
    stored = list(level.spans())
    return len(stored) == len(spans) and all(
        abs(start - span.start) < 1e-5 and abs(end - span.end) < 1e-5 and words(segment.label) == span.segment.label
        for (start, end, segment), span in zip(stored, sorted(spans, key=lambda span: span.start), strict=True)
    )


def _reading(draft: _Draft) -> Reading:
    name, ours = _name(draft.first), _ours(draft.first)
    if ours:
        order = ours["order"] if isinstance(ours.get("order"), list) else []
        levels = sorted(draft.levels.values(), key=lambda level: [*order, level.name].index(level.name))
        kind = ours["kind"] if ours.get("kind") in (ALGORITHM, CONSENSUS) else HUMAN
        return Reading(Structure(tuple(levels), tuple(draft.marks)), name, kind, plain(mapping(ours.get("provenance"))))
    about = plain(mapping(draft.first.get("annotation_metadata")))
    kept = {"metadata": {key: value for key, value in about.items() if value}, "sandbox": plain(draft.sandbox)}
    provenance = {"jams": parts} if (parts := {key: value for key, value in kept.items() if value}) else {}
    tool = words(about.get("data_source"))
    if tool.casefold() in _MACHINES or "boundaries_id" in draft.sandbox:
        method = (tool, words(draft.sandbox.get("boundaries_id")), words(draft.sandbox.get("labels_id")))
        return Reading(
            in_order(draft.levels.values(), draft.marks), name or " ".join(filter(None, method)), ALGORITHM, provenance
        )
    return Reading(in_order(draft.levels.values(), draft.marks), name, HUMAN, provenance)
