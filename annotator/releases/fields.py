"""Which free fields a release holds. Imported columns can name people, so a curator chooses each one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import orjson
from django.db.models import F, Q, TextField
from django.db.models.functions import Cast

from analysis.errors import InputError
from analysis.release import ReleaseEntry
from analysis.structure import Level, Segment, Structure
from annotator.annotations.revisions import DETAILED, Revision
from annotator.projects.models import Project

#: The kinds of field: a song's metadata, a segment's attributes, and its note. A field is written `kind.name`.
SONG, SEGMENT, NOTES = "song", "segment", "notes"
EXAMPLES = 5
BATCH = 1000


@dataclass(frozen=True)
class Field:
    """A field as a curator sees it: its key, how many different values it has, and a few of them."""

    key: str
    values: int
    examples: tuple[str, ...]

    @property
    def title(self) -> str:
        kind, _, name = self.key.partition(".")
        return {SONG: f"{name} (of songs)", SEGMENT: f"{name} (of segments)", NOTES: "Notes on segments"}[kind]


def survey(project: Project) -> list[Field]:
    """Every field that a release of the project could hold."""
    counting = (
        Q(annotation__submitted=F("pk")) | Q(annotation__blind=F("pk")) | Q(annotation__song__ground_truth=F("pk"))
    )
    # Asked on its own, so that the database surely takes the index and reads no other revision.
    ids = list(Revision.objects.filter(DETAILED).values_list("pk", flat=True))
    here = Revision.objects.filter(counting, annotation__song__project=project, annotation__song__deleted_at=None)
    batches = (here.filter(pk__in=ids[start : start + BATCH]).only("data") for start in range(0, len(ids), BATCH))
    return _fields(metadata_in(project), (revision.structure for batch in batches for revision in batch))


def metadata_in(project: Project) -> Iterable[dict[str, str]]:
    """The metadata of the project's songs, that of songs which are described alike only once."""
    texts = project.songs.order_by().values_list(Cast("metadata", TextField()), flat=True).distinct()
    return map(orjson.loads, texts)


def held_by(entries: Collection[ReleaseEntry]) -> list[str]:
    """The keys of the fields in a release's songs."""
    structures = (reading.structure for entry in entries for reading in entry.song.readings)
    return [field.key for field in _fields((entry.song.metadata for entry in entries), structures)]


def _fields(metadata: Iterable[Mapping[str, str]], structures: Iterable[Structure]) -> list[Field]:
    found: dict[str, set[str]] = defaultdict(set)
    for own in metadata:
        for name, value in own.items():
            if not name.startswith("_"):
                found[f"{SONG}.{name}"].add(value)
    for segment in (one for structure in structures for _, _, _, one in structure.rows()):
        for name, value in segment.attributes:
            found[f"{SEGMENT}.{name}"].add(value)
        if segment.note:
            found[NOTES].add(segment.note)
    keys = sorted(found, key=lambda key: (not key.startswith(SONG), key == NOTES, key.casefold()))
    return [Field(key, len(found[key]), _spread(sorted(found[key]))) for key in keys]


def _spread(values: list[str]) -> tuple[str, ...]:
    return tuple(value[:80] for value in values[:: -(-len(values) // EXAMPLES)])


def checked(project: Project, keys: Collection[str]) -> list[str]:
    """`keys`, in order. Raises InputError for one that the project does not have."""
    known = [field.key for field in survey(project)] if keys else []
    if unknown := sorted(set(keys) - set(known)):
        raise InputError(f"the project has no field '{unknown[0][:80]}' (fields: {', '.join(known[:20]) or 'none'})")
    return sorted(set(keys))


def chosen_metadata(metadata: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    """Names with an underscore in front are what a plan adds by itself, such as the song's bars."""
    return {name: value for name, value in metadata.items() if f"{SONG}.{name}" in keys or name.startswith("_")}


def with_chosen(entry: ReleaseEntry, keys: Collection[str]) -> ReleaseEntry:
    """The song with only those attributes and notes of its segments and marks that are among `keys`."""

    def kept(segment: Segment) -> Segment:
        if not (segment.attributes or segment.note):
            return segment
        attributes = tuple(pair for pair in segment.attributes if f"{SEGMENT}.{pair[0]}" in keys)
        return replace(segment, attributes=attributes, note=segment.note if NOTES in keys else "")

    def cleared_level(level: Level) -> Level:
        segments = tuple(map(kept, level.segments))
        return level if segments == level.segments else replace(level, segments=segments)

    def cleared(structure: Structure) -> Structure:
        levels = map(cleared_level, structure.levels)
        marks = (
            replace(level, marks=tuple(replace(mark, content=kept(mark.content)) for mark in level.marks))
            for level in structure.marks
        )
        return replace(structure, levels=tuple(levels), marks=tuple(marks))

    readings = tuple(replace(reading, structure=cleared(reading.structure)) for reading in entry.song.readings)
    return replace(entry, song=replace(entry.song, readings=readings))
