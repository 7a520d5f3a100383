"""Intervals and tests. The song is the unit: average within a song first, then resample or pair over songs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import erfc, sqrt
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
#: Songs are drawn so many at a time, and summed so many at a time, which keeps both in the processor's cache.
_DRAWN, _SUMMED = 1 << 16, 1024


class Summary(TypedDict):
    """A mean over the songs where a score is defined, and its 95% interval, which needs two songs."""

    mean: float | None
    low: float | None
    high: float | None
    songs: int


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the defined values."""
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def column_means(table: NDArray) -> NDArray:
    """The mean over the first axis of what is not NaN, and NaN where nothing is."""
    if len(table) == 1:
        return table[0] + 0.0
    defined = table == table
    counts = defined.sum(0)
    return np.where(defined, table, 0).sum(0) / np.where(counts, counts, np.nan)


def group_means(table: NDArray, groups: NDArray, count: int) -> NDArray:
    """[group, column]: the `column_means` of the rows in each of `count` groups. `groups` has each row's."""
    width, defined = table.shape[1], table == table
    cells = (groups[:, None] * width + np.arange(width))[defined]
    sums, counts = (np.bincount(cells, weights, count * width) for weights in (table[defined], None))
    return (sums / np.where(counts, counts, np.nan)).reshape(count, width)


def numbers(values: NDArray) -> list[float | None]:
    """Fit for JSON: None in place of NaN."""
    return [value if value == value else None for value in values.tolist()]


def bootstrap(values: Iterable[float | None], *, seed: int = 0) -> Summary:
    """Summarise one value for each song. None is an undefined score."""
    return summarise(np.array(list(values), float)[:, None], seed=seed)[0]


def summarise(table: NDArray, *, seed: int = 0) -> list[Summary]:
    """Summarise each column of a [song, score] table in which NaN is undefined. All columns share the resamples."""
    defined = table == table
    counts, sums = defined.sum(0).tolist(), sum((values.sum(0) for values in _blocks(table)), np.zeros(table.shape[1]))
    limits = interval(_resampled_means(table, defined, seed)) if len(table) > 1 else [(None, None)] * len(counts)
    summaries = []
    for count, total, (low, high) in zip(counts, sums.tolist(), limits, strict=True):
        centre = total / count if count else None
        if centre is None or low is None or high is None or count < 2:
            summaries.append(Summary(mean=centre, low=None, high=None, songs=count))
        else:
            summaries.append(Summary(mean=centre, low=min(low, centre), high=max(high, centre), songs=count))
    return summaries


@lru_cache(maxsize=1)
def resamples(songs: int, seed: int) -> NDArray:
    """[resample, song]: how often each song is drawn. The last, a kilobyte a song, is kept for the next table."""
    resamples.cache_clear()
    counts = np.empty((RESAMPLES, songs), np.uint8)
    random, step = np.random.default_rng(seed), max(1, _DRAWN // songs)
    for done in range(0, RESAMPLES, step):
        draws = random.integers(songs, size=(min(step, RESAMPLES - done), songs))
        draws += songs * np.arange(len(draws))[:, None]
        counts[done : done + step] = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    return counts


def resampled_sums(tables: Sequence[NDArray], seed: int) -> list[NDArray]:
    """[resample, column] for each of some [song, column] tables of the same songs. NaN counts as 0."""
    counts = resamples(len(tables[0]), seed)
    sums = [np.zeros((RESAMPLES, table.shape[1])) for table in tables]
    for place, blocks in enumerate(zip(*map(_blocks, tables), strict=True)):
        drawn = counts[:, place * _SUMMED : (place + 1) * _SUMMED].astype(float)
        for total, values in zip(sums, blocks, strict=True):
            total += drawn @ values
    return sums


def _blocks(table: NDArray) -> Iterator[NDArray]:
    """Its rows, a few at a time, with 0 for NaN."""
    for start in range(0, len(table), _SUMMED):
        block = table[start : start + _SUMMED]
        yield np.where(block == block, block, 0.0)


def interval(estimates: NDArray) -> Sequence[tuple[float | None, float | None]]:
    """The 2.5th and 97.5th percentiles of each column, leaving out NaN."""
    ordered, counts = np.sort(estimates, 0), (~np.isnan(estimates)).sum(0)
    tail, columns = (counts * 0.025).astype(int), np.arange(len(counts))
    lows, highs = ordered[tail, columns].tolist(), ordered[counts - 1 - tail, columns].tolist()
    return [(low, high) if low == low else (None, None) for low, high in zip(lows, highs, strict=True)]


def _resampled_means(table: NDArray, defined: NDArray, seed: int) -> NDArray:
    # Most columns are defined for the same songs, and those are counted once.
    kinds: dict[bytes, int] = {}
    firsts, places = np.unique(
        [kinds.setdefault(own.tobytes(), i) for i, own in enumerate(defined.T)], return_inverse=True
    )
    sums, counts = resampled_sums([table, defined[:, firsts.astype(int)]], seed)
    with np.errstate(invalid="ignore"):
        return sums / counts[:, places]


def wilcoxon(first: ArrayLike, second: ArrayLike) -> float | None:
    """The two-sided p of Wilcoxon's signed-rank test, over the songs where both are defined. Zeros are dropped.

    Exact up to 50 differences, then the normal approximation. This is SciPy's result except with ties, which scores
    often have: there SciPy tries every sign up to 13 differences, taking seconds for a leaderboard, and approximates.
    """
    differences = np.round(np.array(first, float) - np.array(second, float), 10)
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return None
    differences = differences[differences != 0]
    _, size, ties = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (2 * ties.cumsum() - ties + 1)[size]  # Doubled, so that the mean rank of a tie is whole.
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    if len(ranks) > 50:
        return erfc((ranks.sum() - 2 * smaller) / sqrt(2 * np.square(ranks, dtype=float).sum()))
    chances = np.zeros(smaller + 1)
    chances[0] = 0.5 ** len(ranks)
    for rank in ranks:
        chances[rank:] += chances[:-rank]
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction of a family of tests. An undefined test is no part of the family."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        corrected[index] = highest = max(highest, min(1.0, p * (len(ranked) - rank)))
    return corrected
