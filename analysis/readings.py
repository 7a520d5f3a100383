"""Structures with their provenance: who read which song. Files, studies and the database all exchange these."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.errors import InputError
from analysis.scheme import NO_SCHEME, Scheme
from analysis.structure import Structure

HUMAN, ALGORITHM, CONSENSUS = "human", "algorithm", "consensus"
#: The provenance key of a proposal that was carried from another performance: the name of that song.
TRANSFERRED = "transferred_from"


@dataclass(frozen=True, slots=True)
class Reading:
    """One author's structure. `provenance` is JSON: a source, an edit history, or a method's version and parameters."""

    structure: Structure
    annotator: str = ""
    kind: str = HUMAN
    provenance: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SongReadings:
    """A song and its readings. `name` identifies the song within a corpus and is the stem of its files.

    `scheme` says what the readings' levels mean, if their project or their file does.
    """

    name: str
    readings: tuple[Reading, ...] = ()
    title: str = ""
    artist: str = ""
    duration: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    scheme: Scheme = NO_SCHEME

    def __post_init__(self) -> None:
        if any(type(key) is not str for key in self.metadata):  # As keys in JSON, orjson refuses NumPy's strings.
            object.__setattr__(self, "metadata", {str(key): text for key, text in self.metadata.items()})


def scheme_of(songs: Iterable[SongReadings]) -> Scheme:
    """The scheme that `songs` came with, or none. Raises InputError if they came with different ones."""
    found = {song.scheme: song.name for song in songs if song.scheme}
    if len(found) > 1:
        first, second, *_ = found.values()
        raise InputError(f"'{first}' and '{second}' were made under different schemes; choose one with --scheme")
    return next(iter(found), NO_SCHEME)


#: Provenance keys. The first names the annotator of whom a reading is a further version, and so no second opinion.
#: The second is the version's revision number, if it is an earlier state of that annotator's own reading.
VERSION_OF, SUPERSEDED = "version_of", "superseded_revision"
#: The provenance key that is true for work that a review returned.
RETURNED = "returned"
#: The provenance keys that are true for a model's proposal on a song that it learned from, and for a continuation.
#: Such an annotation has had the answer, and is never ranked.
UNRANKED = LEARNED, CONTINUED = "learned_from_song", "continued"
#: The provenance keys that decide how an annotation counts, and so must stay with it in every format.
STANDING = ("independent", RETURNED, VERSION_OF, SUPERSEDED, "boundaries_of", TRANSFERRED, *UNRANKED)


def superseded(annotator: str, number: int) -> tuple[str, dict[str, Any]]:
    """The name and the provenance under which revision `number` stands beside the annotator's later one."""
    return f"{annotator}-r{number}", {VERSION_OF: annotator, SUPERSEDED: number}


def earlier_revisions(reading: Reading, readings: Iterable[Reading]) -> list[Reading]:
    """Those of `readings` that are earlier revisions of `reading`, oldest first."""
    own = (one for one in readings if one.kind == reading.kind and one.provenance.get(VERSION_OF) == reading.annotator)
    return sorted(filter(is_superseded, own), key=lambda one: one.provenance[SUPERSEDED])


def is_superseded(reading: Reading) -> bool:
    """Whether it is an earlier revision of another of its song's readings."""
    number = reading.provenance.get(SUPERSEDED)
    return VERSION_OF in reading.provenance and isinstance(number, int) and 0 < number < 2**30
