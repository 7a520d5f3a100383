"""Variants of a training song: another tempo, a muddier recording, and a simulated arrangement and singer."""

from dataclasses import replace

import numpy as np

from analysis.engine.streams import FRAME, TIMBRE_SIZE, Streams, levelled, regridded, unit, window_means
from analysis.engine.training.corpus import Labelled, Song
from analysis.engine.training.lyrics import simulated_voice

#: How much louder than a verse each function tends to be, in decibels.
_LEVELS = {"intro": -2.5, "chorus": 2.0, "bridge": 1.0, "inst": 0.5, "silence": -25.0}


def variant(song: Song, rng: np.random.Generator) -> Song:
    """The song as `with_audio` gives it, at another tempo and with muddied harmony."""
    streams = with_audio(song, rng).streams
    speed = float(np.exp(rng.uniform(-0.17, 0.17)))
    timbre, voice = (None if each is None else regridded(each, speed) for each in (streams.timbre, streams.voice))
    streams = Streams(regridded(_muddied(streams.harmony, rng), speed), timbre, voice)

    def faster(level: Labelled) -> Labelled:
        return replace(level, times=level.times / speed)

    functions, lines, sung = (level and faster(level) for level in (song.functions, song.lines, song.sung))
    return Song(song.name, streams, tuple(map(faster, song.readings)), functions, lines, sung, song.needs_audio)


def with_audio(song: Song, rng: np.random.Generator) -> Song:
    """Billboard has no audio, so it gets simulated timbre and voice. Some of POP909 gets timbre on top of its own."""
    voice = simulated_voice(song, rng)
    timbre = song.streams.timbre
    if timbre is None:
        timbre = _simulated_timbre(song, rng)
    elif rng.random() < 0.25:
        timbre = timbre / 2 + _simulated_timbre(song, rng)
    if voice is not None:
        timbre = timbre + voice[:, :1] * rng.normal(0, 1.2 / np.arange(1, TIMBRE_SIZE + 1) ** 0.7).astype(np.float32)
    return replace(song, streams=Streams(song.streams.harmony, timbre, voice))


def hiding_chances(song: Song) -> np.ndarray:
    """How often to hide the song's timbre and voice together, and its voice at least.

    The networks must also work on chroma alone, and the presence of timbre must not tell the corpora apart.
    """
    if song.needs_audio:
        return np.zeros(2)
    return np.array([0.5 if song.lines else 0.3, 0.6])


def _muddied(harmony: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    harmony = (harmony / (harmony.mean(axis=(0, 2), keepdims=True) + 1e-6)) ** rng.uniform(0.8, 1.25)
    noise = window_means(rng.exponential(size=harmony.shape) ** 2, 0, 3) * rng.uniform(0, 0.6) ** 2
    leak = harmony[:, ::-1] * rng.uniform(0, 0.5) ** 2
    return ((harmony + leak) * rng.lognormal(0, 0.1, 12) + noise).astype(np.float32)


def _simulated_timbre(song: Song, rng: np.random.Generator) -> np.ndarray:
    """Timbre that follows the form loosely: it changes early, late, within sections, and sometimes hardly at all."""
    form, times = song.readings[0], np.arange(len(song.streams)) * FRAME
    lines = song.lines or form
    count = len(times)

    def colours(number: int) -> np.ndarray:
        return rng.normal(size=(number, TIMBRE_SIZE)) * rng.lognormal(-0.2, 0.5, (number, 1))

    def loosely(level: Labelled) -> np.ndarray:
        slips = np.where(rng.random(len(level.times)) < 0.35, rng.normal(-0.5, 0.9, len(level.times)), 0)
        return replace(level, times=np.sort(level.times + slips)).index(times)

    segment, kinds = loosely(form), np.unique(form.labels, return_inverse=True)[1]
    arranged = _rearranged(form, segment, times, rng) if song.sung else segment
    layer = np.cumsum(rng.random(len(lines.labels)) < 0.25)[lines.index(times)]
    notes = unit(levelled(song.streams.harmony).reshape(count, -1)) @ rng.normal(size=(24, TIMBRE_SIZE))
    parts = [
        (0.6, colours(kinds.max() + 1)[kinds[arranged]]),
        (0.3, colours(len(kinds))[segment]),
        (0.3, colours(layer.max() + 1)[layer]),
        (0.15, colours(count)[np.cumsum(rng.random(count) < FRAME / 20)]),
        (0.9, notes),
        *(
            (size, window_means(rng.normal(size=(count, TIMBRE_SIZE)), 0, n) * n**0.5)
            for size, n in ((0.6, 3), (0.45, 14))
        ),
    ]
    timbre = (
        sum(size * rng.lognormal(0, 0.45) * part for size, part in parts) * 2.5 / np.arange(1, TIMBRE_SIZE + 1) ** 0.7
    )
    named = song.functions.at((form.times[:-1] + form.times[1:]) / 2) if song.functions else form.labels
    timbre[:, 0] += np.array([_LEVELS.get(name, 0.0) for name in named])[arranged] * rng.uniform(0.2, 1.4)
    timbre[:, 0] -= 25 * (rng.random() < 0.5) * np.maximum(1 - times[::-1] / rng.uniform(3, 25), 0) ** 2
    return timbre.astype(np.float32)


def _rearranged(form: Labelled, segment: np.ndarray, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each frame of a sung song, the section whose arrangement it has, where `segment` is its own.

    Under a singer, the band often builds up to the next section early, or plays a verse as it plays the chorus. Without
    this the networks trust timbre over the words, which on recordings is wrong.
    """
    count = len(form.labels)
    own = np.arange(count)
    inner = own[form.labels != "silence"]
    looseness = rng.uniform(0.1, 0.7)
    opening = np.where(rng.random(count) < looseness / 2, rng.choice(inner, count), own)
    closing = np.where(rng.random(count) < looseness, np.minimum(own + 1, inner[-1]), opening)
    opening = np.where(rng.random(count) < looseness / 2, closing, opening)
    late = times > (form.times[segment] + form.times[segment + 1]) / 2
    return np.where(np.isin(segment, inner), np.where(late, closing[segment], opening[segment]), segment)
