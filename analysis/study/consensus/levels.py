"""Several readings of one song merged into one, on every level."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from math import inf
from operator import itemgetter

from analysis.errors import InputError
from analysis.scheme import LETTERS, NAMES, NO_SCHEME, ON, WITHIN, LevelScheme, Scheme, assumed
from analysis.structure import PHRASES, SAME_TIME, SECTIONS, Boundary, Level, MarkLevel, Structure
from analysis.study.consensus import boundaries, instants, labels
from analysis.study.consensus.ballots import ballots
from analysis.study.consensus.boundaries import MINORITY, WINDOW, Candidate
from analysis.study.consensus.details import with_details


def merge(
    structures: Sequence[Structure],
    scheme: Scheme = NO_SCHEME,
    *,
    window: float = WINDOW,
    subsegments: bool = True,
    nested: bool = True,
) -> Structure:
    """The consensus of `structures`, one for each person, whatever their order, by what `scheme` says of each level.

    Each boundary's `confidence` is its share of the votes, and its `spread` their standard deviation. Boundaries that
    lose on one level go to the next finer one. If the readings have only the top level, `subsegments` adds the level
    within it to hold them. Unless `nested`, a level is made to nest only if most people's do.
    """
    people = _in_order([one for one in structures if not one.empty])
    if not people:
        raise InputError("there is no annotation to merge")
    if len(people) == 1:
        return people[0]
    scheme = scheme or assumed(people)
    names = scheme.ordered(level_names(people))
    parents = _parents(people, names, scheme)
    within = {
        fine: coarse for fine, coarse in parents.items() if _nests(people, coarse, fine, nested and scheme.stated)
    }
    merged: dict[str, Level] = {}
    lost: dict[str, list[Candidate]] = {}
    for name in sorted((name for name in names if scheme[name].place != ON), key=lambda name: _depth(name, parents)):
        finer = [one for fine in [fine for fine in within if within[fine] == name][:1] for one in voters(people, fine)]
        above = within.get(name, "")
        finest = name in parents and name not in parents.values() and scheme[name].kind != NAMES
        merged[name], lost[name] = _level(
            scheme[name],
            voters(people, name),
            window,
            merged.get(above),
            [] if scheme[name].kind == NAMES else lost.get(above, []),
            finer,
            finest=finest,
        )
    form = [name for name in names if scheme.in_hierarchy(name)]
    if subsegments and len(form) == 1 and lost[form[0]] and (child := _child(form[0], scheme)):
        [top] = form
        merged[child.name], _ = _level(child, voters(people, top), window, merged[top], lost[top], finest=True)
        names.insert(names.index(top) + 1, child.name)
    for level in (scheme[name] for name in names if name not in merged):
        merged[level.name] = _on(level, voters(people, level.name), merged.get(level.parent or ""), window)
    return Structure(tuple([merged[name] for name in names]), tuple(_marks(people, scheme, names)))


def _in_order(people: Sequence[Structure]) -> list[Structure]:
    """By their content, so that the order given decides no tie. The boundaries nearly always settle it."""
    ordered = sorted([([level.times for level in one.levels], one) for one in people], key=itemgetter(0))
    runs = ([one for _, one in alike] for _, alike in groupby(ordered, itemgetter(0)))
    return [one for alike in runs for one in (sorted(alike, key=repr) if len(alike) > 1 else alike)]


def _parents(people: Sequence[Structure], names: Sequence[str], scheme: Scheme) -> dict[str, str]:
    """The level that each of `names` lies within, where they have one."""
    everything = Structure(tuple(voters(people, name)[0] for name in names))
    return {fine.name: coarse.name for coarse, fine in scheme.nestings(everything)}


def _depth(name: str, parents: dict[str, str]) -> int:
    return 1 + _depth(parents[name], parents) if name in parents else 0


def _child(top: str, scheme: Scheme) -> LevelScheme | None:
    """The level of letters that can hold the boundaries which lose on `top`."""
    if not scheme.stated:
        return scheme[PHRASES] if top == SECTIONS else None
    return next((one for one in scheme if (one.kind, one.place, one.parent) == (LETTERS, WITHIN, top)), None)


def _marks(people: Sequence[Structure], scheme: Scheme, taken: Sequence[str]) -> Iterator[MarkLevel]:
    for name in scheme.ordered(name for one in people for name in one.mark_names if name not in taken):
        yield instants.merged([level for one in people if (level := one.get_marks(name))], scheme[name].tolerance)


def level_names(structures: Sequence[Structure]) -> list[str]:
    """Every level that anyone has, in the order of the fullest reading."""
    fullest = sorted(structures, key=lambda one: -len(one.levels))
    names = list(dict.fromkeys(name for one in fullest for name in one.names))
    return sorted(names, key=lambda name: name != SECTIONS) if PHRASES in names[:1] else names


def voters(structures: Sequence[Structure], name: str) -> list[Level]:
    return [level for one in structures if (level := one.get(name))]


def _level(
    meaning: LevelScheme,
    levels: Sequence[Level],
    window: float,
    above: Level | None,
    lost: Sequence[Candidate],
    finer: Sequence[Level] = (),
    *,
    finest: bool,
) -> tuple[Level, list[Candidate]]:
    """One level of the consensus, and the minority boundaries that it leaves out."""
    settled = above.times if above else list(boundaries.span(levels))
    candidates = boundaries.tally(levels, settled[0], settled[-1], window)
    inherited, candidates = _inherit(settled[1:-1], candidates, window)
    kept = boundaries.finest(candidates, settled) if finest else boundaries.coarse(candidates, levels, settled)
    times = sorted(settled + [one.time for one in kept])
    kept += [boundaries.at(one.time, levels, window) for one in _apart(lost, times, window)]
    cuts = _cuts(settled[0], [*inherited, *kept], settled[-1])
    level = _labelled(meaning, cuts, levels, window, finer, fine=bool(above))
    taken = set(times)
    left = [one for one in candidates if one.share >= MINORITY and one.time not in taken]
    return level, _apart(left, level.times, window)


def _inherit(
    times: Sequence[float], candidates: Sequence[Candidate], window: float
) -> tuple[list[Candidate], list[Candidate]]:
    """Give each boundary of the level above the nearest candidate's votes. Returns those, and the other candidates."""
    remaining, inherited = {one.time: one for one in candidates}, []
    ranks, places = dict(zip(remaining, count())), [-inf, *sorted(remaining), inf]
    for time in times:
        index = bisect_left(places, time)
        before, after = places[index - 1], places[index]
        index -= (time - before, ranks.get(before, 0)) < (after - time, ranks.get(after, 0))
        if abs(places[index] - time) <= window:
            nearest = remaining.pop(places.pop(index))
            inherited.append(Candidate(time, nearest.marks, nearest.share))
        else:
            inherited.append(Candidate(time, {}, 0.0))
    return inherited, list(remaining.values())


def _apart(candidates: Sequence[Candidate], times: Sequence[float], window: float) -> list[Candidate]:
    return [one for one in candidates if boundaries.distance(times, one.time) > window]


def _cuts(start: float, kept: Sequence[Candidate], end: float) -> tuple[Boundary, ...]:
    inner = {one.time: one for one in reversed(kept)}
    return (Boundary(start), *[inner[time].boundary() for time in sorted(inner)], Boundary(end))


def _on(meaning: LevelScheme, levels: Sequence[Level], parent: Level | None, window: float) -> Level:
    """A level on another's boundaries has its own vote, and shares a boundary with it wherever both have one."""
    start, end = boundaries.span(levels)
    kept = boundaries.coarse(boundaries.tally(levels, start, end, window), levels, [start, end])
    if parent:
        shared, kept = _inherit([time for time in parent.times[1:-1] if start < time < end], kept, window)
        kept += [one for one in shared if one.marks]
    return _labelled(meaning, _cuts(start, kept, end), levels, window)


def _labelled(
    meaning: LevelScheme,
    cuts: tuple[Boundary, ...],
    levels: Sequence[Level],
    window: float,
    finer: Sequence[Level] = (),
    *,
    fine: bool = False,
) -> Level:
    times = [cut.time for cut in cuts]
    votes = [ballots(level, times) for level in levels]
    if meaning.kind == NAMES:
        segments = labels.by_name(votes)
    else:
        segments = labels.by_grouping(votes, levels, times, finer, meaning, fine=fine)
    if levels[0].name == meaning.name:  # A level that is made of a coarser one's votes takes none of its details.
        segments = with_details(segments, times, votes, levels, meaning, window)
    return Level(meaning.name, cuts, tuple(segments))


def _nests(people: Sequence[Structure], coarse: str, fine: str, required: bool) -> bool:
    """Whether `fine` must subdivide `coarse`, or does for most people, unlike a level of, say, instruments."""
    if required or (coarse, fine) == (SECTIONS, PHRASES):
        return True
    pairs = [(one[coarse].times[1:-1], one[fine].times) for one in people if one.get(coarse) and one.get(fine)]
    shared = [boundaries.distance(times, time) <= SAME_TIME for inner, times in pairs for time in inner]
    return 2 * sum(shared) > len(shared)
