"""Which stretch of a song is scored, and whether an algorithm's output can belong to the song at all."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.scheme import NO_SCHEME, ON, Scheme
from analysis.seconds import clock
from analysis.structure import SECTIONS, Boundary, Level, Segment, Structure

Span = tuple[float, float]

#: Output that ends more than this many seconds after the song, or before this share of it, is flagged.
LATE, EARLY = 10.0, 0.5
#: Output this many times too long or too short has its times in some other unit.
TOO_LONG, TOO_SHORT = 3, 20


def span_of(levels: Iterable[Level]) -> Span:
    """From the earliest start to the latest end."""
    return spanning([(level.start, level.end) for level in levels])


def music_of(levels: Sequence[Level], scheme: Scheme = NO_SCHEME) -> Span:
    """The span of one annotation's `levels`, without the silence before and after the music.

    The coarsest level of the form says where that is or, if it does not, one on its boundaries, such as `functions`.
    A finer or a free one may rest while a section goes on.
    """
    whole = start, end = span_of(levels)
    main = next((level for level in levels if level.name == scheme.main), levels[0])
    beside = (level for level in levels if level is not main and scheme[level.name].place == ON)
    for level in (*(level for level in beside if scheme[level.name].parent in (main.name, SECTIONS)), main):
        if count := _silent_edge(level.segments):
            start = level.times[count]
        if count := _silent_edge(reversed(level.segments)):
            end = level.times[-1 - count]
    return (start, end) if start < end else whole


def _silent_edge(segments: Iterable[Segment]) -> int:
    """How many segments there are up to the last silent one before any music; 0 if there is no music."""
    silent = 0
    for count, segment in enumerate(segments, 1):
        label = segment.label.strip().casefold()
        if label.startswith("silen") or label == "end":
            silent = count
        elif not segment.gap:
            return silent
    return 0


def scored_span(
    reference: Sequence[Level], estimate: Sequence[Level], scheme: Scheme = NO_SCHEME, *, mutual: bool = False
) -> Span:
    """The music of the `reference`'s levels; or, if `mutual`, all that either side calls music."""
    sides = [levels for levels in (reference, estimate) if levels]
    return spanning([music_of(side, scheme) for side in (sides if mutual else sides[:1])])


def spanning(spans: Sequence[Span]) -> Span:
    """From the earliest start to the latest end; nothing, at 0, if there are no `spans`."""
    if not spans:
        return 0.0, 0.0
    starts, ends = zip(*spans, strict=True)
    return min(starts), max(ends)


def impossible(output: Structure, seconds: float | None) -> str | None:
    """Why an algorithm's `output` cannot be about a song of that many `seconds`; None if it can, or none is known."""
    if not (seconds and output.levels):
        return None
    starts = [start for level in output.levels for start, _, _ in level.spans()]
    mostly_after = 2 * sum(start > seconds + LATE for start in starts) >= len(starts)
    if (output.end > TOO_LONG * seconds and mostly_after) or output.end * TOO_SHORT < seconds:
        return f"{_ends(output, seconds)}; its times must be in seconds, not frames, samples or minutes"
    return None


def doubtful(output: Structure, seconds: float | None) -> str | None:
    """What is suspect about the length of an algorithm's `output` for a song of that many `seconds`, if anything."""
    if seconds and output.levels and not EARLY * seconds <= output.end <= seconds + LATE:
        return _ends(output, seconds)
    return None


def _ends(output: Structure, seconds: float) -> str:
    return f"it ends at {clock(output.end)} and the song at {clock(seconds)}"


def cut_at(structure: Structure, seconds: float) -> Structure:
    """`structure` without what lies after that many `seconds`."""
    levels = []
    for level in structure.levels:
        if level.end <= seconds:
            levels.append(level)
        elif kept := bisect_left(level.times, seconds):
            levels.append(Level(level.name, (*level.boundaries[:kept], Boundary(seconds)), level.segments[:kept]))
    marks = (replace(own, marks=tuple(mark for mark in own.marks if mark.time <= seconds)) for own in structure.marks)
    return Structure(tuple(levels), tuple(marks))
