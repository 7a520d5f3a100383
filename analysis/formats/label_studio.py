"""Label Studio's JSON and JSON-MIN exports: one task or a list of them, each a song."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter, sub
from typing import Any, Required, TypedDict
from urllib.parse import unquote

import msgspec

from analysis.audio.containers import AUDIO
from analysis.errors import InputError
from analysis.formats.entries import base_name
from analysis.formats.layers import are_functions, are_letters, level_names
from analysis.formats.levels import SNAP, Span, assemble, in_order, known_level
from analysis.formats.source import NotStructureError, SourceFile, mapping, number, objects, words
from analysis.readings import ALGORITHM, HUMAN, Reading, SongReadings
from analysis.structure import FUNCTIONS, MAX_LEVELS, MAX_NAME, MAX_SECONDS, SECTIONS, Level, Segment

_WORK = {"annotations": HUMAN, "completions": HUMAN, "predictions": ALGORITHM}
#: How many annotations with one set of controls decide what those stand for.
_JUDGED = 20
#: In place of the control of a region that has no label.
_BARE = "\0"
#: Label Studio puts this before the name of every upload.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")


class _Work(TypedDict, total=False):
    result: msgspec.Raw
    completed_by: Any
    model_version: Any
    was_cancelled: Any


class _Task(TypedDict, total=False):
    id: Any
    annotation_id: Any
    data: Required[Any]
    annotations: list[_Work | int]
    completions: list[_Work | int]
    predictions: list[_Work | int]


class _Result(msgspec.Struct, gc=False):
    from_name: Any = None


class _Labelled(msgspec.Struct, gc=False):
    start: float
    end: float
    labels: tuple[str]
    text: None = None


class _PlainRegion(msgspec.Struct, gc=False):
    """A result that has one label and no text."""

    from_name: str
    value: _Labelled
    original_length: Any = None


_TASKS = msgspec.json.Decoder(list[_Task])
_RESULTS = msgspec.json.Decoder(list[_Result])
_PLAIN_REGIONS = msgspec.json.Decoder(list[_PlainRegion])


def _document(source: SourceFile) -> Any:
    """The file's JSON. In a list of tasks each `result` stays unparsed, since they make nearly all of the file."""
    if "tasks" not in source.memo:
        source.memo["tasks"] = source.json_as(_TASKS) or source.json
    return source.memo["tasks"]


def _results(work: dict[str, Any]) -> Any:
    result = work.get("result")
    return SourceFile("", bytes(result)).json if isinstance(result, msgspec.Raw) else result


def _results_as(decoder: msgspec.json.Decoder[list[Any]], work: dict[str, Any]) -> list[Any]:
    """The results in the decoder's form, or none if they do not all have it."""
    result = work.get("result")
    try:
        return decoder.decode(result) if isinstance(result, msgspec.Raw) else msgspec.convert(result, decoder.type)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return []


def recognise(source: SourceFile) -> bool:
    if source.syntax != "json":
        return False
    document = _document(source)
    task = mapping(document[0] if isinstance(document, list) and document else document)
    return "annotation_id" in task or ("data" in task and bool(task.keys() & _WORK.keys()))


def read(source: SourceFile) -> list[SongReadings]:
    document = _document(source)
    several = isinstance(document, list)
    songs: dict[tuple[str, str], SongReadings] = {}
    tasks = [t if "data" in t else _expanded(t) for t in objects(document if several else [document], "the tasks")]
    controls = _Controls(tasks)
    for index, task in enumerate(tasks, 1):
        identifier = words(task.get("id")) or str(index)
        song = _song(task, f"task {identifier}", controls, source)
        key = (song.metadata["audio"], identifier)
        if key in songs:
            songs[key] = replace(songs[key], readings=songs[key].readings + song.readings)
        else:
            name = key[0].rpartition(".")[0] or f"task-{identifier}"
            songs[key] = replace(song, name=name if several else "")
    if not (source.refused or any(song.readings for song in songs.values())):
        raise NotStructureError("no result has a start and an end, so this is not a structure annotation")
    return list(songs.values())


def _expanded(row: dict[str, Any]) -> dict[str, Any]:
    """A JSON-MIN row as the task that it abbreviates."""
    lists = {name: values for name, values in row.items() if isinstance(values, list)}
    results = [{"from_name": name, "value": value} for name, values in lists.items() for value in values]
    work = {"completed_by": row.get("annotator"), "result": results}
    return {"id": row.get("id"), "data": row, "annotations": [work]}


def _song(task: dict[str, Any], where: str, controls: "_Controls", source: SourceFile) -> SongReadings:
    readings, duration = [], None
    for kind, work in _works(task):
        regions = _results_as(_PLAIN_REGIONS, work)
        if levels := _clean_levels(regions, controls):
            lengths = [region.original_length for region in regions]
        else:
            results = objects(_results(work) or [], f"the result of {where}")
            levels = _levels(results, where, controls, source)
            lengths = [result.get("original_length") for result in results]
        if levels:
            readings.append(Reading(in_order(levels), _annotator(work), kind))
        duration = next((number(length, "original_length") for length in filter(None, lengths)), duration)
    data = mapping(task["data"])
    title, artist = words(data.get("title")), words(data.get("artist"))
    return SongReadings("", tuple(readings), title, artist, duration, {"audio": _audio(data)})


def _works(task: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """An export lists the predictions only by their ids unless asked for more."""
    for key, kind in _WORK.items():
        for work in map(mapping, task[key] if isinstance(task.get(key), list) else []):
            if work and not work.get("was_cancelled"):
                yield kind, work


class _Controls:
    """What each control of the labelling form stands for. It is judged once, so that it holds for every annotation."""

    def __init__(self, tasks: list[dict[str, Any]]) -> None:
        layers: defaultdict[str, list[Span]] = defaultdict(list)
        choices: defaultdict[str, list[str]] = defaultdict(list)
        for index, results in enumerate(_samples(tasks)):
            with suppress(InputError):
                for control, span, chosen in _regions(results, ""):
                    apart = index * MAX_SECONDS
                    layers[control].append(span._replace(start=span.start + apart, end=span.end + apart))
                    for name, labels in chosen.items():
                        choices[name] += labels
        #: By control, its level. Choices that make no level become attributes.
        self.levels = level_names({control: spans for control, spans in layers.items() if control != _BARE})
        self.main = main = next(iter(self.levels), _BARE)
        if main == _BARE and choices:  # Regions have only choices, so the first of those is their label.
            self.main = main = next(iter(choices))
        self.levels.setdefault(main, SECTIONS)
        drawn = choices.pop(main, None) or [span.segment.label for span in layers[main]]
        for name, labels in choices.items():
            level = known_level(name) or (FUNCTIONS if are_functions(labels) and are_letters(drawn) else "")
            free = FUNCTIONS not in self.levels.values()
            if level in ("", SECTIONS) and are_letters(labels) and not are_letters(drawn) and free and any(drawn):
                level = SECTIONS
                self.levels[main] = FUNCTIONS
            if level and level not in self.levels.values():
                self.levels[name] = level


def _samples(tasks: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """The results of a few annotations that use the most controls."""
    by_controls: defaultdict[frozenset[str], list[dict[str, Any]]] = defaultdict(list)
    for _, work in (work for task in tasks for work in _works(task)):
        with suppress(TypeError):
            if used := frozenset([result.from_name for result in _results_as(_RESULTS, work)]):
                by_controls[used].append(work)
    fullest = sorted(by_controls, key=len, reverse=True)[:MAX_LEVELS]
    kept = [used for used in fullest if not any(used < other for other in fullest)]
    return [_results(work) for used in kept for work in by_controls[used][:_JUDGED]]


def _levels(results: list[dict[str, Any]], where: str, controls: _Controls, source: SourceFile) -> tuple[Level, ...]:
    """An export is a whole project, so one person's overlap must not hold back everyone's work."""
    try:
        return assemble(_tracks(results, where, controls), source.notes).structure.levels
    except InputError as error:
        source.refused.append(f"{error}; that annotation was left out")
        return ()


def _regions(results: list[dict[str, Any]], where: str) -> Iterator[tuple[str, Span, dict[str, list[str]]]]:
    """Each region with the control that labelled it, and its choices by their control. Typed text is its note."""
    by_id: defaultdict[str, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    for result in results:
        if "start" in (value := mapping(result.get("value"))):
            key = f"{words(result.get('id'))} {value['start']} {value.get('end')}"
            by_id[key].append((words(result.get("from_name")), value))
    for index, parts in enumerate(by_id.values(), 1):
        place = f"region {index} of {where}"
        start, end = (number(parts[0][1].get(edge), f"the {edge} of {place}") for edge in ("start", "end"))
        note = "\n".join(text for _, value in parts for text in _texts(value.get("text")))
        chosen = {name: _texts(value.get("choices", value.get("rating"))) for name, value in parts}
        drawn = [(name, _texts(value["labels"])) for name, value in parts if "labels" in value]
        for control, labels in drawn or [(_BARE, [])]:
            segment = Segment(labels[0] if labels else "", tuple(labels[1:]), note)
            yield control, Span(start, end, segment, place), {name: texts for name, texts in chosen.items() if texts}


def _tracks(results: list[dict[str, Any]], where: str, controls: _Controls) -> dict[str, list[Span]]:
    """The regions by level. One that nobody labelled is an unnamed segment of the main level."""
    tracks: defaultdict[str, list[Span]] = defaultdict(list)
    for control, span, chosen in sorted(_regions(results, where), key=lambda region: region[1].start):
        if control == _BARE and (labels := chosen.pop(controls.main, None)):
            span = span._replace(segment=replace(span.segment, label=labels[0], alternatives=tuple(labels[1:])))
        for name in sorted(chosen.keys() & controls.levels.keys()):
            label, *others = chosen.pop(name)
            tracks[controls.levels[name]].append(span._replace(segment=Segment(label, tuple(others))))
        attributes = tuple(sorted((name[:MAX_NAME], ", ".join(texts)) for name, texts in chosen.items()))
        level = controls.levels.get(controls.main if control == _BARE else control) or control[:MAX_NAME] or SECTIONS
        tracks[level].append(span._replace(segment=replace(span.segment, attributes=attributes)))
    return tracks


def _clean_levels(regions: list[_PlainRegion], controls: _Controls) -> tuple[Level, ...]:
    """The levels if each region ends where the next starts, which needs no repair; else nothing.

    An export holds a whole project, and this takes a fraction of the time of the general way.
    """
    tracks: defaultdict[str, list[_Labelled]] = defaultdict(list)
    for region in regions:
        tracks[region.from_name].append(region.value)
    try:
        return tuple(_abutting(controls.levels[control], values) for control, values in tracks.items())
    except (KeyError, ValueError, InputError):
        return ()


def _abutting(name: str, values: list[_Labelled]) -> Level:
    values.sort(key=attrgetter("start"))
    starts = [value.start for value in values]
    ends = [value.end for value in values]
    if starts[1:] != ends[:-1] or min(map(sub, ends, starts)) <= SNAP:
        raise ValueError("the regions do not abut")
    segments = [_segment(value.labels[0]) for value in values]
    return Level.at(name, (starts[0], *ends), segments)


@lru_cache(maxsize=4096)
def _segment(label: str) -> Segment:
    return Segment(words(label))


def _texts(value: Any) -> list[str]:
    return [text for item in (value if isinstance(value, list) else [value]) if (text := words(item))]


def _annotator(work: dict[str, Any]) -> str:
    who = work.get("completed_by")
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    return f"annotator{who}" if isinstance(who, int) else words(who or work.get("model_version"))


def _audio(data: dict[str, Any]) -> str:
    for value in data.values():
        for part in re.split("[?=&]", unquote(words(value))):
            if f".{part.rpartition('.')[2].lower()}" in AUDIO:
                name = base_name(part)
                return name[9:] if "upload" in part and _UPLOAD_PREFIX.match(name) else name
    return ""
