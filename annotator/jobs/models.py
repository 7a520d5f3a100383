"""Background work. The Job row is the truth; a broker's message is only a hint that the row is waiting."""

from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from annotator import rows
from annotator.jobs.kinds import JobKind, Queue

if TYPE_CHECKING:
    from annotator.accounts.models import User
    from annotator.projects.models import Project
    from annotator.songs.models import Song

LEASE = timedelta(seconds=60)
MAX_CRASHES = 3
#: Work that a page waits for is tried again this long after it failed.
RETRY = timedelta(minutes=1)


class Superseded(Exception):
    """The job was cancelled or given to another worker, so this attempt must write nothing."""


def _announce(pk: int, queue: str) -> None:
    """Tell the broker, if there is one. Without its message, a worker finds the row a little later."""
    if settings.BROKER_URL:
        from annotator.celery import announce

        announce(pk, queue)


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> JobQuerySet:
        return self.filter(state__in=[JobState.QUEUED, JobState.RUNNING])

    def cancel(self) -> int:
        return self.unfinished().update(state=JobState.CANCELLED, finished_at=timezone.now())

    def claim(self, pk: int, lease: timedelta = LEASE, before: Callable[[Job], None] | None = None) -> Job | None:
        """Take a queued job. Of several workers that try, one succeeds.

        `before` is given the job as it will be if this one does, while nothing is written yet.
        """
        if not (job := self.filter(pk=pk, state=JobState.QUEUED).first()):
            return None
        waiting = self.filter(pk=pk, state=JobState.QUEUED, attempt=job.attempt)
        # The random part tells this claim from an earlier one by the same process that was never written.
        job.attempt, job.worker = job.attempt + 1, f"{secrets.token_hex(4)}@{socket.gethostname()}:{os.getpid()}"
        if before:
            before(job)
        with transaction.atomic():  # Or PostgreSQL would store the claim of a worker that was killed while it waited.
            taken = waiting.update(
                state=JobState.RUNNING, attempt=job.attempt, worker=job.worker, lease_until=timezone.now() + lease
            )
        return self.filter(pk=pk, attempt=job.attempt).first() if taken else None


class Job(models.Model):
    kind = models.CharField(max_length=40)
    queue = models.CharField(max_length=10, choices=[(queue.value, queue.title()) for queue in Queue])
    arguments = models.JSONField(default=dict)
    project = models.ForeignKey("Project", models.CASCADE, null=True, related_name="jobs")
    song = models.ForeignKey("Song", models.CASCADE, null=True, related_name="jobs")
    created_by = models.ForeignKey("User", models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0, db_default=0, help_text="Attempts that ended in a worker's death.")
    worker = models.CharField(max_length=300, blank=True)
    lease_until = models.DateTimeField(null=True)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    error = models.TextField(blank=True)
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state", "queue", "id"])]

    @classmethod
    def enqueue(
        cls,
        kind: JobKind,
        *,
        project: Project | None = None,
        song: Song | None = None,
        by: User | None = None,
        once: bool = False,
        **arguments: Any,
    ) -> Job:
        """Queue a job. With `once`, the same job still waiting is returned instead."""
        project_id = song.project_id if song else project and project.pk
        fields = {"kind": kind.value, "project_id": project_id, "song": song, "arguments": arguments}
        with transaction.atomic(savepoint=False):
            # The lock keeps a worker from starting the waiting job before the caller's changes are committed.
            if once and (waiting := cls.objects.select_for_update().filter(state=JobState.QUEUED, **fields).first()):
                return waiting
            job = cls.objects.create(queue=kind.queue.value, created_by=by, **fields)
        transaction.on_commit(job.announce)
        return job

    @classmethod
    def awaited(cls, kind: JobKind, project: Project) -> Job:
        """The job that a page waits for, queued if need be. One that has just failed stands, to say why."""
        failed = models.Q(state=JobState.FAILED, finished_at__gt=timezone.now() - RETRY)
        jobs = project.jobs.filter(kind=kind)
        return (jobs.unfinished() | jobs.filter(failed)).first() or cls.enqueue(kind, project=project, once=True)

    @classmethod
    def enqueue_each(cls, kind: JobKind, project: Project, songs: Iterable[int], **arguments: Any) -> None:
        """Queue a job for each of many songs, given by their ids."""
        like = Job(kind=kind.value, queue=kind.queue.value, project=project, arguments=arguments)
        for pk in rows.insert(like, ["song"], [(song,) for song in songs]):
            transaction.on_commit(partial(_announce, pk, like.queue))

    def announce(self) -> None:
        _announce(self.pk, self.queue)

    @property
    def finished(self) -> bool:
        return self.state not in (JobState.QUEUED, JobState.RUNNING)

    def _write(self, **fields: Any) -> None:
        if not Job.objects.filter(pk=self.pk, state=JobState.RUNNING, attempt=self.attempt).update(**fields):
            raise Superseded
        for name, value in fields.items():
            setattr(self, name, value)

    def renew(self) -> None:
        self._write(lease_until=timezone.now() + LEASE)

    def report(self, progress: float) -> None:
        """Record progress. Raises Superseded after a cancel, which is how long work stops."""
        self._write(progress=progress)

    @contextmanager
    def finishing(self, result: Any = None) -> Iterator[None]:
        """The job's final writes go in this block: they are stored together with "done", once, or not at all."""
        with transaction.atomic():
            self._write(state=JobState.DONE, progress=1, result=result, finished_at=timezone.now())
            yield

    def fail(self, reason: str) -> None:
        self._write(state=JobState.FAILED, error=reason, finished_at=timezone.now())

    def hand_on(self, kind: JobKind) -> None:
        """Go on as a job of another `kind`, in its queue. Whoever follows this one still learns when all is done."""
        self._write(kind=kind.value, queue=kind.queue.value, arguments={})
        self.requeue(crashed=False)

    def requeue(self, *, crashed: bool) -> None:
        self._write(state=JobState.QUEUED, lease_until=None, worker="", progress=0, crashes=self.crashes + crashed)
        transaction.on_commit(self.announce)

    @property
    def abandoned(self) -> bool:
        """Whether the lease has run out or, sooner, its worker on this machine is known to be gone."""
        if self.lease_until is None or self.lease_until < timezone.now():
            return True
        host, _, pid = self.worker.split("@", 1)[-1].rpartition(":")
        if os.name == "posix" and host == socket.gethostname():
            try:
                os.kill(int(pid), 0)
            except OSError as error:
                return isinstance(error, ProcessLookupError)
        return False
