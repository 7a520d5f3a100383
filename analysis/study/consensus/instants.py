"""Voting on marks: one vote per person for each instant, and then for its label."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from analysis.metrics.boundaries import SLACK
from analysis.structure import Mark, MarkLevel
from analysis.study.consensus import boundaries, labels
from analysis.study.consensus.ballots import Ballot


def gathered(levels: Sequence[MarkLevel], tolerance: float) -> list[dict[int, Mark]]:
    """For each instant that anyone marked, in order of time, the mark of each person who has one there."""
    waiting: list[dict[float, list[Mark]]] = [{} for _ in levels]
    for own, level in zip(waiting, levels, strict=True):
        for mark in sorted(level.marks, key=lambda mark: mark.label):
            own.setdefault(mark.time, []).append(mark)
    groups = boundaries.gather([level.times for level in levels], tolerance + SLACK)
    found = [{person: waiting[person][time].pop(0) for person, time in group.items()} for group in groups]
    return sorted(found, key=time_of)


def time_of(group: dict[int, Mark]) -> float:
    """The one time that stands for people's marks of an instant."""
    return round(median(mark.time for mark in group.values()), 9)


def merged(levels: Sequence[MarkLevel], tolerance: float) -> MarkLevel:
    """The instants that at least half of the people marked, each with its most voted label."""
    marks = []
    for group in gathered(levels, tolerance):
        if 2 * len(group) >= len(levels):
            times = {person: mark.time for person, mark in group.items()}
            [content] = labels.by_name([[Ballot([(mark.content, 1.0)])] for mark in group.values()])
            marks.append(
                Mark(boundaries.Candidate(time_of(group), times, len(group) / len(levels)).boundary(), content)
            )
    return MarkLevel(levels[0].name, tuple(marks))
