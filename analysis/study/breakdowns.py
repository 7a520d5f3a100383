"""Agreement within the groups of songs that a metadata column sets apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from analysis.study.gathering import Song
from analysis.study.sample import Sample
from analysis.study.schema import AlgorithmGroup, GroupRow
from analysis.study.song_scores import FIRST_ALGORITHM, HUMANS

MAX_GROUPS = 50
#: Groups times algorithms. Every measure for more would make a report megabytes long.
MAX_ROWS = 160
#: A column of numbers with more values than this is cut at its quartiles.
FEW_NUMBERS = 12
OTHERS, MISSING = "(all others)", "(not given)"


def groupings(songs: Sequence[Song]) -> dict[str, dict[str, list[int]]]:
    """The places of each group's songs, by column. One that differs for nearly every song, such as a path, has none."""
    names = sorted({name for song in songs for name in song.metadata if not name.startswith("_")})
    found = {name: _groups([" ".join(song.metadata.get(name, "").split()) for song in songs]) for name in names}
    return {name: groups for name, groups in found.items() if groups}


def breakdowns(sample: Sample) -> dict[str, list[GroupRow]]:
    """The annotators' scores in each group of each column."""
    return {
        name: [
            {"value": value, "songs": len(rows), **sample.summary(sample.table(HUMANS, rows))}
            for value, rows in groups.items()
        ]
        for name, groups in groupings(sample.songs).items()
    }


def algorithm_breakdowns(sample: Sample, places: Mapping[str, NDArray]) -> dict[str, list[AlgorithmGroup]]:
    """The same for each algorithm, given its place in each song. Past `MAX_ROWS`, only the headline measures."""
    found: dict[str, list[AlgorithmGroup]] = {}
    for name, groups in groupings(sample.songs).items():
        kept = sample if len(groups) * len(places) <= MAX_ROWS else sample.brief
        found[name] = []
        for value, rows in groups.items():
            scores = {one: kept.summary(kept.table(FIRST_ALGORITHM + own, rows)) for one, own in places.items()}
            found[name].append({"value": value, "songs": len(rows), "algorithms": scores})
    return found


def _groups(values: list[str]) -> dict[str, list[int]]:
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, value in enumerate(values):
        rows[value.casefold()].append(row)
    missing = rows.pop("", [])
    groups = {values[members[0]]: members for members in rows.values()}
    try:
        groups = _numeric(groups)
    except ValueError:
        groups = _largest(groups)
    return groups | {MISSING: missing} if groups and missing else groups


def _largest(groups: dict[str, list[int]]) -> dict[str, list[int]]:
    ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    if len(ordered) <= MAX_GROUPS:
        return dict(ordered)
    kept = {value: rows for value, rows in ordered[:MAX_GROUPS] if len(rows) > 1}
    others = sorted(row for _, rows in ordered[len(kept) :] for row in rows)
    return kept | {OTHERS: others} if kept else {}


def _numeric(groups: dict[str, list[int]]) -> dict[str, list[int]]:
    """In order of size. Raises ValueError unless every value is a number."""
    number = {value: float(value) for value in groups}
    if not all(map(isfinite, number.values())):
        raise ValueError("not a number")
    ordered = sorted(groups, key=number.__getitem__)
    if len(ordered) <= FEW_NUMBERS:
        return {value: groups[value] for value in ordered}
    cuts = np.quantile([number[value] for value in ordered for _ in groups[value]], [0.25, 0.5, 0.75])
    quarters: defaultdict[int, list[str]] = defaultdict(list)
    for value, quarter in zip(ordered, cuts.searchsorted([number[value] for value in ordered]).tolist(), strict=True):
        quarters[quarter].append(value)
    return {
        f"{values[0]} to {values[-1]}": sorted(row for value in values for row in groups[value])
        for values in quarters.values()
    }
