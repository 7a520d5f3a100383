"""A small additive synthesiser that plays POP909's MIDI files, so that training needs no sound font."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mido
import numpy as np

from analysis.audio.spectra import RATE

_LONGEST, _RELEASE = 3 * RATE, RATE // 10
_INSTRUMENTS = 4


def play(path: Path, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """The file on one of several pianos. In some songs the melody is held, as a voice would hold it."""
    samples = np.zeros(int(seconds * RATE) + _LONGEST, np.float32)
    piano, sung = int(rng.integers(_INSTRUMENTS)), rng.random() < 0.25
    release = np.linspace(1, 0, _RELEASE, dtype=np.float32) ** 2
    for start, end, channel, pitch, velocity in _notes(path):
        if start < seconds:
            tone = _tone(pitch, piano, sung and channel == 0)[: int((end - start) * RATE) + _RELEASE]
            tone = tone * np.float32(0.1 * (velocity / 127) ** 2)
            tone[-_RELEASE:] *= release
            samples[int(start * RATE) :][: len(tone)] += tone
    return samples[: int(seconds * RATE)]


def _notes(path: Path) -> Iterator[tuple[float, float, int, int, int]]:
    """(start, end, channel, pitch, velocity), with notes held for as long as the pedal is down."""
    now, pedalled = 0.0, set[int]()
    sounding: dict[tuple[int, int], tuple[float, int]] = {}
    pressed: set[tuple[int, int]] = set()
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on" and message.velocity:
            key = (message.channel, message.note)
            if key in sounding:
                yield sounding[key][0], now, *key, sounding[key][1]
            sounding[key] = (now, message.velocity)
            pressed.add(key)
        elif message.type in ("note_on", "note_off"):
            pressed.discard((message.channel, message.note))
        elif message.is_cc(64):
            pedalled = pedalled | {message.channel} if message.value >= 64 else pedalled - {message.channel}
        for key in [key for key in sounding if key not in pressed and key[0] not in pedalled]:
            start, velocity = sounding.pop(key)
            yield start, now, *key, velocity


@cache
def _tone(pitch: int, instrument: int, sung: bool) -> np.ndarray:
    rng = np.random.default_rng([instrument, pitch // 4])
    time, hz = np.arange(_LONGEST, dtype=np.float32) / RATE, 440 * 2 ** ((pitch - 69) / 12)
    phase = 2 * np.pi * hz * (time + sung * 3e-4 * np.sin(35 * time))
    tone = rng.normal(0, 0.05, _LONGEST).astype(np.float32) * np.exp(-60 * time)
    for harmonic in range(1, min(int(8000 / hz), 20) + 1):
        strength = (
            rng.uniform(0.4, 1) * min(harmonic * hz / 150, 1) / (1 + (harmonic * hz / (500 + 200 * instrument)) ** 2)
        )
        decay = 0.3 if sung else 0.6 + hz / 400 + harmonic * hz / 2000
        tone += strength / harmonic**0.5 * np.exp(-decay * time) * np.sin(harmonic * phase + rng.uniform(0, 6))
    return tone * np.minimum(time / (0.04 if sung else 0.003), 1)
