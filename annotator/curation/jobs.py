"""Bulk actions, replaced audio, the search index and the trash."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from analysis.errors import InputError
from analysis.wording import counted
from annotator.annotations.models import Annotation
from annotator.curation import bulk, trash
from annotator.curation.models.consensus import Consensus, mark_ground_truth
from annotator.curation.models.outlines import Outline
from annotator.curation.models.replacements import Replacement
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity
from annotator.songs.models import ORIGINAL, Audio, Song
from annotator.songs.preparation import prepare

if TYPE_CHECKING:
    import numpy as np

MAX_REASONS = 20


def merge_songs(job: Job, songs: list[int], ground_truth: bool) -> dict[str, Any]:
    """Returns how many songs were `merged` and `passed_over`, and the `reasons` for the first of those."""
    reasons = []
    for index, pk in enumerate(songs):
        job.report(index / len(songs))
        try:
            _merge(pk, ground_truth, job)
        except InputError as error:
            reasons.append(str(error))
    if reasons and job.project:
        text = f"skipped {counted(len(reasons), 'song')} of {len(songs):,} in building consensuses"
        Activity.record(job.project, job.created_by, text)
    return {"merged": len(songs) - len(reasons), "passed_over": len(reasons), "reasons": reasons[:MAX_REASONS]}


def change_songs(job: Job, **asked: Any) -> None:
    bulk.carry_out(job, **asked)


def restore_songs(job: Job, deleted_at: str) -> None:
    assert job.project is not None
    with job.finishing():
        trash.restore_songs(job.project, datetime.fromisoformat(deleted_at), by=job.created_by)


def _merge(pk: int, ground_truth: bool, job: Job) -> None:
    song = Song.objects.select_related("project").filter(pk=pk).first()
    if song is None:
        raise InputError("a song was moved to the trash meanwhile")
    try:
        consensus = Consensus.build(song, by=job.created_by)
        if ground_truth and song.ground_truth_id is None:
            mark_ground_truth(song, consensus, by=job.created_by)
    except InputError as error:
        raise InputError(str(error) if f"“{song}”" in str(error) else f"“{song}”: {error}") from error


def outline_songs(job: Job) -> None:
    Outline.of(Annotation.objects.filter(song__project=job.project_id))


def replace_audio(job: Job) -> None:
    from analysis.alignment import align

    replacement = Replacement.objects.get(job=job)
    assert replacement.new is not None
    alignment = align(_fingerprint(replacement.old), _fingerprint(replacement.new))
    job.report(0.5)
    prepare(replacement.new)
    with job.finishing(alignment.summary()):
        replacement.apply(alignment, by=job.created_by)


def _fingerprint(audio: Audio) -> np.ndarray:
    """One recording's samples are in memory at a time."""
    from analysis.alignment import fingerprint
    from analysis.audio.decode import decode

    with audio.open(ORIGINAL) as file:
        return fingerprint(decode(cast("BinaryIO", file)).samples)


def _discard_copy(job: Job) -> None:
    refused = Replacement.objects.filter(job=job)
    copies = list(refused.values_list("new", flat=True))
    refused.update(new=None)
    trash.discard_audio(copies)


def purge_trash(job: Job) -> None:
    trash.purge_expired()


def _log_stop(job: Job) -> None:
    bulk.record(job, "did not finish")


def _log_unrestored(job: Job) -> None:
    assert job.project is not None
    Activity.record(job.project, job.created_by, "did not finish restoring songs, which are still in the trash")


ON_FAILURE = {
    JobKind.REPLACE_AUDIO: _discard_copy,
    JobKind.CHANGE_SONGS: _log_stop,
    JobKind.RESTORE_SONGS: _log_unrestored,
}
