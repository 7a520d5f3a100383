"""What the methods compare: features averaged on a grid and scaled, as cells × dimensions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from analysis.audio.features import Features
from analysis.blocks.grid import TimeGrid

_TINY = 1e-9
_RHYTHM_WINDOW = 6.0
_LONGEST_RHYTHM_LAG = 2.0
_CENS_STEPS = (0.05, 0.1, 0.2, 0.4)
_DYNAMIC_RANGE = 50.0


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros, as in silence, becomes flat, so that silence resembles silence."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.where(lengths > _TINY, rows / np.maximum(lengths, _TINY), rows.shape[1] ** -0.5).astype(np.float32)


def standardised(rows: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and variance 1. A column that hardly varies is not blown up."""
    spread = rows.std(axis=0)
    return (rows - rows.mean(axis=0)) / np.maximum(spread, 0.05 * spread.max() + _TINY)


def balanced(rows: np.ndarray) -> np.ndarray:
    """Centred, and scaled as a whole to a variance of 1, so that descriptors of any size weigh the same."""
    centred = rows - rows.mean(axis=0)
    return centred / (np.sqrt(centred.var(axis=0).sum()) + 1e-4)


def embedded(rows: np.ndarray, count: int, *, centred: bool = True) -> np.ndarray:
    """A delay embedding: each row joined with those around it, or those before it, `count` rows in all."""
    index = np.arange(len(rows))[:, None] + np.arange(count) - (count // 2 if centred else count - 1)
    return rows[np.clip(index, 0, len(rows) - 1)].reshape(len(rows), -1)


def smoothed(rows: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian low-pass along the first axis, `sigma` in cells."""
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(rows, sigma, axis=0, mode="reflect") if sigma > 0 else rows


def principal(rows: np.ndarray, count: int) -> np.ndarray:
    """The rows on their first `count` principal axes."""
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:count].T


def _pitch_classes(frames: np.ndarray, hop: float, grid: TimeGrid) -> np.ndarray:
    cells = grid.average(np.maximum(frames, 0) / (np.abs(frames).max() + 1e-30), hop)
    return unit(np.sqrt(np.maximum(cells, 0)))


def _cens(features: Features, grid: TimeGrid) -> np.ndarray:
    """Chroma energy normalised statistics (Müller, Kurth and Clausen): quantised shares of energy, smoothed."""
    chroma = np.maximum(features.chroma, 0)
    shares = chroma / (chroma.sum(axis=1, keepdims=True) + 1e-30)
    levels = np.searchsorted(_CENS_STEPS, shares).astype(np.float32)
    return unit(grid.average(smoothed(levels, 0.4 / features.hop), features.hop))


def _constant_q(features: Features, grid: TimeGrid) -> np.ndarray:
    cells = grid.average(features.cqt, features.hop)
    return np.maximum(cells - cells.max(), -_DYNAMIC_RANGE)


def _rhythmogram(features: Features, grid: TimeGrid) -> np.ndarray:
    """The autocorrelation of onset strength around each cell (Jensen), for lags of up to two seconds."""
    width, lags = round(_RHYTHM_WINDOW / features.onset_hop), round(_LONGEST_RHYTHM_LAG / features.onset_hop)
    centres = np.rint((grid.edges[:-1] + grid.edges[1:]) / 2 / features.onset_hop).astype(int)
    onset = np.pad(smoothed(features.onset, 1), width)
    windows = onset[np.minimum(centres, len(features.onset))[:, None] + width // 2 + np.arange(width)]
    windows = (windows - windows.mean(axis=1, keepdims=True)) * np.hanning(width)
    correlation = np.fft.irfft(np.abs(np.fft.rfft(windows, 2 * width)) ** 2)[:, : lags + 1]
    return (correlation[:, 1:] / (correlation[:, :1] + _TINY)).astype(np.float32)


def _pair(first: str, second: str) -> Callable[[Features, TimeGrid], np.ndarray]:
    return lambda f, grid: standardised(grid.average(np.hstack([f[first], f[second]]), f.hop))


@dataclass(frozen=True, slots=True)
class Descriptor:
    """`needs` names the stored features that `compute` reads."""

    title: str
    needs: tuple[str, ...]
    compute: Callable[[Features, TimeGrid], np.ndarray]


DESCRIPTORS = {
    "chroma": Descriptor("Chroma", ("chroma",), lambda f, grid: _pitch_classes(f.chroma, f.hop, grid)),
    "bass": Descriptor("Bass chroma", ("bass_chroma",), lambda f, grid: _pitch_classes(f.bass_chroma, f.hop, grid)),
    "cens": Descriptor("CENS", ("chroma",), _cens),
    "mfcc": Descriptor("MFCC", ("mfcc",), lambda f, grid: standardised(grid.average(f.mfcc[:, :13], f.hop))),
    "cqt": Descriptor("Constant-Q", ("cqt",), _constant_q),
    "rhythm": Descriptor("Rhythmogram", ("onset",), _rhythmogram),
    "flatness": Descriptor("Flatness and crest", ("flatness", "crest"), _pair("flatness", "crest")),
    "contrast": Descriptor("Valley and contrast", ("valley", "contrast"), _pair("valley", "contrast")),
    "loudness": Descriptor("Loudness", ("loudness",), lambda f, grid: grid.average(f.loudness[:, None], f.hop)),
    "voice": Descriptor("Voice", ("mel", "voice", "words"), lambda f, grid: grid.average(f.voice[:, None], f.hop)),
}


def available(features: Features, names: Iterable[str]) -> tuple[str, ...]:
    """Those of the descriptors `names` that these features allow."""
    return tuple(name for name in names if all(map(features.has, DESCRIPTORS[name].needs)))


def describe(features: Features, name: str, grid: TimeGrid) -> np.ndarray:
    return DESCRIPTORS[name].compute(features, grid)


def levels(features: Features, grid: TimeGrid) -> np.ndarray:
    """How loud each cell is: in decibels or, without audio, as the sum of its chroma."""
    frames = features.loudness if features.has("loudness") else features.chroma.sum(axis=1)
    return grid.average(frames[:, None], features.hop)[:, 0]


def joined(features: Features, names: Iterable[str], grid: TimeGrid) -> np.ndarray:
    """Several descriptors side by side, with equal weight and a total variance of about 1."""
    parts = [balanced(describe(features, name, grid)) for name in names]
    return np.hstack(parts) / len(parts) ** 0.5
