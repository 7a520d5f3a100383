"""Running a job exactly once: the claim, the outcome, and what becomes of a job whose worker died."""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError, InterfaceError, OperationalError, transaction

from analysis.errors import InputError
from analysis.methods.process import MethodFailed
from annotator.jobs.kinds import KINDS
from annotator.jobs.models import MAX_CRASHES, Job, JobState, Superseded

#: A command that runs a job itself has no supervisor to renew its lease.
UNSUPERVISED_LEASE = timedelta(hours=1)

logger = logging.getLogger(__name__)


def run(pk: int) -> None:
    """Run the job in this process, unless a worker has it."""
    if job := Job.objects.claim(pk, UNSUPERVISED_LEASE):
        perform(job)


def finish(job: Job) -> Job:
    """Run the job in this process or, if a worker has it, wait for it. Returns it as it ended."""
    while not job.finished:
        run(job.pk)
        job.refresh_from_db()
        if not job.finished:
            sweep()
            time.sleep(0.2)
    return job


def run_queued() -> None:
    """Run every waiting job, and those that they queue, in this process."""
    while pk := Job.objects.filter(state=JobState.QUEUED).order_by("id").values_list("pk", flat=True).first():
        run(pk)


def perform(job: Job) -> None:
    """Do the work of a claimed job, and record how it ended."""
    try:
        result = KINDS[job.kind].work(job, **job.arguments)
        if not job.finished:
            with job.finishing(result):
                pass
    except Superseded:
        pass
    except (OperationalError, InterfaceError) as error:
        logger.error("Job %s (%s) lost the database", job.pk, job.kind, exc_info=error)
        recover(job, f"The database could not be used: {str(error).splitlines()[0]}.")
    except IntegrityError as error:  # Usually a row that it had read was deleted meanwhile, as by a withdrawal.
        recover(job, _reason(job, error))
    except Exception as error:
        fail(job, _reason(job, error))


def time_limit(kind: str) -> float:
    """Seconds. A kind that this version lacks fails at once, so any limit does for it."""
    return KINDS[kind].time_limit * settings.JOB_TIME_FACTOR if kind in KINDS else 60


def recover(job: Job, reason: str = "") -> None:
    """Queue an interrupted job again, up to a cap, so that one bad file cannot block a queue."""
    if job.crashes + 1 >= MAX_CRASHES:
        fail(
            job, reason or f"The worker stopped {MAX_CRASHES} times on this job; the file may be damaged or too large."
        )
    else:
        with suppress(Superseded):
            job.requeue(crashed=True)


def sweep() -> None:
    """Give the jobs of dead workers to live ones."""
    for job in Job.objects.filter(state=JobState.RUNNING):
        if job.abandoned:
            recover(job)


def fail(job: Job, reason: str) -> None:
    with suppress(Superseded), transaction.atomic():
        job.fail(reason)
        _tidy_after(job)


@transaction.atomic
def cancel(job: Job) -> None:
    """Stop a job: a waiting one never starts, and a running one stores nothing more."""
    if Job.objects.filter(pk=job.pk).cancel():
        job.error = "Cancelled."
        _tidy_after(job)


def _reason(job: Job, error: Exception) -> str:
    if isinstance(error, MethodFailed):
        return str(error)
    if isinstance(error, InputError):
        return str(error)[:1].upper() + str(error)[1:]
    logger.error("Job %s (%s) failed", job.pk, job.kind, exc_info=error)
    if isinstance(error, MemoryError):
        return "The server does not have enough memory for this job."
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not read or write a file: {error.strerror}."
    return f"An internal error stopped this job ({type(error).__name__}); the server's log has the details."


def _tidy_after(job: Job) -> None:
    if job.kind in KINDS and (on_failure := KINDS[job.kind].on_failure):
        on_failure(job)
