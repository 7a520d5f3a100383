"""The stems that the detector's examples are mixed from: hours of each kind of sound, end to end."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import mido
import numpy as np
import soxr

from analysis.engine.training.cache import Cache
from analysis.engine.training.voice import RATE, bands, singer, sources

_LINES = 2400


def prepared(root: Path, pop909: Sequence[Path], share: float, cache: Cache) -> dict[str, np.ndarray]:
    """Samples of each kind of stem, made from the packages in `root` and from `pop909`'s MIDI files.

    `share` is how much of the material to use, from 0 to 1.
    """
    font = root / sources.SOUND_FONT

    def some(items: Sequence) -> Sequence:
        return items[: max(round(len(items) * share), 1)]

    def lines(rng: np.random.Generator) -> list[np.ndarray]:
        return sources.spoken_lines(root, len(some(range(_LINES))), rng)

    recipes: dict[str, Callable[[np.random.Generator], Iterable[np.ndarray]]] = {
        "singing": lambda rng: (singer.produced(singer.sung(line, rng), rng) for line in lines(rng)),
        "speech": lambda rng: (singer.produced(_faster(line, rng, -0.1, 0.35), rng) for line in lines(rng)[::2]),
        "recorded": lambda rng: (
            _faster(sources.samples_of(path), rng, -0.2, 0.25) for path in 2 * list(some(sources.recorded_music(root)))
        ),
        "bands": lambda rng: (bands.band(score, 70, font, rng) for score in some(sources.band_scores(root))),
        "backings": lambda rng: (bands.backing(mido.MidiFile(path), 40, font, rng) for path in some(pop909[:90])),
        "solos": lambda rng: (bands.solo(mido.MidiFile(path), 64, font, rng) for path in some(pop909[-70:])),
        "loops": lambda rng: (bands.loops(64, font, rng) for _ in some(range(40))),
    }
    return {
        name: cache.arrays(f"stems/{name}-{share:g}", partial(_joined, recipe, seed))["samples"]
        for seed, (name, recipe) in enumerate(recipes.items())
    }


def _joined(recipe: Callable[[np.random.Generator], Iterable[np.ndarray]], seed: int) -> dict[str, np.ndarray]:
    pieces = recipe(np.random.default_rng(seed))
    return {"samples": np.concatenate([(piece / (piece.std() + 1e-6)).astype(np.float16) for piece in pieces])}


def _faster(samples: np.ndarray, rng: np.random.Generator, least: float, most: float) -> np.ndarray:
    """Faster and higher, by a factor whose logarithm lies between `least` and `most`."""
    return soxr.resample(samples, RATE * np.exp(rng.uniform(least, most)), RATE, "MQ")
