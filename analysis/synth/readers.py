"""Simulated readers, who differ from a piece's true form in the ways that people differ from one another."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from itertools import groupby

from analysis.readings import Reading
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Structure, lettered


@dataclass(frozen=True, slots=True)
class Reader:
    """`lag` and `jitter` are seconds. `joins` and `splits` are the chances of missing a section or halving one."""

    name: str
    lag: float
    jitter: float
    joins: float = 0.0
    splits: float = 0.0


READERS = (
    Reader("Simulated reader A", lag=0.03, jitter=0.06),
    Reader("Simulated reader B", lag=0.3, jitter=0.25, joins=0.25),
    Reader("Simulated reader C", lag=0.1, jitter=0.15, splits=0.35),
)

_ALSO_CALLED = {"bridge": "inst", "inst": "solo", "outro": "chorus"}


def simulate(truth: Structure, reader: Reader, *, seed: int = 0) -> Reading:
    """A nested reading of `truth`, which has sections, phrases and functions."""
    chance = random.Random(f"{reader.name} {seed}")
    phrases = truth[PHRASES]
    times = [0.0, *(round(t + chance.gauss(reader.lag, reader.jitter), 3) for t in phrases.times[1:-1]), phrases.end]
    runs = [list(run) for _, run in groupby(_hear(truth, reader, chance), key=lambda heard: heard.section)]
    cuts = [*(times[run[0].phrase] for run in runs), phrases.end]
    functions = Level.of(FUNCTIONS, cuts, [run[0].function for run in runs])
    if reader.splits:
        unsure = (
            replace(s, alternatives=(_ALSO_CALLED[s.label],)) if s.label in _ALSO_CALLED else s
            for s in functions.segments
        )
        functions = replace(functions, segments=tuple(unsure))
    sections = Level.of(SECTIONS, cuts, lettered(run[0].group for run in runs))
    structure = Structure((sections, Level.of(PHRASES, times, phrases.labels), functions))
    return Reading(structure, reader.name, provenance={"source": "simulated from the synthesised song's known form"})


@dataclass(frozen=True, slots=True)
class _Heard:
    phrase: int
    section: object
    group: object
    function: str


def _hear(truth: Structure, reader: Reader, chance: random.Random) -> list[_Heard]:
    """The section that the reader puts each phrase in. A kind of section is split wherever it occurs, or nowhere."""
    heard: list[_Heard] = []
    split = {label: chance.random() < reader.splits for label in dict.fromkeys(truth[SECTIONS].labels)}
    for (start, end, section), function in zip(truth[SECTIONS].spans(), truth[FUNCTIONS].segments, strict=True):
        inside = [index for index, time in enumerate(truth[PHRASES].times[:-1]) if start <= time < end]
        if heard and function.label not in ("verse", "chorus") and chance.random() < 2 * reader.joins:
            heard += [replace(heard[-1], phrase=index) for index in inside]
            continue
        for place, index in enumerate(inside):
            half = split[section.label] and 2 * place >= len(inside)
            heard.append(_Heard(index, (start, half), (section.label, half), function.label))
    return heard
