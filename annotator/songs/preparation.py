"""Preparing a recording: one decoding gives the playback copy, the peaks, the features and the beats."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.songs.models import BEATS, FEATURES, ORIGINAL, PEAKS, PLAYBACK, Audio, AudioState
from annotator.songs.names import one_line

if TYPE_CHECKING:
    from analysis.audio.features import Features


def prepare(audio: Audio) -> Features:
    """Make the audio ready, unless it is, and return its features. Raises InputError if it cannot be decoded."""
    from analysis.audio.decode import decode
    from analysis.audio.features import Features

    if audio.is_prepared():
        return features_with_voice(audio)
    with tempfile.TemporaryDirectory() as scratch, audio.open(ORIGINAL) as original:
        folder = Path(scratch)
        recording = decode(original, playback=folder / PLAYBACK)
        features = Features.from_samples(recording.samples)
        features.save(folder / FEATURES)
        for part in (PLAYBACK, FEATURES):
            with (folder / part).open("rb") as file:
                audio.write(part, file)
    audio.write(PEAKS, recording.peaks)
    audio.duration, audio.title, audio.artist = (
        recording.duration,
        one_line(recording.title),
        one_line(recording.artist),
    )
    _write_beats(audio, features)
    audio.state, audio.error = AudioState.READY, ""
    audio.save()
    return features


def features_with_voice(audio: Audio) -> Features:
    """The features of ready audio, taken afresh if they were stored without the voice or by another detector."""
    from analysis.audio.decode import decode
    from analysis.audio.features import Features
    from analysis.audio.voice import detector_id

    stored = audio.features()
    if stored.voice_detector == detector_id() or not audio.has(ORIGINAL):
        return stored
    with audio.open(ORIGINAL) as original:
        return Features.from_samples(decode(original).samples)


def _write_beats(audio: Audio, features: Features) -> None:
    grid = {"beats": features.beats, "downbeats": features.downbeats}
    audio.write(BEATS, json.dumps({name: [round(float(t), 3) for t in grid[name]] for name in grid}).encode())
