"""The central type: one reading of a song's form, as named levels of labelled segments.

Times are seconds, kept as given. A level is n+1 rising boundaries and the n segments between them, so overlap within a
level cannot be expressed. Nesting between levels is a project's rule and not an invariant of this type.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from analysis.errors import InputError

SECTIONS, PHRASES, FUNCTIONS = "sections", "phrases", "functions"

MAX_LEVELS = 32
MAX_SEGMENTS = 20_000
MAX_ALTERNATIVES = 32
MAX_NAME = 60
MAX_LABEL = 500
MAX_NOTE = 10_000
MAX_SECONDS = 48 * 3600.0

#: Boundaries of two levels this close are the same boundary.
SAME_TIME = 0.002


@dataclass(frozen=True, slots=True)
class Boundary:
    """A cut. `confidence` is a probability or, in a consensus, the share of votes; `spread` is in seconds."""

    time: float
    confidence: float | None = None
    origin: str | None = None
    uncertain: bool = False
    spread: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.time <= MAX_SECONDS:
            raise InputError(f"the time {self.time} is not between 0 and {MAX_SECONDS / 3600:g} hours")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise InputError(f"the confidence {self.confidence} is not between 0 and 1")
        if self.spread is not None and not 0 <= self.spread <= MAX_SECONDS:
            raise InputError(f"the spread {self.spread} is not a length of time")
        if self.origin:
            _check_text(self.origin, "origin", MAX_NAME)

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"time": self.time}
        if self.confidence is not None:
            data["confidence"] = self.confidence
        if self.origin:
            data["origin"] = self.origin
        if self.uncertain:
            data["uncertain"] = True
        if self.spread is not None:
            data["spread"] = self.spread
        return data

    @classmethod
    def from_dict(cls, data: Any) -> Boundary:
        if len(_typed(data, dict, "a boundary")) == 1:
            return cls(_number(data.get("time"), "time"))
        confidence, spread = data.get("confidence"), data.get("spread")
        return cls(
            _number(data.get("time"), "time"),
            None if confidence is None else _number(confidence, "confidence"),
            _typed(data.get("origin") or "", str, "an origin") or None,
            _typed(data.get("uncertain", False), bool, "'uncertain'"),
            None if spread is None else _number(spread, "spread"),
        )


@dataclass(frozen=True, slots=True)
class Segment:
    """What lies between two boundaries. An empty label is an unnamed segment; a gap is time nobody annotated."""

    label: str = ""
    alternatives: tuple[str, ...] = ()
    note: str = ""
    gap: bool = False
    attributes: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        _check_text(self.label, "label", MAX_LABEL)
        if not (self.gap or self.alternatives or self.note or self.attributes):
            return
        if self.gap and (self.label or self.alternatives):
            raise InputError("a gap cannot have a label")
        if max(len(self.alternatives), len(self.attributes)) > MAX_ALTERNATIVES:
            raise InputError(f"a segment has more than {MAX_ALTERNATIVES} alternative labels or attributes")
        for label in self.alternatives:
            _check_text(label, "label", MAX_LABEL)
        _check_text(self.note, "note", MAX_NOTE)
        for name, value in self.attributes:
            _check_text(name, "attribute name", MAX_NAME)
            _check_text(value, "attribute", MAX_LABEL)

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"gap": True} if self.gap else {"label": self.label}
        if self.alternatives:
            data["alternatives"] = list(self.alternatives)
        if self.note:
            data["note"] = self.note
        if self.attributes:
            data["attributes"] = dict(self.attributes)
        return data

    @classmethod
    def from_dict(cls, data: Any) -> Segment:
        if len(_typed(data, dict, "a segment")) == 1 and "label" in data:
            return cls(_typed(data["label"], str, "a label"))
        alternatives = _typed(data.get("alternatives", []), list, "'alternatives'")
        attributes = _typed(data.get("attributes", {}), dict, "'attributes'")
        return cls(
            _typed(data.get("label", ""), str, "a label"),
            tuple(_typed(label, str, "an alternative label") for label in alternatives),
            _typed(data.get("note", ""), str, "a note"),
            _typed(data.get("gap", False), bool, "'gap'"),
            tuple(sorted((name, _typed(value, str, "an attribute")) for name, value in attributes.items())),
        )


@dataclass(frozen=True, slots=True)
class Level:
    """One partition of a stretch of the song. Segment `i` runs from boundary `i` to boundary `i + 1`."""

    name: str
    boundaries: tuple[Boundary, ...]
    segments: tuple[Segment, ...]

    def __post_init__(self) -> None:
        _check_text(self.name, "level name", MAX_NAME)
        if not self.name.strip():
            raise InputError("a level needs a name")
        if not self.segments or len(self.boundaries) != len(self.segments) + 1:
            raise InputError(f"level '{self.name}' needs at least one segment, and one more boundary than segments")
        if len(self.segments) > MAX_SEGMENTS:
            raise InputError(f"level '{self.name}' has more than {MAX_SEGMENTS:,} segments")
        for earlier, later in pairwise(self.boundaries):
            if later.time <= earlier.time:
                raise InputError(f"level '{self.name}': the boundary at {later.time:g} s is not after the one before")

    @classmethod
    def of(cls, name: str, times: Iterable[float], labels: Iterable[str | None]) -> Level:
        """A level from plain times and labels, where None is a gap."""
        boundaries = tuple(Boundary(float(time)) for time in times)
        return cls(name, boundaries, tuple(GAP if label is None else Segment(str(label)) for label in labels))

    @property
    def times(self) -> list[float]:
        return [boundary.time for boundary in self.boundaries]

    @property
    def labels(self) -> list[str | None]:
        """Each segment's label, or None for a gap."""
        return [None if segment.gap else segment.label for segment in self.segments]

    @property
    def start(self) -> float:
        return self.boundaries[0].time

    @property
    def end(self) -> float:
        return self.boundaries[-1].time

    def spans(self) -> Iterator[tuple[float, float, Segment]]:
        """(start, end, segment) for each segment that is not a gap."""
        for (start, end), segment in zip(pairwise(self.boundaries), self.segments, strict=True):
            if not segment.gap:
                yield start.time, end.time, segment

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "boundaries": [boundary.to_dict() for boundary in self.boundaries],
            "segments": [segment.to_dict() for segment in self.segments],
        }

    @classmethod
    def from_dict(cls, data: Any) -> Level:
        _typed(data, dict, "a level")
        return cls(
            _typed(data.get("name"), str, "a level's name"),
            tuple(map(Boundary.from_dict, _list(data.get("boundaries"), "boundaries", MAX_SEGMENTS + 1))),
            tuple(map(Segment.from_dict, _list(data.get("segments"), "segments", MAX_SEGMENTS))),
        )


@dataclass(frozen=True, slots=True)
class Structure:
    """Levels in order, coarsest first. `functions` runs parallel to `sections` and is not a deeper level."""

    levels: tuple[Level, ...] = ()

    def __post_init__(self) -> None:
        if len(self.levels) > MAX_LEVELS:
            raise InputError(f"there are more than {MAX_LEVELS} levels")
        if len(set(self.names)) < len(self.levels):
            raise InputError("two levels have the same name")

    @property
    def names(self) -> list[str]:
        return [level.name for level in self.levels]

    @property
    def hierarchy(self) -> tuple[Level, ...]:
        """The levels that subdivide one another, coarsest first."""
        return tuple(level for level in self.levels if level.name != FUNCTIONS)

    @property
    def end(self) -> float:
        return max((level.end for level in self.levels), default=0.0)

    def get(self, name: str) -> Level | None:
        return next((level for level in self.levels if level.name == name), None)

    def __getitem__(self, name: str) -> Level:
        if (level := self.get(name)) is None:
            raise KeyError(name)
        return level

    def with_level(self, level: Level) -> Structure:
        """A copy with `level` in place of its namesake, or added last."""
        if level.name not in self.names:
            return Structure((*self.levels, level))
        return Structure(tuple(level if old.name == level.name else old for old in self.levels))

    def to_dict(self) -> dict[str, Any]:
        """The JSON form used by the database, the API and the editor. Fields at their default are left out."""
        return {"levels": [level.to_dict() for level in self.levels]}

    @classmethod
    def from_dict(cls, data: Any) -> Structure:
        levels = _list(_typed(data, dict, "a structure").get("levels"), "levels", MAX_LEVELS)
        return cls(tuple(map(Level.from_dict, levels)))


def letter(index: int) -> str:
    """The label of the `index`th kind of segment: A to Z, then AA, AB and so on."""
    prefix, last = divmod(index, 26)
    return (letter(prefix - 1) if prefix else "") + chr(ord("A") + last)


def lettered(groups: Iterable[object]) -> list[str]:
    """Letters for any group keys, in order of first appearance."""
    seen: dict[object, int] = {}
    return [letter(seen.setdefault(group, len(seen))) for group in groups]


def clock(seconds: float, *, decimals: int = 0) -> str:
    """A time as people read it: m:ss, or h:mm:ss from an hour on."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{3 + decimals if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


def _typed(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{what} must be {_KINDS[kind]}")
    return value


def _list(value: Any, what: str, limit: int) -> Sequence[Any]:
    if len(_typed(value, list, f"'{what}'")) > limit:
        raise InputError(f"there are more than {limit:,} {what}")
    return value


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"a boundary's {what} must be a number")
    if abs(value) > MAX_SECONDS:
        raise InputError(f"a boundary's {what} is out of range")
    return float(value)


def _check_text(text: str, what: str, limit: int) -> None:
    """Refuse what PostgreSQL, UTF-8 or XML could not store, so that whatever is saved can also be exported."""
    if len(text) > limit:
        raise InputError(f"the {what} '{text[:20]}…' is longer than {limit:,} characters")
    if not text.isprintable() and any(_unstorable(character) for character in text):
        raise InputError(f"the {what} {text[:20]!a} holds a control character")


def _unstorable(character: str) -> bool:
    if character < " ":
        return character not in "\t\n\r"
    return "\ud800" <= character <= "\udfff" or character in "\ufffe\uffff"


GAP = Segment(gap=True)
