"""Voting on boundaries: one vote per person per boundary, and the rules that say which boundaries stand."""

from __future__ import annotations

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import exp, inf
from operator import itemgetter
from statistics import median, median_high, median_low, pstdev

from analysis.memory import memoised
from analysis.seconds import denoised
from analysis.structure import Boundary, Level

#: Marks this many seconds from a boundary are votes for it.
WINDOW = 4.0
#: Among places with equally many votes, the one whose marks lie within about this many seconds goes first.
SHARPNESS = 0.7
#: The least share of the votes for a boundary of a coarse level, and for a minority reading to be kept at all.
CONTENDER, MINORITY = 0.4, 0.2
#: Seconds that a boundary without a majority must keep from better ones. Any closer, it is the same change heard
#: elsewhere, and keeping both would make a sliver that nobody marked.
CONTENDER_ROOM, MINORITY_ROOM = 4.5, 9.0

_PERSON = itemgetter(1)


@dataclass(slots=True)
class Candidate:
    """A place that some people marked. `marks` maps each of them to their time.

    `share` is theirs among those who annotated that stretch.
    """

    time: float
    marks: dict[int, float]
    share: float

    def boundary(self) -> Boundary:
        times = [*self.marks.values()]
        # `pstdev` works in fractions, which is slow, and for two times its result is half their distance.
        spread = pstdev(times) if len(times) > 2 else abs(times[-1] - times[0]) / 2 if times else None
        return Boundary(
            self.time, _rounded_share(self.share), "consensus", False, spread and round(spread * 1000) / 1000
        )


@memoised
def _rounded_share(share: float) -> float:
    return round(share, 4)


def span(levels: Sequence[Level]) -> tuple[float, float]:
    """The stretch that at least half of the levels cover."""
    return median_low(level.start for level in levels), median_high(level.end for level in levels)


def tally(levels: Sequence[Level], start: float, end: float, window: float = WINDOW) -> list[Candidate]:
    """Gather the marks between `start` and `end` into candidates, the best supported first."""
    groups = gather([_marks(level, start, end, window) for level in levels], window)
    spans, weights = [(level.start, level.end) for level in levels], [1 / len(level.segments) for level in levels]
    found = [_candidate(_middle([*marks.values()]), marks, spans) for marks in groups]
    return sorted(found, key=lambda one: (-one.share, -sum(map(weights.__getitem__, one.marks)), one.time))


def _middle(times: Sequence[float]) -> float:
    return denoised(median(times) if len(times) > 2 else (times[0] + times[-1]) / 2)


def gather(times: Sequence[Sequence[float]], window: float) -> list[dict[int, float]]:
    """Each person's rising `times` in groups, which map a person to their one time in the group.

    Marks compete only with those that no pause longer than `window` parts them from, and most have no rival at all.
    """
    marks = sorted([(time, person) for person, own in enumerate(times) for time in own])
    found, start = [], 0
    for stop, ((time, _), (later, _)) in enumerate(pairwise([*marks, (inf, 0)]), 1):
        if later - time > window:
            near, first, start = marks[start:stop], marks[start][0], stop
            near.sort(key=_PERSON)
            group = {person: own for own, person in near}
            if len(group) == len(near) and time - first <= window:
                found.append(group)
            else:
                found += _contested([[own for own, who in near if who == one] for one in range(len(times))], window)
    return found


def _contested(unspent: list[list[float]], window: float) -> Iterator[dict[int, float]]:
    """The best place takes each person's nearest time, which no other place can then have.

    That can only lower another place's score, so a heap with stale scores gives the same order as rescoring
    everything, in n log n.
    """
    heap = [(-_score(time, _nearest(unspent, time, window)), time) for marks in unspent for time in marks]
    heapq.heapify(heap)
    while heap:
        stale, place = heapq.heappop(heap)
        marks = _nearest(unspent, place, window)
        if place not in marks.values():
            continue
        if (score := -_score(place, marks)) > stale:
            heapq.heappush(heap, (score, place))
            continue
        for person, time in marks.items():
            del unspent[person][bisect_left(unspent[person], time)]
        yield marks


def at(time: float, levels: Sequence[Level], window: float = WINDOW) -> Candidate:
    """The votes for a boundary whose time is already settled."""
    return _candidate(
        time, _nearest([level.times for level in levels], time, window), [(level.start, level.end) for level in levels]
    )


def coarse(candidates: Sequence[Candidate], levels: Sequence[Level], settled: Sequence[float]) -> list[Candidate]:
    """Every majority, and then as many contenders as bring the result closest to the readings in boundary F."""
    contenders = _with_room([one for one in candidates if one.share >= CONTENDER], settled)
    marked = [len(level.segments) - 1 for level in levels]
    hits = [0] * len(levels)
    best, count = 0.0, 0
    for size, candidate in enumerate(contenders, 1):
        for person in candidate.marks:
            hits[person] += 1
        closeness = sum([hit / (size + own) for hit, own in zip(hits, marked, strict=True)])
        if closeness > best or candidate.share > 0.5:
            best, count = closeness, size
    return contenders[:count]


def finest(candidates: Sequence[Candidate], settled: Sequence[float]) -> list[Candidate]:
    """Every majority, and each minority boundary that divides a segment into parts of some length."""
    return _with_room([one for one in candidates if one.share >= MINORITY], settled)


def distance(times: Sequence[float], time: float) -> float:
    """How far `time` is from the nearest of the sorted `times`."""
    return abs(closest(times, time) - time)


def _with_room(candidates: Sequence[Candidate], settled: Sequence[float]) -> list[Candidate]:
    times, kept = sorted(settled), []
    for candidate in candidates:
        room = 0.0 if candidate.share > 0.5 else CONTENDER_ROOM if candidate.share >= CONTENDER else MINORITY_ROOM
        if distance(times, candidate.time) > room:
            insort(times, candidate.time)
            kept.append(candidate)
    return kept


def _marks(level: Level, start: float, end: float, window: float) -> list[float]:
    """A level's own start or end is a vote only where it lies well inside the common span."""
    inner = [time for time in level.times[1:-1] if start < time < end]
    return sorted(inner + [time for time in (level.start, level.end) if start + window < time < end - window])


def _candidate(time: float, marks: dict[int, float], spans: Sequence[tuple[float, float]]) -> Candidate:
    """`spans` has the stretch that each person annotated."""
    voters = len(marks)
    if voters < len(spans):
        voters += sum([start <= time <= end for person, (start, end) in enumerate(spans) if person not in marks])
    return Candidate(time, marks, len(marks) / (voters or 1))


def _nearest(marks: Sequence[Sequence[float]], place: float, window: float) -> dict[int, float]:
    return {person: time for person, own in enumerate(marks) if abs((time := closest(own, place)) - place) <= window}


def closest(times: Sequence[float], place: float) -> float:
    index = bisect_left(times, place)
    before = times[index - 1] if index else -inf
    after = times[index] if index < len(times) else inf
    return before if place - before <= after - place else after


def _score(place: float, marks: dict[int, float]) -> float:
    return sum([1 + exp(-0.5 * ((time - place) / SHARPNESS) ** 2) for time in marks.values()])
