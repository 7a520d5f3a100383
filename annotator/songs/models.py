"""Songs and their recordings."""

from __future__ import annotations

import hashlib
from datetime import datetime
from pathlib import PurePath
from typing import IO, TYPE_CHECKING, Any, BinaryIO, ClassVar, cast

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models.functions import Cast, Concat, Upper
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from analysis.seconds import clock
from analysis.structure import MAX_NOTE, MAX_SECONDS
from analysis.works import JSD_ENDING, WORK, with_work, work_key, work_of
from annotator.accounts.models import User
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job, JobState
from annotator.projects.models import Activity, Project
from annotator.rows import SAMPLED
from annotator.songs.names import MAX_TEXT, may_spell, one_line, song_like

if TYPE_CHECKING:
    from analysis.audio.features import Features

ORIGINAL, PLAYBACK, PEAKS, FEATURES, BEATS = "original", "playback.m4a", "peaks.bin", "features.npz", "beats.json"

MAX_METADATA = 200

#: The metadata key under which a release without audio leaves the SHA-256 of the file that was annotated.
ANNOTATED_AUDIO = "_audio_sha256"

#: A recording this many seconds longer or shorter than its annotations is probably another edit.
LENGTH_TOLERANCE = 5.0


def validate_metadata(metadata: Any) -> None:
    fits = isinstance(metadata, dict) and len(metadata) <= MAX_METADATA
    if not fits or not all(
        isinstance(v, str) and len(k + v) <= MAX_NOTE and _storable(k + v) for k, v in metadata.items()
    ):
        raise ValidationError(f"Give at most {MAX_METADATA} names, each with a text of up to {MAX_NOTE:,} characters.")


def _storable(text: str) -> bool:
    return "".join(text.split()).isprintable()


def _sha256(file: File) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks(2**20):
        digest.update(chunk)
    return digest.hexdigest()


class AudioState(models.TextChoices):
    PENDING = "pending"
    READY = "ready"
    FAILED = "failed"


class Audio(models.Model):
    """One file's bytes and what is derived from them. Projects may share it, so it holds nothing but the content."""

    sha256 = models.CharField(max_length=64, unique=True)
    size = models.BigIntegerField()
    state = models.CharField(max_length=10, choices=AudioState, default=AudioState.PENDING, db_index=True)
    error = models.TextField(blank=True)
    duration = models.FloatField(null=True)
    title = models.CharField(max_length=MAX_TEXT, blank=True)
    artist = models.CharField(max_length=MAX_TEXT, blank=True)

    @classmethod
    def store(cls, file: File) -> Audio:
        """Store an upload. For a recording that is known already, this mends whatever of it is lost or damaged."""
        if file.size > settings.MAX_UPLOAD_BYTES:
            raise InputError(f"{file.name}: the file is larger than {settings.MAX_UPLOAD_BYTES // 2**20:,} MB")
        audio = cls(sha256=_sha256(file))
        audio.write(ORIGINAL, file)
        audio, _ = cls.objects.get_or_create(sha256=audio.sha256, defaults={"size": file.size})
        if audio.ready and not audio.is_prepared():
            for song in Song.with_deleted.filter(audio=audio):
                song._queue_preparation(by=None)
        return audio

    def is_prepared(self) -> bool:
        """Whether all that is derived from the upload is there. Silence is doubted: channels may have cancelled."""
        if not (self.ready and self.is_whole()):
            return False
        with self.open(PEAKS) as peaks:
            return any(peaks.read())

    def is_whole(self) -> bool:
        """Whether none of its stored files is missing."""
        return all(map(self.has, (ORIGINAL, PLAYBACK, PEAKS, FEATURES, BEATS) if self.ready else (ORIGINAL,)))

    @property
    def ready(self) -> bool:
        return self.state == AudioState.READY

    def path(self, part: str) -> str:
        """The storage name of the upload or of something derived from it."""
        return f"audio/{self.sha256[:2]}/{self.sha256}/{part}"

    def has(self, part: str) -> bool:
        return default_storage.exists(self.path(part))

    def open(self, part: str) -> File:
        return default_storage.open(self.path(part))

    def write(self, part: str, content: bytes | IO[bytes] | File) -> None:
        default_storage.save(self.path(part), ContentFile(content) if isinstance(content, bytes) else content)

    def features(self) -> Features:
        from analysis.audio.features import Features

        with self.open(FEATURES) as file:
            return Features.load(cast(BinaryIO, file))


class SongQuerySet(models.QuerySet["Song"]):
    def readings_changed(self) -> None:
        """Call after anything that changes which revisions count for these songs: their scores are then renewed."""
        with transaction.atomic(savepoint=False):
            projects = list(Project.objects.filter(pk__in=self.values("project")))
            self.update(readings_version=models.F("readings_version") + 1)
            for project in projects:
                for kind in (JobKind.SCORE_SONGS, JobKind.OUTLINE_SONGS):
                    Job.enqueue(kind, project=project, once=True)

    def trash(self, when: datetime | None = None) -> int:
        """Returns how many songs it moved. Those with the same `when`, by default now, can be restored together."""
        return self.update(deleted_at=when or timezone.now())


class SongManager(models.Manager.from_queryset(SongQuerySet)):  # type: ignore[misc]
    def get_queryset(self) -> SongQuerySet:
        return super().get_queryset().filter(deleted_at=None)


class Song(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="songs")
    name = models.CharField(max_length=MAX_TEXT, help_text="Unique in the project; the stem of the song's files.")
    title = models.CharField(max_length=MAX_TEXT, blank=True)
    artist = models.CharField(max_length=MAX_TEXT, blank=True)
    metadata = models.JSONField(default=dict, blank=True, validators=[validate_metadata])
    audio = models.ForeignKey(Audio, models.PROTECT, null=True, related_name="songs")
    stated_duration = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.1), MaxValueValidator(MAX_SECONDS)],
        help_text="Seconds, as a file or a person gave it.",
    )
    agreement = models.FloatField(null=True, help_text="Between the song's annotators, from 0 to 1.")
    readings_version = models.PositiveIntegerField(default=0, help_text="Rises when the annotations that count change.")
    scored_version = models.PositiveIntegerField(default=0, help_text="The version that `agreement` stands for.")
    ground_truth = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)
    searchable = models.GeneratedField(
        expression=Upper(
            Concat("name", "title", "artist", Cast("metadata", models.TextField()), output_field=models.TextField())
        ),
        output_field=models.TextField(),
        db_persist=True,
        help_text="Its texts in capitals, by which a search passes over songs that cannot match.",
    )

    objects: ClassVar[SongManager] = SongManager()
    with_deleted: ClassVar[models.Manager[Song]] = SongQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["project", "deleted_at", "id"]),
            models.Index(fields=["id"], condition=SAMPLED, name="sampled_songs"),
            models.Index(
                fields=["project", "agreement", "id"], condition=models.Q(deleted_at=None), name="by_agreement"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], condition=models.Q(deleted_at=None), name="one_name")
        ]

    def __str__(self) -> str:
        return self.title or self.name

    def get_absolute_url(self) -> str:
        return reverse("song", args=[self.pk])

    @property
    def playable(self) -> bool:
        return self.audio is not None and self.audio.ready

    @property
    def recording(self) -> str:
        """The SHA-256 of its audio, or blank."""
        return self.audio.sha256 if self.audio else ""

    @property
    def duration(self) -> float | None:
        return self.audio.duration if self.audio and self.audio.duration else self.stated_duration

    @property
    def audio_message(self) -> str:
        """Why the audio cannot be used, or why it may be the wrong recording."""
        if self.audio is None:
            return ""
        actual, stated = self.audio.duration, self.stated_duration
        if actual and stated and abs(actual - stated) > LENGTH_TOLERANCE:
            return f"The audio lasts {clock(actual)} but the song was given as {clock(stated)}; is it another edit?"
        if self.audio.ready and self.metadata.get(ANNOTATED_AUDIO, self.audio.sha256) != self.audio.sha256:
            return "This is not the file that was annotated; check that the boundaries fit."
        return self.audio.error

    @property
    def shown_metadata(self) -> dict[str, str]:
        """Keys that start with an underscore carry data from one file format to the next, and are not for people."""
        return {name: value for name, value in self.metadata.items() if not name.startswith("_")}

    @property
    def work(self) -> str:
        """The piece that the song is a performance of, or blank."""
        return work_of(self.name, self.metadata)

    def performances(self) -> list[Song]:
        """The project's other songs of the same work, by name."""
        if not (key := work_key(self.work)):
            return []
        candidates = self.project.songs.filter(
            models.Q(searchable__contains=f'"{WORK.upper()}"') | models.Q(name__endswith=JSD_ENDING), may_spell(key)
        )
        rows = candidates.exclude(pk=self.pk).values_list("pk", "name", "metadata")
        same = [pk for pk, name, metadata in rows if work_key(work_of(name, metadata)) == key]
        return list(self.project.songs.filter(pk__in=same).select_related("audio").order_by("name"))

    @staticmethod
    def free_name(project: Project, wanted: str) -> str:
        stem = one_line(wanted) or "song"
        name, number = stem, 1
        while project.songs.filter(name=name).exists():
            number += 1
            name = f"{stem[: MAX_TEXT - 10]}-{number}"
        return name

    @classmethod
    def add(cls, project: Project, *, by: User | None, file: File | None = None, **fields: Any) -> tuple[Song, bool]:
        """Add a song, and say whether it is new.

        A file that the project already has adds no song, but is prepared again if that failed. One named like a song
        that lacks audio is attached to it.
        """
        if work := fields.pop(WORK, ""):
            fields["metadata"] = with_work(fields.get("metadata") or {}, work)
        audio = Audio.store(file) if file is not None else None
        stem = PurePath(file.name or "").stem if file is not None else ""
        name = one_line(fields.pop("name", "") or stem or fields.get("title", ""))
        with transaction.atomic():
            Project.objects.select_for_update(no_key=True).get(pk=project.pk)
            song = cls._home_for(project, audio, name) if audio else None
            if new := song is None:
                song = cls.objects.create(project=project, name=cls.free_name(project, name), **fields)
                Activity.record(project, by, "added the song", song=song)
            assert song is not None
            if audio and (not song.playable or song._preparation_failed()):
                song.attach(audio, by=by)
        return song, new

    def _preparation_failed(self) -> bool:
        last = self.jobs.filter(kind=JobKind.PREPARE_AUDIO).first()
        return last is not None and last.state in (JobState.FAILED, JobState.CANCELLED)

    @classmethod
    def _home_for(cls, project: Project, audio: Audio, name: str) -> Song | None:
        lacking = project.songs.filter(models.Q(audio=None) | models.Q(audio__state=AudioState.FAILED))
        return (
            lacking.filter(**{f"metadata__{ANNOTATED_AUDIO}": audio.sha256}).first()
            or lacking.filter(name=name).first()
            or project.songs.filter(audio=audio).first()
            or song_like(lacking, name)
        )

    @transaction.atomic
    def attach(self, audio: Audio, *, by: User | None) -> Job:
        """Give the song this recording, as it is, and queue its preparation. Annotations are not moved."""
        if Audio.objects.filter(pk=audio.pk, state=AudioState.FAILED).update(state=AudioState.PENDING, error=""):
            # The other songs that it failed for would become playable too, but without their tags and proposal.
            for other in Song.with_deleted.filter(audio=audio).exclude(pk=self.pk):
                other._queue_preparation(by=None)
        audio.refresh_from_db()
        self.audio = audio
        self.save(update_fields=["audio"])
        return self._queue_preparation(by=by)

    def _queue_preparation(self, *, by: User | None) -> Job:
        return Job.enqueue(JobKind.PREPARE_AUDIO, song=self, by=by, once=True, audio=self.audio_id)

    def supply_audio(self, file: File, *, by: User | None) -> Job:
        """Attach a file to a song that has no usable audio, or mend its stored files with the same one."""
        mends = self.audio and not self.audio.is_whole() and _sha256(file) == self.audio.sha256
        if self.playable and not mends:
            raise InputError("the song already has audio; replace it instead, so that its annotations are carried over")
        job = self.attach(Audio.store(file), by=by)
        Activity.record(self.project, by, "attached audio", song=self)
        return job

    def describe(self, *, by: User | None, **fields: Any) -> None:
        """Change the title, artist, work, metadata or stated duration."""
        if WORK in fields:
            fields["metadata"] = with_work(fields.get("metadata", self.metadata), fields.pop(WORK))
        if "metadata" in fields:
            fields["metadata"] |= {name: value for name, value in self.metadata.items() if name.startswith("_")}
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=list(fields))
        Activity.record(self.project, by, "changed the song's details", song=self)

    def readings_changed(self) -> None:
        Song.objects.filter(pk=self.pk).readings_changed()

    def trash(self, *, by: User | None) -> None:
        Song.objects.filter(pk=self.pk).trash()
        Activity.record(self.project, by, "moved the song to the trash", song=self)

    @transaction.atomic
    def untrash(self, *, by: User | None) -> None:
        if self.deleted_at:
            self.name, self.deleted_at = self.free_name(self.project, self.name), None
            self.save(update_fields=["name", "deleted_at"])
            Activity.record(self.project, by, "restored the song", song=self)
            self.readings_changed()
