"""What the networks are told of the voice: where someone sings, and where the same words return."""

import numpy as np

from analysis.engine.diagonals import DiagonalMeans
from analysis.engine.streams import FRAMES_PER_STEP, STEP, running_total, stepped, window_means

#: How many columns the voice adds to a step. Without a voice they are zero.
VOICE_NODE_COLUMNS = 18

#: Words are compared over so many steps on either side, and never with the steps this near.
_PASSAGE, _NEAR = 6, 12


def word_matches(voice: np.ndarray) -> np.ndarray:
    """Steps × steps: how alike the words around two steps sound, from 0 to about 1. A step does not match itself.

    `voice` is `Streams.voice`. Syllables are shorter than a step, so each frame of a step is tried as the lag.
    Sounds are not weighed by the chance of a voice: words that the detector doubts still match their repeats.
    """
    sounds = voice[:, 1:] - window_means(voice[:, 1:], -5, 6)
    sounds = sounds / (sounds.std(axis=0) + 1e-3)
    power = window_means((sounds**2).sum(axis=1), -12, 13)
    sounds = sounds / np.sqrt(power + 0.15 * np.percentile(power, 80) + 1e-6)[:, None]
    steps = -(-len(voice) // FRAMES_PER_STEP)
    padded = np.pad(sounds, ((2, 2 * FRAMES_PER_STEP), (0, 0))).astype(np.float32)
    shifted = [padded[lag:][: steps * FRAMES_PER_STEP].reshape(steps, -1) for lag in range(FRAMES_PER_STEP)]
    best = np.zeros((steps, steps), np.float32)
    for other in shifted:
        products = shifted[2] @ other.T / np.float32(FRAMES_PER_STEP)
        np.maximum(best, DiagonalMeans(products).everywhere(-_PASSAGE, _PASSAGE), out=best)
    later = np.triu(np.minimum(best, 1), _NEAR)
    return later + later.T


def voice_columns(voice: np.ndarray | None, words: np.ndarray) -> np.ndarray:
    """Steps × `VOICE_NODE_COLUMNS`, from `Streams.voice` and its `word_matches`."""
    if voice is None:
        return np.zeros((len(words), VOICE_NODE_COLUMNS))
    sung = stepped(voice[:, 0])
    passage = window_means(sung, -8, 9)
    rises = [2 * (window_means(sung, 0, width) - window_means(sung, -width, 0)) for width in (3, 8, 24)]
    seconds = running_total(passage > 0.5)[1:] * STEP
    ends = [2 * np.exp(-sung_for / scale) for sung_for in (seconds, seconds[-1] - seconds) for scale in (3, 20)]
    best = words.max(axis=1)
    usual = np.average(best, weights=sung + 1e-3)
    repeats = [np.tril(words).max(axis=1), np.triu(words).max(axis=1)]
    changes = [window_means(best, 0, width) - window_means(best, -width, 0) for width in (8, 24)]
    return np.column_stack(
        [
            3 * sung - 1.5,
            3 * passage - 1.5,
            3 * (passage - np.percentile(passage, 75)),
            *rises,
            *ends,
            *(4 * (each - usual) for each in repeats),
            *(5 * each for each in changes),
            4 * best - 1.5,
            np.clip((best - usual) / (np.average(np.abs(best - usual), weights=sung + 1e-3) + 0.03), -3, 3) / 1.5,
            np.log1p(np.maximum(words - usual, 0).sum(axis=1)),
            np.ones(len(sung)),
        ]
    )
