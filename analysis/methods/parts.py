"""Long recordings, taken in parts so that time and memory grow with the length and not with its square.

Parts are cut where the sound changes most. Their segment types are then linked wherever they sound the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from analysis.audio.features import Features
from analysis.blocks.clustering import agglomerative, one_hot
from analysis.blocks.descriptors import available, joined, unit
from analysis.blocks.formless import silent_frames
from analysis.blocks.grid import fixed_grid, span_means
from analysis.blocks.stripes import true_runs
from analysis.methods.forms import SILENCE
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Boundary, Level, Structure, lettered

LONGEST_WHOLE = 15 * 60.0

_PART_SECONDS = (4 * 60, 8 * 60)
_CHANGE_SECONDS = 12
_PAUSE_SECONDS = 10
#: Types are compared as this many equal slices of their segments.
_SLICES = 4
_SAME_TYPE = 0.25
#: A distance that keeps two types apart in any average.
_NEVER = 1e9


def is_long(features: Features) -> bool:
    return features.duration > LONGEST_WHOLE


def parts(features: Features, among: np.ndarray | None = None) -> Iterator[tuple[float, Features]]:
    """The start and the features of each part. A cut falls on one of the times `among` where one is in reach."""
    if not is_long(features):
        yield 0.0, features
        return
    rows = _outline(features)
    cells = np.arange(_CHANGE_SECONDS, len(rows) - _CHANGE_SECONDS + 1)
    means = span_means(rows, np.arange(len(rows) - _CHANGE_SECONDS + 1)[:, None] + np.array([0, _CHANGE_SECONDS]))
    change = np.linalg.norm(means[cells] - means[cells - _CHANGE_SECONDS], axis=1)
    seconds = cells * features.duration / len(rows)
    cuts = [0.0]
    while features.duration - cuts[-1] > 1.5 * _PART_SECONDS[1]:
        low, high = cuts[-1] + _PART_SECONDS[0], cuts[-1] + _PART_SECONDS[1]
        options = seconds if among is None or not ((among > low) & (among < high)).any() else among
        options = options[(options > low) & (options < high)]
        cuts.append(float(options[np.interp(options, seconds, change).argmax()]))
    for start, end in pairwise([*cuts, features.duration]):
        yield start, _Excerpt(features, start, end)


def sounding_parts(features: Features) -> Iterator[tuple[float, Features]]:
    """As `parts`, but also cut at each long silence and without it. Nothing repeats as exactly as silence does."""
    pauses = true_runs(silent_frames(features)) * features.hop
    pauses = pauses[pauses[:, 1] - pauses[:, 0] >= _PAUSE_SECONDS]
    for start, end in np.r_[0, pauses.ravel(), features.duration].reshape(-1, 2).tolist():
        if end - start > features.hop:
            stretch = _Excerpt(features, start, end) if len(pauses) else features
            yield from ((start + offset, part) for offset, part in parts(stretch))


def _outline(features: Features) -> np.ndarray:
    return joined(features, available(features, ("chroma", "bass", "mfcc")), fixed_grid(features.duration, 1))


class _Excerpt(Features):
    """A stretch of another recording's features. Only those that are used are computed."""

    def __init__(self, whole: Features, start: float, end: float) -> None:
        super().__init__({}, whole.hop, end - start)
        self._whole, self._start, self._end = whole, start, end

    def has(self, name: str) -> bool:
        return self._whole.has(name)

    def __getitem__(self, name: str) -> np.ndarray:
        values = self._whole[name]
        if name in ("beats", "downbeats"):
            return values[(values >= self._start) & (values < self._end)] - self._start
        hop = self.onset_hop if name.startswith("onset") else self.hop
        return values[min(round(self._start / hop), len(values) - 1) : round(self._end / hop) + 1]


def in_parts(
    features: Features,
    times: np.ndarray | None,
    types: int,
    analyse: Callable[[Features, np.ndarray | None], Structure],
) -> Structure:
    """One structure from `analyse` of each part, and of the part's share of `times` if they are given."""
    found = []
    for start, part in parts(features, times):
        inner = None if times is None else times[(times > start + 0.01) & (times < start + part.duration - 0.01)]
        structure = analyse(part, None if inner is None else np.r_[0, inner - start, part.duration])
        found.append((start, structure if types else _silenced(structure)))
    names = dict.fromkeys(name for _, structure in found for name in structure.names)
    # Sections stand for any finer level that a formless part lacks.
    pieces = {name: [(start, each.get(name) or each[SECTIONS]) for start, each in found] for name in names}
    whole = Structure(tuple(_joined(name, each, features, times, types) for name, each in pieces.items()))
    return _with_whole_silences(whole) if {PHRASES, FUNCTIONS} <= set(names) and not types else whole


def _with_whole_silences(structure: Structure) -> Structure:
    """The engine's `structure` with each silence as one segment on every level, however many parts it runs through."""
    silent = [(start, end) for start, end, segment in structure[FUNCTIONS].spans() if segment.label == SILENCE]
    within = {start for start, _ in silent} & {end for _, end in silent}
    levels = []
    for level in structure.levels:
        kept = [index for index, time in enumerate(level.times) if time not in within]
        segments = tuple(level.segments[index] for index in kept[:-1])
        levels.append(Level(level.name, tuple(level.boundaries[index] for index in kept), segments))
    return Structure(tuple(levels))


def _silenced(part: Structure) -> Structure:
    """A part in which the engine hears only silence takes no letter."""
    if PHRASES in part.names and FUNCTIONS in part.names and list(part[FUNCTIONS].labels) == [SILENCE]:
        return Structure(tuple(replace(part[FUNCTIONS], name=name) for name in part.names))
    return part


def _joined(
    name: str, pieces: list[tuple[float, Level]], features: Features, given: np.ndarray | None, types: int
) -> Level:
    cuts = [replace(cut, time=round(start + cut.time, 3)) for start, each in pieces for cut in each.boundaries[:-1]]
    whole = Level(name, (*cuts, Boundary(features.duration)), tuple(s for _, each in pieces for s in each.segments))
    if name == FUNCTIONS:
        return whole
    keys = np.array([f"{start} {segment.label}" for start, each in pieces for segment in each.segments])
    # A method that rates its letters has weighed which of them differ, by more than the sound that links parts.
    rated = {f"{start} {s.label}": start for start, each in pieces for s in each.segments if s.confidence}
    if given is not None:
        keys = keys[np.searchsorted(whole.times[:-1], (given[:-1] + given[1:]) / 2, "right") - 1]
        whole = Level.of(name, given, keys)
    kinds, groups = np.unique(keys, return_inverse=True)
    homes = np.array([rated.get(kind, np.nan) for kind in kinds])
    groups = _linked(groups, np.array(whole.times), features, types if name == SECTIONS else 0, homes[:, None] == homes)
    silent = np.array([segment.label == SILENCE and not types for segment in whole.segments])
    letters = iter(label.lower() if name == PHRASES else label for label in lettered(groups[~silent]))
    labels = [SILENCE if each else next(letters) for each in silent]
    segments = (replace(old, label=label) for old, label in zip(whole.segments, labels, strict=True))
    return replace(whole, segments=tuple(segments))


def _linked(groups: np.ndarray, times: np.ndarray, features: Features, types: int, apart: np.ndarray) -> np.ndarray:
    """The `groups`, merged by their sound. Two that are marked `apart` merge only to make up the number of `types`."""
    rows = _outline(features)
    slices = np.interp(np.arange((len(times) - 1) * _SLICES + 1) / _SLICES, np.arange(len(times)), times)
    shapes = span_means(rows, fixed_grid(features.duration, 1).spans(slices)).reshape(len(groups), -1)
    shapes = unit(one_hot(groups).T @ shapes)
    distance = 1 - shapes @ shapes.T
    return agglomerative(distance if types else np.where(apart, _NEVER, distance), types, within=_SAME_TYPE)[groups]
