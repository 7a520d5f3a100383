"""Instrumental music to sing over, and to be told from singing: MIDI files played by FluidSynth."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
import numpy as np
import soxr

from analysis.engine.training.voice import RATE

_DRUMS = 9
#: General MIDI programs. The choirs and voices (52 to 54, 85 and 91) are never played.
_VOICES = (52, 53, 54, 85, 91)
_BACKING = (*range(8), *range(16, 32), *range(24, 31), *range(24, 31), 45, 46, 48, 49, 50, 61, 62, 81, 88, 89, 90, 105)
_LEADS = (18, 21, 22, 26, 27, 29, 29, 30, 30, 40, 41, 42, *range(56, 84), 80, 81, 84, 86, 87, 109, 110, 111)
_SYNTHS = (0, 4, 5, 11, 12, 13, 24, 28, 38, 39, 45, 50, 62, 63, 80, 81, 84, 87, 90, 108)
_KITS = (0, 8, 16, 24, 25, 25)
#: Kick, snare or clap, cymbal and percussion: the notes to choose from, and how many sixteenths they play.
_DRUM_PARTS = (((35, 36), 0.3), ((37, 38, 39, 40), 0.22), ((42, 44, 46, 51, 54, 70), 0.65), (range(60, 70), 0.15))
_TICKS = 1000

Event = tuple[float, mido.Message]


def band(score: mido.MidiFile, seconds: float, font: Path, rng: np.random.Generator) -> np.ndarray:
    """A stretch of a band's score, with some of its instruments exchanged."""
    events = []
    for time, message in _stretch(score, seconds, rng):
        exchanged = message.type == "program_change" and (message.program in _VOICES or rng.random() < 0.3)
        if exchanged and message.channel != _DRUMS:
            message = message.copy(program=int(rng.choice(_BACKING)))
        events.append((time, message))
    return _played(events, seconds, font)


def backing(score: mido.MidiFile, seconds: float, font: Path, rng: np.random.Generator) -> np.ndarray:
    """A stretch of a POP909 arrangement without its melody, on instruments that change every few bars."""
    events = [event for event in _stretch(score, seconds, rng) if _is_note(event[1]) and event[1].channel]
    return _played(_programs(_BACKING, seconds, rng) + events, seconds, font)


def solo(score: mido.MidiFile, seconds: float, font: Path, rng: np.random.Generator) -> np.ndarray:
    """A POP909 melody on lead instruments, with the bends and vibrato that make them most like a voice."""
    events = [event for event in _stretch(score, seconds, rng) if _is_note(event[1]) and not event[1].channel]
    octave, bending = 12 * int(rng.integers(-1, 1)), rng.uniform(0, 0.4)
    played: list[Event] = []
    for time, message in events:
        if message.type == "note_on" and message.velocity and rng.random() < bending:
            depth, length = rng.uniform(2000, 8000), rng.uniform(0.05, 0.2)
            for share in np.linspace(0, 1, 12):
                played.append((time + share * length, mido.Message("pitchwheel", pitch=int(depth * (share - 1)))))
            played.append((time, mido.Message("control_change", control=1, value=int(rng.integers(110)))))
        played.append((time, message.copy(note=message.note + octave)))
    return _played(_programs(_LEADS, seconds, rng) + played, seconds, font)


def loops(seconds: float, font: Path, rng: np.random.Generator) -> np.ndarray:
    """Programmed music: a bar of drums, bass and short chords that loops, and gives way to another every 8 s."""
    events = _programs(_SYNTHS, seconds, rng)
    for start in np.arange(0, seconds, 8.0):
        events.append((start, mido.Message("program_change", channel=_DRUMS, program=int(rng.choice(_KITS)))))
        sixteenth, root = 15 / rng.uniform(80, 150), int(rng.integers(31, 43))
        parts = [(_DRUMS, [int(rng.choice(notes))], rng.random(16) < density) for notes, density in _DRUM_PARTS]
        parts += [(0, [root], rng.random(16) < 0.3), (1, [root + 24, root + 27, root + 31], rng.random(16) < 0.25)]
        shifts = rng.choice([0, 0, 3, 5, -2, -4], 8)
        for step in range(int(8 / sixteenth)):
            time, shift = start + step * sixteenth, int(shifts[step // 16])
            for channel, notes, pattern in parts:
                for note in notes if pattern[step % 16] else []:
                    pitch, velocity = (note, 120) if channel == _DRUMS else (note + shift, 80)
                    played = mido.Message("note_on", channel=channel, note=pitch, velocity=velocity)
                    events += [(time, played), (time + 0.95 * sixteenth, played.copy(velocity=0))]
    return _played(events, seconds, font)


def _is_note(message: mido.Message) -> bool:
    return message.type in ("note_on", "note_off")


def _programs(choices: tuple[int, ...], seconds: float, rng: np.random.Generator) -> list[Event]:
    return [
        (time, mido.Message("program_change", channel=channel, program=int(rng.choice(choices))))
        for time in np.arange(0, seconds, 8.0)
        for channel in range(3)
    ]


def _stretch(score: mido.MidiFile, seconds: float, rng: np.random.Generator) -> list[Event]:
    """The messages of a random stretch, after the settings that came before it."""
    messages = list(score)
    times = np.cumsum([message.time for message in messages])
    times -= rng.uniform(0, max(times[-1] - seconds, 0))
    return [
        (max(time, 0), message)
        for time, message in zip(times, messages, strict=True)
        if time < seconds and not message.is_meta and message.type != "sysex" and (time >= 0 or not _is_note(message))
    ]


def _played(events: list[Event], seconds: float, font: Path) -> np.ndarray:
    silenced = [(seconds, mido.Message("control_change", channel=channel, control=120)) for channel in range(16)]
    events = sorted(events + silenced, key=lambda event: event[0])
    gaps = np.diff([round(time * _TICKS) for time, _ in events], prepend=0)
    track = mido.MidiTrack(message.copy(time=int(gap)) for gap, (_, message) in zip(gaps, events, strict=True))
    with TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.raw")
        mido.MidiFile(ticks_per_beat=_TICKS // 2, tracks=[track]).save(score)
        options = f"-ni -q -r {2 * RATE} -T raw -O float -o synth.dynamic-sample-loading=1".split()
        subprocess.run(["fluidsynth", *options, "-F", sound, font, score], check=True, capture_output=True)
        stereo = np.fromfile(sound, np.float32).reshape(-1, 2)
    return soxr.resample(stereo[: int(seconds * 2 * RATE)].mean(axis=1), 2 * RATE, RATE)
