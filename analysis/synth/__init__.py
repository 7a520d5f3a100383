"""Synthetic music of known form: the demo's songs, and pieces for tests. The same piece always sounds the same."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Structure, lettered
from analysis.synth.compose import BARS_PER_PHRASE, QUAVERS, STYLES, phrase_notes
from analysis.synth.instruments import RATE, drum, note, with_room

_DRUM_GAINS = {"kick": 0.42, "snare": 0.2, "rim": 0.13, "hat": 0.07, "crash": 0.13}
_RING_OUT = 0.6


@dataclass(frozen=True, slots=True)
class Section:
    """`chords` has a word for each phrase and in it a scale degree (1 to 6) for each bar: "1564 1545".

    Sections with the same function and chords are repeats. `shift` is in semitones, and `speed` multiplies the tempo.
    """

    function: str
    chords: str
    shift: int = 0
    speed: float = 1.0


@dataclass(frozen=True, slots=True)
class Piece:
    """`key` is the MIDI number of the major scale's keynote."""

    title: str
    sections: tuple[Section, ...]
    tempo: float = 120.0
    key: int = 60
    seed: int = 0
    artist: str = "Songform Synthesiser"

    @property
    def duration(self) -> float:
        return round(sum(self._seconds(section, chords) for section, chords in self._phrases()) + _RING_OUT, 3)

    @property
    def structure(self) -> Structure:
        """The true form, with sections, phrases and functions."""
        phrases = list(self._phrases())
        times = self._times([self._seconds(section, section.chords) for section in self.sections])
        phrase_times = self._times([self._seconds(*phrase) for phrase in phrases])
        phrase_labels = [label.lower() for label in lettered((section.function, chords) for section, chords in phrases)]
        return Structure(
            (
                Level.of(SECTIONS, times, lettered((section.function, section.chords) for section in self.sections)),
                Level.of(PHRASES, phrase_times, phrase_labels),
                Level.of(FUNCTIONS, times, [section.function for section in self.sections]),
            )
        )

    def render(self) -> np.ndarray:
        """Mono float32 samples at 22,050 Hz."""
        mix, start = np.zeros(round(self.duration * RATE), np.float32), 0.0
        touch = np.random.default_rng(self.seed)
        for section in self.sections:
            if section.function == "chorus":
                _add(mix, start, drum("crash"), _DRUM_GAINS["crash"])
            for chords in section.chords.split():
                for time, sound, gain in self._sounds(section, chords):
                    _add(mix, start + time, sound, gain * touch.uniform(0.85, 1.1))
                start += self._seconds(section, chords)
        mix = with_room(mix)
        return mix * (0.89 / np.abs(mix).max())

    def _sounds(self, section: Section, chords: str) -> Iterator[tuple[float, np.ndarray, float]]:
        style, quaver = STYLES[section.function], 30 / (self.tempo * section.speed)
        seed = (self.seed, int(chords), list(STYLES).index(section.function))
        for each in phrase_notes(style, tuple(int(degree) - 1 for degree in chords), seed):
            sound = note(each.instrument, self.key + section.shift + each.pitch, each.length * quaver)
            yield each.start * quaver, sound, each.gain
        for name, pattern in style.drums:
            for index, mark in enumerate(pattern * len(chords)):
                if mark == "x":
                    yield index * quaver, drum(name), _DRUM_GAINS[name]

    def _phrases(self) -> Iterator[tuple[Section, str]]:
        return ((section, chords) for section in self.sections for chords in section.chords.split())

    def _seconds(self, section: Section, chords: str) -> float:
        return len(chords.replace(" ", "")) * QUAVERS * 30 / (self.tempo * section.speed)

    def _times(self, lengths: list[float]) -> list[float]:
        return [*(round(time, 3) for time in accumulate(lengths[:-1], initial=0.0)), self.duration]


def _add(mix: np.ndarray, time: float, sound: np.ndarray, gain: float) -> None:
    room = mix[round(time * RATE) :][: len(sound)]
    room += float(gain) * sound[: len(room)]


_TEST_SECTIONS = {
    "A": Section("verse", "1625 1345"),
    "B": Section("chorus", "4516 4251"),
    "C": Section("bridge", "2233 6655"),
    "D": Section("inst", "6463 2635"),
    "E": Section("intro", "1414 5254"),
    "F": Section("outro", "3246 5411"),
}


def piece(form: str, *, bars: int = 8, tempo: float = 120.0, seed: int = 0) -> Piece:
    """A test piece from the letters A to F, each of up to 8 bars.

    In "A B A+3 B*1.2" the second A is three semitones higher and the second B is 20% faster.
    """
    sections = []
    for name, shift, speed in re.findall(r"([A-F])([+-]\d+)?(?:\*([\d.]+))?", form):
        model = _TEST_SECTIONS[name]
        chords = model.chords[: bars + (bars > BARS_PER_PHRASE)]
        sections.append(replace(model, chords=chords, shift=int(shift or 0), speed=float(speed or 1)))
    return Piece(form, tuple(sections), tempo=tempo, seed=seed)


def _song(form: str, **chords: str) -> tuple[Section, ...]:
    """Sections from function names, where "chorus+2" is two semitones higher."""
    words = [word.partition("+") for word in form.split()]
    return tuple(Section(function, chords[function], int(shift or 0)) for function, _, shift in words)


DEMO_SONGS = (
    Piece(
        "Harbour Lights",
        _song(
            "intro verse chorus verse chorus bridge chorus+2 outro+2",
            intro="1414",
            verse="1625 1645",
            chorus="4516 4251",
            bridge="6342 6355",
            outro="4511",
        ),
        tempo=112,
        key=60,
        seed=3,
    ),
    Piece(
        "Night Train North",
        _song(
            "intro verse verse chorus inst verse chorus chorus outro",
            intro="6645",
            verse="6415 6423",
            chorus="4566 2536",
            inst="2623 2433",
            outro="4366",
        ),
        tempo=128,
        key=63,
        seed=5,
    ),
    Piece(
        "Paper Lanterns",
        _song(
            "intro verse verse bridge verse inst bridge verse outro",
            intro="1625",
            verse="1346 2511",
            bridge="4433 6255",
            inst="1645",
            outro="4251",
        ),
        tempo=104,
        key=65,
        seed=8,
    ),
    Piece(
        "First Day of Summer",
        _song(
            "chorus verse chorus verse bridge chorus chorus outro",
            chorus="1564 1451",
            verse="6234 6255",
            bridge="3425",
            outro="4141",
        ),
        tempo=120,
        key=62,
        seed=13,
    ),
)
