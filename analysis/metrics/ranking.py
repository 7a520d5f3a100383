"""The T- and L-measures (McFee, Nieto and Bello 2015; McFee et al. 2017), counted without a matrix of frames.

From a query frame, a hierarchy ranks the other frames by the deepest level at which they meet it. Both measures ask how
many of one hierarchy's ordered pairs the other orders alike. That follows from the number of other frames that meet
the query at each two depths, one in the reference and one in the estimate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Retrieval, ratio
from analysis.metrics.runs import Integers, Runs, changes, distinct

#: The group of frames that a level leaves out. They meet nothing on that level.
NOWHERE = -1

_BLOCK = 1 << 16
#: Frames that the T-measures take at once. With the window, they must fit the smallest `_whole_type`.
_LONGEST_STEP = 1 << 14


class Hierarchy:
    """Tracks that all end on the same frame. Each level, coarsest first, has one, unless its segments overlap.

    `layout` has the depth of each track, from 1. By default each is a level.
    """

    def __init__(self, tracks: list[Runs], layout: Iterable[int] = ()) -> None:
        self.tracks, self.layout = tracks, tuple(layout or range(1, len(tracks) + 1))
        self.frames = tracks[0].edges.item(-1)
        #: With one segment on each track, it puts no frames in order.
        self.flat = sum([len(track.groups) for track in tracks]) == len(tracks)


Layouts = tuple[tuple[int, ...], tuple[int, ...]]


class Rankings:
    """Pairs of a reference and an estimate. Each score is an array with an entry for each pair."""

    def __init__(self, pairs: Sequence[tuple[Hierarchy, Hierarchy]]) -> None:
        others = {reference: index for index, (reference, estimate) in enumerate(pairs) if not estimate.flat}
        #: For a pair with a flat estimate, such as a baseline, another pair with the same reference.
        self._twins = {i: others[one] for i, (one, estimate) in enumerate(pairs) if estimate.flat and one in others}
        alike: defaultdict[tuple[Layouts, bool], list[int]] = defaultdict(list)
        for index, (reference, estimate) in enumerate(pairs):
            alike[(reference.layout, estimate.layout), index in self._twins].append(index)
        self._count = len(pairs)
        self._groups = [(own, _Joined([pairs[i] for i in own], layouts)) for (layouts, _), own in alike.items()]

    def l_scores(self, max_kinds: float = inf) -> Retrieval:
        """Frames meet where they share a label, and those with the same labels on every track are one kind.

        The cost is the square of these kinds, so past `max_kinds` the scores are left undefined.
        """
        scores = np.full((2, self._count), nan)
        for indexes, joined in self._groups:
            labels, weights, counts = joined.kinds()
            starts = counts.cumsum() - counts
            for chosen in _similar(counts, max_kinds):
                places = np.arange(counts[chosen[-1]])
                kinds = np.where(places < counts[chosen, None], starts[chosen, None] + places, -1)
                scores[:, [indexes[one] for one in chosen]] = _l_scores(
                    joined.layouts, labels[:, kinds], weights[kinds]
                )
        return Retrieval(*scores)

    def t_scores(self, window: int | None) -> tuple[Retrieval, Retrieval]:
        """The reduced and the full scores. Frames meet where they share a segment, within `window` frames."""
        scores = np.full((2, 2, self._count), nan)
        for indexes, joined in self._groups:
            if indexes[0] not in self._twins:
                longest = int(joined.frames.max())
                scores[:, :, indexes] = _t_scores(joined, longest if window is None else min(window, longest))
        # A flat estimate has no precision, and a recall of 0 wherever its reference allows any.
        scores[1][:, list(self._twins)] = 0 * scores[1][:, list(self._twins.values())]
        return Retrieval(*scores[:, 0]), Retrieval(*scores[:, 1])


class _Joined:
    """Pairs with the same `layouts`, laid end to end as one long recording, and cut wherever any track changes.

    `edges` are those cuts, with one every `step` frames, and `owners` has the pair of each run between them. `tracks`
    are the reference's and then the estimate's, each with the number of those runs in each of its segments.
    """

    def __init__(self, pairs: Sequence[tuple[Hierarchy, Hierarchy]], layouts: Layouts) -> None:
        self.layouts, self.frames = layouts, np.array([reference.frames for reference, _ in pairs])
        self.offsets = self.frames.cumsum() - self.frames
        self.step = min(max(1, 2 * _BLOCK // ((layouts[0][-1] + 1) * (layouts[1][-1] + 1))), _LONGEST_STEP)
        tracks = []
        for own in zip(*[reference.tracks + estimate.tracks for reference, estimate in pairs], strict=True):
            edges, groups = zip(*own, strict=True)
            ends = np.concatenate([one[1:] for one in edges]) + self.offsets.repeat(list(map(len, groups)))
            tracks.append(Runs(np.concatenate(([0], ends)), np.concatenate(groups)))
        steps = np.arange(0, self.frames.sum(), self.step)
        self.edges = distinct(np.concatenate([steps, *(track.edges for track in tracks)]))
        self.owners = self.offsets.searchsorted(self.edges[:-1], "right") - 1
        self.tracks = [(track, np.diff(self.edges.searchsorted(track.edges))) for track in tracks]

    def kinds(self) -> tuple[NDArray, NDArray, Integers]:
        """[track, kind]: its label; the frames of each kind; and how many kinds each pair has. A last one is empty."""
        small = np.int16 if max(track.groups.max() for track, _ in self.tracks) < 2**15 else np.int32
        labels = np.array([track.groups.astype(small).repeat(runs) for track, runs in self.tracks])
        order = np.lexsort((*labels, self.owners))
        labels = labels.take(order, 1)
        firsts = np.logical_or.reduce([changes(self.owners), *map(changes, labels)]).nonzero()[0]
        weights = np.append(np.add.reduceat(np.diff(self.edges)[order], firsts), 0.0)
        labels = np.concatenate((labels.take(firsts, 1), np.zeros((len(labels), 1), labels.dtype)), 1)
        return labels, weights, np.bincount(self.owners[firsts], minlength=len(self.frames))

    def extents(self, window: int) -> list[NDArray]:
        """For each side, [left or right, depth, run]: how many frames on that side meet a query at that depth or more.

        Within a run these change by one a frame. They are given as if the query were the first frame of its `step`,
        and are yet to be clipped to between 0 and the `window`.
        """
        first, last, origin = self.edges[:-1], self.edges[1:] - 1, self.edges[:-1] // self.step * self.step
        earliest, latest = first - window, last + window

        def reach(starts: Integers, ends: Integers) -> NDArray:
            both = origin - np.maximum(starts, earliest), np.minimum(ends - 1, latest) - origin
            return np.array(both, _whole_type(window))

        whole = reach(self.offsets[self.owners], (self.offsets + self.frames)[self.owners])
        sides, tracks = [], iter(self.tracks)
        for layout in self.layouts:
            sides.append(side := np.full((2, layout[-1] + 1, len(first)), -self.step, whole.dtype))
            side[:, 0] = whole
            for depth, ((edges, groups), runs) in zip(layout, tracks, strict=False):
                own = reach(edges[:-1].repeat(runs), edges[1:].repeat(runs))
                np.copyto(own, -self.step, where=(groups == NOWHERE).repeat(runs))
                np.maximum(side[:, 1 : depth + 1], own[:, None], out=side[:, 1 : depth + 1])
        return sides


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


def _l_scores(layouts: Layouts, labels: NDArray, weights: NDArray) -> NDArray:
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


def _t_scores(joined: _Joined, window: int) -> NDArray:
    """[precision or recall, reduced or full, pair]"""
    reference, estimate = joined.extents(window)
    both, rows = np.concatenate((reference, estimate[:, 1:]), 1), reference.shape[1]
    total, step, lengths = joined.edges[-1], joined.step, np.diff(joined.edges)
    frames = np.arange(min(step, total), dtype=reference.dtype)
    moves = np.array((frames, -frames))[:, None]
    limits = np.zeros_like(moves) + np.array((window, window - 1), moves.dtype).reshape(2, 1, 1)
    scores, queries = np.zeros((2, 2, 2, len(joined.frames)))
    for first, stop in pairwise(joined.edges.searchsorted([*range(0, total, step), total]).tolist()):
        extents = both[..., first:stop].repeat(lengths[first:stop], 2)
        size = extents.shape[2]
        extents += moves[..., :size]
        np.minimum(extents, limits[..., :size], out=extents)
        np.maximum(extents, np.zeros(size, extents.dtype), out=extents)
        alike, ordered = _ordered_pairs(_frame_counts(extents.view(f"u{extents.itemsize}"), rows))
        runs = first + changes(joined.owners[first:stop]).nonzero()[0]
        starts, owners, some = joined.edges[runs] - joined.edges[first], joined.owners[runs], ordered > 0
        scores[..., owners] += np.add.reduceat(alike / (ordered + ~some), starts, 2)
        queries[..., owners] += np.add.reduceat(some, starts, 2, np.uint16)
    return ratio(scores, queries)


def _frame_counts(extents: NDArray, rows: int) -> NDArray:
    """The `counts` of `_ordered_pairs`, from [left or right, the reference's `rows` depths and then the estimate's]."""
    left, right = extents
    counts = np.empty((rows, len(left) - rows + 1, left.shape[1]), left.dtype)
    np.add(left[:rows], right[:rows], out=counts[:, 0])
    np.add(left[rows:], right[rows:], out=counts[0, 1:])
    left, right = np.minimum(extents[:, 1:rows, None], extents[:, None, rows:])
    np.add(left, right, out=counts[1:, 1:])
    return counts


def _ordered_pairs(counts: NDArray) -> NDArray:
    """[by both or by one, estimate or reference, reduced or full, query]: how many pairs of frames are put in order.

    `counts` is [r, e, query]: the frames that meet the query at depths r and e, or deeper. The reduced pairs are those
    just one depth apart.
    """
    pairs = np.empty((2, 2, 2, counts.shape[2]), counts.dtype)
    rows = counts[:-1] - counts[1:]
    exactly = rows[:, :-1] - rows[:, 1:]
    pairs[0, :, 1] = _products(exactly, counts[1:, 1:])
    pairs[0, 0, 0] = _products(exactly[:, :-1], counts[1:, 2:])
    pairs[0, 1, 0] = _products(exactly[:-1], counts[2:, 1:])
    for own, sizes in zip(pairs[1], (counts[:1], counts[None, :, 0]), strict=True):
        exactly = sizes[:, :-1] - sizes[:, 1:]
        own[:] = _products(exactly[:, :-1], sizes[:, 2:]), _products(exactly, sizes[:, 1:])
    np.subtract(pairs[:, :, 1], pairs[:, :, 0], out=pairs[:, :, 0])
    return pairs


def _products(first: NDArray, second: NDArray) -> NDArray:
    return np.add.reduce(first * second, (0, 1), first.dtype)


def _whole_type(window: int) -> type:
    """The smallest type of integer that, unsigned, holds the number of pairs among the frames of a window."""
    return np.int16 if 2 * window**2 < 2**16 else np.int32 if 2 * window**2 < 2**32 else np.int64
