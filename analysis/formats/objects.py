"""The objects of jams, mir_eval and pandas, to and from ours. A library is imported only when its object is made."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis import formats
from analysis.errors import InputError
from analysis.formats.levels import Span, assemble, depth_name, with_marks
from analysis.formats.safe import unique_name
from analysis.readings import Reading, SongReadings
from analysis.structure import SECTIONS, Boundary, Level, Segment, Structure, labelled

if TYPE_CHECKING:
    import jams
    import pandas as pd

_COLUMNS = (
    "level",
    "start",
    "end",
    "label",
    "confidence",
    "label_confidence",
    "alternatives",
    "note",
    "song",
    "annotator",
    "kind",
)
_EXPECTED = "give (start, end, label) rows, mir_eval's intervals and labels, a Structure or a jams.JAMS"


def as_song(value: Any) -> SongReadings:
    """A song from a file's path, a `jams.JAMS`, its annotations, a list of structures, or what `as_structure` takes."""
    if isinstance(value, SongReadings):
        return value
    if isinstance(value, str | os.PathLike):
        return formats.read(Path(value)).song
    if type(value).__module__.startswith("jams."):
        return _from_jams(value)
    if isinstance(value, list | tuple) and value and all(isinstance(each, Reading | Structure) for each in value):
        numbered = enumerate(value, 1)
        return SongReadings("song", tuple(r if isinstance(r, Reading) else Reading(r, str(n)) for n, r in numbered))
    if isinstance(value, Level):
        value = Structure((value,))
    if not isinstance(value, Reading):
        value = Reading(value if isinstance(value, Structure) else _from_plain(value))
    return SongReadings("song", (value,))


def are_songs(value: Any) -> bool:
    """Whether it is a list of whole songs: ours, or `jams.JAMS` objects."""
    return isinstance(value, list | tuple) and all(
        isinstance(each, SongReadings) or hasattr(each, "file_metadata") for each in value
    )


def as_songs(values: Iterable[Any]) -> list[SongReadings]:
    """`as_song` of each. Those that have one name, as all do that come with none, are numbered."""
    taken: set[str] = set()
    return [replace(song, name=unique_name(song.name, taken)) for song in map(as_song, values)]


def as_structure(value: Any) -> Structure:
    """The one structure that `value` holds.

    It may be what `as_song` takes, (start, end, label) rows, a dictionary of such rows by level, a DataFrame with those
    columns, or mir_eval's (intervals, labels), for one level or for a hierarchy. Times are seconds.
    """
    readings = as_song(value).readings
    if len(readings) != 1:
        names = ", ".join(reading.annotator or "unnamed" for reading in readings[:10])
        raise InputError(f"there are {len(readings)} annotations ({names}), and one is needed; pick one of `.readings`")
    return readings[0].structure


def _from_jams(value: Any) -> SongReadings:
    import jams

    annotations = list(value) if isinstance(value, jams.AnnotationArray) else [value]
    document = value if isinstance(value, jams.JAMS) else jams.JAMS(annotations=annotations)
    return formats.read_bytes("song.jams", document.dumps(default=_plain_number).encode(), format="jams").song


def _plain_number(value: Any) -> Any:
    return value.tolist()


def _from_plain(value: Any) -> Structure:
    if hasattr(value, "itertuples"):
        value = _frame_rows(value)
    elif isinstance(value, Mapping) and isinstance(value.get("levels"), list):
        return Structure.from_dict(dict(value))
    try:
        tracks = {str(name): _spans(rows) for name, rows in _by_level(value).items()}
    except InputError:
        raise
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(f"{_EXPECTED}, not this {type(value).__name__} ({error})") from None
    if not any(tracks.values()):
        raise InputError("there is no segment")
    marks = {name: rows for name, rows in tracks.items() if rows and all(row.start == row.end for row in rows)}
    segments = {name: rows for name, rows in tracks.items() if name not in marks}
    if not segments and SECTIONS in marks:
        raise InputError("no segment has a length")
    return with_marks(assemble(segments, []), marks).structure


def _frame_rows(frame: pd.DataFrame) -> dict[str, Any]:
    if {"time", "duration", "value"} <= set(frame.columns):  # as jams makes it
        frame = frame.assign(start=frame["time"], end=frame["time"] + frame["duration"], label=frame["value"])
    if missing := {"start", "end", "label"} - set(frame.columns):
        raise InputError(f"the DataFrame lacks the column '{min(missing)}'")
    for column in {"song", "annotator"} & set(frame.columns):
        if frame[column].nunique() > 1:
            raise InputError(f"the DataFrame holds more than one {column}; select one")
    levels = frame.groupby("level", sort=False) if "level" in frame else [(SECTIONS, frame)]
    return {name: rows[["start", "end", "label"]].fillna({"label": ""}).to_numpy() for name, rows in levels}


def _by_level(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    value = list(value)
    if value and all(isinstance(row, Mapping) for row in value):
        return {SECTIONS: [(row["start"], row["end"], row.get("label")) for row in value]}
    if _is_pair(value) and not isinstance(value[0][0][0], Real):
        return {depth_name(depth): level for depth, level in enumerate(zip(*value, strict=True))}
    return {SECTIONS: value}


def _is_pair(value: Sequence[Any]) -> bool:
    """Whether it is (intervals, labels). Two rows begin with a number, and intervals with a row."""
    return len(value) == 2 and len(value[0]) > 0 and not isinstance(value[0][0], Real | str)


def _spans(rows: Iterable[Any]) -> list[Span]:
    rows = list(rows)
    if _is_pair(rows):
        rows = [(*interval, label) for interval, label in zip(*rows, strict=True)]
    elif len(rows) == 2 and len(rows[0]) == len(rows[1]) + 1:  # boundaries and labels, as MSAF gives them
        rows = [(*interval, label) for interval, label in zip(pairwise(rows[0]), rows[1], strict=True)]
    return [
        Span(float(start), float(end), labelled("" if label is None else str(label)), f"row {number}")
        for number, (start, end, label) in enumerate(rows, 1)
    ]


def to_jams(song: SongReadings) -> jams.JAMS:
    """The song as the JAMS file that Songform writes, loaded and validated by the jams library."""
    import jams

    (content,) = formats.write(song, "jams").files.values()
    return jams.load(io.StringIO(content.decode()), validate=True, strict=True)


def level_of(song: SongReadings, name: str | None) -> Level:
    """The level of that name in the song's one annotation or, with None, the coarsest of its form."""
    structure = as_structure(song)
    found = structure.get(name) if name else song.scheme.main_level(structure)
    if found is None:
        raise InputError(f"there is no level '{name}' (levels: {', '.join(structure.names) or 'none'})")
    return found


def to_intervals(level: Level) -> tuple[np.ndarray, list[str]]:
    """An (n, 2) array of starts and ends in seconds, and the n labels. Gaps are left out."""
    spans = list(level.spans())
    intervals = np.array([(start, end) for start, end, _ in spans], float).reshape(-1, 2)
    return intervals, [segment.label for _, _, segment in spans]


def labels_at(level: Level, times: float | np.ndarray, fill: str) -> np.ndarray:
    """The label at each time, or every so many seconds. A boundary belongs to the segment that it starts."""
    if isinstance(times, Real):
        if not times >= 0.001:
            raise InputError("the time between frames must be at least 0.001 s")
        times = np.arange(np.ceil(round(level.end / float(times), 6))) * float(times)
    labels = np.array([fill, *(fill if label is None else label for label in level.labels), fill])
    return labels[np.searchsorted(level.times, times, "right")]


def segment_frame(songs: Iterable[SongReadings]) -> pd.DataFrame:
    """A row for each segment and mark of each annotation, with a further column for each attribute."""
    import pandas as pd

    rows = [
        {"song": song.name, "annotator": reading.annotator, "kind": reading.kind} | row
        for song in songs
        for reading in song.readings
        for row in _rows(reading.structure)
    ]
    columns = dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=list(columns)).astype({"confidence": float, "label_confidence": float})


def _rows(structure: Structure) -> Iterator[dict[str, Any]]:
    for level in structure.levels:
        for (start, end), segment in zip(pairwise(level.boundaries), level.segments, strict=True):
            if not segment.gap:
                yield _row(level.name, start, end.time, segment)
    for marks in structure.marks:
        yield from (_row(marks.name, mark.point, mark.time, mark.content) for mark in marks.marks)


def _row(level: str, start: Boundary, end: float, segment: Segment) -> dict[str, Any]:
    row = {"level": level, "start": start.time, "end": end, "label": segment.label, "confidence": start.confidence}
    row["label_confidence"] = segment.confidence
    attributes = {f"attribute_{name}" if name in _COLUMNS else name: value for name, value in segment.attributes}
    return row | {"alternatives": segment.alternatives, "note": segment.note} | attributes
