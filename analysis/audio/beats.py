"""Beats by dynamic programming over onset strength (after Ellis 2007), and downbeats by harmonic change."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.audio.spectra import FINE_HOP, HOP, RATE

FRAME = FINE_HOP / RATE
_TIGHTNESS = 200.0


def track_beats(onset: np.ndarray) -> np.ndarray:
    """Beat times in seconds; none where the onsets have no pulse."""
    period = _period(onset)
    if period is None:
        return np.zeros(0)
    strength = np.convolve(onset / onset.std(), [0.25, 0.5, 0.25], "same")
    frames = _best_chain(strength - strength.mean(), period)
    heard = np.flatnonzero(strength[frames] > 0.3 * np.median(strength[frames]))
    return frames[heard[0] : heard[-1] + 1] * FRAME if len(heard) else np.zeros(0)


def find_downbeats(beats: np.ndarray, chroma: np.ndarray, bass_chroma: np.ndarray) -> np.ndarray:
    """The beats that begin a bar."""
    if len(beats) < 8:
        return beats[:1]
    total = np.cumsum(np.hstack([chroma, bass_chroma]), axis=0, dtype=float)
    at = total[np.minimum(np.round(beats * RATE / HOP).astype(int), len(total) - 1)]
    at = np.pad(at, ((2, 2), (0, 0)), mode="edge")
    spans = at[2:] - at[:-2]
    spans /= np.linalg.norm(spans, axis=1, keepdims=True) + 1e-9
    change = 1 - (spans[2:] * spans[:-2]).sum(axis=1)
    return beats[np.argmax([change[phase::4].mean() for phase in range(4)]) :: 4]


def _period(onset: np.ndarray) -> float | None:
    if len(onset) * FRAME < 4 or onset.std() < 1e-4:
        return None
    power = np.abs(np.fft.rfft(onset - onset.mean(), 2 * len(onset))) ** 2
    correlation = np.fft.irfft(power)[: len(onset)]
    periods = np.geomspace(0.28, 1.1, 300) / FRAME
    comb = np.mean([np.interp(k * periods, np.arange(len(onset)), correlation) for k in (1, 2, 4)], axis=0)
    if comb.max() < 0.05 * correlation[0]:
        return None
    return float(periods[np.argmax(comb * np.exp(-0.5 * np.log2(periods * FRAME / 0.55) ** 2))])


def _best_chain(strength: np.ndarray, period: float) -> np.ndarray:
    shortest, longest = round(period * 0.6), round(period * 1.6)
    cost = _TIGHTNESS * np.log(np.arange(longest, shortest - 1, -1) / period) ** 2
    score, previous = np.zeros(longest + len(strength)), np.zeros(len(strength), int)
    windows = sliding_window_view(score, len(cost))
    for start in range(0, len(strength), shortest):
        stop = min(start + shortest, len(strength))
        options = windows[start:stop] - cost
        previous[start:stop] = np.arange(start, stop) - longest + options.argmax(axis=1)
        score[longest + start : longest + stop] = strength[start:stop] + options.max(axis=1)
    chain = [len(strength) - longest + int(score[-longest:].argmax())]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return np.array(chain[::-1])
