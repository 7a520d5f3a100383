"""Foote's novelty boundaries, with Cooper and Foote's grouping of segments as Gaussians."""

from __future__ import annotations

import numpy as np

from analysis.audio.features import Features
from analysis.clustering import spectral
from analysis.descriptors import joined, principal, smoothed
from analysis.distances import kullback_leibler
from analysis.grid import Grid, beat_grid
from analysis.methods.forms import Settings, form
from analysis.novelty import checkerboard, peaks, sharpened
from analysis.similarity import cosine
from analysis.structure import Structure

_DIMENSIONS = 12
_WIDTH = 0.4
_BELOW = 0.6
_SMOOTH = 2.5
_LOW = 0
_FINE = 4.0
_REACH = 0.5


def segment(features: Features, settings: Settings) -> Structure:
    grid, _, cuts = novelty(features, settings)
    times = grid.times(cuts)
    return form(times, group(features, times, settings))


def novelty(features: Features, settings: Settings) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The grid, the novelty at each of its edges, and the edges that are peaks."""
    grid = beat_grid(features)
    rows = joined(features, settings.descriptors, grid)
    curve = smoothed(checkerboard(cosine(smoothed(rows, _SMOOTH)), grid.cells(settings.kernel / 2)), _LOW)
    cuts = peaks(curve, distance=grid.cells(settings.shortest), threshold=settings.threshold)
    return grid, curve, sharpened(cuts, checkerboard(cosine(rows), grid.cells(_FINE)), grid.cells(_REACH))


def group(features: Features, times: np.ndarray, settings: Settings) -> np.ndarray:
    grid = beat_grid(features)
    rows = principal(joined(features, settings.descriptors, grid), _DIMENSIONS)
    divergence = kullback_leibler(rows, grid.spans(times))
    affinity = np.exp(-divergence / (_WIDTH * divergence.mean() + 1e-9))
    return spectral(affinity, settings.types, below=_BELOW, seed=settings.seed)
