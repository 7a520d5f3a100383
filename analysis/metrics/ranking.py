"""The T- and L-measures (McFee, Nieto and Bello 2015; McFee et al. 2017), counted without a matrix of frames.

From a query frame, a hierarchy ranks the other frames by the deepest level at which they meet it. Both measures ask how
many of one hierarchy's ordered pairs the other orders alike. That follows from the number of other frames that meet
the query at each two depths, one in the reference and one in the estimate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Runs, changes, distinct

#: The group of frames that a level leaves out. They meet nothing on that level.
NOWHERE = -1

_BLOCK = 1 << 17


class Hierarchy:
    """For each level, coarsest first, its tracks: one, unless its segments overlap. All end on the same frame."""

    def __init__(self, levels: Sequence[Sequence[Runs]]) -> None:
        self.levels, self.depth, self.frames = levels, len(levels), levels[0][0].edges.item(-1)
        self.tracks = [track for level in levels for track in level]
        #: The depth of each track.
        self.layout = tuple([depth for depth, level in enumerate(levels, 1) for _ in level])
        #: If not, all frames meet at the same depth, and it puts none in order.
        self.divided = max([len(track.groups) for track in self.tracks]) > 1


#: A reference and an estimate.
Pair = tuple[Hierarchy, Hierarchy]


def l_scores(pairs: Sequence[Pair], *, max_kinds: float = inf) -> Retrieval:
    """For each pair. Frames meet where they share a label, and those with the same labels on every track are one kind.

    The cost is the square of these kinds, so past `max_kinds` the scores are left undefined.
    """
    alike = defaultdict(list)
    for index, (reference, estimate) in enumerate(pairs):
        alike[reference.layout, estimate.layout].append(index)
    scores = np.full((2, len(pairs)), nan)
    for layouts, indexes in alike.items():
        labels, weights, counts = _kinds([pairs[index] for index in indexes])
        starts = counts.cumsum() - counts
        for chosen in _similar(counts, max_kinds):
            places = np.arange(counts[chosen[-1]])
            kinds = np.where(places < counts[chosen, None], starts[chosen, None] + places, -1)
            scores[:, np.take(indexes, chosen)] = _l_scores(layouts, labels[:, kinds], weights[kinds])
    return Retrieval(*scores)


def _kinds(pairs: Sequence[Pair]) -> tuple[NDArray, NDArray, Integers]:
    """[track, kind]: its label; the frames of each kind; and how many kinds each pair has. A last one is empty."""
    frames = np.array([reference.frames for reference, _ in pairs])
    offsets = frames.cumsum() - frames
    tracks = []
    for own in zip(*(reference.tracks + estimate.tracks for reference, estimate in pairs), strict=True):
        ends = np.concatenate([track.edges[1:] for track in own]) + offsets.repeat([len(track.groups) for track in own])
        tracks.append((ends, np.concatenate([track.groups for track in own])))
    edges = distinct(np.concatenate([[0], *(ends for ends, _ in tracks)]))
    labels = np.array([groups.repeat(np.diff(edges.searchsorted(ends), prepend=0)) for ends, groups in tracks])
    labels = labels.astype(np.int16 if labels.max(initial=0) < 2**15 else np.int32)
    owners = offsets.searchsorted(edges[:-1], "right") - 1
    order = np.lexsort((*labels, owners))
    labels, owners = labels[:, order], owners[order]
    firsts = np.logical_or.reduce([changes(owners), *map(changes, labels)]).nonzero()[0]
    weights = np.append(np.add.reduceat((edges[1:] - edges[:-1])[order], firsts), 0.0)
    labels = np.concatenate((labels[:, firsts], np.zeros((len(labels), 1), labels.dtype)), 1)
    return labels, weights, np.bincount(owners[firsts], minlength=len(pairs))


def _similar(counts: Integers, most: float) -> Iterator[list[int]]:
    """The pairs that have from one to `most` kinds, in small groups with about as many. The last has the most."""
    chosen: list[int] = []
    for count, index in sorted((count, index) for index, count in enumerate(counts.tolist()) if 0 < count <= most):
        if chosen and (len(chosen) + 1) * count**2 > _BLOCK:
            yield chosen
            chosen = []
        chosen.append(index)
    if chosen:
        yield chosen


def _l_scores(layouts: tuple[tuple[int, ...], tuple[int, ...]], labels: NDArray, weights: NDArray) -> NDArray:
    """[precision or recall, pair], from the `labels` [track, pair, kind] and the frames of each [pair, kind]."""
    rows, columns = layouts[0][-1] + 1, layouts[1][-1] + 1
    reference, estimate = labels[: len(layouts[0])], labels[len(layouts[0]) :]
    scores, queries = np.zeros((2, 2, len(weights)))
    for block in _blocks(weights.shape[1], weights.size + rows * columns):
        codes = _depths(layouts[0], reference, block) * np.int16(columns) + _depths(layouts[1], estimate, block)
        counts = _label_counts(codes, weights, block, rows * columns)
        ordered = np.einsum("sqc,qc->sq", counts @ _ranks_above(rows, columns), counts).reshape(3, len(weights), -1)
        scores += np.einsum("spq,pq->sp", ordered[0] / np.maximum(ordered[1:], 1), weights[:, block])
        queries += ((ordered[1:] > 0) * weights[:, block]).sum(2)
    return np.minimum(ratio(scores, queries), 1.0)


def _depths(layout: tuple[int, ...], labels: NDArray, block: slice) -> NDArray:
    """[pair, query, kind of frame]: the deepest level at which the two share a label."""
    others = labels - (labels == NOWHERE)  # Frames that are left out so match no frame.
    depths = None
    for (depth, own), (level, other) in product(zip(layout, labels, strict=True), zip(layout, others, strict=True)):
        if depth == level:
            met = (own[:, block, None] == other[:, None]).view(np.uint8)
            met *= depth
            depths = met if depths is None else np.maximum(depths, met, out=met)
    assert depths is not None
    return depths


def _label_counts(codes: NDArray, weights: NDArray, block: slice, cells: int) -> NDArray:
    """[query of any pair, code of two depths]: how many other frames meet the query at exactly those."""
    pairs, size, _ = codes.shape
    codes = codes + np.arange(0, pairs * size * cells, cells).reshape(pairs, size, 1)
    exact = np.bincount(codes.ravel(), weights.repeat(size, 0).ravel(), pairs * size * cells)
    exact[codes.diagonal(block.start, 1, 2)] -= 1
    return exact.reshape(-1, cells)


@lru_cache(maxsize=4)
def _ranks_above(rows: int, columns: int) -> NDArray:
    """[on both sides, in the estimate, in the reference; code; code]: 1 where the first code is the deeper."""
    reference, estimate = (np.greater.outer(own, own) for own in np.divmod(np.arange(rows * columns), columns))
    return np.array((reference & estimate, estimate, reference), float)


def _blocks(queries: int, cost: int) -> Iterator[slice]:
    """Queries in batches, so that memory stays small however long the recording."""
    step = max(1, _BLOCK // cost)
    return (slice(start, min(start + step, queries)) for start in range(0, queries, step))


class _Surroundings(NamedTuple):
    """How one hierarchy sees some queries.

    `extents` is [left or right, depth, query]: how many frames on that side meet the query at that depth or more.
    `pairs` is [reduced or full, query]: the pairs of frames that it puts in order, or 1 if none. The reduced ones are
    those just one depth apart. `queries` counts those that have any.
    """

    extents: NDArray
    pairs: NDArray
    queries: tuple[int, int]

    @classmethod
    def of(cls, hierarchy: Hierarchy, start: int, stop: int, window: int) -> _Surroundings:
        extents = _extents(hierarchy, start, stop, window)
        sizes = (extents[0] + extents[1]).astype(_product_type(window))
        exactly = sizes[:-1] - sizes[1:]
        pairs = np.empty((2, stop - start), sizes.dtype)
        np.einsum("dq,dq->q", exactly, sizes[1:], out=pairs[1])
        np.subtract(pairs[1], np.einsum("dq,dq->q", exactly[:-1], sizes[2:]), out=pairs[0])
        some = pairs > 0
        return cls(extents, np.maximum(pairs, 1).astype(float), (np.count_nonzero(some[0]), np.count_nonzero(some[1])))


_UNDIVIDED = _Surroundings(np.empty(0), np.empty(0), (0, 0))


def t_scores(pairs: Sequence[Pair], window: int | None) -> tuple[Retrieval, Retrieval]:
    """The reduced and the full scores of each pair. Frames meet where they share a segment, within `window` frames."""
    surroundings = lru_cache(maxsize=8)(_Surroundings.of)
    scores, queries = np.zeros((2, len(pairs), 2, 2))  # [pair, precision or recall, reduced or full]
    for index, (reference, estimate) in enumerate(pairs):
        reach = reference.frames if window is None else min(window, reference.frames)
        for block in _blocks(reference.frames, (reference.depth + 1) * (estimate.depth + 1)):
            one, other = (
                surroundings(side, block.start, block.stop, reach) if side.divided else _UNDIVIDED
                for side in (reference, estimate)
            )
            queries[index] += other.queries, one.queries
            if any(one.queries) and any(other.queries):
                scores[index] += _t_sums(one, other, _product_type(reach))
    reduced, full = (Retrieval(*own) for own in ratio(scores, queries).T)
    return reduced, full


def _t_sums(one: _Surroundings, other: _Surroundings, exact: type) -> NDArray:
    """[precision or recall, reduced or full]: the sum over queries of the share of pairs that are ordered alike."""
    left, right = np.minimum(one.extents[:, :, None], other.extents[:, None])
    counts = (left + right).astype(exact)  # [r, e, query]: at depths r and e, or deeper.
    rows = counts[:-1] - counts[1:]
    exactly = rows[:, :-1] - rows[:, 1:]
    alike = _products(exactly, counts[1:, 1:])
    shares = np.empty((2, 2, len(alike)))
    shares[:, 1] = alike
    shares[0, 0] = alike - _products(exactly[:, :-1], counts[1:, 2:])
    shares[1, 0] = alike - _products(exactly[:-1], counts[2:, 1:])
    shares[0] /= other.pairs
    shares[1] /= one.pairs
    return shares.sum(2)


def _product_type(window: int) -> type:
    """One that holds every count of pairs exactly."""
    return np.float32 if window <= 2048 else float


def _extents(hierarchy: Hierarchy, start: int, stop: int, window: int) -> NDArray:
    """[left or right, depth, query], for the queries from `start` up to `stop`."""
    total = hierarchy.frames
    whole = np.int16 if total < 2**14 else np.int32
    frames, limits = _limits(start, stop, total, window, whole)
    extents = np.empty((2, hierarchy.depth + 1, stop - start), whole)
    extents[:, 0], reach = limits, np.zeros_like(limits)
    for depth in range(hierarchy.depth, 0, -1):
        for edges, groups in hierarchy.levels[depth - 1]:
            inside = edges if stop - start == total else np.minimum(np.maximum(edges, start), stop)
            ends = np.empty((2, len(groups)), whole)
            ends[0], ends[1] = -edges[:-1], edges[1:] - 1
            np.copyto(ends, -total, where=groups == NOWHERE)
            np.maximum(reach, ends.repeat(inside[1:] - inside[:-1], 1) + frames, out=reach)
        np.minimum(reach, limits, out=extents[:, depth])
    return extents


@lru_cache(maxsize=4)
def _limits(start: int, stop: int, total: int, window: int, whole: type) -> tuple[NDArray, NDArray]:
    """[left or right, query]: its frame, negated for the right; and how many frames its window has on that side."""
    frames: NDArray = np.arange(start, stop, dtype=whole)
    return np.array((frames, -frames)), np.array((np.minimum(frames, window), np.minimum(total - frames, window) - 1))


def _products(first: NDArray, second: NDArray) -> NDArray:
    return np.einsum("req,req->q", first, second)
