"""Readings made without listening. A score means little until it is set beside theirs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import cycle, islice

from analysis.metrics.spans import Span, span_of
from analysis.scheme import NAMES, NO_SCHEME, TOP, WITHIN, LevelScheme, Scheme, assumed
from analysis.structure import (
    FUNCTIONS,
    GAP,
    MAX_LEVELS,
    PHRASES,
    Level,
    MarkLevel,
    Segment,
    Structure,
    labelled,
    letter,
)

#: Seconds between the grid's boundaries: on the coarsest level, and on the finer ones.
COARSE_STEP, FINE_STEP = 20.0, 5.0
_MAX_STEPS = 1000
_LETTERED = tuple(Segment(letter(index)) for index in range(_MAX_STEPS))


@dataclass(frozen=True, slots=True)
class Baseline:
    """`make` takes the levels, the song's span and a reading of another song, if there is one."""

    title: str
    make: Callable[[Sequence[LevelScheme], Span, Structure | None], Structure]


def _one_section(levels: Sequence[LevelScheme], span: Span, other: Structure | None) -> Structure:
    return Structure(tuple(Level.of(level.name, span, [_usual_label(level, other)]) for level in levels))


def _usual_label(level: LevelScheme, other: Structure | None) -> str:
    """For names: a verse, or else what the other song's annotator used for longest."""
    if functions := _taking_turns(level):
        return functions[0].label
    seconds: defaultdict[str, float] = defaultdict(float)
    if level.kind == NAMES and other and (own := other.get(level.name)):
        for start, end, segment in own.spans():
            seconds[segment.label] += end - start
    return max(filter(None, seconds), key=seconds.__getitem__, default="A")


def _taking_turns(level: LevelScheme) -> list[Segment]:
    """Verse and chorus in the level's own words, if a method's functions propose it."""
    if not level.source or level.source.level != FUNCTIONS:
        return []
    return [labelled(dict(level.source.labels).get(label, label)) for label in ("verse", "chorus")]


def _grid(levels: Sequence[LevelScheme], span: Span, _: Structure | None) -> Structure:
    return Structure(tuple(_grid_level(level, span) for level in levels))


def _grid_level(level: LevelScheme, span: Span) -> Level:
    start, end = span
    step = FINE_STEP if level.place == WITHIN else COARSE_STEP
    count = min(max(1, round((end - start) / step)), _MAX_STEPS)
    times = [start + (end - start) * index / count for index in range(count)] + [end]
    segments = islice(cycle(_taking_turns(level) or _LETTERED), count)
    return Level.at(level.name, times, segments)


def _unrelated(wanted: Sequence[LevelScheme], span: Span, other: Structure | None) -> Structure:
    if other is None or not other.levels:
        return Structure()
    (start, end), (first, last) = span, span_of(other.levels)

    def stretched(times: list[float]) -> list[float]:
        moved = [start + (time - first) / (last - first) * (end - start) for time in times]
        return [end if time > end else start if time < start else time for time in moved]

    names = {level.name for level in wanted}
    levels = []
    for level in (level for level in other.levels if level.name in names):
        times = stretched(level.times)
        starts = dict(zip(times, [*level.segments, GAP], strict=True))  # Shrinking can round two times to one.
        if len(starts) > 1:
            levels.append(Level.at(level.name, starts, tuple(starts.values())[:-1]))
    marks = (MarkLevel.of(level.name, stretched(level.times), level.labels) for level in other.marks)
    return Structure(tuple(levels), tuple(marks))


BASELINES = {
    "one_section": Baseline("One section", _one_section),
    "grid": Baseline("Regular grid", _grid),
    "unrelated": Baseline("Unrelated song", _unrelated),
}


def baselines(
    references: Sequence[Structure], unrelated: Structure | None, scheme: Scheme = NO_SCHEME
) -> dict[str, Structure]:
    """Each baseline, on the levels and the span of a song's references. Only the unrelated song has marks."""
    names = max((reference.names for reference in references), key=len)
    names = list(dict.fromkeys([*names, *(name for reference in references for name in reference.names)]))
    if not names:
        return dict.fromkeys(BASELINES, Structure())
    scheme = scheme or assumed(references)
    levels = [scheme[name] for name in names[:MAX_LEVELS]]
    main = scheme.main_of(names)
    levels = [
        replace(one, place=TOP) if one.name == main and not one.parent and one.name != PHRASES else one
        for one in levels
    ]
    span = span_of(level for reference in references for level in reference.levels)
    return {key: baseline.make(levels, span, unrelated) for key, baseline in BASELINES.items()}


def partners(names: Iterable[str], seed: int) -> dict[str, str]:
    """The song that stands in as unrelated to each: the next in a shuffled ring, which a new song hardly disturbs."""
    ring = sorted(set(names), key=lambda name: sha256(f"{seed} {name}".encode(errors="replace")).digest())
    return dict(zip(ring, ring[1:] + ring[:1], strict=True)) if len(ring) > 1 else {}
