"""A song's beats and bars: where a time lies among them, and the corrections that a tracked grid usually needs."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median, mode
from typing import Any

from analysis.errors import InputError
from analysis.seconds import clock
from analysis.structure import MAX_SECONDS

MAX_BEATS, MAX_METRE, MAX_BAR = 100_000, 64, 100_000
#: Seconds between two beats.
CLOSEST = 0.02
#: A time within this share of a beat is on it.
ON_THE_BEAT = 0.15


@dataclass(frozen=True)
class Bars:
    """`beats` are rising seconds. `starts` indexes those that begin a bar, and the first such bar is `first_bar`."""

    beats: tuple[float, ...]
    starts: tuple[int, ...] = ()
    first_bar: int = 1

    def __post_init__(self) -> None:
        if not 2 <= len(self.beats) <= MAX_BEATS:
            raise InputError(f"there must be from 2 to {MAX_BEATS:,} beats")
        if not all(0 <= time <= MAX_SECONDS for time in self.beats):
            raise InputError(f"beats must lie between 0 and {MAX_SECONDS / 3600:g} hours")
        for earlier, later in pairwise(self.beats):
            if later - earlier < CLOSEST:
                raise InputError(f"the beat at {clock(later, decimals=3)} is not {CLOSEST} s after the one before")
        if abs(self.first_bar) > MAX_BAR:
            raise InputError(f"a bar's number is at most {MAX_BAR:,}")

    @classmethod
    def of(cls, beats: Iterable[float], downbeats: Iterable[float] = (), first_bar: int = 1) -> Bars:
        """Bars from times in seconds, which are rounded to milliseconds. Each downbeat must be one of the beats."""
        bars = cls(tuple(round(float(time), 3) for time in beats), (), first_bar)
        starts = {time: bars._nearest(time) for time in downbeats}
        for time, index in starts.items():
            if not abs(bars.beats[index] - time) <= CLOSEST:
                raise InputError(f"the downbeat at {time:g} s is not one of the beats")
        return replace(bars, starts=tuple(sorted(set(starts.values()))))

    @classmethod
    def from_dict(cls, data: Any) -> Bars:
        try:
            return cls.of(data["beats"], data.get("downbeats", ()), int(data.get("first_bar", 1)))
        except InputError:
            raise
        except (TypeError, ValueError, KeyError, OverflowError):
            raise InputError("'beats' and 'downbeats' must be lists of seconds, and 'first_bar' a number") from None

    def to_dict(self) -> dict[str, Any]:
        return {"beats": list(self.beats), "downbeats": self.downbeats, "first_bar": self.first_bar}

    @property
    def downbeats(self) -> list[float]:
        return [self.beats[index] for index in self.starts]

    @cached_property
    def metre(self) -> int:
        """The commonest number of beats in a bar; 4 if there is no whole bar."""
        return mode([later - earlier for earlier, later in pairwise(self.starts)] or [4])

    @property
    def end(self) -> float:
        """Where the last beat ends."""
        return self.time_at(len(self.beats))

    @cached_property
    def _lines(self) -> list[int]:
        """`starts`, after the start of the bar that holds the upbeat, and before the end of the last bar."""
        return [min(self.starts[0] - self.metre, -1), *self.starts, max(self.starts[-1] + self.metre, len(self.beats))]

    def time_at(self, index: float) -> float:
        """The time of beat number `index`, counted from 0, which may be a fraction or lie just outside the beats."""
        below = min(max(math.floor(index), 0), len(self.beats) - 2)
        earlier, later = self.beats[below : below + 2]
        return round(max(earlier + (index - below) * (later - earlier), 0.0), 3)

    def place(self, time: float) -> tuple[int, float] | None:
        """The bar at `time` and the beat in it, from 1. None more than a beat outside the beats, or without bars."""
        below = min(max(bisect_right(self.beats, time) - 1, 0), len(self.beats) - 2)
        index = below + (time - self.beats[below]) / (self.beats[below + 1] - self.beats[below])
        if abs(index - round(index)) <= ON_THE_BEAT:
            index = round(index)
        if not self.starts or not -1 <= index <= len(self.beats):
            return None
        bar = bisect_right(self._lines, index) - 1
        return self.first_bar + bar - 1, round(index - self._lines[bar] + 1, 2)

    def span(self, bar: int) -> tuple[int, int]:
        """The numbers of the first beat of `bar` and of the next bar. Raises InputError if there is no such bar."""
        if not self.starts:
            raise InputError("the song's beats have no bars yet; mark a downbeat first")
        at = bar - self.first_bar + 1
        if not (0 if self.starts[0] else 1) <= at < len(self._lines):
            last = self.first_bar + len(self.starts) - 1
            raise InputError(f"there is no bar {bar}; the song's bars run from {self.first_bar} to {last}")
        return self._lines[at], self._lines[at + 1] if at + 1 < len(self._lines) else self._lines[at] + self.metre

    def time_of(self, bar: int, beat: float = 1) -> float:
        """The time of a beat, from 1, in a bar. What lies outside the beats goes to their start or end."""
        first, following = self.span(bar)
        if not 1 <= beat <= following - first + 1:
            raise InputError(f"bar {bar} has {following - first} beats, and so no beat {beat:g}")
        return self.time_at(min(max(first + beat - 1, 0), len(self.beats)))

    def halved(self) -> Bars:
        """At half the tempo: every second beat stays, and two bars become one."""
        starts = self.starts[::2]
        lines = [(starts[0] if starts else 0) % 2, *starts, len(self.beats)]
        kept = [self.beats[index] for first, following in pairwise(lines) for index in range(first, following, 2)]
        return Bars.of(kept, self.downbeats[::2], self.first_bar)

    def doubled(self) -> Bars:
        """At twice the tempo: a beat is added after each, and each bar becomes two."""
        beats = [self.time_at(index / 2) for index in range(2 * len(self.beats) - 1)]
        bars = pairwise(self._lines[1:]) if self.starts else ()
        starts = [start for first, following in bars for start in (2 * first, first + following) if start < len(beats)]
        return Bars(tuple(beats), tuple(starts), self.first_bar)

    def with_downbeat(self, time: float, metre: int | None = None, *, onward: bool = False) -> Bars:
        """With a bar that begins at the beat nearest `time`, and bars of `metre` beats around it or only `onward`."""
        index, metre = self._nearest(time), _checked(metre or self.metre)
        kept = [start for start in self.starts if onward and start < index]
        return replace(self, starts=(*kept, *range(index if onward else index % metre, len(self.beats), metre)))

    def tapped(self, taps: Sequence[float], metre: int | None = None) -> Bars:
        """With `taps`, of which the first is a downbeat, in place of the beats of the passage that they cover."""
        passage = from_taps(taps, metre or self.metre)
        margin = median(later - earlier for earlier, later in pairwise(passage.beats)) / 2
        first, last = bisect_left(self.beats, taps[0] - margin), bisect_right(self.beats, taps[-1] + margin)
        others = [self.beats[index] for index in self.starts if not first <= index < last]
        beats = (*self.beats[:first], *passage.beats, *self.beats[last:])
        return Bars.of(beats, (*others, *passage.downbeats), self.first_bar)

    def moved(self, to_new: Callable[[float], float | None]) -> Bars | None:
        """With each beat at its new time, less those that have none. The first bar that is left keeps its number."""
        kept: dict[int, float] = {}
        latest = -math.inf
        for index, time in enumerate(map(to_new, self.beats)):
            if time is not None and time >= 0 and time - latest > 2 * CLOSEST:
                kept[index] = latest = time
        bars = {number: kept[start] for number, start in enumerate(self.starts, self.first_bar) if start in kept}
        return Bars.of(kept.values(), bars.values(), min(bars, default=self.first_bar)) if len(kept) > 1 else None

    def _nearest(self, time: float) -> int:
        after = min(max(bisect_left(self.beats, time), 1), len(self.beats) - 1)
        return min(after - 1, after, key=lambda index: abs(self.beats[index] - time))


def from_taps(taps: Sequence[float], metre: int = 4) -> Bars:
    """Bars of `metre` beats from the first of `taps`, which are rising seconds."""
    return Bars.of(taps, taps[:: _checked(metre)])


def _checked(metre: int) -> int:
    if not 1 <= metre <= MAX_METRE:
        raise InputError(f"a bar has from 1 to {MAX_METRE} beats")
    return metre
