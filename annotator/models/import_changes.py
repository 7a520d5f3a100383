"""Whether an imported reading is new to its song, a revision of one that is there, or nothing new."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from operator import attrgetter

import orjson

from analysis.formats.entries import base_name
from analysis.formats.grouping import covers
from analysis.formats.levels import UNENDED, close, in_order
from analysis.formats.names import ANNOTATOR
from analysis.formats.safe import unique_name
from analysis.readings import Reading
from analysis.structure import Level, Structure
from annotator.models.annotations import Annotation
from annotator.models.songs import one_line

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

    @property
    def aided(self) -> bool:
        return self.reading.provenance.get(INDEPENDENT) is False


def change_for(reading: Reading, path: str, stored: list[Annotation], duration: float | None) -> Change | None:
    """None if the song has it. A file that is as it was last imported changes nothing, so it never undoes a repair."""
    digests = {level.name: _digest(level) for level in reading.structure.levels}
    reading = close(reading, duration)
    if any(_holds(annotation, reading, digests) for annotation in stored if _may_be(annotation, path, reading)):
        return None
    name = reading.annotator or _name_for(path, reading, stored)
    old = next(
        (annotation for annotation in stored if (annotation.kind, annotation.name) == (reading.kind, name)), None
    )
    placed = _revised(old, reading, digests) if old and old.submitted else reading
    return Change(replace(placed, annotator=name), digests, not reading.annotator, old)


def _digest(level: Level) -> str:
    return hashlib.blake2b(orjson.dumps(level), digest_size=10).hexdigest()


def _may_be(annotation: Annotation, path: str, reading: Reading) -> bool:
    """A file without a name may be an export of anyone's work, unless it lies beside another person's folder."""
    if reading.annotator:
        return (annotation.kind, annotation.name) == (reading.kind, reading.annotator)
    source = getattr(annotation, "source", None)
    return not source or not _other_person(source.path, path)


def _holds(annotation: Annotation, reading: Reading, digests: dict[str, str]) -> bool:
    return bool(annotation.submitted) and not _news(annotation, reading, digests)


def _news(annotation: Annotation, reading: Reading, digests: dict[str, str]) -> list[Level]:
    """The levels that are neither as they were last imported, nor what an export of the annotation would give."""
    imported = source.digests if (source := getattr(annotation, "source", None)) else {}
    altered = [level for level in reading.structure.levels if imported.get(level.name) != digests.get(level.name, "")]
    return [level for level in altered if not _says_no_more(level, annotation.reading().structure)]


def _says_no_more(level: Level, structure: Structure) -> bool:
    """Formats differ in what they carry, so a kind of detail that the level lacks altogether is no change."""
    if not covers(structure, Structure((level,))):
        return False
    ours, theirs = ([segment for *_, segment in side.spans()] for side in (level, structure[level.name]))
    details = (attrgetter(name) for name in ("alternatives", "note", "attributes"))
    return all(list(map(get, ours)) == list(map(get, theirs)) for get in details if any(map(get, ours)))


def _revised(old: Annotation, reading: Reading, digests: dict[str, str]) -> Reading:
    """Only the levels that changed are replaced: the file may be one of several, a file a level."""
    before = structure = old.reading().structure
    for level in _news(old, reading, digests):
        structure = structure.with_level(level)
    if structure.names != before.names:
        structure = in_order(structure.levels)
    provenance = {key: value for key, value in old.provenance.items() if key != UNENDED}
    return replace(reading, structure=structure, provenance=provenance | dict(reading.provenance))


def _name_for(path: str, reading: Reading, stored: list[Annotation]) -> str:
    """An unnamed reading continues the one from its own place; from another folder it is another person's."""
    imported = [(a, source) for a in stored if a.kind == reading.kind and (source := getattr(a, "source", None))]
    for annotation, source in imported:
        if source.anonymous and _place_of(source.path) == _place_of(path):
            return annotation.name
    taken = {annotation.name.casefold() for annotation in stored}
    return unique_name(UNNAMED if UNNAMED not in taken else _place_of(path) or UNNAMED, taken)


def _place_of(path: str) -> str:
    return one_line(base_name(path.rpartition("/")[0]))[:100]


def _other_person(first: str, second: str) -> bool:
    places = _place_of(first), _place_of(second)
    return places[0] != places[1] and all(ANNOTATOR.fullmatch(place) for place in places)
