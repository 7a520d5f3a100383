"""A release as rows: its two CSV tables, and the songs as Hugging Face's `datasets` loads them."""

from __future__ import annotations

import io
import wave
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from analysis.formats.safe import csv_bytes, csv_text, unique_name
from analysis.memory import memoised
from analysis.readings import Reading, is_superseded
from analysis.release.record import SPLITS, ReleaseEntry

SONGS_TABLE, SEGMENTS_TABLE = "metadata.csv", "segments.csv"
#: `datasets` chooses its loader by the commonest file ending, and does not count M4A as audio. This file settles it.
AUDIO_HINT = ".datasets/audio.wav"

#: Each table's own columns, with their type and meaning.
SONG_COLUMNS = {
    "name": (str, "The stem of the song's files"),
    "title": (str, "The title"),
    "artist": (str, "The artist"),
    "duration": (float, "Seconds, if known"),
    "split": (str, "train, validation or test"),
    "audio_sha256": (str, "Of the recording that was annotated"),
}
SEGMENT_COLUMNS = {
    "song": (str, "The song's name"),
    "split": SONG_COLUMNS["split"],
    "annotator": (str, "A pseudonym, or the name of a method or of a consensus"),
    "kind": (str, "human, algorithm or consensus"),
    "ground_truth": (bool, "Whether this annotation is the one to evaluate against"),
    "independent": (bool, "False if its author had seen another annotation of the song"),
    "level": (str, "The level, such as sections"),
    "start": (float, "Seconds"),
    "end": (float, "Seconds. A mark ends where it starts"),
    "label": (str, "The segment's label"),
}


class Filed(NamedTuple):
    """A song with the stem of its files, and the path of its recording in the archive if that is included."""

    entry: ReleaseEntry
    stem: str
    audio: str = ""


def rows_file(split: str) -> str:
    return f"{split}-metadata.jsonl"


def used_splits(songs: Sequence[Filed]) -> list[str]:
    return [name for name in SPLITS if any(song.entry.split == name for song in songs)]


def songs_table(songs: Sequence[Filed]) -> bytes:
    """A row for each song. Its metadata follows the table's own columns."""
    extra = sorted({name for one in songs for name in _shown(one.entry)})
    rows: list[list[Any]] = [_header(list(SONG_COLUMNS), extra, "metadata")]
    for entry, stem, _ in songs:
        song = entry.song
        own = [stem, song.title, song.artist, song.duration or "", entry.split, entry.audio]
        rows.append(own + [song.metadata.get(name, "") for name in extra])
    return csv_bytes(rows)


def segments_table(songs: Sequence[Filed]) -> bytes:
    """A row for each segment of each annotation. Its attributes follow the table's own columns."""
    structures = [reading.structure for one in songs for reading in _current(one.entry)]
    segments = [
        segment for one in structures for level in one.levels for segment in level.segments if segment.attributes
    ]
    segments += [mark.content for one in structures for level in one.marks for mark in level.marks]
    extra = sorted({name for segment in segments if not segment.gap for name, _ in segment.attributes})

    # Most cells repeat, so each run of them is put into words once.
    @memoised
    def cell(text: str) -> str:
        return csv_text([["", text]]).removesuffix("\r\n")

    @memoised
    def values(attributes: tuple[tuple[str, str], ...]) -> str:
        return "".join([cell(dict(attributes).get(name, "")) for name in extra])

    @memoised
    def time(seconds: float) -> str:
        return repr(float(seconds))

    parts = [csv_bytes([_header(list(SEGMENT_COLUMNS), extra, "attribute")])]
    for entry, stem, _ in songs:
        for reading in _current(entry):
            whose = csv_text([[stem, entry.split, *_whose(entry, reading).values()]]).removesuffix("\r\n")
            rows = [
                f"{whose}{cell(level)},{time(start)},{time(end)}{cell(segment.label)}{values(segment.attributes)}\r\n"
                for level, start, end, segment in reading.structure.rows()
            ]
            parts.append("".join(rows).encode())
    return b"".join(parts)


def _shown(entry: ReleaseEntry) -> dict[str, str]:
    return {name: value for name, value in entry.song.metadata.items() if not name.startswith("_")}


def _header(own: list[str], extra: Sequence[str], prefix: str) -> list[str]:
    taken = set(own)
    return own + [unique_name(f"{prefix}_{name}" if name.casefold() in own else name, taken) for name in extra]


def _current(entry: ReleaseEntry) -> list[Reading]:
    """The ground truth first. Other earlier revisions stay out, so that nobody is counted twice."""
    truth = entry.ground_truth
    others = [reading for reading in entry.song.readings if reading is not truth and not is_superseded(reading)]
    return [truth, *others] if truth else others


def _whose(entry: ReleaseEntry, reading: Reading) -> dict[str, Any]:
    return {
        "annotator": reading.annotator,
        "kind": reading.kind,
        "ground_truth": reading is entry.ground_truth,
        "independent": reading.provenance.get("independent") is not False,
    }


def loadable(songs: Sequence[Filed]) -> Iterator[tuple[str, bytes]]:
    """The files that `datasets` reads, by path.

    It infers each split's types from its values and refuses splits that differ, so no value is null, and the
    metadata, whose fields vary, is one JSON text.
    """
    with_audio = any(song.audio for song in songs)
    for name in used_splits(songs):
        rows = (
            _row(one) | ({"file_name": one.audio} if with_audio else {}) for one in songs if one.entry.split == name
        )
        yield rows_file(name), b"".join(orjson.dumps(row) + b"\n" for row in rows)
    if with_audio:
        with wave.open(hint := io.BytesIO(), "wb") as silence:
            silence.setparams((1, 2, 8000, 0, "NONE", ""))
        yield AUDIO_HINT, hint.getvalue()


def _row(filed: Filed) -> dict[str, Any]:
    entry, song = filed.entry, filed.entry.song
    annotations = [_whose(entry, reading) | {"segments": _segments(reading)} for reading in _current(entry)]
    first = annotations[0] if annotations else {"annotator": "", "ground_truth": False, "segments": []}
    return {
        "name": filed.stem,
        "title": song.title,
        "artist": song.artist,
        "duration": float(song.duration or max((reading.structure.end for reading in song.readings), default=0)),
        "split": entry.split,
        "audio_sha256": entry.audio,
        "metadata": orjson.dumps(_shown(entry), option=orjson.OPT_SORT_KEYS).decode(),
        **{name: first[name] for name in ("annotator", "ground_truth", "segments")},
        "annotations": annotations,
    }


def _segments(reading: Reading) -> list[dict[str, Any]]:
    return [
        {"level": level, "start": float(start), "end": float(end), "label": segment.label}
        for level, start, end, segment in reading.structure.rows()
    ]
