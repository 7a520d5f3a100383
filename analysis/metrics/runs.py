"""Labelled frames, stored as runs, so that the cost of a measure follows the boundaries and not the duration."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]


class Runs(NamedTuple):
    """Frames `edges[i]` up to `edges[i + 1]` belong to `groups[i]`. Edges start at 0; a run may be empty."""

    edges: Integers
    groups: Integers

    def at(self, frames: Integers) -> Integers:
        return self.groups[self.edges.searchsorted(frames, "right") - 1]


class Overlaps(NamedTuple):
    """Runs in so many `pairs`, none of them empty: each one's pair, its group on each side, and its length."""

    pairs: int
    owners: Integers
    reference: Integers
    estimate: Integers
    lengths: Integers

    @classmethod
    def of(cls, reference: Runs, estimate: Runs) -> Overlaps:
        """Those of a single pair."""
        edges = distinct(np.concatenate((reference.edges, estimate.edges)))
        starts = edges[:-1]
        return cls(1, np.zeros_like(starts), reference.at(starts), estimate.at(starts), edges[1:] - starts)


def changes(values: NDArray) -> NDArray:
    """Which values differ from the one before. The first does."""
    found = np.empty(len(values), bool)
    found[:1] = True
    np.not_equal(values[1:], values[:-1], out=found[1:])
    return found


def distinct(values: NDArray) -> NDArray:
    """The values in order without repeats. On a few dozen items this takes a third of the time of `np.unique`."""
    values = values.flatten()
    values.sort()
    return values[changes(values)]


def totals(keys: Integers, amounts: NDArray | None = None) -> tuple[Integers, NDArray]:
    """The distinct keys in order, and the sum of each one's amounts, or else how often it occurs."""
    order = keys.argsort()
    keys = keys[order]
    new = changes(keys)
    places = np.empty_like(order)
    places[order] = new.cumsum() - 1
    return keys[new], np.bincount(places, amounts)


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The whole numbers from each start on, that many of them, one range after another."""
    return np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)


@lru_cache(maxsize=4, typed=True)
def frame_times(count: int, frame: float) -> NDArray[np.float64]:
    """When the flat measures sample. As in mir_eval, single precision decides a frame that lies on a boundary."""
    return (np.arange(count, dtype=np.float32) * frame).astype(float)


def frame_index(times: ArrayLike, frame: float) -> Integers:
    """The frame that holds each time in the hierarchical measures, rounded as in mir_eval."""
    seconds = np.asarray(times, float)
    return ((seconds - seconds % frame) / frame).astype(np.int64)
