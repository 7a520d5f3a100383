"""Preparing an upload: one decoding gives the playback copy, the peaks, the features and the first proposal."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import transaction

from annotator.models import Annotation, Audio, AudioState, Job, Song
from annotator.models.files.import_plans import end_open_segments
from annotator.models.songs import BEATS, FEATURES, ORIGINAL, PEAKS, PLAYBACK, one_line
from annotator.tasks.kinds import JobKind

if TYPE_CHECKING:
    from analysis.audio.features import Features
    from analysis.readings import Reading


def prepare(audio: Audio) -> Features:
    """Make the audio ready, unless it is, and return its features. Raises InputError if it cannot be decoded."""
    from analysis.audio.decode import decode
    from analysis.audio.features import Features

    if audio.ready:
        return audio.features()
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


def _write_beats(audio: Audio, features: Features) -> None:
    grid = {"beats": features.beats, "downbeats": features.downbeats}
    audio.write(BEATS, json.dumps({name: [round(float(t), 3) for t in grid[name]] for name in grid}).encode())


def _propose(features: Features) -> Reading:
    from analysis import methods

    return methods.run(methods.DEFAULT_METHOD, features)


def prepare_audio(job: Job, audio: int) -> None:
    recording = Audio.objects.get(pk=audio)
    features = prepare(recording)
    song = Song.with_deleted.filter(jobs=job, audio=recording)
    song.filter(title="").update(title=recording.title)
    song.filter(artist="").update(artist=recording.artist)
    with transaction.atomic():
        job.report(0.7)
        if current := song.first():
            end_open_segments(current)
    proposal = _propose(features)
    with job.finishing():
        if current := song.first():
            Annotation.store(current, proposal)


def _mark_failed(job: Job) -> None:
    waiting = Audio.objects.filter(pk=job.arguments["audio"], state=AudioState.PENDING)
    waiting.update(state=AudioState.FAILED, error=job.error)


JOBS = {"prepare_audio": JobKind(prepare_audio, time_limit=1800, on_failure=_mark_failed)}
