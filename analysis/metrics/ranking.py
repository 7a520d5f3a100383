"""The T- and L-measures (McFee, Nieto and Bello 2015; McFee et al. 2017), counted without a matrix of frames.

From a query frame, a hierarchy ranks the other frames by the deepest level at which they meet it. Both measures ask how
many of one hierarchy's ordered pairs the other orders alike. That follows from `counts[r, e, query]`, the number of
other frames that meet the query at depth r or more in the reference and e or more in the estimate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Runs, merged_edges

#: The group of frames that a level leaves out. They meet nothing on that level.
NOWHERE = -1

#: For each level, coarsest first, its tracks: one, unless its segments overlap. All end on the same frame.
Hierarchy = Sequence[Sequence[Runs]]

_BLOCK = 1 << 17


def l_scores(reference: Hierarchy, estimate: Hierarchy, *, max_kinds: float = inf) -> Retrieval:
    """Frames meet where they share a label. Frames with the same labels throughout are one kind, and one query.

    The cost is the square of the kinds, so past `max_kinds` the scores are left undefined.
    """
    tracks = [track for level in (*reference, *estimate) for track in level]
    edges = merged_edges(tracks)
    kinds: dict[tuple[int, ...], int] = {}
    labels = zip(*(track.at(edges[:-1]).tolist() for track in tracks), strict=True)
    weights = np.bincount(np.array([kinds.setdefault(key, len(kinds)) for key in labels], int), edges[1:] - edges[:-1])
    if len(kinds) > max_kinds:
        return Retrieval(nan, nan)
    columns = iter(np.array(list(kinds)).reshape(-1, len(tracks)).T)
    sides = [[[next(columns) for _ in level] for level in side] for side in (reference, estimate)]
    shape = len(reference) + 2, len(estimate) + 2
    totals = np.zeros((2, 2))
    for block in _blocks(len(kinds), len(kinds) + shape[0] * shape[1]):
        counts = _label_counts(_depths(sides[0], block) * shape[1] + _depths(sides[1], block), weights, block, shape)
        totals += _Orderings(counts).full(weights[block])
    return _scores(totals)


def t_scores(reference: Hierarchy, estimate: Hierarchy, window: int | None) -> tuple[Retrieval, Retrieval]:
    """The reduced and the full scores. Frames meet where they share a segment, within `window` frames of the query."""
    total = int(reference[0][0].edges[-1])
    window = total if window is None else min(window, total)
    exact = np.float32 if window <= 2048 and total < 2**23 else float  # Enough to hold every count of pairs.
    totals = np.zeros((2, 2, 2))
    for block in _blocks(total, (len(reference) + 2) * (len(estimate) + 2)):
        frames = np.arange(block.start, block.stop, dtype=exact)
        (left, right), (other_left, other_right) = (_extents(side, frames, window) for side in (reference, estimate))
        counts = np.minimum(left[:, None], other_left)
        counts += np.minimum(right[:, None], other_right)
        orderings, weights = _Orderings(counts), np.ones(len(frames))
        totals += orderings.reduced(weights), orderings.full(weights)
    return _scores(totals[0]), _scores(totals[1])


def _blocks(queries: int, cost: int) -> Iterator[slice]:
    """Queries in batches, so that memory stays small however long the recording."""
    step = max(1, _BLOCK // cost)
    return (slice(start, min(start + step, queries)) for start in range(0, queries, step))


def _depths(levels: list[list[Integers]], block: slice) -> Integers:
    """[query, kind of frame]: the deepest level at which the two share a label."""
    depths = np.zeros((block.stop - block.start, len(levels[0][0])), np.int64)
    for depth, level in enumerate(levels, 1):
        for own, other in product(level, level):
            queries = own[block, None]
            depths[np.where(queries == NOWHERE, NOWHERE - 1, queries) == other] = depth
    return depths


def _label_counts(codes: Integers, weights: NDArray, block: slice, shape: tuple[int, int]) -> NDArray:
    size = len(codes)
    codes = codes * size + np.arange(size)[:, None]
    exact = np.bincount(codes.ravel(), weights[None].repeat(size, 0).ravel(), shape[0] * shape[1] * size)
    exact[codes.diagonal(block.start)] -= 1
    return exact.reshape(*shape, size)[::-1, ::-1].cumsum(0).cumsum(1)[::-1, ::-1]


def _extents(hierarchy: Hierarchy, frames: NDArray, window: int) -> NDArray:
    """[side, depth, query]: how many frames to the left and to the right meet the query at that depth or more."""
    total, first = int(hierarchy[0][0].edges[-1]), int(frames[0])
    extents = np.zeros((2, len(hierarchy) + 2, len(frames)), frames.dtype)
    extents[0, 0], extents[1, 0] = np.minimum(frames, window), np.minimum(total - frames, window) - 1
    for depth in range(len(hierarchy), 0, -1):
        reach = extents[:, depth + 1]
        for edges, groups in hierarchy[depth - 1]:
            inside = np.minimum(np.maximum(edges, first), first + len(frames))
            ends = np.array((-edges[:-1], edges[1:] - 1), frames.dtype)
            ends[:, groups == NOWHERE] = -total
            own = ends.repeat(inside[1:] - inside[:-1], 1)
            own[0] += frames
            own[1] -= frames
            reach = np.maximum(reach, own, out=own)
        np.minimum(reach, extents[:, 0], out=extents[:, depth])
    return extents


class _Orderings:
    """For each query, how many pairs of frames each side puts in order, and how many of those the other does too."""

    def __init__(self, counts: NDArray) -> None:
        self.counts = counts
        self.at_reference, self.at_estimate = counts[:-1] - counts[1:], counts[:-1, :-1] - counts[:-1, 1:]
        self.shallow = self.at_estimate[:-1, :-1] - self.at_estimate[1:, :-1]

    def full(self, weights: NDArray) -> list[tuple[float, float]]:
        """The tallies for precision and recall over all ordered pairs."""
        alike = _products(self.shallow, self.counts[1:-1, 1:-1])
        by_estimate = _products(self.at_estimate[:1, :-1], self.counts[:1, 1:-1])
        by_reference = _products(self.at_reference[:-1, :1], self.counts[1:-1, :1])
        return [_tally(alike, by_estimate, weights), _tally(alike, by_reference, weights)]

    def reduced(self, weights: NDArray) -> list[tuple[float, float]]:
        """The same over pairs that are one depth apart."""
        estimate, reference = self.at_estimate, self.at_reference
        by_estimate = _products(estimate[:1, :-1], estimate[:1, 1:])
        by_reference = _products(reference[:-1, :1], reference[1:, :1])
        return [
            _tally(_products(self.shallow, estimate[1:, 1:]), by_estimate, weights),
            _tally(_products(self.shallow, reference[1:, 1:-1]), by_reference, weights),
        ]


def _products(first: NDArray, second: NDArray) -> NDArray:
    return np.einsum("req,req->q", first, second)


def _tally(alike: NDArray, ordered: NDArray, weights: NDArray) -> tuple[float, float]:
    """The weighted sum of the queries' scores, and the weight of the queries that have one."""
    return np.divide(alike, np.maximum(ordered, 1), dtype=float).dot(weights), weights.dot(ordered > 0)


def _scores(totals: NDArray) -> Retrieval:
    return Retrieval(*(ratio(score, weight) for score, weight in totals.tolist()))
