"""A small band made of decaying partials and filtered noise. Pitches are MIDI numbers and lengths are seconds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from analysis.audio import SAMPLE_RATE

RATE = SAMPLE_RATE


@dataclass(frozen=True, slots=True)
class Instrument:
    """`decay` is per second for the fundamental, and grows by `damping` with each higher partial."""

    partials: tuple[float, ...]
    attack: float = 0.005
    decay: float = 0.0
    damping: float = 0.0
    release: float = 0.08
    vibrato: float = 0.0


BASS = Instrument((1, 0.55, 0.22, 0.1), decay=1.6, damping=1.5, release=0.04)
PIANO = Instrument((1, 0.42, 0.16, 0.12, 0.04, 0.03), decay=1.8, damping=0.9, release=0.15)
GUITAR = Instrument((0.8, 0.6, 0.42, 0.2, 0.16, 0.08, 0.06, 0.03), attack=0.003, decay=2.6, damping=1.2, release=0.25)
STRINGS = Instrument((0.7, 0.35, 0.2, 0.14, 0.08, 0.05, 0.03), attack=0.2, release=0.3, vibrato=0.0015)
FLUTE = Instrument((1, 0.2, 0.08, 0.02), attack=0.04, decay=0.3, vibrato=0.004)
REED = Instrument((0.85, 0.4, 0.4, 0.16, 0.14, 0.05, 0.04), attack=0.02, decay=0.5, damping=0.2, vibrato=0.003)
BELL = Instrument((1, 0.1, 0, 0.25, 0, 0, 0, 0.06), attack=0.002, decay=2.8, damping=1.0, release=0.4)

#: Lowest and highest frequency of the noise, and decay per second.
_NOISES = {"snare": (900, 6000, 24), "hat": (6500, 10_500, 70), "crash": (3500, 10_000, 3.2), "rim": (1200, 2600, 90)}


@lru_cache(maxsize=512)
def note(instrument: Instrument, pitch: int, seconds: float) -> np.ndarray:
    time = _clock(seconds + instrument.release)
    frequency = 440 * 2 ** ((pitch - 69) / 12)
    wobble = instrument.vibrato * np.minimum(time * 3, 1) * np.sin(2 * np.pi * 5.3 * time) / (2 * np.pi * 5.3)
    phase = 2 * np.pi * frequency * (time + wobble)
    sound = np.zeros_like(time)
    for index, strength in enumerate(instrument.partials):
        if strength and (index + 1) * frequency < RATE / 2:
            sound += strength * np.sin((index + 1) * phase) * np.exp(-index * instrument.damping * time)
    envelope = np.minimum(time / instrument.attack, 1) * np.minimum((time[-1] - time) / instrument.release, 1)
    return sound * envelope * np.exp(-instrument.decay * time)


@cache
def drum(name: str) -> np.ndarray:
    if name == "kick":
        time = _clock(0.35)
        return np.sin(2 * np.pi * (48 * time - 2.6 * np.exp(-38 * time))) * np.exp(-16 * time)
    low, high, decay = _NOISES[name]
    time = _clock(6 / decay)
    frequencies = np.fft.rfftfreq(len(time), 1 / RATE)
    spectrum = np.fft.rfft(np.random.default_rng(low).normal(size=len(time)))
    noise = np.fft.irfft(spectrum * ((low < frequencies) & (frequencies < high)), len(time))
    body = np.sin(2 * np.pi * 185 * time) * 0.6 if name == "snare" else 0
    return ((noise / np.abs(noise).max() + body) * np.exp(-decay * time)).astype(np.float32)


def with_room(sound: np.ndarray) -> np.ndarray:
    """`sound` with a few soft reflections."""
    wet = sound.copy()
    for seconds, gain in ((0.023, 0.16), (0.041, -0.13), (0.067, 0.11), (0.109, -0.09), (0.173, 0.07), (0.281, 0.05)):
        delay = round(seconds * RATE)
        wet[delay:] += gain * sound[:-delay]
    return wet


def _clock(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE), dtype=np.float32) / RATE
