"""A song cut at given times, described for labelling: each segment, and each pair of them."""

from __future__ import annotations

import numpy as np
from scipy.special import logit

from analysis.engine.learning.cues import Cues, apart, means, middles
from analysis.engine.networks import FUNCTION_NAMES
from analysis.structure import SECTIONS

#: The first columns of a segment: the share of it that the engine gives each function.
NAMED = slice(len(FUNCTION_NAMES))


def segment_columns(cues: Cues, times: np.ndarray) -> np.ndarray:
    """Segments × columns: function, place, length and sound; its own, its neighbours' and that of its repeats."""
    starts, stops = times[:-1], times[1:]
    functions = means(cues.evidence.functions, starts, stops)
    named = means(cues.named, starts, stops)
    letters = means(cues.lettered, starts, stops)
    sound = means(cues.sound, starts, stops)
    repeats = (letters @ letters.T + np.eye(len(starts)) * 1e-3) * (stops - starts)
    shares = repeats / repeats.sum(axis=1, keepdims=True)
    around = np.pad(functions, ((1, 1), (0, 0)))
    since, until = _places_in_sections(cues, times)
    columns = [
        named,
        np.log(functions + 0.02) / 2,
        shares @ functions,
        around[:-2],
        around[2:],
        np.log(stops - starts + 0.5),
        repeats.sum(axis=1) / cues.duration,
        np.log1p(np.tril(letters @ letters.T, -1).sum(axis=1)),
        middles(times) / cues.duration,
        np.exp(-starts / 8),
        np.exp((stops - cues.duration) / 12),
        logit(cues.boundary_chances(starts)[:, 0]) / 3,
        logit(cues.boundary_chances(stops)[:, 0]) / 3,
        np.exp(-since / 5),
        np.exp(-until / 5),
        sound[:, :6],
        shares @ sound[:, :2],
        # Stored models read the columns by their places, so new ones come last.
        np.log(means(cues.believed, starts, stops) + 0.02) / 2,
        means(cues.fresh, starts, stops),
        2 * means(cues.voice, starts, stops),
    ]
    return np.column_stack(columns).astype(np.float32)


def pair_columns(cues: Cues, times: np.ndarray) -> np.ndarray:
    """Segments × segments × columns: what speaks for the two having one label."""
    starts, stops = times[:-1], times[1:]
    seconds = stops - starts
    shorter = np.minimum.outer(seconds, seconds)
    ratio = np.abs(np.subtract.outer(np.log(seconds + 0.1), np.log(seconds + 0.1)))
    embedding = means(cues.evidence.embedding, starts, stops)
    sound = means(cues.sound, starts, stops)
    shared = [means(rows, starts, stops) for rows in (cues.lettered, cues.named, cues.evidence.functions)]
    columns = [
        cues.alike(starts[:, None], starts, shorter),
        cues.alike(stops[:, None] - shorter, stops - shorter, shorter),
        cues.alike(starts[:, None] - 8, starts - 8, 8),
        cues.alike(stops[:, None], stops, 8),
        np.exp(-apart(embedding, embedding) / 1.5),
        *(rows @ rows.T for rows in shared),
        1 - apart(shared[2], shared[2]),
        -apart(sound, sound) / 3,
        np.exp(-3 * ratio),
        *(np.exp(-np.abs(np.subtract.outer(place, place)) / 3) for place in _places_in_sections(cues, times)),
        np.abs(np.subtract.outer(*2 * [np.arange(len(starts))])) == 1,
    ]
    return np.dstack(columns).astype(np.float32)


def _places_in_sections(cues: Cues, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each segment, the seconds since the engine's section began, and those from its end until the section's."""
    own = np.array(cues.proposal[SECTIONS].times)
    index = (np.searchsorted(own, middles(times)) - 1).clip(0, len(own) - 2)
    return np.abs(times[:-1] - own[index]), np.abs(own[index + 1] - times[1:])
