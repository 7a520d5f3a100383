"""POP909's MIDI files, with the two people's phrase labels of Dai, Zhang and Dannenberg turned from bars to seconds."""

import re
import shutil
from collections import Counter
from itertools import accumulate
from pathlib import Path

import mido
import numpy as np

from benchmarks.corpora.labs import write_lab

DEFAULT_TEMPO = 500_000


def _events(track: mido.MidiTrack) -> list[tuple[int, mido.Message]]:
    return list(zip(accumulate(message.time for message in track), track, strict=True))


def _shift(midi: mido.MidiFile, melody: Path) -> int:
    """The tick at which the labels' first bar starts: the commonest lag between notes of equal pitch."""
    pitches, lengths = np.loadtxt(melody, dtype=int).T
    onsets = (lengths.cumsum() - lengths) * midi.ticks_per_beat // 4
    [track] = [track for track in midi.tracks if track.name == "MELODY"]
    notes = [(tick, event.note) for tick, event in _events(track) if event.type == "note_on" and event.velocity]
    lags = Counter(int(tick - onset) for tick, pitch in notes for onset in onsets[pitches == pitch])
    return lags.most_common(1)[0][0]


def _seconds(midi: mido.MidiFile, tick: int) -> float:
    """The time of a tick, through every change of tempo. One before the start is at 0."""
    seconds, reached, tempo = 0.0, 0, DEFAULT_TEMPO
    changes = [(at, event.tempo) for track in midi.tracks for at, event in _events(track) if event.type == "set_tempo"]
    for at, changed in sorted(changes):
        if at < tick:
            seconds += mido.tick2second(at - reached, midi.ticks_per_beat, tempo)
            reached, tempo = at, changed
    return max(0.0, seconds + mido.tick2second(tick - reached, midi.ticks_per_beat, tempo))


def write_song(song: str, out: Path, file: Path, melody: Path, *labels: Path) -> None:
    """Write the MIDI `file` of `song` and each person's `labels`, placed by their `melody`, into `out`."""
    midi = mido.MidiFile(file)
    shift = _shift(midi, melody)
    for person, text in enumerate(labels, 1):
        phrases = re.findall(r"([A-Za-z])(\d+)", text.read_text())
        bars = accumulate((int(length) for _, length in phrases), initial=0)
        *times, end = (_seconds(midi, shift + 4 * bar * midi.ticks_per_beat) for bar in bars)
        starts = [(time, letter) for time, (letter, _) in zip(times, phrases, strict=True)]
        write_lab(out / "pop909" / f"{song}.annotator{person}.lab", starts, end)
    shutil.copyfile(file, out / "pop909" / file.name)
