"""The JSON that the All-In-One analyser writes. `start` and `end` are ordinary labels there."""

from __future__ import annotations

from dataclasses import replace

from analysis.formats.levels import Span, assemble
from analysis.formats.source import SourceFile, mapping, number, objects, words
from analysis.readings import ALGORITHM, SongReadings
from analysis.structure import SECTIONS, labelled

_ANALYSIS = {"bpm", "beats", "downbeats", "path"}


def recognise(source: SourceFile) -> bool:
    return source.syntax == "json" and "segments" in (keys := mapping(source.json).keys()) and bool(keys & _ANALYSIS)


def read(source: SourceFile) -> list[SongReadings]:
    document = mapping(source.json)
    spans = []
    for index, item in enumerate(objects(document.get("segments"), "'segments'"), 1):
        start, end = (number(item.get(edge), f"the {edge} of segment {index}") for edge in ("start", "end"))
        spans.append(Span(start, end, labelled(words(item.get("label"))), f"segment {index}"))
    reading = assemble({SECTIONS: spans}, source.notes)
    if document.keys() & _ANALYSIS:
        reading = replace(reading, annotator="allin1", kind=ALGORITHM)
    metadata = {"bpm": words(document.get("bpm")), "audio": words(document.get("path"))}
    return [SongReadings("", (reading,), metadata=metadata)]
