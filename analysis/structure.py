"""The central type: one reading of a song's form, as named levels of labelled segments.

Times are seconds, kept as given. A level is n+1 rising boundaries and the n segments between them, so overlap within a
level cannot be expressed. Nesting between levels is a project's rule and not an invariant of this type.
Beside them stand levels of marks, which are named instants. What any level means is for a scheme to say.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress, pairwise, repeat
from operator import lt
from typing import Any

from analysis.checking import check_text, listed, number, record, typed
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
#: Seconds by which times may pass the end of their recording, since decoders differ on its length.
OVERRUN = 5.0

_set = object.__setattr__


@dataclass(frozen=True, init=False)
class Boundary:
    """A cut. `confidence` is a probability or, in a consensus, the share of votes; `spread` is in seconds."""

    time: float
    confidence: float | None = None
    origin: str | None = None
    uncertain: bool = False
    spread: float | None = None

    def __init__(
        self,
        time: float,
        confidence: float | None = None,
        origin: str | None = None,
        uncertain: bool = False,
        spread: float | None = None,
    ) -> None:
        """A corpus has millions of boundaries, so a field at its default is left to the class."""
        if not 0 <= time <= MAX_SECONDS:
            raise InputError(f"the time {time} is not between 0 and {MAX_SECONDS / 3600:g} hours")
        _set(self, "time", time)
        if confidence is not None:
            _check_confidence(confidence)
            _set(self, "confidence", confidence)
        if origin is not None:
            check_text(origin, "origin", MAX_NAME)
            _set(self, "origin", origin)
        if uncertain:
            _set(self, "uncertain", uncertain)
        if spread is not None:
            if not 0 <= spread <= MAX_SECONDS:
                raise InputError(f"the spread {spread} is not a length of time")
            _set(self, "spread", spread)

    @property
    def detailed(self) -> bool:
        """Whether it has more than a time."""
        return bool(self.origin or self.uncertain) or self.confidence is not None or self.spread is not None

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
        if len(record(data, "a boundary", _BOUNDARY_FIELDS)) == 1:
            return cls(_number(data.get("time"), "time"))
        confidence, spread = data.get("confidence"), data.get("spread")
        return cls(
            _number(data.get("time"), "time"),
            None if confidence is None else _number(confidence, "confidence"),
            typed(data.get("origin") or "", str, "an origin") or None,
            typed(data.get("uncertain", False), bool, "'uncertain'"),
            None if spread is None else _number(spread, "spread"),
        )


@dataclass(frozen=True, slots=True)
class Segment:
    """What lies between two boundaries. An empty label is an unnamed segment; a gap is time nobody annotated.

    An elided segment overlaps its neighbours: it `begins_before` its first boundary, or `ends_after` its last, by so
    many seconds. `confidence` is a method's probability that the label is right.
    """

    label: str = ""
    alternatives: tuple[str, ...] = ()
    note: str = ""
    gap: bool = False
    attributes: tuple[tuple[str, str], ...] = ()
    begins_before: float = 0.0
    ends_after: float = 0.0
    confidence: float | None = None

    def __post_init__(self) -> None:
        check_text(self.label, "label", MAX_LABEL)
        _check_confidence(self.confidence)
        if not (self.gap or self.alternatives or self.note or self.attributes or self.begins_before or self.ends_after):
            return
        if not (0 <= self.begins_before <= MAX_SECONDS and 0 <= self.ends_after <= MAX_SECONDS):
            raise InputError("'begins_before' and 'ends_after' are lengths of time, and cannot be negative")
        if self.gap and (self.label or self.alternatives):
            raise InputError("a gap cannot have a label")
        if max(len(self.alternatives), len(self.attributes)) > MAX_ALTERNATIVES:
            raise InputError(f"a segment has more than {MAX_ALTERNATIVES} alternative labels or attributes")
        for label in self.alternatives:
            check_text(label, "label", MAX_LABEL)
        check_text(self.note, "note", MAX_NOTE)
        for name, value in self.attributes:
            check_text(name, "attribute name", MAX_NAME)
            check_text(value, "attribute", MAX_LABEL)
        if self.attributes:
            _set(self, "attributes", tuple([(str(name), value) for name, value in self.attributes]))

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {"gap": True} if self.gap else {"label": self.label}
        if self.alternatives:
            data["alternatives"] = list(self.alternatives)
        if self.note:
            data["note"] = self.note
        if self.attributes:
            data["attributes"] = dict(self.attributes)
        if self.begins_before:
            data["begins_before"] = self.begins_before
        if self.ends_after:
            data["ends_after"] = self.ends_after
        if self.confidence is not None:
            data["confidence"] = self.confidence
        return data

    @classmethod
    def from_dict(cls, data: Any) -> Segment:
        if type(data) is dict and len(data) == 1 and type(label := data.get("label")) is str:
            return labelled(label)
        record(data, "a segment", _SEGMENT_FIELDS, "; fields of your own go in 'attributes'")
        alternatives = typed(data.get("alternatives", []), list, "'alternatives'")
        attributes = typed(data.get("attributes", {}), dict, "'attributes'")
        return cls(
            typed(data.get("label", ""), str, "a label"),
            tuple(typed(label, str, "an alternative label") for label in alternatives),
            typed(data.get("note", ""), str, "a note"),
            typed(data.get("gap", False), bool, "'gap'"),
            tuple(sorted((name, typed(value, str, "an attribute")) for name, value in attributes.items())),
            number(data.get("begins_before", 0), "'begins_before'", MAX_SECONDS),
            number(data.get("ends_after", 0), "'ends_after'", MAX_SECONDS),
            None if data.get("confidence") is None else _number(data["confidence"], "confidence"),
        )


@lru_cache(maxsize=4096)
def labelled(label: str) -> Segment:
    """The segment that has only this `label`. Equal ones are shared."""
    return Segment(label)


class _Timed:
    """Most levels have nothing but times for boundaries, and most work asks for no more. So theirs are made late."""

    start: float
    end: float
    _times: list[float]
    _bare = False

    @cached_property
    def boundaries(self) -> tuple[Boundary, ...]:
        boundaries = tuple(map(object.__new__, repeat(Boundary, len(self._times))))
        deque(map(_set, boundaries, repeat("time"), self._times), 0)
        return boundaries


@dataclass(frozen=True)
class Level(_Timed):
    """One partition of a stretch of the song. Segment `i` runs from boundary `i` to boundary `i + 1`."""

    name: str
    boundaries: tuple[Boundary, ...] = field()
    segments: tuple[Segment, ...] = field()

    def __post_init__(self) -> None:
        times = [boundary.time for boundary in self.boundaries]
        self._take(times)
        if not all(map(lt, times, times[1:])):
            early = next(later for earlier, later in pairwise(times) if later <= earlier)
            raise InputError(f"level '{self.name}': the boundary at {early:g} s is not after the one before")

    def _take(self, times: list[float]) -> None:
        _set(self, "name", _level_name(self.name))
        if not self.segments or len(times) != len(self.segments) + 1:
            raise InputError(f"level '{self.name}' needs at least one segment, and one more boundary than segments")
        if len(self.segments) > MAX_SEGMENTS:
            raise InputError(f"level '{self.name}' has more than {MAX_SEGMENTS:,} segments")
        _set(self, "_times", times)
        _set(self, "start", times[0])
        _set(self, "end", times[-1])

    @classmethod
    def at(cls, name: str, times: Iterable[float], segments: Iterable[Segment]) -> Level:
        """The level of `segments` between boundaries that have only these `times`."""
        times = list(times)
        if not (times and times[0] >= 0 and times[-1] <= MAX_SECONDS and all(map(lt, times, times[1:]))):
            return cls(name, tuple(map(Boundary, times)), tuple(segments))
        level = object.__new__(cls)
        _set(level, "name", name)
        _set(level, "segments", tuple(segments))
        _set(level, "_bare", True)
        level._take(times)
        return level

    @classmethod
    def of(cls, name: str, times: Iterable[float], labels: Iterable[str | None]) -> Level:
        """A level from plain times and labels, where None is a gap."""
        return cls.at(name, map(float, times), [GAP if label is None else labelled(str(label)) for label in labels])

    @property
    def detailed_boundaries(self) -> list[Boundary]:
        """Those that have more than a time."""
        return [] if self._bare else [boundary for boundary in self.boundaries if boundary.detailed]

    @property
    def confidences(self) -> list[float | None]:
        """Each boundary's."""
        return [None] * len(self._times) if self._bare else [boundary.confidence for boundary in self.boundaries]

    @property
    def times(self) -> list[float]:
        return self._times.copy()

    @property
    def labels(self) -> list[str | None]:
        """Each segment's label, or None for a gap."""
        return [None if segment.gap else segment.label for segment in self.segments]

    def spans(self) -> Iterator[tuple[float, float, Segment]]:
        """(start, end, segment) for each segment that is not a gap."""
        spans = zip(self._times, self._times[1:], self.segments, strict=False)
        return compress(spans, [not segment.gap for segment in self.segments])

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "boundaries": [{"time": time} for time in self._times]
            if self._bare
            else [boundary.to_dict() for boundary in self.boundaries],
            "segments": [segment.to_dict() for segment in self.segments],
        }

    @classmethod
    def from_dict(cls, data: Any) -> Level:
        record(data, "a level", {"name", "boundaries", "segments"})
        name = typed(data.get("name"), str, "a level's name")
        items = listed(data.get("boundaries"), "boundaries", MAX_SEGMENTS + 1)
        segments = map(Segment.from_dict, listed(data.get("segments"), "segments", MAX_SEGMENTS))
        times: list[Any] = [item.get("time") for item in items if type(item) is dict and len(item) == 1]
        if len(times) == len(items) and set(map(type, times)) == {float} and max(map(abs, times)) <= MAX_SECONDS:
            return cls.at(name, times, segments)
        return cls(name, tuple(map(Boundary.from_dict, items)), tuple(segments))


@dataclass(frozen=True, slots=True)
class Mark:
    """A named instant, such as a cadence. It has what a boundary has, and the label and note that a segment has."""

    point: Boundary
    content: Segment

    @classmethod
    def at(cls, time: float, label: str = "") -> Mark:
        """A mark from a plain time and label."""
        return cls(Boundary(float(time)), Segment(label))

    @property
    def time(self) -> float:
        return self.point.time

    @property
    def label(self) -> str:
        return self.content.label

    def to_dict(self) -> dict[str, Any]:
        return self.point.to_dict() | self.content.to_dict()

    @classmethod
    def from_dict(cls, data: Any) -> Mark:
        point = {key: value for key, value in record(data, "a mark", _MARK_FIELDS).items() if key in _BOUNDARY_FIELDS}
        content = {key: value for key, value in data.items() if key not in point}
        return cls(Boundary.from_dict(point), Segment.from_dict(content))


@dataclass(frozen=True, slots=True)
class MarkLevel:
    """Marks of one sort, in order of time. A level with none says that the song has none."""

    name: str
    marks: tuple[Mark, ...] = ()

    def __post_init__(self) -> None:
        _set(self, "name", _level_name(self.name))
        if len(self.marks) > MAX_SEGMENTS:
            raise InputError(f"level '{self.name}' has more than {MAX_SEGMENTS:,} marks")
        for earlier, later in pairwise(self.marks):
            if later.time < earlier.time:
                raise InputError(f"level '{self.name}': the mark at {later.time:g} s is before the one before it")

    @classmethod
    def of(cls, name: str, times: Iterable[float], labels: Iterable[str]) -> MarkLevel:
        """A level from plain times and labels."""
        return cls(name, tuple(Mark.at(time, label) for time, label in zip(times, labels, strict=True)))

    @property
    def times(self) -> list[float]:
        return [mark.time for mark in self.marks]

    @property
    def labels(self) -> list[str]:
        return [mark.label for mark in self.marks]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "marks": [mark.to_dict() for mark in self.marks]}

    @classmethod
    def from_dict(cls, data: Any) -> MarkLevel:
        record(data, "a level of marks", {"name", "marks"})
        marks = tuple(map(Mark.from_dict, listed(data.get("marks"), "marks", MAX_SEGMENTS)))
        return cls(typed(data.get("name"), str, "a level's name"), marks)


@dataclass(frozen=True, slots=True)
class Structure:
    """Levels of segments, coarsest first, and levels of marks. No two of either have the same name."""

    levels: tuple[Level, ...] = ()
    marks: tuple[MarkLevel, ...] = ()

    def __post_init__(self) -> None:
        every: tuple[Level | MarkLevel, ...] = (*self.levels, *self.marks)
        if len(every) > MAX_LEVELS:
            raise InputError(f"there are more than {MAX_LEVELS} levels")
        if len(every) > 1 and len({level.name for level in every}) < len(every):
            raise InputError("two levels have the same name")

    @property
    def names(self) -> list[str]:
        return [level.name for level in self.levels]

    @property
    def empty(self) -> bool:
        return not (self.levels or self.marks)

    @property
    def mark_names(self) -> list[str]:
        return [level.name for level in self.marks]

    @property
    def all_names(self) -> list[str]:
        """The names of the levels of segments, and then of those of marks."""
        return self.names + self.mark_names

    @property
    def hierarchy(self) -> tuple[Level, ...]:
        """The levels that subdivide one another where no scheme is given; otherwise ask `Scheme.hierarchy`."""
        return tuple(level for level in self.levels if level.name != FUNCTIONS)

    @property
    def end(self) -> float:
        return max([level.end for level in self.levels], default=0.0)

    def rows(self) -> Iterator[tuple[str, float, float, Segment]]:
        """(level, start, end, segment) for each segment that is not a gap, and each mark, which ends as it starts."""
        spans = [(level.name, start, end, segment) for level in self.levels for start, end, segment in level.spans()]
        marks = [(level.name, mark.time, mark.time, mark.content) for level in self.marks for mark in level.marks]
        return iter(spans + marks)

    def get(self, name: str) -> Level | None:
        for level in self.levels:
            if level.name == name:
                return level
        return None

    def _repr_svg_(self) -> str | None:
        """How a notebook shows it."""
        from analysis.display.diagram import of_structure

        return of_structure(self)._repr_svg_() if self.levels or self.marks else None

    def get_marks(self, name: str) -> MarkLevel | None:
        return next((level for level in self.marks if level.name == name), None)

    def __getitem__(self, name: str) -> Level:
        if (level := self.get(name)) is None:
            raise KeyError(name)
        return level

    def with_level(self, level: Level | MarkLevel) -> Structure:
        """A copy with `level` in place of its namesake, or added last."""
        levels, marks = ({one.name: one for one in self.levels}, {one.name: one for one in self.marks})
        if isinstance(level, Level):
            levels[level.name] = level
            marks.pop(level.name, None)
        else:
            marks[level.name] = level
            levels.pop(level.name, None)
        return Structure(tuple(levels.values()), tuple(marks.values()))

    def to_dict(self) -> dict[str, Any]:
        """The JSON form used by the database, the API and the editor. Fields at their default are left out."""
        data = {"levels": [level.to_dict() for level in self.levels]}
        return data | {"marks": [level.to_dict() for level in self.marks]} if self.marks else data

    @classmethod
    def from_dict(cls, data: Any) -> Structure:
        """The structure that the JSON `data` describes. A field that is not known is refused, not dropped."""
        levels = listed(record(data, "a structure", {"levels", "marks"}).get("levels"), "levels", MAX_LEVELS)
        marks = listed(data.get("marks", []), "marks", MAX_LEVELS)
        return cls(tuple(map(Level.from_dict, levels)), tuple(map(MarkLevel.from_dict, marks)))


def letter(index: int) -> str:
    """The label of the `index`th kind of segment: A to Z, then AA, AB and so on."""
    prefix, last = divmod(index, 26)
    return (letter(prefix - 1) if prefix else "") + chr(ord("A") + last)


def lettered(groups: Iterable[object]) -> list[str]:
    """Letters for any group keys, in order of first appearance."""
    seen: dict[object, int] = {}
    return [letter(seen.setdefault(group, len(seen))) for group in groups]


def _number(value: Any, what: str) -> float:
    return number(value, f"a boundary's {what}", MAX_SECONDS)


def _check_confidence(confidence: float | None) -> None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise InputError(f"the confidence {confidence} is not between 0 and 1")


@lru_cache(maxsize=256)
def _level_name(name: str) -> str:
    """`name`, checked, as a plain `str`. Names become keys in JSON, where orjson refuses a subclass such as NumPy's."""
    check_text(name, "level name", MAX_NAME)
    if not name.strip():
        raise InputError("a level needs a name")
    return str(name)


_BOUNDARY_FIELDS = frozenset(Boundary.__dataclass_fields__)
_SEGMENT_FIELDS = frozenset(Segment.__dataclass_fields__)
_MARK_FIELDS = _BOUNDARY_FIELDS | {"label", "alternatives", "note", "attributes"}

GAP = Segment(gap=True)
