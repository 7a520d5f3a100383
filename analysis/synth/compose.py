"""Writing a phrase: four bars of chords, a tune over them, and a way to play both.

Notes are degrees of the major scale from 0, where 7 is the octave. Patterns have one character for each quaver.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from analysis.synth import instruments
from analysis.synth.instruments import Instrument

BARS_PER_PHRASE = 4
QUAVERS = 8

_SCALE = (0, 2, 4, 5, 7, 9, 11)
_RHYTHMS = ("x.x.x.xx", "x..xx.x.", "x.xx..x.", "xxx.x.x.", "x..x..x.", "x.x..xx.", "x...xxx.")
_ENDINGS = ("x.x.x...", "x..x....", "xx.x....")


@dataclass(frozen=True, slots=True)
class Style:
    """An arrangement. In `chords`, x strikes the chord and a digit one of its notes; in `bass`, 5 is the fifth."""

    lead: Instrument | None
    register: int
    backing: Instrument
    chords: str
    bass: str = ""
    drums: tuple[tuple[str, str], ...] = ()
    strings: bool = False


_STEADY = (("kick", "x...x..."), ("rim", "..x...x."), ("hat", "x.x.x.x."))
_FULL = (("kick", "x..xx..."), ("snare", "..x...x."), ("hat", "xxxxxxxx"))
_HALF_TIME = (("kick", "x......x"), ("snare", "....x..."))

STYLES = {
    "verse": Style(instruments.FLUTE, 2, instruments.PIANO, "x..x..x.", "x...x..5", _STEADY),
    "chorus": Style(instruments.REED, 6, instruments.GUITAR, "x.xx.xx.", "xxxxxx5x", _FULL, strings=True),
    "bridge": Style(instruments.BELL, 7, instruments.STRINGS, "x.......", "x.....5.", _HALF_TIME),
    "inst": Style(instruments.GUITAR, 5, instruments.PIANO, "01210121", "x..x5.x.", _FULL),
    "intro": Style(None, 0, instruments.GUITAR, "01232121", "x.......", (("hat", "x.x.x.x."),)),
    "outro": Style(instruments.BELL, 4, instruments.PIANO, "0.1.2.3.", "x.......", strings=True),
}


@dataclass(frozen=True, slots=True)
class Note:
    """`start` and `length` are in quavers from the start of the phrase, and `pitch` in semitones above the keynote."""

    instrument: Instrument
    start: int
    length: int
    pitch: int
    gain: float


def phrase_notes(style: Style, chords: tuple[int, ...], seed: tuple[int, ...]) -> Iterator[Note]:
    """Every pitched note of one phrase. The same seed gives the same tune."""
    for bar, root in enumerate(chords):
        yield from _accompaniment(style, root, bar * QUAVERS)
    if style.lead:
        for start, length, degree in _tune(chords, style.register, np.random.default_rng(seed)):
            yield Note(style.lead, start, length, _pitch(degree), 0.3)


def _accompaniment(style: Style, root: int, offset: int) -> Iterator[Note]:
    voicing = sorted((_pitch(root + step) + 7) % 12 - 7 for step in (0, 2, 4))
    voicing.append(voicing[0] + 12)
    for start, length, mark in _strokes(style.chords):
        if mark == "x":
            yield from (Note(style.backing, offset + start, length, pitch, 0.1) for pitch in voicing[:3])
        else:
            yield Note(style.backing, offset + start, length + 1, voicing[int(mark)], 0.19)
    for start, length, mark in _strokes(style.bass):
        yield Note(instruments.BASS, offset + start, length, _pitch(root + 4 * (mark == "5")) % 12 - 24, 0.3)
    if style.strings:
        yield from (Note(instruments.STRINGS, offset, QUAVERS, pitch, 0.07) for pitch in voicing[1:])


def _tune(chords: tuple[int, ...], register: int, rng: np.random.Generator) -> Iterator[tuple[int, int, int]]:
    """A motif, its answer, the motif again over the third chord, and a close. Strong beats take notes of the chord."""
    motif, answer = [(str(rhythm), rng.choice([-2, -1, -1, 1, 1, 2], QUAVERS)) for rhythm in rng.choice(_RHYTHMS, 2)]
    close = (str(rng.choice(_ENDINGS)), np.full(QUAVERS, -1))
    degree = register
    for bar, (root, (rhythm, steps)) in enumerate(zip(chords, (motif, answer, motif, close), strict=False)):
        for start, length, _ in _strokes(rhythm):
            step = int(steps[start])
            degree += step if abs(degree + step - register) <= 4 else -step
            if start % 4 == 0 or length > 2:
                degree = next(d for d in (degree, degree + np.sign(step), degree - np.sign(step)) if _in_chord(d, root))
            yield bar * QUAVERS + start, length, int(degree)


def _strokes(pattern: str) -> list[tuple[int, int, str]]:
    starts = [index for index, mark in enumerate(pattern) if mark != "."]
    return [(start, end - start, pattern[start]) for start, end in zip(starts, [*starts[1:], QUAVERS], strict=False)]


def _in_chord(degree: int, root: int) -> bool:
    return (degree - root) % 7 in (0, 2, 4)


def _pitch(degree: int) -> int:
    return 12 * (degree // 7) + _SCALE[degree % 7]
