"""The T- and L-measures (McFee, Nieto and Bello 2015; McFee et al. 2017), counted without a matrix of frames.

From a query frame, a hierarchy ranks the other frames by the deepest level at which they meet it. Both measures ask how
many of one hierarchy's ordered pairs the other orders alike. That follows from the number of other frames that meet
the query at each two depths, one in the reference and one in the estimate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Runs, merged_edges, totals

#: The group of frames that a level leaves out. They meet nothing on that level.
NOWHERE = -1

_BLOCK = 1 << 17


class Hierarchy:
    """For each level, coarsest first, its tracks: one, unless its segments overlap. All end on the same frame.

    It keeps what depends on it alone, for the next comparison.
    """

    def __init__(self, levels: Sequence[Sequence[Runs]]) -> None:
        self.levels, self.depth, self.frames = levels, len(levels), int(levels[0][0].edges[-1])
        self._last: tuple[tuple[slice, int], _Surroundings] | None = None

    @cached_property
    def kinds(self) -> tuple[Runs, list[list[Integers]]]:
        """Frames with the same label on every track are one kind. Gives their runs and, for each level and track, two
        rows of each kind's label. These differ only for frames that are left out, which so match no frame.
        """
        tracks = [track for level in self.levels for track in level]
        edges, kinds = merged_edges(tracks), dict[tuple[int, ...], int]()
        labels = zip(*(track.at(edges[:-1]).tolist() for track in tracks), strict=True)
        runs = Runs(edges, np.array([kinds.setdefault(key, len(kinds)) for key in labels], np.int64))
        table = np.array(list(kinds), np.int32).reshape(-1, len(tracks)).T
        columns = iter(np.array((table, table - (table == NOWHERE))).swapaxes(0, 1))
        return runs, [[next(columns) for _ in level] for level in self.levels]

    def surroundings(self, block: slice, window: int) -> _Surroundings:
        if self._last is None or self._last[0] != (block, window):
            left, right = _extents(self, block, window)
            self._last = (block, window), _Surroundings(left, right, _Ordered.of(left + right))
        return self._last[1]


class _Ordered(NamedTuple):
    """[reduced or full, query]: the pairs of frames that one side puts in order, or 1 if none; and whether any."""

    pairs: NDArray
    some: NDArray

    @classmethod
    def of(cls, sizes: NDArray) -> _Ordered:
        """From [depth, query], the frames at that depth or more. The reduced pairs are those just one depth apart."""
        exactly = sizes[:-1] - sizes[1:]
        full = np.einsum("dq,dq->q", exactly, sizes[1:])
        pairs = np.array((full - np.einsum("dq,dq->q", exactly[:-1], sizes[2:]), full), float)
        return cls(np.maximum(pairs, 1), pairs > 0)


class _Surroundings(NamedTuple):
    """[depth, query]: how many frames to the left and to the right meet the query at that depth or more."""

    left: NDArray
    right: NDArray
    ordered: _Ordered


def l_scores(reference: Hierarchy, estimate: Hierarchy, *, max_kinds: float = inf) -> Retrieval:
    """Frames meet where they share a label. Frames of the same kind on both sides are one query.

    The cost is the square of these kinds, so past `max_kinds` the scores are left undefined.
    """
    (runs, labels), (other_runs, other_labels) = reference.kinds, estimate.kinds
    edges = merged_edges((runs, other_runs))
    kinds, weights = totals(runs.at(edges[:-1]) << 32 | other_runs.at(edges[:-1]), edges[1:] - edges[:-1])
    if len(kinds) > max_kinds:
        return Retrieval(nan, nan)
    shape = reference.depth + 1, estimate.depth + 1
    scores, queries = np.zeros((2, 2))
    for block in _blocks(len(kinds), len(kinds) + shape[0] * shape[1]):
        codes = _depths(labels, kinds >> 32, block) * shape[1] + _depths(other_labels, kinds & 0xFFFFFFFF, block)
        counts = _label_counts(codes, weights, block, shape[0] * shape[1])
        pairs = np.einsum("sqc,qc->sq", counts @ _ranks_above(*shape), counts)
        scores += (pairs[0] / np.maximum(pairs[1:], 1)).dot(weights[block])
        queries += (pairs[1:] > 0).dot(weights[block])
    return Retrieval(*map(ratio, scores.tolist(), queries.tolist()))


def t_scores(reference: Hierarchy, estimate: Hierarchy, window: int | None) -> tuple[Retrieval, Retrieval]:
    """The reduced and the full scores. Frames meet where they share a segment, within `window` frames of the query."""
    window = reference.frames if window is None else min(window, reference.frames)
    scores, queries = np.zeros((2, 2, 2))  # [precision or recall, reduced or full]
    for block in _blocks(reference.frames, (reference.depth + 1) * (estimate.depth + 1)):
        one, other = reference.surroundings(block, window), estimate.surroundings(block, window)
        found = [[np.count_nonzero(some) for some in side.ordered.some] for side in (other, one)]
        queries += found
        if not (any(found[0]) and any(found[1])):
            continue
        counts = np.minimum(one.left[:, None], other.left)  # [r, e, query]: at depths r and e, or deeper.
        counts += np.minimum(one.right[:, None], other.right)
        rows = counts[:-1] - counts[1:]
        exactly = rows[:, :-1] - rows[:, 1:]
        alike = _products(exactly, counts[1:, 1:])
        further = _products(exactly[:, :-1], counts[1:, 2:]), _products(exactly[:-1], counts[2:, 1:])
        for row, side, apart in zip(scores, (other, one), further, strict=True):
            row += (np.array((alike - apart, alike)) / side.ordered.pairs).sum(1)
    reduced, full = (Retrieval(*map(ratio, *pair)) for pair in zip(scores.T.tolist(), queries.T.tolist(), strict=True))
    return reduced, full


def _blocks(queries: int, cost: int) -> Iterator[slice]:
    """Queries in batches, so that memory stays small however long the recording."""
    step = max(1, _BLOCK // cost)
    return (slice(start, min(start + step, queries)) for start in range(0, queries, step))


def _depths(levels: list[list[Integers]], kinds: Integers, block: slice) -> NDArray:
    """[query, kind of frame]: the deepest level at which the two share a label."""
    depths = np.zeros((block.stop - block.start, len(kinds)), np.int16)
    for depth, level in enumerate(levels, 1):
        for own, other in product(level, level):
            np.putmask(depths, own[0, kinds[block], None] == other[1, kinds], depth)
    return depths


def _label_counts(codes: NDArray, weights: NDArray, block: slice, cells: int) -> NDArray:
    """[query, code of two depths]: how many other frames meet the query at exactly those."""
    size = len(codes)
    codes = codes + np.arange(0, size * cells, cells)[:, None]
    exact = np.bincount(codes.ravel(), weights[None].repeat(size, 0).ravel(), size * cells)
    exact[codes.diagonal(block.start)] -= 1
    return exact.reshape(size, cells)


@lru_cache(maxsize=4)
def _ranks_above(rows: int, columns: int) -> NDArray:
    """[on both sides, in the estimate, in the reference; code; code]: 1 where the first code is the deeper."""
    reference, estimate = (np.greater.outer(own, own) for own in np.divmod(np.arange(rows * columns), columns))
    return np.array((reference & estimate, estimate, reference), float)


def _extents(hierarchy: Hierarchy, block: slice, window: int) -> NDArray:
    """[left or right, depth, query]"""
    total = hierarchy.frames
    exact = np.float32 if window <= 2048 and total < 2**23 else float  # Enough to hold every count of pairs.
    frames = np.arange(block.start, block.stop, dtype=exact)
    extents = np.empty((2, hierarchy.depth + 1, len(frames)), exact)
    extents[0, 0], extents[1, 0] = np.minimum(frames, window), np.minimum(total - frames, window) - 1
    reach = np.zeros((2, len(frames)), exact)
    for depth in range(hierarchy.depth, 0, -1):
        for edges, groups in hierarchy.levels[depth - 1]:
            inside = np.minimum(np.maximum(edges, block.start), block.stop)
            ends = np.array((-edges[:-1], edges[1:] - 1), exact)
            ends[:, groups == NOWHERE] = -total
            own = ends.repeat(inside[1:] - inside[:-1], 1)
            own[0] += frames
            own[1] -= frames
            reach = np.maximum(reach, own, out=own)
        np.minimum(reach, extents[:, 0], out=extents[:, depth])
    return extents


def _products(first: NDArray, second: NDArray) -> NDArray:
    return np.einsum("req,req->q", first, second)
