"""The formal distance ratio, after Peiszer (2007): one less the share of edits between two sampled label sequences."""

from __future__ import annotations

from math import nan

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.runs import Integers, Overlaps

#: Seconds between samples.
STEP = 1.0
MAX_GROUPS = 2000


def samples_before(times: NDArray, durations: NDArray) -> Integers:
    """How many samples lie before each time. The first is half a step in, or in the middle of shorter music."""
    return np.ceil((times - np.minimum(durations, STEP) / 2) / STEP).astype(np.int64)


def formal_distance_ratios(samples: Overlaps) -> NDArray:
    """For each pair. Groups are renamed, one to one, so that the most samples coincide."""
    from rapidfuzz.distance import Levenshtein

    pairs, owners, first, second, lengths = samples
    starts = owners.searchsorted(np.arange(pairs + 1))
    first, second = _fewer_first(samples, starts[:-1])
    rows, columns = (np.maximum.reduceat(side, starts[:-1]) + 1 for side in (first, second))
    first, second = (np.minimum(side, MAX_GROUPS) for side in (first, second))
    renamed = _renamings(first * columns[owners] + second, lengths, starts, rows, columns)
    first = renamed[(rows.cumsum() - rows)[owners] + first]
    # A single group has only substitutions, and elsewhere their number bounds the search.
    edits, counts = (np.add.reduceat(own, starts[:-1]) for own in (lengths * (first != second), lengths))
    one, other = (side.astype("<u2").repeat(lengths).tobytes().decode("utf-16-le") for side in (first, second))
    searched = ((rows > 1) & (edits > 0) & (columns <= MAX_GROUPS)).nonzero()[0]
    ends = counts.cumsum()
    edits[searched] = [
        Levenshtein.distance(one[start:end], other[start:end], score_cutoff=most)
        for start, end, most in np.array((ends - counts, ends, edits)).T[searched].tolist()
    ]
    return np.where(columns > MAX_GROUPS, nan, 1 - edits / counts)


def _fewer_first(samples: Overlaps, starts: Integers) -> tuple[Integers, Integers]:
    """The two sides of each pair, the one with fewer groups first.

    Ties between renamings must not depend on the arguments' order, so among equals the first difference decides.
    """
    _, owners, first, second, _ = samples
    more = np.maximum.reduceat(first, starts) - np.maximum.reduceat(second, starts)
    places = np.where(first != second, np.arange(len(owners)), len(owners) - 1)
    differing = np.minimum.reduceat(places, starts)
    later = first[differing].astype("u2").byteswap() > second[differing].astype("u2").byteswap()
    swapped = np.where(more, more > 0, later)[owners]
    return np.where(swapped, second, first), np.where(swapped, first, second)


def _renamings(cells: Integers, lengths: Integers, starts: Integers, rows: Integers, columns: Integers) -> Integers:
    """The column that each row of each pair's table gets. `cells` are places in the table, which `lengths` fill."""
    from scipy.optimize import linear_sum_assignment

    found, costs = [], -lengths.astype(float)
    for start, end, height, width in np.array((starts[:-1], starts[1:], rows, columns)).T.tolist():
        if width > MAX_GROUPS:
            found.append(np.zeros(height, np.int64))
        else:
            table = np.bincount(cells[start:end], costs[start:end], height * width)
            found.append(linear_sum_assignment(table.reshape(height, width))[1])
    return np.concatenate(found)
