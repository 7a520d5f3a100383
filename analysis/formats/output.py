"""What writers share: the result, file names, and the list of what a format could not carry."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from analysis.formats.levels import open_ends
from analysis.formats.safe import local_name, safe_name, storable, unique_name
from analysis.readings import HUMAN, STANDING, Reading, SongReadings
from analysis.scheme import DEFAULT_SCHEME, NO_SCHEME
from analysis.structure import Level
from analysis.wording import counted

_LONGEST_NAME = 255
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_IN_ATTRIBUTES = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#09;"})


@dataclass(frozen=True, slots=True)
class Written:
    """Files by name, and what they leave out, as noun phrases such as "alternative labels"."""

    files: dict[str, bytes]
    losses: tuple[str, ...] = ()
    song: str = ""
    #: For a manifest: the song's details, and whose work each file is, where a song has a file for each.
    about: dict[str, Any] = field(default_factory=dict)
    holds: dict[str, dict[str, Any]] = field(default_factory=dict)

    def paths(self, folder: Path) -> list[Path]:
        """`files` are named to suit any system. On this one they keep the song's own name if they can."""
        portable = safe_name(self.song)
        endings = [name.removeprefix(portable) for name in self.files]
        stem = local_name(self.song, limit=_LONGEST_NAME - max((len(ending.encode()) for ending in endings), default=0))
        return [folder / (stem + ending) for ending in endings]

    def save(self, folder: Path) -> list[Path]:
        """Write the files. Each takes its name only once it is whole."""
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        paths = self.paths(folder)
        for path, data in zip(paths, self.files.values(), strict=True):
            draft = folder / f".songform-{uuid.uuid4().hex}.part"
            try:
                draft.write_bytes(data)
                draft.replace(path)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise
        return paths


def standing_from(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """What decides how an annotation counts: whether it is independent, returned, an earlier version and so on."""
    return {
        key: storable(v) if isinstance(v, str) else v
        for key in STANDING
        if isinstance(v := provenance.get(key), str | int)
    }


def whose(reading: Reading) -> dict[str, Any]:
    """A reading as a manifest lists it."""
    return {"annotator": reading.annotator, "kind": reading.kind, **standing_from(reading.provenance)}


def name_part(text: str) -> str:
    """An annotator or level as it stands between the dots of a file name."""
    return safe_name(text.replace(".", "_"), limit=48)


def stems(song: SongReadings) -> Iterator[tuple[str, Reading]]:
    """Each reading with the start of its files' names: the song's, then the annotator's if there are several."""
    stem, taken = safe_name(song.name), set[str]()
    for index, reading in enumerate(song.readings, 1):
        annotator = unique_name(name_part(reading.annotator or f"reading{index}"), taken)
        yield f"{stem}.{annotator}" if len(song.readings) > 1 else stem, reading


def file_per_level(song: SongReadings, extension: str, render: Callable[[Level], bytes]) -> Written:
    files = {}
    holds = {}
    for stem, reading in stems(song):
        taken: set[str] = set()
        for level in reading.structure.levels:
            if not all(segment.gap for segment in level.segments):
                name = f"{stem}.{unique_name(name_part(level.name), taken)}{extension}"
                files[name] = render(level)
                holds[name] = whose(reading) | {"level": level.name}
    return Written(files, tuple(losses(song)), holds=holds)


def losses(song: SongReadings, *, carried: Collection[str] = ()) -> list[str]:
    """What `song` holds beyond times and labels, less what the format carries."""
    levels = [level for reading in song.readings for level in reading.structure.levels]
    marked = [level for reading in song.readings for level in reading.structure.marks]
    marks = [mark for level in marked for mark in level.marks]
    every = list(chain.from_iterable([level.segments for level in levels]))
    segments = dict(zip(map(id, every), every, strict=True)).values()
    detailed = [boundary for level in levels for boundary in level.detailed_boundaries] + [mark.point for mark in marks]
    held = {
        "alternative labels": any(segment.alternatives for segment in segments),
        "notes": any(segment.note for segment in segments),
        "segment attributes": any(segment.attributes for segment in segments),
        "elision": any(segment.begins_before or segment.ends_after for segment in segments),
        "marks": bool(marks),
        "that a level has no marks": any(not level.marks for level in marked),
        "the scheme": song.scheme not in (NO_SCHEME, DEFAULT_SCHEME),
        "line breaks in labels": not set("\t\r\n").isdisjoint("".join([segment.label for segment in segments])),
        "label confidences": any(segment.confidence is not None for segment in segments),
        "boundary confidences": any(boundary.confidence is not None for boundary in detailed),
        "boundary origins and doubts": any(b.origin or b.uncertain or b.spread is not None for b in detailed),
        "the annotator's name": len(song.readings) == 1 and bool(song.readings[0].annotator),
        "the kind of annotation": any(reading.kind != HUMAN for reading in song.readings),
        "provenance": any(reading.provenance for reading in song.readings),
        "a last segment that has no end": any(map(open_ends, song.readings)),
        "title, artist and duration": bool(song.title or song.artist or song.duration),
        "song metadata": any(not key.startswith("_") for key in song.metadata),
        "beats": "_beats" in song.metadata,
        "JAMS data besides structure": "_jams" in song.metadata,
    }
    return [what for what, present in held.items() if present and what not in carried]


def tally(losses: Counter[str]) -> list[str]:
    """Losses, counted by song, as lines for a report."""
    return [f"{what} ({counted(count, 'song')})" for what, count in losses.most_common()]


class Tag:
    """An XML element to be written, in a fraction of ElementTree's time. It holds either `text` or `children`.

    `attributes` are as `xml_attributes` gives them.
    """

    __slots__ = ("attributes", "children", "name", "text")

    def __init__(self, name: str, attributes: str = "", text: str = "") -> None:
        self.name, self.attributes, self.text = name, attributes, text
        self.children: list[Tag] = []

    def add(self, name: str, attributes: Mapping[str, str] = {}, text: str = "") -> Tag:
        """A new last child."""
        self.children.append(child := Tag(name, xml_attributes(attributes) if attributes else "", text))
        return child

    def written(self, indent: str = "") -> str:
        if self.children:
            deeper = indent + "  "
            inner = "".join([child.written(deeper) for child in self.children])
            return f"{indent}<{self.name}{self.attributes}>\n{inner}{indent}</{self.name}>\n"
        if self.text:
            return f"{indent}<{self.name}{self.attributes}>{storable(self.text).translate(_IN_TEXT)}</{self.name}>\n"
        return f"{indent}<{self.name}{self.attributes} />\n"


def xml_attributes(values: Mapping[str, str]) -> str:
    """Attributes as they stand in a tag, each after a space."""
    return "".join([f' {name}="{storable(value).translate(_IN_ATTRIBUTES)}"' for name, value in values.items()])


def xml_bytes(root: Tag, doctype: str = "") -> bytes:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}{root.written()}'.encode()
