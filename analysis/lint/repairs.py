"""Repairs: each takes a structure and returns a new one, equal to it where there was nothing to do."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from analysis.errors import InputError
from analysis.lint import among, crossings
from analysis.structure import MAX_SECONDS, Boundary, Level, Segment, Structure

#: A fine boundary this near a coarse one was meant to be on it, and cutting beside it would leave a sliver.
NEAR = 0.25


def nest(structure: Structure) -> Structure:
    """Give each finer level the boundaries of the one above. A segment that is cut keeps its label on both sides."""
    for coarse, fine in pairwise([level.name for level in structure.hierarchy]):
        structure = structure.with_level(_nested(structure[coarse], structure[fine]))
    return structure


def relabel(structure: Structure, mapping: Mapping[str, str], *, level: str | None = None) -> Structure:
    """Replace labels and alternatives, all at once, in one level or in every level."""

    def renamed(segment: Segment) -> Segment:
        labels = (segment.label, *segment.alternatives)
        if segment.gap or mapping.keys().isdisjoint(labels):
            return segment
        label, *alternatives = dict.fromkeys(mapping.get(label, label) for label in labels)
        return replace(segment, label=label, alternatives=tuple(filter(None, alternatives)))

    return Structure(
        tuple(
            replace(old, segments=tuple(map(renamed, old.segments))) if level in (None, old.name) else old
            for old in structure.levels
        )
    )


def shift(structure: Structure, seconds: float) -> Structure:
    """Move everything later, or earlier if `seconds` is negative. What would lie before 0 is cut off."""
    if not abs(seconds) <= MAX_SECONDS:
        raise InputError(f"a shift of {seconds} s is out of range")
    return Structure(tuple(_shifted(level, seconds) for level in structure.levels)) if seconds else structure


def _nested(coarse: Level, fine: Level) -> Level:
    boundaries, segments = list(fine.boundaries), list(fine.segments)
    edges = coarse.times
    for time in crossings(coarse, fine):
        after = bisect_right(boundaries, time, key=lambda boundary: boundary.time)
        nearest = min(after - 1, after, key=lambda index: abs(boundaries[index].time - time))
        if abs(boundaries[nearest].time - time) <= NEAR and not among(boundaries[nearest].time, edges):
            boundaries[nearest] = replace(boundaries[nearest], time=time)
        else:
            boundaries.insert(after, Boundary(time))
            segments.insert(after, replace(segments[after - 1], note=""))
    return Level(fine.name, tuple(boundaries), tuple(segments))


def _shifted(level: Level, seconds: float) -> Level:
    times = [round(time + seconds, 9) for time in level.times]
    first = max(bisect_right(times, 0) - 1, 0)
    if first == len(level.segments):
        raise InputError(f"a shift of {seconds:g} s would leave nothing of level '{level.name}'")
    boundaries = (replace(old, time=max(time, 0.0)) for old, time in zip(level.boundaries, times, strict=True))
    return Level(level.name, tuple(boundaries)[first:], level.segments[first:])
