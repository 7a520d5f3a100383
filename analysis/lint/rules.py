"""A project's rules, checked when an annotation is submitted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from analysis.lint import miscast, outside, stray_values, unnested
from analysis.scheme import LevelScheme, Scheme
from analysis.seconds import clock
from analysis.structure import Level, MarkLevel, Structure


@dataclass(frozen=True, slots=True)
class Problem:
    level: str
    time: float
    message: str


def problems(structure: Structure, scheme: Scheme, *, nested: bool, labelled: bool) -> list[Problem]:
    """Every broken rule, in order of time. The scheme's first level is required; the others may be left out."""
    found = [Problem(name, 0.0, f"The level {message}.") for name, message in miscast(structure, scheme)]
    required = scheme.names[0]
    first = structure.get(required)
    if first is None or not any(first.spans()):
        found.append(Problem(required, 0.0, f"There are no {required} yet."))
    for level in structure.levels:
        found += _segment_problems(level, scheme[level.name], labelled)
    for marks in structure.marks:
        found += _mark_problems(marks, scheme[marks.name], labelled)
    if nested:
        for coarse, fine, time in unnested(structure, scheme):
            found.append(Problem(fine, time, f"The boundary at {clock(time)} in {coarse} cuts one of the {fine}."))
    return sorted(found, key=lambda problem: problem.time)


def _segment_problems(level: Level, meaning: LevelScheme, labelled: bool) -> Iterator[Problem]:
    for start, _, segment in level.spans():
        if labelled and not segment.label:
            yield Problem(level.name, start, f"The segment at {clock(start)} in {level.name} has no label.")
    yield from _outside(level, meaning)
    for start, name, value in stray_values(level, meaning):
        yield Problem(level.name, start, f"'{value}' is not in the vocabulary for {name}.")


def _mark_problems(level: MarkLevel, meaning: LevelScheme, labelled: bool) -> Iterator[Problem]:
    """Marks that are all of one sort, such as downbeats, have no vocabulary and need no label."""
    for mark in level.marks:
        if labelled and meaning.vocabulary and not mark.label:
            yield Problem(level.name, mark.time, f"The mark at {clock(mark.time)} in {level.name} has no label.")
    yield from _outside(level, meaning)


def _outside(level: Level | MarkLevel, meaning: LevelScheme) -> Iterator[Problem]:
    for time, label in outside(level, meaning):
        yield Problem(level.name, time, f"'{label}' is not in the vocabulary for {level.name}.")


def overruns(structure: Structure, duration: float, slack: float) -> list[Problem]:
    """The levels that end more than `slack` seconds after a song of `duration` seconds does."""
    return [
        Problem(level.name, duration, f"The {level.name} end at {clock(level.end)}, the song at {clock(duration)}.")
        for level in structure.levels
        if level.end > duration + slack
    ] + [
        Problem(level.name, duration, f"A mark in {level.name} is at {clock(level.times[-1])}, after the song ends.")
        for level in structure.marks
        if level.marks and level.times[-1] > duration + slack
    ]
