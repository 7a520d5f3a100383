"""Emptying the trash: the one place where songs and projects are destroyed."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ProtectedError, QuerySet
from django.utils import timezone

from analysis.wording import counted
from annotator.accounts.models import User
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.songs.models import Audio, Song

KEPT_DAYS = 30

T = TypeVar("T", Song, Project)


def purged_at(item: Song | Project) -> datetime | None:
    return item.deleted_at and item.deleted_at + timedelta(days=KEPT_DAYS)


def restore_with_others(song: Song, *, by: User | None) -> int | None:
    """Restore `song` and all that one bulk action deleted with it. Returns how many, or None if it is left to a job."""
    assert song.deleted_at is not None
    if inline.few(Song.with_deleted.filter(project=song.project, deleted_at=song.deleted_at), "songs"):
        return restore_songs(song.project, song.deleted_at, by=by)
    Job.enqueue(JobKind.RESTORE_SONGS, project=song.project, by=by, once=True, deleted_at=song.deleted_at.isoformat())
    return None


@transaction.atomic
def restore_songs(project: Project, deleted_at: datetime, *, by: User | None) -> int:
    """Restore the project's songs that were deleted at that very moment. Returns how many."""
    batch = Song.with_deleted.filter(project=project, deleted_at=deleted_at)
    ids = list(batch.values_list("pk", flat=True))
    batch.exclude(name__in=project.songs.values("name")).update(deleted_at=None)
    for namesake in batch:
        namesake.untrash(by=by)
    project.songs.filter(pk__in=ids).readings_changed()
    if ids:
        Activity.record(project, by, f"restored {counted(len(ids), 'song')}")
    return len(ids)


def _limit() -> datetime:
    return timezone.now() - timedelta(days=KEPT_DAYS)


def restorable(trashed: QuerySet[T]) -> QuerySet[T]:
    """Whatever is past its time may already be half deleted, so it is no longer offered."""
    return trashed.filter(deleted_at__gte=_limit())


def expire(project: Project, *, by: User | None) -> None:
    """End a project's time in the trash now. A job deletes it, since a large one takes a while."""
    with transaction.atomic():
        Project.with_deleted.filter(pk=project.pk, deleted_at__isnull=False).update(deleted_at=_limit())
        Job.enqueue(JobKind.PURGE_TRASH, by=by)


def purge_expired() -> None:
    for project in Project.with_deleted.filter(deleted_at__lte=_limit()):
        _purge_project(project)
    expired = Song.with_deleted.filter(deleted_at__lte=_limit(), project__deleted_at=None)
    restoring = Job.objects.unfinished().filter(kind=JobKind.RESTORE_SONGS).values("project")
    for song in expired.exclude(project__in=restoring).select_related("project"):
        purge_song(song, by=None)


def purge_song(song: Song, *, by: User | None) -> None:
    """Delete a song that is in the trash, with its annotations and imported files. Releases keep their own copy."""
    with transaction.atomic():
        if not Song.with_deleted.select_for_update().filter(pk=song.pk, deleted_at__isnull=False).exists():
            return
        Activity.record(song.project, by, f"deleted “{song}” for good")
        recordings = _delete(song)
        Job.enqueue(JobKind.CLEAR_ORIGINALS, project=song.project, once=True)
    discard_audio(recordings)


def _purge_project(project: Project) -> None:
    """Song by song, so that nobody's autosave waits for the whole project."""
    for song in Song.with_deleted.filter(project=project).only("audio"):
        discard_audio(_delete(song))
    _delete_folder(f"projects/{project.pk}")
    project.delete()


def discard_audio(ids: Iterable[int | None]) -> None:
    """Delete those of the recordings that nothing uses any more. Projects may share one."""
    for audio in Audio.objects.filter(pk__in=[pk for pk in ids if pk]):
        with suppress(ProtectedError), transaction.atomic():
            # With the row locked, no song can take the recording up between the check and the loss of its files.
            list(Audio.objects.select_for_update().filter(pk=audio.pk))
            folder = audio.path("").rstrip("/")
            audio.delete()
            _delete_folder(folder)


def _delete(song: Song) -> list[int | None]:
    recordings = [song.audio_id, *(pk for pair in song.replacements.values_list("old", "new") for pk in pair)]
    song.delete()
    return recordings


def _delete_folder(folder: str) -> None:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        for name in files:
            default_storage.delete(f"{folder}/{name}")
        for name in folders:
            _delete_folder(f"{folder}/{name}")
        default_storage.delete(folder)
