"""Goto, "A chorus section detection method for musical audio signals" (RefraiD)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from analysis.audio.features import Features
from analysis.descriptors import smoothed
from analysis.grid import Grid, beat_grid
from analysis.methods.forms import Settings, form
from analysis.paths import hull_cuts, hull_groups, repetition_chroma, straight_path
from analysis.similarity import time_lag, transposed
from analysis.structure import FUNCTIONS, SECTIONS, Level, Structure

CHORUS = "chorus"

_MOST_LAGS = 40
_LONG_REPEAT = 50.0
_LENGTH_UNIT = 1.4
_NEAR = 3.6
_WEAK = 0.8
_OVERLAP = 0.7
_POWER = 1.0


@dataclass(frozen=True, slots=True)
class Line:
    """The cells `start:end` repeat those `lag` before them. `strength` is their mean correlation."""

    start: int
    end: int
    lag: int
    strength: float

    @property
    def path(self) -> np.ndarray:
        return straight_path(self.start - self.lag, self.end - self.lag, self.lag)


def segment(features: Features, settings: Settings) -> Structure:
    grid = beat_grid(features)
    lines = _lines(features, grid, settings)
    paths = [line.path for line in lines]
    weights = [(line.strength * (line.end - line.start)) ** _POWER for line in lines]
    cuts = hull_cuts(paths, weights, len(grid), distance=grid.cells(settings.shortest), threshold=settings.threshold)
    times = grid.times(cuts)
    groups = hull_groups(paths, grid.spans(times), overlap=_OVERLAP)
    structure = form(times, groups)
    chorus = _chorus(lines, grid, grid.spans(times), groups, settings.longest)
    functions = [CHORUS if group == chorus else "" for group in groups]
    return structure.with_level(Level.of(FUNCTIONS, structure[SECTIONS].times, functions))


def group(features: Features, times: np.ndarray, settings: Settings) -> np.ndarray:
    grid = beat_grid(features)
    return hull_groups([line.path for line in _lines(features, grid, settings)], grid.spans(times), overlap=_OVERLAP)


def _lines(features: Features, grid: Grid, settings: Settings) -> list[Line]:
    """Line segments at the likeliest lags of each key change. The unshifted matrix sets the thresholds for all."""
    chroma, shortest = repetition_chroma(features, grid), grid.cells(settings.shortest)
    sigma, valid = settings.smoothing / grid.step / 2, np.tri(len(grid), dtype=bool)
    tracks = []
    for shift in range(12 if settings.transpose else 1):
        lags = time_lag(transposed(chroma, shift))
        along = smoothed(lags, sigma)
        # Less the neighbouring lags' mean, a line stands out and a block of unchanging sound does not.
        cleared = np.maximum(along - smoothed(along.T, _ACROSS).T, 0) * valid
        tracks += [(shift, lag, along[:, lag] * valid[:, lag]) for lag in _likely_lags(cleared, shortest)]
    if not (own := [track[lag:] for shift, lag, track in tracks if shift == 0]):
        return []
    pool = np.concatenate(own)
    level = _otsu(pool)
    level = _otsu(pool[pool >= level]) * _SECOND + level * (1 - _SECOND)
    return [line for _, lag, track in tracks for line in _stretches(track, lag, level, shortest)]


_ACROSS = 4
_SECOND = 1.0


def _likely_lags(cleared: np.ndarray, shortest: int) -> np.ndarray:
    """The peaks of the mean over time that discriminant analysis puts in the higher class."""
    likelihood = (cleared**2).sum(axis=0) / np.sqrt(np.arange(len(cleared), 0, -1))
    inner = likelihood[1:-1]
    lags = 1 + np.flatnonzero((inner > likelihood[:-2]) & (inner >= likelihood[2:]))
    lags = lags[(lags >= shortest) & (lags <= len(cleared) - shortest)]
    lags = lags[likelihood[lags] >= _otsu(likelihood[lags] ** _ROOT) ** (1 / _ROOT) * 0.999]
    return lags[np.argsort(-likelihood[lags], kind="stable")[:_MOST_LAGS]]


_ROOT = 0.5


def _otsu(values: np.ndarray) -> float:
    """The least value of the higher class, in the division that gives the most variance between two classes."""
    if len(values) < 2:
        return 0.0
    ordered, below = np.sort(values).astype(float), np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    return float(ordered[between.argmax() + 1])


def _stretches(track: np.ndarray, lag: int, level: float, shortest: int) -> Iterator[Line]:
    for start, end in np.flatnonzero(np.diff(np.r_[False, track >= max(level, 1e-6), False])).reshape(-1, 2):
        if end - start >= shortest:
            yield Line(start, end, lag, float(track[start:end].mean()))


def _chorus(lines: list[Line], grid: Grid, spans: np.ndarray, groups: np.ndarray, longest: float) -> int | None:
    """The group of highest chorus possibility: the sum of its sections' reliability, times the log of their length.

    As in the paper, a section counts double if it ends a long repeat, and more if its two halves are alike.
    """
    near, scores = grid.cells(_NEAR), np.zeros(groups.max() + 1)
    for (start, end), group in zip(spans, groups, strict=True):
        seconds, middle = grid.edges[end] - grid.edges[start], (start + end) // 2
        passes = [
            (line, line.end - back)
            for line in lines
            for back in (0, line.lag)
            if line.start <= middle + back < line.end
        ]
        if passes and seconds <= longest and (groups == group).sum() > 1:
            reliability = max(line.strength for line, _ in passes)
            closes = any(
                abs(stop - end) <= near and line.end - line.start > grid.cells(_LONG_REPEAT) for line, stop in passes
            )
            halves = any(abs(2 * line.lag - (end - start)) <= near for line, _ in passes)
            scores[group] += reliability * (1 + closes + halves / 2) * np.log(max(seconds / _LENGTH_UNIT, 1))
    return int(scores.argmax()) if scores.any() else None
