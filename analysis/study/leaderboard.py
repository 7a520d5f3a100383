"""Algorithms against the annotators. Those that are ranked together are scored on the same songs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import METRICS, Protocol
from analysis.study.algorithms import details
from analysis.study.baselines import BASELINES
from analysis.study.breakdowns import algorithm_breakdowns
from analysis.study.columns import Column, leading
from analysis.study.gathering import Gathered
from analysis.study.sample import Sample
from analysis.study.schema import AlgorithmRow, Coverage, Leaderboard, PairedTest
from analysis.study.song_scores import FIRST_ALGORITHM, HUMANS
from analysis.study.statistics import Summary, column_means, holm, numbers, summarise, wilcoxon
from analysis.study.variants import VARIANT_METRICS


def leaderboards(scores: Gathered, protocol: Protocol, seed: int) -> list[Leaderboard]:
    """Usually one board. An algorithm that would cost the others half their songs goes on another."""
    songs = [song for song in scores.songs if song.annotators]
    covered: defaultdict[str, set[int]] = defaultdict(set)
    for index, song in enumerate(songs):
        for name in song.algorithms:
            covered[name].add(index)
    failed = Counter(name for song in songs for name in song.failed if name not in song.algorithms)
    coverage: dict[str, Coverage] = {
        name: {
            "scored": len(covered[name]),
            "failed": failed[name],
            "not_run": len(songs) - len(covered[name]) - failed[name],
        }
        for name in sorted({*covered, *failed})
    }
    boards = []
    for names, shared in _groups(covered):
        chosen = [songs[index] for index in sorted(shared)]
        levels = tuple(protocol.scheme.ordered(level for song in chosen for level in song.levels))
        sample = Sample.of(scores, chosen, levels, protocol, seed)
        boards.append(_board(sample, {name: coverage[name] for name in sorted(names)}))
    return boards


def _groups(covered: dict[str, set[int]]) -> Iterator[tuple[list[str], set[int]]]:
    waiting = sorted(covered, key=lambda name: (-len(covered[name]), name))
    while waiting:
        names, shared, most = [], covered[waiting[0]], len(covered[waiting[0]])
        for name in waiting:
            if 2 * len(shared & covered[name]) >= most:
                names.append(name)
                shared = shared & covered[name]
        waiting = [name for name in waiting if name not in names]
        yield names, shared


def _board(sample: Sample, coverage: dict[str, Coverage]) -> Leaderboard:
    places = {name: np.array([song.algorithms.index(name) for song in sample.songs]) for name in coverage}
    breakdowns = algorithm_breakdowns(sample, places)
    rows = {"humans": HUMANS} | {name: row for row, name in enumerate(BASELINES, 1)}
    humans, *baselines = (sample.summary(sample.table(row)) for row in rows.values())
    brief = sample.brief
    entries: list[AlgorithmRow] = [
        {
            "name": name,
            **coverage[name],
            **sample.summary(sample.table(FIRST_ALGORITHM + own)),
            "best_of_variants": _best(sample, own),
            **details(brief, name, own),
        }
        for name, own in places.items()
    ]
    if sample.columns[0].level:
        entries = _best_first(entries, leading(humans, sample.columns[0].level))
    tables = {name: brief.table(FIRST_ALGORITHM + own) for name, own in places.items()}
    yardsticks = {name: brief.table(row) for name, row in rows.items()}
    return {
        "songs": len(sample.songs),
        "entries": entries,
        "humans": humans,
        "human_distributions": brief.distributions(yardsticks["humans"]),
        "baselines": dict(zip(BASELINES, baselines, strict=True)),
        "tests": [test for column in brief.columns for test in _tests(brief, column, tables, yardsticks)],
        "song_names": [[song.name, song.title] for song in sample.songs],
        "breakdowns": breakdowns,
    }


def ranked(board: Mapping[str, Any], column: Column) -> list[AlgorithmRow]:
    """The board's entries, best first."""
    return _best_first(board["entries"], column)


def _best_first(entries: list[AlgorithmRow], column: Column) -> list[AlgorithmRow]:
    means = {entry["name"]: (column.of(entry) or {}).get("mean") for entry in entries}
    sign = 1 if column.metric in METRICS and METRICS[column.metric].lower_is_better else -1
    return sorted(entries, key=lambda entry: (means[entry["name"]] is None, sign * (means[entry["name"]] or 0)))


def _best(sample: Sample, places: NDArray) -> dict[str, Summary] | None:
    table = sample.scores.best_variants.table(sample.numbers, places, VARIANT_METRICS)
    if np.isnan(table).all():
        return None
    return dict(zip(VARIANT_METRICS, summarise(table, seed=sample.seed), strict=True))


def _tests(
    sample: Sample, column: Column, algorithms: dict[str, NDArray], yardsticks: dict[str, NDArray]
) -> list[PairedTest]:
    """One family: on this measure, each algorithm against each other one, the annotators and each baseline."""
    place = sample.columns.index(column)
    entries = [("algorithm", name, table[:, place]) for name, table in algorithms.items()]
    others = [("yardstick", name, table[:, place]) for name, table in yardsticks.items()]
    tests: list[PairedTest] = []
    for (_, first, one), (kind, second, other) in (*combinations(entries, 2), *product(entries, others)):
        if (p := wilcoxon(one, other)) is None:
            continue
        differences = (one - other)[:, None]
        tests.append(
            {
                "level": column.level,
                "metric": column.metric,
                "first": first,
                "second": second,
                "second_kind": kind,
                "songs": int((~np.isnan(differences)).sum()),
                "difference": numbers(column_means(differences))[0],
                "p": p,
                "p_holm": p,
            }
        )
    for test, corrected in zip(tests, holm([test["p"] for test in tests]), strict=True):
        test["p_holm"] = cast(float, corrected)  # Only an undefined p has no corrected one.
    return tests
