"""Where a song's readings differ, and how. A place is reported once, on the coarsest level that shows it."""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any

from analysis.metrics import DEFAULT, Protocol, normalise
from analysis.metrics.aligned import Aligned
from analysis.metrics.boundaries import SLACK, nearest
from analysis.metrics.spans import span_of
from analysis.scheme import FREE, MARKS, NAMES, Attribute, LevelScheme, Scheme
from analysis.seconds import clock
from analysis.structure import Structure
from analysis.study.consensus import instants

KINDS = {
    "timing": "Timing",
    "missing": "Missing boundary",
    "level": "Another level",
    "grouping": "Grouping",
    "naming": "Naming",
    "attribute": "Attribute",
    "mark": "Missing mark",
}

#: Marks within WIDE seconds can be one boundary, and within TIGHT seconds they agree on its time.
TIGHT, WIDE = 0.5 + SLACK, 3.0 + SLACK

#: One boundary: the time at which each reading that has it put it.
Cluster = dict[int, float]
#: Where a stretch between boundaries starts, and the segment that each reading has there.
Stretch = tuple[float, dict[int, int]]
#: The same, with where it ends after where it starts.
Between = tuple[float, float, dict[int, int]]

#: How many earlier uses of a label are tried as the thing that a stretch repeats.
_TRIES = 8


@dataclass(frozen=True, slots=True)
class Disagreement:
    """`sides` are groups of readings, by index, and `views` says what each group did."""

    kind: str
    level: str
    start: float
    end: float
    text: str
    sides: tuple[tuple[int, ...], ...]
    views: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def disagreements(structures: Sequence[Structure], protocol: Protocol = DEFAULT) -> list[Disagreement]:
    """Every difference between the readings on the levels that two or more share, in time order."""
    scheme = protocol.on(structures).scheme
    levels = [level for structure in structures for level in structure.levels]
    span = span_of(levels) if levels else (0.0, 0.0)
    readings = [{level.name: Aligned(level, span, protocol) for level in each.levels} for each in structures]
    forms = [{name: level for name, level in reading.items() if scheme.in_hierarchy(name)} for reading in readings]
    deepest_first = sorted(map(scheme.hierarchy, structures), key=lambda form: -len(form))
    names = dict.fromkeys(level.name for level in (*chain(*deepest_first), *levels))
    found = list(_of_marks(structures, scheme))
    in_form: list[float] = []
    for name in names:
        shared = {index: reading[name] for index, reading in enumerate(readings) if name in reading}
        if len(shared) < 2:
            continue
        reported = [] if scheme[name].place == FREE else in_form
        clusters = _clusters(shared)
        fresh = [cluster for cluster in clusters if not _any_within(reported, cluster)]
        for cluster in fresh:
            differences = [*_timing(name, cluster), *_absences(name, cluster, shared, forms)]
            found += differences
            for time in cluster.values() if differences else ():
                insort(reported, time)
        stretches = list(_stretches(shared, clusters, span))
        found += _joined(_label_differences(scheme[name], shared, stretches))
        for attribute in scheme[name].attributes:
            found += _joined(_attribute_differences(name, attribute, shared, stretches))
    return sorted(found, key=lambda each: each.start)


def _clusters(shared: dict[int, Aligned]) -> list[Cluster]:
    """Join neighbouring marks, closest first, while no reading has two in a cluster and it stays within WIDE."""
    marks = sorted((time, index) for index, level in shared.items() for time in level.interior)
    firsts, lasts = list(range(len(marks))), list(range(len(marks)))
    clusters = {position: {index: time} for position, (time, index) in enumerate(marks)}
    for position in sorted(range(len(marks) - 1), key=lambda at: marks[at + 1][0] - marks[at][0]):
        first, last = firsts[position], lasts[position + 1]
        if marks[last][0] - marks[first][0] <= WIDE and clusters[first].keys().isdisjoint(clusters[position + 1]):
            clusters[first] |= clusters.pop(position + 1)
            firsts[last], lasts[first] = first, last
    return list(clusters.values())


def _any_within(times: list[float], cluster: Cluster) -> bool:
    return bool(times) and any(abs(times[nearest(times, time)] - time) <= TIGHT for time in cluster.values())


def _timing(name: str, cluster: Cluster) -> Iterator[Disagreement]:
    start, end = min(cluster.values()), max(cluster.values())
    if end - start > TIGHT:
        views = {index: "earlier" if time < (start + end) / 2 else "later" for index, time in cluster.items()}
        yield _split("timing", name, start, end, f"The same boundary, placed {end - start:.1f} s apart", views)


def _absences(
    name: str, cluster: Cluster, shared: dict[int, Aligned], readings: list[dict[str, Aligned]]
) -> Iterator[Disagreement]:
    start, end = min(cluster.values()), max(cluster.values())
    owner, time = next(iter(cluster.items()))
    elsewhere = {index: _other_level(name, time, readings[owner], readings[index]) for index in shared.keys() - cluster}
    if moved := {index: f"on {level}" for index, level in elsewhere.items() if level}:
        views = dict.fromkeys(cluster, f"on {name}") | moved
        yield _split(
            "level", name, start, end, "The same boundary, but coarser in some annotations than in others", views
        )
    if absent := {index: "no boundary" for index, level in elsewhere.items() if not level}:
        text = f"A boundary in {len(shared) - len(absent)} of {len(shared)} annotations"
        yield _split("missing", name, start, end, text, dict.fromkeys([*cluster, *moved], "boundary") | absent)


def _other_level(name: str, time: float, owner: dict[str, Aligned], reading: dict[str, Aligned]) -> str | None:
    """The level on which `reading` has the owner's boundary, if it has a mark there that answers to no other."""
    for other, level in reading.items():
        if other == name or name not in owner:
            continue
        position = nearest(level.times, time)
        mark, own = level.times[position], owner.get(other, owner[name]).times
        rival = own[nearest(own, mark)]
        answers = abs(rival - time) <= TIGHT or abs(mark - time) <= abs(mark - rival)
        if 0 < position < len(level.labels) and abs(mark - time) <= WIDE and answers:
            return other
    return None


def _stretches(shared: dict[int, Aligned], clusters: list[Cluster], span: tuple[float, float]) -> Iterator[Between]:
    cuts = [(span[0], span[0]), *((min(c.values()), max(c.values())) for c in clusters), (span[1], span[1])]
    for (_, start), (end, _) in pairwise(cuts):
        if end - start > TIGHT:
            middle = (start + end) / 2
            yield start, end, {index: bisect_right(level.times, middle) - 1 for index, level in shared.items()}


def _attribute_differences(
    name: str, attribute: Attribute, shared: dict[int, Aligned], stretches: list[Between]
) -> Iterator[Disagreement]:
    values = {index: level.values(attribute) for index, level in shared.items()}
    for start, end, segments in stretches:
        views = {index: ", ".join(sorted(given)) for index, at in segments.items() if (given := values[index][at])}
        if len(set(views.values())) > 1:
            yield _split("attribute", name, start, end, f"Different {attribute.name}", views)


def _of_marks(structures: Sequence[Structure], scheme: Scheme) -> Iterator[Disagreement]:
    for level in (level for level in scheme if level.kind == MARKS):
        shared = {index: own for index, each in enumerate(structures) if (own := each.get_marks(level.name))}
        people = list(shared)
        for group in instants.gathered(list(shared.values()), level.tolerance):
            times = [mark.time for mark in group.values()]
            where = level.name, min(times), max(times)
            labels = {people[person]: normalise(mark.label) for person, mark in group.items()}
            if len(group) < len(shared):
                views = {index: "mark" if index in labels else "no mark" for index in shared}
                yield _split("mark", *where, f"A mark in {len(group)} of {len(shared)} annotations", views)
            yield from _naming(*where, {index: label for index, label in labels.items() if label})


def _naming(name: str, start: float, end: float, named: dict[int, str]) -> Iterator[Disagreement]:
    if len(names := sorted(set(named.values()))) > 1:
        yield _split("naming", name, start, end, f"Named {' or '.join(names)}", named)


def _label_differences(
    meaning: LevelScheme, shared: dict[int, Aligned], stretches: list[Between]
) -> Iterator[Disagreement]:
    """Names are compared as they are, and letters only by what they group."""
    name = meaning.name
    seen: set[tuple[str | None, ...]] = set()
    uses: defaultdict[tuple[int, str], list[Stretch]] = defaultdict(list)
    for start, end, segments in stretches:
        labels = tuple(shared[index].labels[segment] for index, segment in segments.items())
        named = {index: label for index, label in zip(segments, labels, strict=True) if label}
        if meaning.kind == NAMES:
            yield from _naming(name, start, end, named)
        elif labels not in seen:
            earlier = sorted((use for key in named.items() for use in uses[key][:_TRIES]), key=itemgetter(0))
            yield from _grouping(name, start, end, shared, segments, earlier)
            seen.add(labels)
            for key in named.items():
                uses[key].append((start, segments))


def _grouping(
    name: str,
    start: float,
    end: float,
    shared: dict[int, Aligned],
    segments: dict[int, int],
    earlier: list[Stretch],
) -> Iterator[Disagreement]:
    """The first earlier stretch that some readings call the same as this one, and others do not."""
    for time, others in earlier:
        labels = {
            index: (level.labels[segments[index]], level.labels[others[index]]) for index, level in shared.items()
        }
        views = {index: "same" if a == b else "different" for index, (a, b) in labels.items() if a and b}
        if len(set(views.values())) > 1 and all(segments[index] != others[index] for index in views):
            yield _split("grouping", name, start, end, f"The same as {clock(time)} to some, but not to others", views)
            return


def _split(kind: str, level: str, start: float, end: float, text: str, views: dict[int, str]) -> Disagreement:
    sides: dict[str, list[int]] = {}
    for index, view in views.items():
        sides.setdefault(view, []).append(index)
    return Disagreement(kind, level, start, end, text, tuple(tuple(sorted(side)) for side in sides.values()), (*sides,))


def _joined(differences: Iterator[Disagreement]) -> list[Disagreement]:
    """One difference for a run of stretches that differ in the same way."""
    joined: list[Disagreement] = []
    for each in differences:
        if (
            joined
            and each.start - joined[-1].end <= WIDE
            and replace(each, start=joined[-1].start) == replace(joined[-1], end=each.end)
        ):
            joined[-1] = replace(joined[-1], end=each.end)
        else:
            joined.append(each)
    return joined
