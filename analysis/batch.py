"""Running methods on files, a process for each core. A file that fails gives a message and stops no other."""

from __future__ import annotations

import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from analysis.audio import SAMPLE_RATE
from analysis.audio.downmix import mixed_down
from analysis.audio.features import Features
from analysis.engine.learning.model import TrainedModel
from analysis.errors import InputError
from analysis.methods import Method, taught
from analysis.methods.catalogue import OwnMethod
from analysis.methods.process import MethodFailed
from analysis.methods.running import reading_of
from analysis.plugins import method_for, run_own
from analysis.readings import Reading, SongReadings
from analysis.scheme import Scheme
from analysis.structure import Level

FEATURE_FILE = ".npz"
MAX_CHANNELS = 64


@dataclass(frozen=True, slots=True)
class WorkItem:
    """`methods` gives the parameters of each method to run. They all share one computation of the features."""

    path: Path
    name: str
    methods: Mapping[str, Mapping[str, Any]]
    boundaries: Level | str | None = None
    plot: bool = False
    keep_features: bool = False
    beats: bool = False
    #: In place of the methods: a trained model, or an annotation to continue under its scheme.
    model: TrainedModel | None = None
    begun: Reading | None = None
    scheme: Scheme | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """The song's readings and any further files by their ending; or else why there are none."""

    item: WorkItem
    song: SongReadings | None = None
    extras: tuple[tuple[str, bytes], ...] = ()
    error: str = ""


def load(path: Path) -> tuple[Features, SongReadings]:
    """The features of an audio file or an .npz, and the song that it is, as yet without readings."""
    if path.suffix.lower() == FEATURE_FILE:
        features = Features.load(path)
        return features, SongReadings(path.stem, duration=features.duration)
    from analysis.audio.decode import decode

    recording = decode(path)
    song = SongReadings(path.stem, title=recording.title, artist=recording.artist, duration=recording.duration)
    return Features.from_samples(recording.samples), song


def outcomes(items: Sequence[WorkItem], jobs: int) -> Iterator[Outcome]:
    """Each item's outcome, in order."""
    if min(jobs, len(items)) <= 1:
        yield from map(outcome, items)
        return
    pool = ProcessPoolExecutor(min(jobs, len(items)))
    try:
        yield from pool.map(outcome, items)
    except BrokenProcessPool as error:
        raise InputError("a worker was stopped, perhaps for want of memory; try a lower --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)


def outcome(item: WorkItem) -> Outcome:
    try:
        features, song = load(item.path)
    except InputError as error:
        return Outcome(item, error=str(error))
    except OSError as error:
        return Outcome(item, error=f"{item.path}: {error.strerror}")
    try:
        song = replace(song, name=item.name, readings=tuple(_readings(item, features)))
        return Outcome(item, song, tuple(_extras(item, features, song)))
    except (InputError, MethodFailed) as error:
        return Outcome(item, error=f"{item.path}: {error}")


def of_file(path: Path, method: str | Callable[..., Any], parameters: Mapping[str, Any]) -> Reading:
    """One method's annotation of an audio file or an .npz."""
    return _run(method_for(method), features_of(path), path, parameters)


def features_of(audio: Path | np.ndarray, rate: float | None = None) -> Features:
    """The features of an audio file or an .npz, or of samples of shape (n,) or (channels, n) at `rate` Hz."""
    if not isinstance(audio, Path):
        import soxr

        return Features.from_samples(soxr.resample(_mono(audio, rate), rate, SAMPLE_RATE, quality="MQ"))
    try:
        return load(audio)[0]
    except OSError as error:
        raise InputError(f"{audio}: {error.strerror}") from None


def _mono(samples: np.ndarray, rate: float | None) -> np.ndarray:
    samples = np.asarray(samples)
    if not rate or not 1000 <= rate <= 768_000:
        raise InputError("give the samples' rate in Hz too, as sr")
    if samples.ndim not in (1, 2) or samples.dtype.kind != "f" or (samples.ndim == 2 and len(samples) > MAX_CHANNELS):
        given = f"{samples.dtype} {samples.shape}"
        raise InputError(f"samples are floats of shape (n,) or (channels, n), as librosa loads them, not {given}")
    return mixed_down(np.atleast_2d(samples).astype(np.float32, copy=False))


def of_samples(
    samples: np.ndarray, rate: float | None, method: str | Callable[..., Any], parameters: Mapping[str, Any]
) -> Reading:
    """The same for samples of shape (n,) or (channels, n), at `rate` Hz."""
    features = features_of(samples, rate)
    if not isinstance(chosen := method_for(method), OwnMethod):
        return _run(chosen, features, Path(), parameters)
    from analysis.audio.playback import write_audio

    with tempfile.TemporaryDirectory() as folder:
        write_audio(path := Path(folder, "song.wav"), _mono(samples, rate), round(rate or 0))
        return _run(chosen, features, path, parameters)


def _run(
    method: Method, features: Features, path: Path, given: Mapping[str, Any], boundaries: Level | str | None = None
) -> Reading:
    if not isinstance(method, OwnMethod) or boundaries is not None:
        return reading_of(method, features, method.clean(given), boundaries)
    if path.suffix.lower() == FEATURE_FILE:
        raise InputError(f"{method.name} needs audio, and this file holds features")
    return run_own(method, path, features.duration, given)


def _readings(item: WorkItem, features: Features) -> list[Reading]:
    if item.begun:
        return [taught.continuation_of(item.begun, features, item.scheme, item.model)]
    if item.model:
        return [taught.by_model(item.model, features, item.path.stem)]
    return [_reading(item, name, features) for name in item.methods]


def _reading(item: WorkItem, name: str, features: Features) -> Reading:
    """In a batch, the fault of someone's own function is one line, and stops no other file."""
    method = method_for(name)
    try:
        return _run(method, features, item.path, item.methods[name], item.boundaries)
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError | MethodFailed) or not isinstance(method, OwnMethod):
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise MethodFailed(f"{name} raised {error!r} at {Path(place.filename).name}:{place.lineno}") from error


def _extras(item: WorkItem, features: Features, song: SongReadings) -> Iterator[tuple[str, bytes]]:
    if item.beats:
        yield ".beats.tsv", _beat_table(features.beats, features.downbeats).encode()
    if item.plot:
        from analysis.display.inspection import inspect
        from analysis.display.plots import plot

        plot(picture := BytesIO(), inspect(features), song.readings, song.title or song.name)
        yield ".png", picture.getvalue()
    if item.keep_features and item.path.suffix.lower() != FEATURE_FILE:
        features.save(arrays := BytesIO())
        yield FEATURE_FILE, arrays.getvalue()


def _beat_table(beats: np.ndarray, downbeats: np.ndarray) -> str:
    """A row for each beat: its time, and its place in the bar from 1. An upbeat counts up to the first bar."""
    firsts = np.searchsorted(beats, downbeats)
    bar = int(firsts[1] - firsts[0]) if len(firsts) > 1 else 4
    place, rows = (-int(firsts[0]) % bar if len(firsts) else 0), []
    for time, is_first in zip(beats, np.isin(beats, downbeats), strict=True):
        place = 1 if is_first else place + 1
        rows.append(f"{time:.3f}\t{place}\n")
    return "".join(rows)
