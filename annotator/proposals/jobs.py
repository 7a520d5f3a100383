"""An upload's first proposal, runs of a method over a project, and the analysis of one recording."""

from __future__ import annotations

import json
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import transaction

from analysis.errors import InputError
from analysis.methods.process import MethodFailed, MethodHung
from analysis.readings import Reading
from annotator.annotations import proposers
from annotator.annotations.carrying import end_open_segments
from annotator.annotations.models import Annotation
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.proposals.models import EXCERPTS, INSPECTION, Run, clip_part
from annotator.proposals.transfers import Transfer, to_carry
from annotator.songs.models import ORIGINAL, Audio, AudioState, Song
from annotator.songs.preparation import prepare

if TYPE_CHECKING:
    from analysis.audio.features import Features
    from analysis.readings import Reading

logger = logging.getLogger(__name__)


def run_method(job: Job) -> dict[str, int]:
    """Each song is stored as it is done, so a cancelled run keeps its results and a restarted one goes on."""
    run = Run.objects.get(job=job)
    waiting = list(run.songs().filter(pk__gt=run.reached).values_list("pk", flat=True))
    total = run.done + run.skipped + len(waiting)
    for pk in waiting:
        if song := run.songs().filter(pk=pk).first():
            result = _attempt(run, song)
            with transaction.atomic():
                job.report((run.done + run.skipped + 1) / total)
                run.record(song, result if _is_unchanged(song) else InputError("it changed during the run"))
            if isinstance(result, MethodHung):
                raise result
    if run.failed and not run.done:
        raise MethodFailed(f"the method failed on every song: {run.skips[-1]['reason']}")
    return {"done": run.done, "skipped": run.skipped}


def _attempt(run: Run, song: Song) -> Reading | Exception:
    try:
        return run.reading(song)
    except (InputError, MethodFailed) as error:
        return error
    except FileNotFoundError:
        return InputError("its stored features are missing")
    except Exception as error:
        logger.exception("Run %s failed on song %s", run.pk, song.pk)
        return error


def _is_unchanged(song: Song) -> bool:
    return Song.objects.filter(pk=song.pk, audio=song.audio).exists()


def transfer_annotation(job: Job, source: int) -> None:
    from analysis.alignment.performances import essentials, transfer

    request = Transfer.objects.select_related("song__audio").get(job=job)
    annotation, song = request.usable_source(), request.song
    assert annotation.song.audio is not None and song.audio is not None
    old, new = (essentials(audio.features()) for audio in (annotation.song.audio, song.audio))
    revision = to_carry(annotation)
    reading = annotation.reading(revision)
    result = transfer(reading.structure, old, new)
    with job.finishing({"match": round(result.match, 3)}):
        request.store(song, revision, result.reading(reading, annotation.song.name), result.summary())


def analyse_audio(job: Job, audio: int) -> None:
    from analysis.audio.clips import write_clips
    from analysis.display.excerpts import excerpts
    from analysis.display.inspection import inspect

    recording = Audio.objects.get(pk=audio)
    features = recording.features()
    recording.write(INSPECTION, json.dumps(inspect(features).to_dict(), separators=(",", ":")).encode())
    job.report(0.5)
    found = excerpts(features)
    with tempfile.TemporaryDirectory() as scratch, recording.open(ORIGINAL) as original:
        clips = {Path(scratch, clip_part(name)): spans for name, spans in found.clips.items()}
        write_clips(original, clips)
        for path in clips:
            recording.write(path.name, path.read_bytes())
    recording.write(EXCERPTS, json.dumps(found.to_dict()).encode())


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
            proposers.request(current.project, current.project.proposer, song)


def request_proposals(job: Job) -> None:
    """Queue the proposals that a large project lacks, by whichever proposer it has by now."""
    assert job.project is not None
    with job.finishing():
        proposers.request(job.project, job.project.proposer, job.project.songs.all())


def propose(job: Job, name: str) -> None:
    """Give the job's song the annotation of a proposer other than the engine."""
    if song := Song.objects.filter(pk=job.song_id).select_related("project", "audio").first():
        proposal = Run.proposing(song.project, name).reading(song)
        with job.finishing():
            if _is_unchanged(song):
                Annotation.store(song, proposal)
            elif Song.objects.filter(pk=song.pk).exists():  # Its audio was replaced meanwhile.
                Job.enqueue(JobKind.PROPOSE, song=song, name=name)


def _mark_failed(job: Job) -> None:
    waiting = Audio.objects.filter(pk=job.arguments["audio"], state=AudioState.PENDING)
    waiting.update(state=AudioState.FAILED, error=job.error)


ON_FAILURE = {JobKind.PREPARE_AUDIO: _mark_failed}
