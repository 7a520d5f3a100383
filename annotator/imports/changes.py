"""Whether an imported reading is new to its song, a revision of one that is there, or nothing new."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from operator import attrgetter

import orjson

from analysis.formats.grouping import covers
from analysis.formats.levels import UNENDED, close, in_order
from analysis.formats.safe import unique_name
from analysis.readings import Reading
from analysis.structure import Level, MarkLevel, Segment, Structure
from annotator.annotations.models import Annotation
from annotator.imports.folders import folder_name, other_person, parent, same_folder

#: The name of a reading whose files do not say who made it.
UNNAMED = "unnamed"
#: The provenance key that is false for work made after seeing another reading.
INDEPENDENT = "independent"


@dataclass(frozen=True)
class Change:
    """A reading to store: new, or as the next revision of `annotation`. `digests` are of the file's own levels."""

    reading: Reading
    digests: dict[str, str]
    anonymous: bool
    annotation: Annotation | None
    #: For a new annotation, the last independent revision that an export put beside it.
    blind: Reading | None = None
    #: Whether the file was made on audio that has since been replaced.
    moved: bool = False

    @property
    def first(self) -> Reading:
        """The first revision of a new annotation."""
        return replace(self.reading, structure=self.blind.structure, provenance={}) if self.blind else self.reading


def change_for(
    reading: Reading, path: str, stored: list[Annotation], duration: float | None, moved: Structure | None = None
) -> Change | None:
    """None if the song has it. A file that is as it was last imported changes nothing, so it never undoes a repair.

    `moved` is the reading's structure on the song's present audio, if it was made on other audio.
    """
    digests = digests_of(reading)
    reading = close(replace(reading, structure=moved) if moved else reading, duration)
    old = _continued(reading, path, stored)
    copies = [old] if reading.annotator else [a for a in stored if not other_person(_source_path(a), path)]
    if any(annotation and annotation.submitted and not _news(annotation, reading, digests) for annotation in copies):
        return None
    name = old.name if old else reading.annotator or _new_name(path, stored)
    placed = _revised(old, reading, digests) if old and old.submitted else reading
    named = placed if placed.annotator == name else replace(placed, annotator=name)
    return Change(named, digests, not reading.annotator, old, moved=moved is not None)


def digests_of(reading: Reading) -> dict[str, str]:
    return {level.name: _digest(level) for level in _every_level(reading.structure)}


def _every_level(structure: Structure) -> list[Level | MarkLevel]:
    return [*structure.levels, *structure.marks]


def _contents(level: Level | MarkLevel) -> list[Segment]:
    return [mark.content for mark in level.marks] if isinstance(level, MarkLevel) else list(level.segments)


def _continued(reading: Reading, path: str, stored: list[Annotation]) -> Annotation | None:
    """The annotation of which this is a version. Without a name, that is the one from the same folder."""
    same_kind = [annotation for annotation in stored if annotation.kind == reading.kind]
    anonymous = [a for a in same_kind if (source := getattr(a, "source", None)) and source.anonymous]
    if reading.annotator:
        named = [a for a in same_kind if a.name == reading.annotator]
        return next(iter(named or [a for a in anonymous if folder_name(_source_path(a)) == reading.annotator]), None)
    here = [a for a in anonymous if parent(_source_path(a)) == parent(path)]
    here += [a for a in anonymous if same_folder(_source_path(a), path)]
    here += [a for a in same_kind if _source_path(a) and a not in anonymous and a.name == folder_name(path)]
    return next(iter(here or [a for a in anonymous if _may_continue(a, reading, path)]), None)


def _may_continue(annotation: Annotation, reading: Reading, path: str) -> bool:
    """From another folder, it is the same person's only if it brings other levels. A lone upload has no folder."""
    earlier = _source_path(annotation)
    other_levels = set(reading.structure.all_names).isdisjoint(annotation.reading().structure.all_names)
    return not (folder_name(earlier) and folder_name(path)) or (other_levels and not other_person(earlier, path))


def _digest(level: Level | MarkLevel) -> str:
    """Stored digests must stay true, so elision enters only where there is some."""
    said = [
        (s.label, s.gap, s.alternatives, s.note, s.attributes, s.begins_before, s.ends_after)
        if s.begins_before or s.ends_after
        else (s.label, s.gap, s.alternatives, s.note, s.attributes)
        for s in _contents(level)
    ]
    content = (level.times, said)
    return hashlib.blake2b(orjson.dumps(content), digest_size=10).hexdigest()


def _news(annotation: Annotation, reading: Reading, digests: dict[str, str]) -> list[Level | MarkLevel]:
    """The levels that are neither as they were last imported, nor what an export of the annotation would give."""
    imported = source.digests if (source := getattr(annotation, "source", None)) else {}
    altered = [
        level for level in _every_level(reading.structure) if imported.get(level.name) != digests.get(level.name, "")
    ]
    return [level for level in altered if not _says_no_more(level, annotation.reading().structure)]


def _says_no_more(level: Level | MarkLevel, structure: Structure) -> bool:
    """Formats differ in what they carry, so a kind of detail that the level lacks altogether is no change."""
    if not covers(structure, Structure().with_level(level)):
        return False
    stored = structure.get_marks(level.name) or structure[level.name]
    ours, theirs = ([segment for segment in _contents(side) if not segment.gap] for side in (level, stored))
    details = (attrgetter(name) for name in ("alternatives", "note", "attributes", "begins_before", "ends_after"))
    return all(list(map(get, ours)) == list(map(get, theirs)) for get in details if any(map(get, ours)))


def _revised(old: Annotation, reading: Reading, digests: dict[str, str]) -> Reading:
    """Only the levels that changed are replaced: the file may be one of several, a file a level."""
    before = structure = old.reading().structure
    for level in _news(old, reading, digests):
        structure = structure.with_level(level)
    if structure.names != before.names:
        structure = in_order(structure.levels, structure.marks)
    provenance = {key: value for key, value in old.provenance.items() if key != UNENDED}
    return replace(reading, structure=structure, provenance=provenance | dict(reading.provenance))


def _new_name(path: str, stored: list[Annotation]) -> str:
    taken = {annotation.name.casefold() for annotation in stored}
    if UNNAMED not in taken:
        return UNNAMED
    while folder_name(path) and any(folder_name(_source_path(a)) == folder_name(path) for a in stored):
        path = parent(path)
    return unique_name(folder_name(path) or UNNAMED, taken)


def _source_path(annotation: Annotation) -> str:
    return source.path if (source := getattr(annotation, "source", None)) else ""
