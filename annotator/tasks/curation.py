"""Consensuses in bulk, releases, replaced audio, the search index and the trash."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, cast

from django.conf import settings

from analysis.errors import InputError
from annotator.models import Annotation, Audio, Job, Song
from annotator.models.curation import thawing, trash
from annotator.models.curation.consensus import Consensus, mark_ground_truth
from annotator.models.curation.outlines import Outline
from annotator.models.curation.releases import Release
from annotator.models.curation.replacements import Replacement
from annotator.models.songs import ORIGINAL
from annotator.tasks.audio import prepare
from annotator.tasks.kinds import JobKind

if TYPE_CHECKING:
    import numpy as np


def merge_songs(job: Job, songs: list[int], ground_truth: bool) -> dict[str, int]:
    """Songs with fewer than two readings are passed over."""
    merged = 0
    for index, pk in enumerate(songs):
        job.report(index / len(songs))
        with suppress(InputError, Song.DoesNotExist):
            song = Song.objects.select_related("project").get(pk=pk)
            consensus = Consensus.build(song, by=job.created_by)
            if ground_truth and song.ground_truth_id is None:
                mark_ground_truth(song, consensus, by=job.created_by)
            merged += 1
    return {"merged": merged, "passed_over": len(songs) - merged}


def outline_songs(job: Job) -> None:
    Outline.of(Annotation.objects.filter(song__project=job.project_id))


def build_release(job: Job) -> None:
    release = Release.objects.get(job=job)
    release.build(job.report)
    release.checksum()
    with job.finishing({"release": release.pk}):
        release.seal()


def import_release(job: Job) -> None:
    release = Release.objects.get(job=job)
    with release.archive() as archive:
        archive.verify(settings.MAX_UPLOAD_BYTES)
        record = archive.release()
        songs = thawing.checked_songs(release.project, record.entries)
        job.report(0.5)
        recordings = thawing.store_recordings(archive)
    release.checksum()
    with job.finishing({"release": release.pk}):
        thawing.thaw(release, record, songs, recordings, by=job.created_by)
        release.seal()


def _discard_archive(job: Job) -> None:
    for release in Release.objects.filter(job=job, sha256=""):
        release.discard_archive()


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


JOBS = {
    "merge_songs": JobKind(merge_songs),
    "outline_songs": JobKind(outline_songs),
    "build_release": JobKind(build_release, on_failure=_discard_archive),
    "import_release": JobKind(import_release, on_failure=_discard_archive),
    "purge_trash": JobKind(lambda job: trash.purge_expired()),
    "replace_audio": JobKind(replace_audio, on_failure=_discard_copy),
}

CHORES = (trash.purge_expired,)
