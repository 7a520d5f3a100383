"""What an adjudicator has to decide: the places where the readings differ, with each person's side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.metrics import normalise
from analysis.structure import FUNCTIONS, SECTIONS, Level, Structure
from analysis.study.consensus import boundaries, labels

BOUNDARY, TIMING, LABEL = "boundary", "timing", "label"

#: Marks for one boundary that lie further apart than this are a dispute about timing.
TIMING_SECONDS = 1.0
#: Each mark lends support over about this many seconds either side.
SUPPORT_SECONDS = 1.0
MAX_CURVE_POINTS = 20_000


@dataclass(frozen=True, slots=True)
class Dispute:
    """`sides` has an entry for each reading: its time for the boundary, or its label in the consensus's letters.

    None stands for no boundary, or no label.
    """

    kind: str
    level: str
    time: float
    end: float | None
    sides: tuple[float | str | None, ...]


def disputes(structures: Sequence[Structure], consensus: Structure) -> list[Dispute]:
    """Level by level: the boundaries in order of time, then the labels, which depend on them.

    A boundary that is shared with an earlier level is decided there, and not again.
    """
    found: list[Dispute] = []
    decided: list[float] = []
    for level in consensus.levels:
        voters = {person: own for person, one in enumerate(structures) if (own := one.get(level.name))}
        if len(voters) > 1:
            cuts = _of_boundaries(level, voters, len(structures))
            new = (one for one in cuts if one.time not in decided and not _repeats(one, found))
            found += sorted(new, key=lambda one: one.time)
            found += _of_labels(level, voters, len(structures))
            decided += level.times
    return found


def _repeats(dispute: Dispute, earlier: Sequence[Dispute]) -> bool:
    """Functions share the sections' boundaries, so the same marks on both are one question."""
    return dispute.level == FUNCTIONS and any(one.level == SECTIONS and one.sides == dispute.sides for one in earlier)


def support(levels: Sequence[Level]) -> tuple[list[float], list[float]]:
    """Times, and at each the share of people with a boundary about there."""
    end = max(level.end for level in levels)
    times = np.linspace(0, end, min(int(end * 5) + 2, MAX_CURVE_POINTS))
    total = np.zeros(len(times))
    for level in levels:
        marks = np.array([-np.inf, *level.times[1:-1], np.inf])
        after = np.searchsorted(marks, times)
        total += np.exp(-0.5 * (np.minimum(times - marks[after - 1], marks[after] - times) / SUPPORT_SECONDS) ** 2)
    return times.round(2).tolist(), (total / len(levels)).round(3).tolist()


def _of_boundaries(level: Level, voters: dict[int, Level], people: int) -> Iterator[Dispute]:
    persons, times = list(voters), level.times
    for candidate in boundaries.tally(list(voters.values()), level.start, level.end):
        marks = {persons[voter]: time for voter, time in candidate.marks.items()}
        if candidate.share < 1 or max(marks.values()) - min(marks.values()) > TIMING_SECONDS:
            nearest = boundaries.closest(times, candidate.time)
            time = nearest if abs(nearest - candidate.time) <= TIMING_SECONDS else candidate.time
            kind = BOUNDARY if candidate.share < 1 else TIMING
            yield Dispute(kind, level.name, time, None, tuple(map(marks.get, range(people))))


def _of_labels(level: Level, voters: dict[int, Level], people: int) -> Iterator[Dispute]:
    times, names, said = level.times, [segment.label for segment in level.segments], {}
    for person, own in voters.items():
        chosen = list(map(labels.choice if level.name == FUNCTIONS else labels.opinion, labels.ballots(own, times)))
        if level.name != FUNCTIONS:
            opinions = labels.translated(chosen, names, np.diff(times))
            said[person] = [options[0] if one.label else None for one, options in zip(chosen, opinions, strict=True)]
        else:
            said[person] = [one.label or None for one in chosen]
    for index, name in enumerate(names):
        sides = tuple(said[person][index] if person in said else None for person in range(people))
        if len({normalise(side) for side in (name, *sides) if side}) > 1:
            yield Dispute(LABEL, level.name, times[index], times[index + 1], sides)
