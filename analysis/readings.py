"""Structures with their provenance: who read which song. Files, studies and the database all exchange these."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.structure import Structure

HUMAN, ALGORITHM, CONSENSUS = "human", "algorithm", "consensus"


@dataclass(frozen=True, slots=True)
class Reading:
    """One author's structure. `provenance` is JSON: a source, an edit history, or a method's version and parameters."""

    structure: Structure
    annotator: str = ""
    kind: str = HUMAN
    provenance: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SongReadings:
    """A song and its readings. `name` identifies the song within a corpus and is the stem of its files."""

    name: str
    readings: tuple[Reading, ...] = ()
    title: str = ""
    artist: str = ""
    duration: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
