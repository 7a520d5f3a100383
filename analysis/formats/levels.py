"""From the spans and marks that files hold to levels: the one place where their quirks are repaired."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter, sub
from typing import NamedTuple

from analysis.errors import InputError
from analysis.formats.safe import unique_name
from analysis.readings import Reading
from analysis.seconds import clock
from analysis.structure import (
    FUNCTIONS,
    GAP,
    MAX_LEVELS,
    MAX_SECONDS,
    MAX_SEGMENTS,
    PHRASES,
    SAME_TIME,
    SECTIONS,
    Boundary,
    Level,
    MarkLevel,
    Segment,
    Structure,
    labelled,
)
from analysis.structure import Mark as Instant

SNAP = SAME_TIME + 1e-9
#: A segment may end this long before it starts and be taken for rounding, not for a typing mistake.
BACKWARDS = 0.05
#: Regions drawn by hand may run this far into the next one, if that is the lesser part of both.
HAND_DRAWN = 1.0
#: The provenance key for last segments that wait for the song's duration: {level: [start, label]}.
UNENDED = "unended"
#: The level of the points that a file lists among regions, without saying what they are.
MARKERS = "markers"
#: Rows of no length with these labels only begin or close a list of segments.
NO_MARKS = {"", "end", "silence"}

_LEVEL_NAMES = {
    SECTIONS: "sections|section|uppercase|upper|large|coarse|large scale",
    PHRASES: "phrases|phrase|lowercase|lower|small|fine|small scale",
    FUNCTIONS: "functions|function",
}
_LEVELS = {alias: name for name, aliases in _LEVEL_NAMES.items() for alias in aliases.split("|")}


class Span(NamedTuple):
    """A segment as a file gives it. `place` says where, for messages: "line 3"."""

    start: float
    end: float
    segment: Segment
    place: str
    confidence: float | None = None


class Mark(NamedTuple):
    """The start of a segment that lasts until the next mark."""

    time: float
    segment: Segment
    place: str


def known_level(name: str) -> str | None:
    """The usual level that `name` stands for, if any."""
    name = name.casefold()
    return name if re.fullmatch(r"level\d\d?|markers", name) else _LEVELS.get(name)


def depth_name(depth: int) -> str:
    return (SECTIONS, PHRASES)[depth] if depth < 2 else f"level{depth + 1}"


_RANKS = {depth_name(depth): depth for depth in range(MAX_LEVELS)} | {FUNCTIONS: MAX_LEVELS + 1}


def in_order(levels: Iterable[Level], marks: Iterable[MarkLevel] = ()) -> Structure:
    """The usual levels from coarse to fine, then any others as given, then `functions`."""
    return Structure(tuple(sorted(levels, key=lambda level: _RANKS.get(level.name, MAX_LEVELS))), tuple(marks))


def assemble(tracks: Mapping[str, Sequence[Span | Mark]], notes: list[str]) -> Reading:
    """A reading with a level for each named track, in order, and further levels where a track's spans nest."""
    levels, unended = [], {}
    taken = {name.casefold() for name in tracks}
    for name, track in tracks.items():
        if not track:
            continue
        if len(track) > 2 * MAX_SEGMENTS:
            raise InputError(f"level '{name}' has more than {MAX_SEGMENTS:,} segments")
        if level := faultless(name, track):
            levels.append(level)
            continue
        said: list[str] = []
        spans = [item for item in track if isinstance(item, Span)]
        if len(spans) < len(track):
            closed, last = _between([item for item in track if isinstance(item, Mark)], said)
            spans += closed
            if last:
                unended[name] = [last.time, last.segment.label]
        for depth, layer in enumerate(_layers(_tidy(spans, said), said)):
            deeper = depth_name(depth) if name == SECTIONS else f"{name}{depth + 1}"
            levels.append(_level(unique_name(deeper, taken) if depth else name, layer, said))
        notes += [f"{name}: {note}" for note in said] if len(tracks) > 1 else said
    return Reading(Structure(tuple(levels)), provenance={UNENDED: unended} if unended else {})


def faultless(name: str, track: Sequence[Span | Mark]) -> Level | None:
    """The level of spans that need no repair, as most do not: each has some length, and ends where the next starts."""
    if set(map(type, track)) != {Span}:
        return None
    starts, ends, segments, _, confidences = zip(*track, strict=True)
    if starts[1:] != ends[:-1] or not (starts[0] >= 0 and ends[-1] <= MAX_SECONDS):
        return None
    if min(map(sub, ends, starts)) <= 2 * SNAP:
        return None
    return _joined(name, starts, ends[-1], confidences, segments)


def mark_level(name: str, points: Iterable[Span | Mark]) -> MarkLevel:
    """A level with a mark at the start of each of `points`, in order of time."""
    marks = []
    for point in sorted(points, key=itemgetter(0)):
        if not 0 <= point[0] <= MAX_SECONDS:
            raise _out_of_range(point.place, point[0])
        content = replace(point.segment, begins_before=0.0, ends_after=0.0)
        marks.append(Instant(Boundary(point[0], point.confidence if isinstance(point, Span) else None), content))
    return MarkLevel(name, tuple(marks))


def with_marks(reading: Reading, marks: Mapping[str, Sequence[Span | Mark]]) -> Reading:
    """`reading` with a level of marks for each named list of points."""
    taken = {name.casefold() for name in reading.structure.names}
    levels = tuple(mark_level(unique_name(name, taken), points) for name, points in marks.items())
    return replace(reading, structure=replace(reading.structure, marks=levels))


def close(reading: Reading, duration: float | None) -> Reading:
    """End at `duration` the last segments to which the file gave no end, unless their level has changed since."""
    if not duration or not (unended := open_ends(reading)):
        return reading
    structure = reading.structure
    for name, (start, label) in unended.items():
        level = structure.get(name)
        if duration > start + SNAP and (level is None or level.end == start):
            boundaries, segments = (level.boundaries, level.segments) if level else ((Boundary(start),), ())
            structure = structure.with_level(
                Level(name, (*boundaries, Boundary(duration)), (*segments, labelled(label)))
            )
    provenance = {key: value for key, value in reading.provenance.items() if key != UNENDED}
    return replace(reading, structure=structure, provenance=provenance)


def open_ends(reading: Reading) -> dict[str, tuple[float, str]]:
    """By level, the start and label of a last segment that has no end."""
    unended = reading.provenance.get(UNENDED)
    return {
        name: (mark[0], mark[1])
        for name, mark in (unended.items() if isinstance(unended, dict) else ())
        if isinstance(mark, list) and len(mark) == 2 and isinstance(mark[0], int | float) and isinstance(mark[1], str)
    }


def overlap(spans: Sequence[Span]) -> bool:
    ordered = sorted(spans, key=itemgetter(0, 1))
    return any(later.start < earlier.end - HAND_DRAWN for earlier, later in pairwise(ordered))


def some(places: Sequence[str]) -> str:
    """The first places, and how many more."""
    return ", ".join(places[:3]) + (f" and {len(places) - 3} more" if len(places) > 3 else "")


def _between(marks: list[Mark], notes: list[str]) -> tuple[list[Span], Mark | None]:
    """The spans between marks, and the last mark if nothing ends it. What follows an end mark is a gap."""
    if any(later.time < earlier.time for earlier, later in pairwise(marks)):
        _refuse_restart(marks)
        notes.append("rows out of order were sorted")
        marks = sorted(marks, key=itemgetter(0))
    ends = [mark.segment.label.casefold() == "end" for mark in marks]
    spans = [
        Span(mark.time, following.time, mark.segment, mark.place)
        for (mark, following), is_end in zip(pairwise(marks), ends, strict=False)
        if not is_end
    ]
    last = marks[-1]
    if not 0 <= last.time <= MAX_SECONDS:
        raise _out_of_range(last.place, last.time)
    if len(marks) > 1 and ends[-2]:
        notes.append(f"{last.place}: a mark after the end mark was left out")
    elif not ends[-1]:
        return spans, last
    return spans, None


def _refuse_restart(marks: list[Mark]) -> None:
    """Sorting would shuffle two songs, or two people's lists, into one."""
    for earlier, later in pairwise(marks[1:-1]):
        if earlier.time > later.time == marks[0].time:
            raise InputError(
                f"{later.place}: the times start again at {later.time:g} s; "
                "give each list its own file, or a column named 'song', 'annotator' or 'level'"
            )


def _tidy(spans: list[Span], notes: list[str]) -> list[Span]:
    """Sorted by start, the longer first, without empty spans, and with one segment for each stretch of time."""
    kept, empty = [], []
    for span in spans:
        if 0 <= span.start < span.end <= MAX_SECONDS:
            kept.append(span)
        elif not (-BACKWARDS <= span.start <= MAX_SECONDS and span.end <= MAX_SECONDS):
            raise _out_of_range(span.place, span.end if 0 <= span.start <= MAX_SECONDS else span.start)
        elif span.end < span.start - BACKWARDS:
            raise InputError(f"{span.place}: the segment ends at {span.end:g} s, before its start at {span.start:g} s")
        elif span.start < 0 < span.end:
            notes.append(f"{span.place}: a start just before 0 was moved to 0")
            kept.append(span._replace(start=0.0))
        else:
            empty.append(span.place)
    if empty:
        notes.append(f"{some(empty)}: a segment with no length was left out")
    if all(earlier.start + SNAP < later.start for earlier, later in pairwise(kept)):
        return kept
    if any(later.start < earlier.start for earlier, later in pairwise(kept)):
        notes.append("rows out of order were sorted")
    return _merge_twins(sorted(kept, key=lambda span: (span.start, -span.end)), notes)


def _merge_twins(spans: list[Span], notes: list[str]) -> list[Span]:
    merged, twins = spans[:1], []
    for span in spans[1:]:
        last = merged[-1]
        if span.start - last.start > SNAP or span.start >= last.end:
            merged.append(span)
        elif abs(span.end - last.end) <= SNAP:
            merged[-1] = last._replace(segment=_both(last.segment, span.segment))
            twins.append(span.place)
        else:
            merged.insert(len(merged) - (span.end > last.end and last.end - last.start > SNAP), span)
    if twins:
        notes.append(f"{some(twins)}: a second segment on the same span became an alternative label of the first")
    return merged


def _both(first: Segment, second: Segment) -> Segment:
    labels = dict.fromkeys(filter(None, (first.label, *first.alternatives, second.label, *second.alternatives)))
    label, *alternatives = labels or [""]
    note = "\n".join(dict.fromkeys(filter(None, (first.note, second.note))))
    attributes = tuple(sorted(dict(second.attributes + first.attributes).items()))
    elision = first.begins_before or second.begins_before, first.ends_after or second.ends_after
    return Segment(label, tuple(alternatives), note, False, attributes, *elision)


def _layers(spans: list[Span], notes: list[str]) -> list[list[Span]]:
    """Spans by how deeply they lie within others."""
    if spans and all(earlier.end <= later.start for earlier, later in pairwise(spans)):
        return [spans]
    layers: list[list[Span]] = []
    around: list[Span] = []
    cut = []
    for span in spans:
        while around and around[-1].start < span.start:
            last = around[-1]
            if last.end > span.start + SNAP:
                # Among nested segments, one that mostly lies within another may be a part of it.
                flat = len(layers) == 1 and span.end > last.end + SNAP
                allowed = HAND_DRAWN if flat else min(HAND_DRAWN, span.start - last.start, span.end - last.end)
                if last.end - span.start > allowed + 1e-9:
                    break
                layers[len(around) - 1][-1] = last._replace(end=span.start)
                cut.append(last.place)
            around.pop()
        if around and span.end > around[-1].end + SNAP:
            raise InputError(
                f"{around[-1].place} and {span.place} overlap (one ends at {clock(around[-1].end, decimals=3)}, "
                f"the other starts at {clock(span.start, decimals=3)}), and neither lies within the other"
            )
        if len(around) == len(layers):
            if len(layers) == MAX_LEVELS:
                raise InputError(f"segments are nested more than {MAX_LEVELS} levels deep")
            layers.append([])
        layers[len(around)].append(span)
        around.append(span)
    if cut:
        notes.append(f"{some(cut)}: an overlap of up to a second was cut at the next start")
    if len(layers) > 1:
        notes.append(f"{some([span.place for span in layers[1]])}: segments within others became a finer level")
    return layers


def _level(name: str, spans: list[Span], notes: list[str]) -> Level:
    times, confidences, segments, snapped = [], list[float | None](), [], 0
    end = spans[0].start
    for start, stop, segment, _, confidence in spans:
        if start - end > SNAP:
            times.append(end)
            confidences.append(None)
            segments.append(GAP)
        elif abs(start - end) > 1e-5:
            snapped += 1
        times.append(start)
        confidences.append(confidence)
        segments.append(segment)
        end = stop
    if snapped:
        notes.append(f"{snapped} of the ends lay within 2 ms of the next start and were joined to it")
    return _joined(name, times, end, confidences, segments)


def _joined(
    name: str, starts: Sequence[float], end: float, confidences: Sequence[float | None], segments: Sequence[Segment]
) -> Level:
    """The level of `segments` that follow one another. `confidences` are those of their `starts`."""
    if confidences.count(None) == len(confidences):
        return Level.at(name, (*starts, end), segments)
    return Level(name, (*map(Boundary, starts, confidences), Boundary(end)), tuple(segments))


def _out_of_range(place: str, time: float) -> InputError:
    return InputError(f"{place}: the time {time:g} s is not between 0 and {MAX_SECONDS / 3600:g} hours")
