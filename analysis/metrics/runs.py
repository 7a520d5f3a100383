"""Labelled frames, stored as runs, so that the cost of a measure follows the boundaries and not the duration."""

from __future__ import annotations

from collections.abc import Sequence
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


def merged_edges(tracks: Sequence[Runs]) -> Integers:
    """Every frame at which any track changes, with the first and the one past the last."""
    return distinct(np.concatenate([track.edges for track in tracks]))


def distinct(values: NDArray) -> NDArray:
    """The values in order without repeats. On a few dozen items this takes a third of the time of `np.unique`."""
    values = values.flatten()
    values.sort()
    keep = np.empty(len(values), bool)
    keep[:1] = True
    np.not_equal(values[1:], values[:-1], out=keep[1:])
    return values[keep]


def totals(keys: Integers, amounts: NDArray | None = None) -> tuple[Integers, NDArray]:
    """The distinct keys in order, and the sum of each one's amounts, or else how often it occurs."""
    used = distinct(keys)
    return used, np.bincount(used.searchsorted(keys), amounts)


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The whole numbers from each start on, that many of them, one range after another."""
    return np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)


@lru_cache(maxsize=2, typed=True)
def frame_times(duration: float, frame: float) -> NDArray[np.float64]:
    """When the flat measures sample. As in mir_eval, single precision decides a frame that lies on a boundary."""
    return (np.arange(int(duration / frame), dtype=np.float32) * frame).astype(float)


def frame_index(times: ArrayLike, frame: float) -> Integers:
    """The frame that holds each time in the hierarchical measures, rounded as in mir_eval."""
    seconds = np.asarray(times, float)
    return ((seconds - seconds % frame) / frame).astype(np.int64)
