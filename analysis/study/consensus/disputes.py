"""What an adjudicator has to decide: the places where the readings differ, with each person's side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import inf

import numpy as np

from analysis.metrics import normalise
from analysis.scheme import FREE, NAMES, NO_SCHEME, Attribute, LevelScheme, Scheme, assumed
from analysis.structure import SAME_TIME, Level, Structure
from analysis.study.consensus import instants
from analysis.study.consensus.ballots import ballots
from analysis.study.consensus.stretches import Division, divide

BOUNDARY, TIMING, LABEL = "boundary", "timing", "label"
ATTRIBUTE, MARK = "attribute", "mark"

#: Marks for one boundary that lie further apart than this are a dispute about timing.
TIMING_SECONDS = 1.0
#: Each mark lends support over about this many seconds either side.
SUPPORT_SECONDS = 1.0
MAX_CURVE_POINTS = 20_000


@dataclass(frozen=True, slots=True)
class Dispute:
    """`sides` has an entry for each reading: its time for the boundary, or its label in the consensus's letters.

    None stands for no boundary, or no label. `places` names the levels that it decides, each with the range of cuts or
    of stretches in that level's division. In a dispute about an `attribute` the sides are its values. In one about a
    mark they are its labels, and a mark within `reach` seconds is the disputed one.
    """

    kind: str
    level: str
    time: float
    end: float | None
    sides: tuple[float | str | None, ...]
    places: dict[str, tuple[int, int]]
    attribute: str | None = None
    reach: float | None = None


def divisions(structures: Sequence[Structure], consensus: Structure, scheme: Scheme = NO_SCHEME) -> dict[str, Division]:
    """Each level of the `consensus` that several of the `structures` have, cut wherever any of them has a boundary.

    Where `scheme` has names, they mean the same to everyone. Letters are translated to the consensus's.
    """
    scheme = scheme or assumed(structures)
    found = {}
    for level in consensus.levels:
        own = [one.get(level.name) for one in structures]
        if sum(one is not None for one in own) > 1:
            found[level.name] = divide(level, own, named=scheme[level.name].kind == NAMES)
    return found


def disputes(structures: Sequence[Structure], consensus: Structure, scheme: Scheme = NO_SCHEME) -> list[Dispute]:
    """Level by level: the boundaries in order of time, then the labels. The arguments are those of `divisions`.

    Taking one reading's side in all of them gives its form. The same marks on several levels are one dispute, unless
    a level is free. Attributes and then marks come last.
    """
    scheme = scheme or assumed(structures)
    found: list[Dispute] = []
    for name, division in divisions(structures, consensus, scheme).items():
        earlier = [
            one for one in found if one.kind != LABEL and FREE not in (scheme[name].place, scheme[one.level].place)
        ]
        for dispute in _of_boundaries(name, division):
            if same := next((one for one in earlier if _repeats(dispute, one, division.voters)), None):
                same.places.update(dispute.places)
            elif any(side is not None for side in dispute.sides):
                found.append(dispute)
        found += _of_labels(name, division)
    for level in consensus.levels:
        for attribute in scheme[level.name].attributes:
            found += _of_attribute(level, attribute, structures)
    for name in consensus.mark_names:
        found += _of_marks(scheme[name], structures)
    return found


def _repeats(dispute: Dispute, earlier: Dispute, voters: Sequence[int]) -> bool:
    """Whether it has the same marks or, having none, is only there because the earlier level has it."""
    if dispute.level in earlier.places:
        return False
    if all(side is None for side in dispute.sides):
        return dispute.time == earlier.time
    pairs = ((dispute.sides[person], earlier.sides[person]) for person in voters)
    return all(a == b or (a is not None and b is not None and abs(float(a) - float(b)) <= SAME_TIME) for a, b in pairs)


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


def _of_boundaries(name: str, division: Division) -> Iterator[Dispute]:
    for index, cut in enumerate(division.cuts[1:-1], 1):
        marks = [mark for mark in cut.marks if mark is not None]
        unanimous = cut.voted and len(marks) == len(division.voters)
        if not unanimous or max(*marks, cut.time) - min(*marks, cut.time) > TIMING_SECONDS:
            yield Dispute(
                TIMING if unanimous else BOUNDARY, name, cut.time, None, cut.marks, {name: (index, index + 1)}
            )


def _of_labels(name: str, division: Division) -> Iterator[Dispute]:
    """Neighbouring stretches within one segment of the vote are one question if everyone says the same of both."""
    cuts, stretches = division.cuts, division.stretches
    segments = np.cumsum([cut.voted for cut in cuts])
    for _, run in groupby(range(len(stretches)), key=lambda index: (segments[index], stretches[index].sides)):
        indexes = list(run)
        first, stop = indexes[0], indexes[-1] + 1
        stretch = stretches[first]
        if any(stretch.sides[person] != stretch.label for person in division.voters):
            yield Dispute(LABEL, name, cuts[first].time, cuts[stop].time, stretch.sides, {name: (first, stop)})


def _of_attribute(level: Level, attribute: Attribute, structures: Sequence[Structure]) -> Iterator[Dispute]:
    times = level.times
    levels = (one.get(level.name) for one in structures)
    chosen = [[ballot.choice for ballot in ballots(own, times)] if own else [] for own in levels]
    for index, segment in enumerate(level.segments):
        values = [attribute.values(own[index].attributes) if own else [] for own in chosen]
        if not segment.gap and len({frozenset(map(normalise, own)) for own in values if own}) > 1:
            sides = tuple(",".join(own) or None for own in values)
            yield Dispute(ATTRIBUTE, level.name, times[index], times[index + 1], sides, {}, attribute=attribute.name)


def _of_marks(meaning: LevelScheme, structures: Sequence[Structure]) -> Iterator[Dispute]:
    voters = {person: own for person, one in enumerate(structures) if (own := one.get_marks(meaning.name))}
    persons = list(voters)
    groups = instants.gathered(list(voters.values()), meaning.tolerance)
    times = [-inf, *map(instants.time_of, groups), inf]
    for before, time, after, group in zip(times, times[1:], times[2:], groups, strict=False):
        said = {persons[voter]: mark.label for voter, mark in group.items()}
        if len(said) < len(voters) or len(set(map(normalise, filter(None, said.values())))) > 1:
            reach = min(meaning.tolerance, (time - before) / 3, (after - time) / 3)
            yield Dispute(MARK, meaning.name, time, None, tuple(map(said.get, range(len(structures)))), {}, reach=reach)
