"""A recording's features, each computed once, on first use, and shared by every method.

Matrices are frames × dimensions, float32, on one grid: frame `i` is centred on `i * hop` seconds.
Treat them as read-only.
"""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, overload

import numpy as np

from analysis.audio import spectra
from analysis.audio.beats import find_downbeats, track_beats
from analysis.audio.samples import pieces
from analysis.audio.voice import WORDS_SIZE, detector_id, voice_features
from analysis.errors import InputError
from analysis.structure import MAX_SECONDS

MAX_FILE_BYTES = 1 << 30

#: Each feature's shape after its first axis.
SHAPES: dict[str, tuple[int, ...]] = {
    "chroma": (12,),
    "bass_chroma": (12,),
    "cqt": (spectra.NOTES,),
    "mel": (spectra.MEL_BANDS,),
    "mfcc": (20,),
    "loudness": (),
    "flatness": (7,),
    "crest": (7,),
    "contrast": (7,),
    "valley": (7,),
    "voice": (),
    "words": (WORDS_SIZE,),
    "onset": (),
    "onset_bands": (4,),
    "beats": (),
    "downbeats": (),
}
_TIMES = ("beats", "downbeats")
_OFF_GRID = ("onset", "onset_bands", *_TIMES)


class _Feature:
    """An attribute that reads the feature of its own name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, features: None, owner: type) -> _Feature: ...
    @overload
    def __get__(self, features: Features, owner: type) -> np.ndarray: ...
    def __get__(self, features: Features | None, owner: type) -> np.ndarray | _Feature:
        return self if features is None else features[self.name]


class Features:
    """Features of audio (`from_samples`), of a saved file (`load`), or given as arrays with their `hop` in seconds."""

    chroma = _Feature()  #: C first; non-negative, of arbitrary scale
    bass_chroma = _Feature()
    cqt = _Feature()  #: decibels, a bin a semitone from A0
    mel = _Feature()  #: decibels
    mfcc = _Feature()  #: column 0 is the overall level
    loudness = _Feature()  #: decibels relative to full scale
    flatness = _Feature()  #: this and the next three: decibels in seven octave bands
    crest = _Feature()
    contrast = _Feature()
    valley = _Feature()
    voice = _Feature()  #: the chance that someone sings or raps
    words = _Feature()  #: cepstra of the voice without its accompaniment, as the detector guesses them
    onset = _Feature()  #: onset strength every `onset_hop` seconds
    onset_bands = _Feature()  #: the same in four registers, lowest first
    beats = _Feature()  #: seconds; empty for music without a pulse
    downbeats = _Feature()  #: those of the beats that begin a bar

    onset_hop = spectra.FINE_HOP / spectra.RATE

    def __init__(self, arrays: Mapping[str, np.ndarray], hop: float, duration: float | None = None) -> None:
        self._arrays = {name: np.asarray(a, float if name in _TIMES else np.float32) for name, a in arrays.items()}
        self._samples: np.ndarray | None = None
        self.hop = hop
        #: The `detector_id` of the weights that gave `voice` and `words`, or 0 if that is not known.
        self.voice_detector = 0
        self.duration = len(arrays["chroma"]) * hop if duration is None else duration

    @classmethod
    def from_samples(cls, samples: np.ndarray) -> Features:
        """Features of mono samples at 22,050 Hz, which are kept and not copied."""
        if not len(samples):
            raise InputError("the recording is empty")
        features = cls({}, spectra.HOP / spectra.RATE, len(samples) / spectra.RATE)
        features._samples = np.asarray(samples, np.float32)
        features.voice_detector = detector_id()
        if not all(np.isfinite(part.sum()) for part in pieces(features._samples)):
            features._samples = np.nan_to_num(features._samples, posinf=0, neginf=0)
        return features

    @classmethod
    def load(cls, source: Path | str | BinaryIO) -> Features:
        """Read an .npz written by `save`, or any that holds `chroma`, `hop` and optionally `bass_chroma`."""
        name = source if isinstance(source, Path | str) else getattr(source, "name", "the features file")
        try:
            arrays = _read_arrays(source)
            hop, duration = _checked_grid(arrays)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or 'cannot be read'}") from error
        except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{name}: not an .npz file of numeric arrays") from error
        features = cls({key: arrays[key] for key in SHAPES if key in arrays}, hop, duration)
        features.voice_detector = int(arrays.get("voice_detector", 0))
        return features

    def save(self, target: Path | str | BinaryIO) -> None:
        """Write every feature there is, computing those not yet used. Loading them gives exactly the same values."""
        arrays = {name: self[name] for name in SHAPES if self.has(name)}
        np.savez(
            target,
            allow_pickle=False,
            hop=self.hop,
            duration=self.duration,
            voice_detector=self.voice_detector,
            **arrays,
        )

    def has(self, name: str) -> bool:
        return name in self._arrays or (self._samples is not None and name in SHAPES)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            if self._samples is None or name not in SHAPES:
                held = ", ".join(self._arrays)
                raise InputError(f"the feature '{name}' is missing: it needs audio, and this input has only {held}")
            self._arrays.update(self._computed(name, self._samples))
        return self._arrays[name]

    @property
    def times(self) -> np.ndarray:
        """The centre of each frame, in seconds."""
        return np.arange(len(self.chroma)) * self.hop

    def _computed(self, name: str, samples: np.ndarray) -> dict[str, np.ndarray]:
        if name in ("chroma", "bass_chroma", "cqt"):
            return spectra.pitch_features(samples)
        if name in ("flatness", "crest", "contrast", "valley"):
            return spectra.texture_features(samples)
        if name in ("voice", "words"):
            return voice_features(samples)
        if name == "beats":
            return {name: track_beats(self.onset, self.chroma, self.bass_chroma)}
        if name == "downbeats":
            return {name: find_downbeats(self.beats, self.onset_bands, self.chroma, self.bass_chroma)}
        return spectra.timbre_features(samples)


def _read_arrays(source: Path | str | BinaryIO) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"its arrays take more than {MAX_FILE_BYTES >> 30} GB")
        known = (*SHAPES, "hop", "duration", "voice_detector")
        names = [name for name in known if f"{name}.npy" in archive.namelist()]
        arrays = {name: np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False) for name in names}
    for name in ("chroma", "hop"):
        if name not in arrays:
            raise InputError(f"it has no array named '{name}'")
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"'{name}' holds something other than finite numbers")
    return {name: _frames_first(name, array) for name, array in arrays.items()}


def _frames_first(name: str, array: np.ndarray) -> np.ndarray:
    """librosa puts time last, so a matrix that fits only that way round is turned."""
    if name not in SHAPES:
        if array.size != 1:
            raise InputError(f"'{name}' must be one number, in seconds")
        return array.reshape(())
    for turned in (array, array.T):
        if turned.ndim and turned.shape[1:] == SHAPES[name]:
            return turned
    wanted = " × ".join(["frames", *map(str, SHAPES[name])])
    raise InputError(f"'{name}' has the shape {array.shape}, not {wanted}")


def _checked_grid(arrays: Mapping[str, np.ndarray]) -> tuple[float, float]:
    hop, frames = float(arrays["hop"]), len(arrays["chroma"])
    if not 0.001 <= hop <= 5:
        raise InputError(f"'hop' is {hop:g}; it must be the time between frames in seconds, from 0.001 to 5")
    if not 0 < frames * hop <= MAX_SECONDS:
        raise InputError(f"'chroma' is empty or lasts more than {MAX_SECONDS / 3600:g} hours")
    for name in SHAPES:
        if name in arrays and name not in _OFF_GRID and len(arrays[name]) != frames:
            raise InputError(f"'{name}' has {len(arrays[name])} frames and 'chroma' has {frames}")
    duration = float(arrays.get("duration", frames * hop))
    if duration <= 0 or abs(duration - frames * hop) > 2 * hop + 1:
        raise InputError(f"'duration' is {duration:g} s, but the frames last {frames * hop:g} s")
    return hop, duration
