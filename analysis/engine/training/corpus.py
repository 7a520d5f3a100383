"""The songs that the engine learns from, and their division into folds."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.audio.features import Features
from analysis.engine.streams import FRAME, Streams
from analysis.engine.training.cache import Cache
from analysis.engine.training.piano import play

FOLDS = 7
#: Training and tuning load no song of this fold. docs/figures.md says which choices followed a look at its scores.
TEST_FOLD = 0


@dataclass(frozen=True)
class Labelled:
    """n + 1 times in seconds and the n labels between them."""

    times: np.ndarray
    labels: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Labelled:
        """A corpus file. Time before its first segment is silence."""
        starts, ends, labels = np.loadtxt(path, dtype=str, delimiter="\t", ndmin=2).T
        times = np.append(starts, ends[-1]).astype(float)
        return cls(np.append(0, times), np.append("silence", labels)) if times[0] else cls(times, labels)

    @property
    def music(self) -> tuple[float, float]:
        """Where the music starts and ends."""
        heard = np.flatnonzero(self.labels != "silence")
        return self.times[heard[0]], self.times[heard[-1] + 1]

    def index(self, times: np.ndarray) -> np.ndarray:
        """Which segment holds each of `times`."""
        return np.clip(np.searchsorted(self.times, times, "right") - 1, 0, len(self.labels) - 1)

    def at(self, times: np.ndarray) -> np.ndarray:
        return self.labels[self.index(times)]


@dataclass(frozen=True)
class Song:
    """Billboard has one reading, functions, lines and mostly `sung`: the lines, labelled `voice` where it leads.

    POP909 has only its two readings, of phrases.
    """

    name: str
    streams: Streams
    readings: tuple[Labelled, ...]
    functions: Labelled | None = None
    lines: Labelled | None = None
    sung: Labelled | None = None
    #: Whether its timbre and voice are never hidden from the networks.
    needs_audio: bool = False

    @property
    def fold(self) -> int:
        return fold_of(self.name)

    def same_label_shares(self, probes: np.ndarray) -> np.ndarray:
        """For each two rows of times, the share of their pairs that the readings give one label."""
        codes = [np.unique(form.labels, return_inverse=True)[1][form.index(probes)] for form in self.readings]
        return np.mean([(each[:, None, :, None] == each[:, None]).mean(axis=(2, 3)) for each in codes], axis=0)


def fold_of(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS


def training_files(folder: Path, pattern: str) -> list[Path]:
    """The songs of a corpus that may be learned from. Training finds all of its songs here."""
    return [path for path in sorted(folder.glob(pattern)) if fold_of(path.stem) != TEST_FOLD]


def billboard_song(path: Path) -> Song:
    """The song of a chroma file, with the annotations beside it and in `billboard_voice/`."""
    sections, functions, lines = (
        Labelled.read(path.with_suffix(f".{level}.lab")) for level in ("sections", "functions", "phrases")
    )
    voice = path.parent.with_name("billboard_voice") / f"{path.stem}.voice.lab"
    sung = Labelled.read(voice) if voice.exists() else None
    return Song(path.stem, Streams.of(Features.load(path)), (sections,), functions, lines, sung)


def pop909_song(path: Path, cache: Cache) -> Song:
    """The song of a MIDI file, played on a synthetic piano."""
    readings = tuple(Labelled.read(path.with_suffix(f".annotator{number}.lab")) for number in (1, 2))

    def heard() -> dict[str, np.ndarray]:
        features = Features.from_samples(play(path, readings[0].times[-1], np.random.default_rng(int(path.stem))))
        return {name: features[name] for name in ("chroma", "bass_chroma", "mel")}

    return Song(path.stem, Streams.of(Features(cache.arrays(f"pop909/{path.stem}", heard), FRAME)), readings)
