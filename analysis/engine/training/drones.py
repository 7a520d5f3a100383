"""Synthetic music without a beat. Both corpora are pop, and would teach that a form needs bars and chord sequences."""

import numpy as np

from analysis.engine.streams import FRAME, TIMBRE_SIZE, Streams, window_means
from analysis.engine.training.corpus import Labelled, Song


def drone_song(number: int) -> Song:
    """Held or slowly wandering chords that fade into one another, made directly as features."""
    rng = np.random.default_rng(number)
    count, kinds = rng.integers(3, 10), rng.integers(2, 6)
    order = np.cumsum(rng.integers(1, kinds, count)) % kinds
    lengths = rng.uniform(12, 35) * rng.lognormal(0, rng.uniform(0, 0.4), count)
    form = Labelled(np.append(0, np.cumsum(lengths)), order.astype(str))
    frames, fade = np.arange(0, form.times[-1], FRAME), int(rng.integers(1, 12))
    harmony = np.array([_chord(rng) for _ in range(kinds)])[order[form.index(frames)]]
    harmony = window_means(harmony, -fade, fade + 1) * np.exp(_wandering(rng, harmony.shape, 1.0))
    harmony += rng.exponential(size=harmony.shape) * 10 ** rng.uniform(-3, -0.7)
    timbre = harmony.reshape(len(frames), -1) @ rng.normal(size=(24, TIMBRE_SIZE))
    timbre += _wandering(rng, timbre.shape, 2.0)
    timbre[:, 0] += np.sin(2 * np.pi * frames / rng.uniform(3, 25)) * rng.uniform(0, 4)
    unnamed = Labelled(form.times, np.full(count, "unknown"))
    return Song(f"drone {number}", Streams(harmony.astype("f4"), timbre.astype("f4")), (form,), unnamed, form)


def _chord(rng: np.random.Generator) -> np.ndarray:
    notes = (rng.integers(12) + np.array([0, rng.integers(2, 6), 7, rng.integers(12)])) % 12
    chord = np.zeros((2, 12))
    chord[0, notes], chord[1, notes] = rng.uniform(0.4, 1, 4), rng.uniform(0, 0.6, 4)
    chord[1, notes[0]] = 1
    return chord


def _wandering(rng: np.random.Generator, shape: tuple[int, ...], most: float) -> np.ndarray:
    width = int(rng.integers(5, 40))
    return window_means(rng.normal(size=shape), 0, width) * width**0.5 * most * rng.random() ** 2
