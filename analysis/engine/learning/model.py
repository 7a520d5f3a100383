"""A model that has learned a project's convention, and its file: one JSON document of names and numbers."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from analysis.engine.learning.calibration import Calibration
from analysis.engine.learning.cues import Cues
from analysis.engine.learning.scorer import Scorer
from analysis.engine.learning.styles import LevelStyle
from analysis.engine.learning.wording import Numbering
from analysis.errors import InputError
from analysis.structure import Level, Structure

FORMAT = "songform-model"
#: Rises whenever columns are added to those that a scorer is given. None is ever changed, so older models still work.
VERSION = 2
MAX_BYTES = 64 * 2**20

#: By version, how many columns its scorers read: of a span, of a segment to name, and of a pair to letter.
_COLUMNS = {1: (82, 53, 14), 2: (106, 62, 14)}
_CALIBRATIONS = ("cut_calibration", "label_calibration")
_SONG = {"name": str, "duration": float, "fingerprint": str}


@dataclass(frozen=True)
class TrainedModel:
    """`levels` stand in the order in which they are shown.

    `songs` records what it learned from: for each song its `name`, `duration`, the `fingerprint` of its sound and its
    `annotations`. `scores` is the result of cross-validation. `withdrawn` counts those annotations that no longer
    stood when a project gave out the file.
    """

    name: str
    levels: tuple[LevelStyle, ...]
    songs: tuple[Mapping[str, Any], ...] = ()
    scores: Mapping[str, Any] | None = None
    withdrawn: int = 0
    version: int = VERSION

    def propose(self, cues: Cues) -> Structure:
        """The levels that it was taught, for the song with these `cues`."""
        styles = {style.name: style for style in self.levels}
        done: dict[str, Level] = {}

        def level(name: str) -> Level:
            if name not in done:
                style = styles[name]
                done[name] = style.propose(cues, level(style.parent) if style.parent else None)
            return done[name]

        return Structure(tuple(map(level, styles)))

    def knows(self, name: str, duration: float, fingerprint: str) -> bool:
        """Whether it learned from this song: the same sound, or the same name and length."""
        return any(
            song["fingerprint"] == fingerprint
            or (song["name"].casefold() == name.casefold() and abs(song["duration"] - duration) < 5)
            for song in self.songs
        )

    @cached_property
    def digest(self) -> str:
        """A short text that differs between models that propose differently."""
        levels = [
            {key: value for key, value in asdict(each).items() if key not in _CALIBRATIONS} for each in self.levels
        ]
        return sha256(json.dumps(_plain(levels)).encode()).hexdigest()[:12]

    def to_json(self) -> str:
        """The text of its file."""
        return json.dumps({"format": FORMAT, "version": self.version, **_plain(asdict(self))}, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> TrainedModel:
        """Read what `to_json` wrote. Raises InputError for anything else."""
        try:
            data = json.loads(text)
            if data["format"] != FORMAT:
                raise ValueError
            if data["version"] > VERSION:
                raise InputError("this model was made by a later version of Songform; upgrade, or train it again")
            levels = tuple(_style(level, *_COLUMNS[data["version"]]) for level in data["levels"])
            songs = tuple(song | {key: kind(song[key]) for key, kind in _SONG.items()} for song in data["songs"])
            model = cls(str(data["name"]), levels, songs, data["scores"], int(data["withdrawn"]), data["version"])
            if not isinstance(model.scores, dict | None):
                raise ValueError
            # Arrays of the wrong shape, and parents that are missing or in a ring, show on any song.
            if not model.propose(Cues.blank()).levels:
                raise ValueError
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, AssertionError, ArithmeticError, RecursionError):
            raise InputError("this is not a model that `songform train` wrote, or it is damaged") from None
        return model

    @classmethod
    def load(cls, path: Path) -> TrainedModel:
        """Read a model's file."""
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"this is larger than any model ({MAX_BYTES >> 20} MB)")
            return cls.from_json(path.read_bytes())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None


def _plain(value: Any) -> Any:
    """`value` with lists for arrays."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, tuple | list) else value


def _style(data: dict[str, Any], of_span: int, of_segment: int, of_pair: int) -> LevelStyle:
    """A level of a file whose scorers read so many columns."""
    data = data | {name: _calibration(data.get(name, {})) for name in _CALIBRATIONS}
    parts = {field.name: data[field.name] for field in fields(LevelStyle)}
    for name, columns in (("cutter", of_span), ("labeller", of_segment if data["names"] else of_pair)):
        parts[name] = data[name] and Scorer(_array(data[name]["inner"]), _array(data[name]["outer"]))
        if parts[name] and len(parts[name].inner) != columns + 1:
            raise ValueError
    parts["names"] = tuple(map(str, data["names"]))
    if parts["names"] and parts["labeller"].outer.shape[1] != len(parts["names"]):
        raise ValueError
    if numbering := data["numbering"]:
        parts["numbering"] = Numbering(**numbering | {"stems": tuple(numbering["stems"])})
        if numbering["digits"] not in (1, 2, 3):
            raise ValueError
    return LevelStyle(**parts)


def _calibration(numbers: dict[str, Any]) -> Calibration:
    """Version 1 has no numbers, and so states its networks' own chances."""
    return Calibration(**{name: round(float(_array(value)), 3) for name, value in numbers.items()})


def _array(rows: Any) -> np.ndarray:
    array = np.array(rows, float)
    if not (np.abs(array) < 1e6).all():
        raise ValueError
    return array.astype(np.float32)
