"""Running a job exactly once: the claim, the lease, the time limit, and the sweep for abandoned work."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection, transaction

from analysis.errors import InputError
from annotator.models import Job, JobState, Superseded
from annotator.models.jobs import LEASE, MAX_ATTEMPTS
from annotator.tasks import JOBS

logger = logging.getLogger(__name__)


def run(pk: int, *, leased: bool = True) -> None:
    """Run the job unless another worker has it."""
    job = Job.objects.claim(pk)
    if job is None:
        return
    with suppress(Superseded):
        try:
            with _lease(job, leased):
                result = JOBS[job.kind].run(job, **job.arguments)
            if not job.finished:
                with job.finishing(result):
                    pass
        except Superseded:
            raise
        except Exception as error:
            _fail(job, _reason(job, error))


def run_queued() -> None:
    """Run every waiting job, and those that they queue, in this process."""
    while pk := Job.objects.filter(state=JobState.QUEUED).order_by("id").values_list("pk", flat=True).first():
        run(pk, leased=False)


def sweep() -> None:
    """Give the jobs of dead workers to live ones, up to a cap, so that one bad file cannot block a queue."""
    for job in Job.objects.filter(state=JobState.RUNNING):
        if job.abandoned:
            with suppress(Superseded):
                if job.attempt < MAX_ATTEMPTS:
                    job.requeue()
                else:
                    _fail(job, f"The worker stopped {MAX_ATTEMPTS} times on this job; the file may be damaged.")


@transaction.atomic
def cancel(job: Job) -> None:
    """Stop a job: a waiting one never starts, and a running one stores nothing more."""
    if Job.objects.filter(pk=job.pk).cancel():
        job.error = "Cancelled."
        _tidy_after(job)


def _reason(job: Job, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)[:1].upper() + str(error)[1:]
    logger.error("Job %s (%s) failed", job.pk, job.kind, exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not read or write a file: {error.strerror}."
    return f"An internal error stopped this job ({type(error).__name__}); the server's log has the details."


@transaction.atomic
def _fail(job: Job, reason: str) -> None:
    job.fail(reason)
    _tidy_after(job)


def _tidy_after(job: Job) -> None:
    if job.kind in JOBS and (on_failure := JOBS[job.kind].on_failure):
        on_failure(job)


@contextmanager
def _lease(job: Job, leased: bool) -> Iterator[None]:
    ended = threading.Event()
    if leased:
        threading.Thread(target=_keep_lease, args=(job, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _keep_lease(job: Job, ended: threading.Event) -> None:
    limit = JOBS[job.kind].time_limit
    deadline = time.monotonic() + limit
    while not ended.wait(min(LEASE.total_seconds() / 6, limit)):
        with suppress(Superseded, DatabaseError):
            job.renew()
        if time.monotonic() > deadline:
            # A thread that hangs in a decoder cannot be stopped; the process ends and its parent replaces it.
            with suppress(Superseded, DatabaseError):
                _fail(job, f"The job was stopped after {limit / 60:g} minutes.")
            os._exit(1)
    connection.close()
