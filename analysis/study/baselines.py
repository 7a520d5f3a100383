"""Readings made without listening. A score means little until it is set beside theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import cycle, islice

from analysis.metrics.pairs import Span, span_of
from analysis.structure import FUNCTIONS, GAP, MAX_LEVELS, PHRASES, Boundary, Level, Segment, Structure, letter

#: Seconds between the grid's boundaries: on the coarsest level, and on the finer ones.
COARSE_STEP, FINE_STEP = 20.0, 5.0
_MAX_STEPS = 1000
_LETTERED = tuple(Segment(letter(index)) for index in range(_MAX_STEPS))
_TAKING_TURNS = Segment("verse"), Segment("chorus")


@dataclass(frozen=True, slots=True)
class Baseline:
    """`make` takes the names of the levels, the song's span and a reading of another song, if there is one."""

    title: str
    make: Callable[[Sequence[str], Span, Structure | None], Structure]


def _one_section(names: Sequence[str], span: Span, _: Structure | None) -> Structure:
    return Structure(tuple(Level.of(name, span, ["verse" if name == FUNCTIONS else "A"]) for name in names))


def _grid(names: Sequence[str], span: Span, _: Structure | None) -> Structure:
    fine = {PHRASES, *[name for name in names if name != FUNCTIONS][1:]}
    return Structure(tuple(_grid_level(name, span, FINE_STEP if name in fine else COARSE_STEP) for name in names))


def _grid_level(name: str, span: Span, step: float) -> Level:
    start, end = span
    count = min(max(1, round((end - start) / step)), _MAX_STEPS)
    times = [*(start + (end - start) * index / count for index in range(count)), end]
    segments = islice(cycle(_TAKING_TURNS), count) if name == FUNCTIONS else _LETTERED[:count]
    return Level(name, tuple(map(Boundary, times)), tuple(segments))


def _unrelated(names: Sequence[str], span: Span, other: Structure | None) -> Structure:
    if other is None:
        return Structure()
    (start, end), (first, last) = span, span_of(other.levels)
    levels = []
    for level in (level for level in other.levels if level.name in names):
        times = [min(start + (time - first) / (last - first) * (end - start), end) for time in level.times]
        starts = dict(zip(times, [*level.segments, GAP], strict=True))  # Shrinking can round two times to one.
        if len(starts) > 1:
            levels.append(Level(level.name, tuple(map(Boundary, starts)), tuple(starts.values())[:-1]))
    return Structure(tuple(levels))


BASELINES = {
    "one_section": Baseline("One section", _one_section),
    "grid": Baseline("Regular grid", _grid),
    "unrelated": Baseline("Unrelated song", _unrelated),
}


def baselines(references: Sequence[Structure], unrelated: Structure | None) -> dict[str, Structure]:
    """Each baseline, on the levels and the span of a song's references."""
    names = max((reference.names for reference in references), key=len)
    names = list(dict.fromkeys([*names, *(name for reference in references for name in reference.names)]))
    span = span_of(level for reference in references for level in reference.levels)
    return {key: baseline.make(names[:MAX_LEVELS], span, unrelated) for key, baseline in BASELINES.items()}


def partners(names: Iterable[str], seed: int) -> dict[str, str]:
    """The song that stands in as unrelated to each: the next in a shuffled ring, which a new song hardly disturbs."""
    ring = sorted(set(names), key=lambda name: sha256(f"{seed} {name}".encode(errors="replace")).digest())
    return dict(zip(ring, ring[1:] + ring[:1], strict=True)) if len(ring) > 1 else {}
