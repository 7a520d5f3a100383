"""Fitting the networks: the voice detector, and the step and segment networks for every fold that is held out."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from rich.progress import track

from analysis.engine.model import Weights
from analysis.engine.training import relations, steps
from analysis.engine.training.augment import variant
from analysis.engine.training.cache import Cache
from analysis.engine.training.corpus import Song, billboard_song, fold_of, pop909_song, training_files
from analysis.engine.training.drones import drone_song
from analysis.engine.training.optimise import TrainableLayers, fit
from analysis.engine.training.restyle import harmonix_form, restyled
from analysis.engine.training.voice import detector, stems
from analysis.errors import InputError

Item = TypeVar("Item")

StepPool = list[tuple[int, steps.StepExample]]

#: How often a step network is shown Billboard, POP909 and a drone.
_SHARES = (0.62, 0.33, 0.05)
#: The same for Billboard, POP909 and a restyled song, while it learns the voice. POP909 has the only real timbre.
_SUNG_SHARES = (0.6, 0.1, 0.3)


@dataclass(frozen=True)
class Corpora:
    """The songs to learn from. A restyled song has the name, and so the fold, of the song that gave its music."""

    billboard: list[Song]
    pop909: list[Song]
    drones: list[Song]
    restyled: list[Song]

    @classmethod
    def read(cls, folder: Path, limit: int | None, cache: Cache) -> "Corpora":
        """At most `limit` songs of each corpus in `folder`. Raises InputError if one is missing."""
        billboard = [billboard_song(path) for path in _files(folder / "billboard", "*.npz", limit)]
        pop909 = [pop909_song(path, cache) for path in shown(_files(folder / "pop909", "*.mid", limit), "POP909")]
        forms = list(filter(None, map(harmonix_form, _files(folder / "harmonix/segments", "*.txt", None))))
        if not any(song.sung for song in billboard):
            raise InputError(f"{folder / 'billboard_voice'}: it has none of Billboard's songs")
        rng = np.random.default_rng(0)
        remade = [restyled(song, forms[rng.integers(len(forms))], rng) for song in billboard * 3]
        return cls(billboard, pop909, list(map(drone_song, range(len(billboard) // 3))), list(filter(None, remade)))


def step_weights(corpora: Corpora, folds: Sequence[int], count: int, cache: Cache) -> tuple[Weights, ...]:
    """For each of `folds`, a step network for songs without a voice, fitted in `count` steps to the other folds."""

    @functools.cache
    def pools() -> list[StepPool]:
        return _step_pools([_unsung(corpora.billboard) * 6, corpora.pop909 * 2, corpora.drones])

    def network(fold: int) -> Weights:
        name = f"steps/{len(corpora.billboard)}-songs-{count}-steps-{fold}"
        return cache.arrays(name, lambda: _step_network(pools(), _SHARES, fold, count, {}))

    return tuple(map(network, folds))


def sung_step_weights(
    corpora: Corpora, folds: Sequence[int], count: int, cache: Cache, starts: Sequence[Weights]
) -> tuple[Weights, ...]:
    """The step networks `starts`, one for each of `folds`, after `count` more steps on songs with a voice."""

    @functools.cache
    def pools() -> list[StepPool]:
        return _step_pools([_sung(corpora.billboard) * 3, corpora.pop909[::2], corpora.restyled])

    def network(fold: int, start: Weights) -> Weights:
        name = f"sung-steps/{len(corpora.billboard)}-songs-{count}-steps-{fold}"
        return cache.arrays(name, lambda: _step_network(pools(), _SUNG_SHARES, fold, count, start))

    return tuple(map(network, folds, starts))


def segment_weights(
    corpora: Corpora, folds: Sequence[int], count: int, cache: Cache, *, sung: bool
) -> tuple[Weights, ...]:
    """For each of `folds`, a segment network fitted in `count` steps to the other folds, with a voice if `sung`."""

    @functools.cache
    def cut() -> list[tuple[int, relations.SegmentExample]]:
        rng = np.random.default_rng(1)
        if sung:
            songs = corpora.billboard + _sung(corpora.billboard) * 2 + corpora.restyled + corpora.pop909[::2]
        else:
            songs = _unsung(corpora.billboard * 3 + corpora.pop909 + corpora.drones[::2])
        return [
            (song.fold, example)
            for song in shown(songs, "Cutting songs")
            for example in relations.examples(variant(song, rng), rng)
        ]

    def network(fold: int) -> Weights:
        name = f"{'sung-' * sung}segments/{len(corpora.billboard)}-songs-{count}-steps-{fold}"
        return cache.arrays(name, lambda: _segment_network(cut(), fold, count))

    return tuple(map(network, folds))


def voice_weights(sounds: Path, pop909: Sequence[Path], share: float, count: int, cache: Cache) -> Weights:
    """The voice detector, fitted in `count` steps to the `share` of the packages in `sounds` and of `pop909`."""

    def fitted() -> dict[str, np.ndarray]:
        torch.manual_seed(0)
        net = TrainableLayers(dropout=0.05)
        mixer = detector.Mixer(stems.prepared(sounds, pop909, share, cache), np.random.default_rng(0))
        list(shown(detector.fitting(net, mixer, count), "Voice detector", count))
        return net.arrays()

    return cache.arrays(f"voice/{share:g}-share-{count}-steps", fitted)


def shown(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """`items`, with a progress bar."""
    return track(items, description, total=total, refresh_per_second=1)


def _files(folder: Path, pattern: str, limit: int | None) -> list[Path]:
    paths = training_files(folder, pattern)[:limit]
    if len({fold_of(path.stem) == 1 for path in paths}) < 2:
        raise InputError(f"{folder / pattern}: too few songs to train on")
    return paths


def _sung(songs: list[Song]) -> list[Song]:
    return [replace(song, needs_audio=True) for song in songs if song.sung]


def _unsung(songs: list[Song]) -> list[Song]:
    return [replace(song, sung=None) for song in songs]


def _step_pools(corpora: list[list[Song]]) -> list[StepPool]:
    rng = np.random.default_rng(0)
    return [[(s.fold, steps.example(variant(s, rng))) for s in shown(songs, "Varying songs")] for songs in corpora]


def _step_network(
    pools: list[StepPool], shares: Sequence[float], held_out: int, count: int, start: Weights
) -> dict[str, np.ndarray]:
    torch.manual_seed(held_out)
    net = TrainableLayers(dropout=0.1)
    net.weights = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    rng = np.random.default_rng(held_out)
    left = [[example for fold, example in pool if fold != held_out] for pool in pools]
    chances = np.array(shares) * [bool(pool) for pool in left]

    def loss() -> object:
        pool = left[rng.choice(len(left), p=chances / chances.sum())]
        return steps.step_loss(net, pool[rng.integers(len(pool))], rng)

    rate = 0.005 if start else 0.016
    list(shown(fit(net, loss, steps=count, batch=3, rate=rate, decay=0.15), f"Step network {held_out}", count))
    return net.arrays()


def _segment_network(
    cut: list[tuple[int, relations.SegmentExample]], held_out: int, count: int
) -> dict[str, np.ndarray]:
    torch.manual_seed(held_out)
    net = TrainableLayers(dropout=0.1)
    rng = np.random.default_rng(held_out)
    pool = [example for fold, example in cut if fold != held_out]

    def loss() -> object:
        return relations.relation_loss(net, pool[rng.integers(len(pool))], rng)

    list(shown(fit(net, loss, steps=count, batch=8, rate=0.02, decay=0.1), f"Segment network {held_out}", count))
    return net.arrays()
