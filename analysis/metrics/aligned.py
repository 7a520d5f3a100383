"""Levels cut or padded to the span that is scored."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from math import inf
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from analysis.memory import Memo
from analysis.metrics import form, ranking
from analysis.metrics.boundaries import Times
from analysis.metrics.labels import groups, normalise, normalised
from analysis.metrics.protocol import Protocol
from analysis.metrics.ratios import Values
from analysis.metrics.runs import Integers, Runs, frame_index, frame_times, ranges
from analysis.metrics.spans import Span
from analysis.scheme import Attribute
from analysis.structure import GAP, Level, Segment

#: A level that starts or ends within this many seconds of the span's edge is taken to reach it.
EDGE = 3.0
#: A boundary within this many seconds of the music's start or end is that start or end, and earns nothing.
MARGIN = 2.0

_IS_GAP = attrgetter("gap")


def margin(seconds: Values) -> Values:
    """`MARGIN`, or less for music of so few `seconds` that little would be left of it."""
    return np.minimum(MARGIN, seconds / 10)


class Aligned:
    """A level that covers a span exactly. Labels are normalised, and None is a gap. `source` is the level as given."""

    __slots__ = ("labels", "segments", "source", "times")

    def __init__(self, level: Level, span: Span, protocol: Protocol) -> None:
        """`level`, cut where it reaches beyond `span` and padded where it falls short."""
        times, (start, end) = level.times, span
        first = max(bisect_right(times, start) - 1, 0)
        last = bisect_left(times, end)
        segments: Sequence[Segment] = level.segments[first:last]
        times = times[first : last + 1]
        if not segments:
            segments, times = (GAP,), [start, end]
        if times[0] > start + EDGE:
            segments, times = (GAP, *segments), [start, *times]
        if times[-1] < end - EDGE:
            segments, times = (*segments, GAP), [*times, end]
        times[0], times[-1] = span
        spelled = normalised(protocol.merge_primes)
        self.source, self.times, self.segments = level, times, segments
        self.labels = [None if each.gap else spelled[each.label] for each in segments]

    @property
    def interior(self) -> list[float]:
        return self.times[1:-1]

    def values(self, attribute: Attribute) -> list[frozenset[str]]:
        """Each segment's values of `attribute`, normalised."""
        known = _values(attribute)
        return [known[segment.attributes] for segment in self.segments]


@lru_cache(maxsize=64)
def _values(attribute: Attribute) -> Memo[tuple[tuple[str, str], ...], frozenset[str]]:
    return Memo(lambda attributes: frozenset(map(normalise, attribute.values(attributes))))


class Levels:
    """Aligned levels, laid end to end. Arrays have an entry for each boundary, and so for the segment after it."""

    def __init__(self, levels: Sequence[Aligned], frame: float) -> None:
        self.levels, self.frame = levels, frame
        self.times = times = Times.of([level.times for level in levels])
        self.starts, self.ends = times.values[times.starts], times.values[times.starts + times.counts - 1]
        self.durations = self.ends - self.starts
        self.labelled = np.array([any(level.labels) for level in levels], bool)

    @cached_property
    def cuts(self) -> Times:
        """The boundaries that are scored: those more than the `margin` inside the span, but not a level's own end."""
        times, edge = self.times, margin(self.durations)
        last = np.minimum(self.ends - edge, [level.source.end for level in self.levels])
        return times.where((times.values > (self.starts + edge)[times.owners]) & (times.values < last[times.owners]))

    @cached_property
    def edges(self) -> Times:
        """The boundaries as mir_eval takes them from a level's intervals, from 0 and rounded; and then infinity."""
        times = Times.of([(0.0, *_interval_times(level.source), inf) for level in self.levels])
        return Times(times.values.round(5), times.counts).without_repeats()

    @cached_property
    def groups(self) -> Integers:
        return self.numbers({index: groups(level.labels) for index, level in enumerate(self.levels)})

    def numbers(self, lists: Mapping[int, Sequence[int]]) -> Integers:
        """One array from `lists`, which has a number for each segment of some levels, by index. The rest get 0."""
        found, chosen = np.zeros(len(self.times.values), np.int64), np.fromiter(lists, np.int64)
        places = ranges(self.times.starts[chosen], self.times.counts[chosen] - 1)
        found[places] = np.fromiter(chain.from_iterable(lists.values()), np.int64)
        return found

    @cached_property
    def frames(self) -> Integers:
        """How many frames of the flat measures lie before each boundary."""
        counts = (self.durations / self.frame).astype(np.int64)
        samples = frame_times(1 << int(counts.max()).bit_length(), self.frame)
        return np.minimum(samples.searchsorted(self._elapsed), counts[self.times.owners])

    @cached_property
    def samples(self) -> Integers:
        """The same for the samples of the formal distance ratio."""
        return form.samples_before(self._elapsed, self.durations[self.times.owners])

    @cached_property
    def tracks(self) -> list[Runs]:
        """Each level's frames of the hierarchical measures, in which a gap groups nothing."""
        edges, times = frame_index(self._elapsed, self.frame), self.times
        gaps = self.numbers(
            {i: [one is None for one in own.labels] for i, own in enumerate(self.levels) if None in own.labels}
        )
        numbers = np.where(gaps, ranking.NOWHERE, self.groups)
        places = zip(times.starts.tolist(), (times.starts + times.counts).tolist(), strict=True)
        return [Runs(edges[start:stop], numbers[start : stop - 1]) for start, stop in places]

    @cached_property
    def _elapsed(self) -> NDArray:
        return self.times.values - self.starts[self.times.owners]


def _interval_times(level: Level) -> list[float]:
    if True in map(_IS_GAP, level.segments):
        return [time for start, end, _ in level.spans() for time in (start, end)]
    return level.times
