"""The last steps for a song from any format: storable text, distinct annotators, and ends for open segments."""

from __future__ import annotations

from dataclasses import replace

from analysis.formats.levels import close, open_ends
from analysis.formats.safe import storable, unique_name
from analysis.readings import Reading, SongReadings
from analysis.seconds import clock
from analysis.structure import MAX_SECONDS

MAX_TEXT = 200
MAX_ANNOTATOR = 140


def short(text: str, limit: int = MAX_TEXT) -> str:
    """One line that fits the database."""
    return " ".join(storable(text).split())[:limit].strip()


def tidied(song: SongReadings) -> SongReadings:
    """Without empty readings, empty metadata or an impossible duration."""
    readings = tuple(
        replace(reading, annotator=short(reading.annotator, MAX_ANNOTATOR)) if reading.annotator else reading
        for reading in song.readings
        if not reading.structure.empty or open_ends(reading)
    )
    duration = song.duration if song.duration and 0 < song.duration <= MAX_SECONDS else None
    metadata = {short(key): storable(value) for key, value in song.metadata.items() if value}
    return SongReadings(
        short(song.name), readings, short(song.title), short(song.artist), duration, metadata, song.scheme
    )


def finished(song: SongReadings, notes: list[str]) -> SongReadings:
    """With last segments ended at the song's duration where it is known, and a different name for each reading."""
    readings = [
        reading for reading in (_ended(r, song.duration, notes) for r in song.readings) if not reading.structure.empty
    ]
    if len(readings) > 1:
        taken: set[str] = set()
        names = [
            unique_name(reading.annotator or f"reading{index}", taken) for index, reading in enumerate(readings, 1)
        ]
        readings = [replace(reading, annotator=name) for reading, name in zip(readings, names, strict=True)]
    return replace(song, readings=tuple(readings))


def _ended(reading: Reading, duration: float | None, notes: list[str]) -> Reading:
    for start, label in dict.fromkeys(open_ends(reading).values()):
        last = f"the last segment ({label!r}, from {clock(start, decimals=3)}) has no end"
        if not duration:
            notes.append(f"{last}, so it is left out until the song's duration is known")
        else:
            notes.append(f"{last}, so it " + ("runs to the song's end" if duration > start else "was left out"))
    return close(reading, duration)
