"""Comparing two study conditions, where each person is in one condition and both conditions meet the same songs.

Values are averaged within a song and then over songs. Intervals resample songs and people together: people are what
was randomised, so resampling songs alone would take a few slow people for an effect of their condition.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from analysis.study.statistics import interval, resamples

_BLOCK = 1 << 20


class Observation(NamedTuple):
    song: Hashable
    person: Hashable
    value: float


class Estimate(TypedDict):
    """A mean and its 95% interval, which needs two songs and two people."""

    mean: float | None
    low: float | None
    high: float | None
    songs: int
    people: int


class Contrast(TypedDict):
    on: Estimate
    off: Estimate
    difference: Estimate


def contrast(on: Sequence[Observation], off: Sequence[Observation], *, seed: int = 0) -> Contrast:
    """Each condition's mean, and the first less the second."""
    songs = _numbered(observation.song for observation in (*on, *off))
    song_weights = _weights(len(songs), seed)
    first, second = (_means(side, songs, song_weights, seed + offset) for offset, side in enumerate((on, off), 1))
    one, other = _estimate(first, on), _estimate(second, off)
    difference = _estimate(first - second, [*on, *off])
    if one["low"] is None or other["low"] is None:
        difference["low"] = difference["high"] = None
    return Contrast(on=one, off=other, difference=difference)


def _numbered(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _weights(count: int, seed: int) -> NDArray:
    """[sample, unit]: the data as they are, followed by the resamples."""
    count = max(count, 1)
    return np.concatenate([np.ones((1, count)), resamples(count, seed)], dtype=np.float32)


def _means(side: Sequence[Observation], songs: dict[Hashable, int], song_weights: NDArray, seed: int) -> NDArray:
    if not side:
        return np.full(len(song_weights), np.nan)
    people = _numbered(observation.person for observation in side)
    rows = sorted((songs[song], people[person], value) for song, person, value in side)
    song, person, value = map(np.array, zip(*rows, strict=True))
    present, starts = np.unique(song, return_index=True)
    person_weights, step, means = _weights(len(people), seed), max(1, _BLOCK // len(side)), []
    for first in range(0, len(song_weights), step):
        weights = person_weights[first : first + step, person].astype(float)
        counts, sums = np.add.reduceat(weights, starts, 1), np.add.reduceat(weights * value, starts, 1)
        drawn = song_weights[first : first + step, present] * (counts > 0)
        with np.errstate(invalid="ignore"):
            means.append((drawn * (sums / np.maximum(counts, 1))).sum(1) / drawn.sum(1))
    return np.concatenate(means)


def _estimate(means: NDArray, side: Sequence[Observation]) -> Estimate:
    songs, people = len({observation.song for observation in side}), len({observation.person for observation in side})
    centre = None if np.isnan(means[0]) else float(means[0])
    low, high = interval(means[1:, None])[0] if centre is not None and min(songs, people) > 1 else (None, None)
    # Without rounding noise, which would make two equal conditions differ clearly.
    centre, low, high = (None if value is None else round(value, 9) + 0.0 for value in (centre, low, high))
    return Estimate(mean=centre, low=low, high=high, songs=songs, people=people)
