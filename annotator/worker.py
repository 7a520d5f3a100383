"""A Celery worker for one queue. `python -m annotator.worker QUEUE` runs until its standard input closes."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from annotator.celery import RUN_JOB, app

POLL_SECONDS = 0.2
SWEEP_SECONDS = 5
CHORE_SECONDS = 3600
RESEND_AFTER = timedelta(seconds=30)

logger = logging.getLogger(__name__)
_idle = threading.Event()


@app.task(name=RUN_JOB)
def run_job(pk: int) -> None:
    from annotator.tasks import runner

    try:
        runner.run(pk)
    finally:
        _idle.set()


def _feed(queue: str) -> None:
    """The embedded queue: hand Celery the oldest waiting job, and wait until it is done."""
    from annotator.models import Job, JobState

    waiting = Job.objects.filter(state=JobState.QUEUED, queue=queue).order_by("id")
    if pk := waiting.values_list("pk", flat=True).first():
        _idle.clear()
        run_job.apply_async([pk], queue=queue)
        _idle.wait()
    else:
        time.sleep(POLL_SECONDS)


def _resend(queue: str) -> None:
    """Announce the oldest waiting jobs again, in case the broker lost their messages. A repeat is harmless."""
    from annotator.models import Job, JobState

    overdue = Job.objects.filter(state=JobState.QUEUED, queue=queue, created_at__lt=timezone.now() - RESEND_AFTER)
    for job in overdue.order_by("id")[:20]:
        job.announce()


def _do_chores() -> None:
    from annotator.tasks import CHORES

    for chore in CHORES:
        chore()


def _repeat(work: Callable[..., object], pause: float, *arguments: str) -> None:
    def loop() -> None:
        while True:
            try:
                work(*arguments)
            except Exception:
                logger.exception("%s failed and will be tried again", work.__name__)
                close_old_connections()
                time.sleep(1)
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def _exit_with_parent() -> None:
    sys.stdin.buffer.raw.read()  # type: ignore[attr-defined]
    os._exit(0)


def main(queue: str) -> None:
    import django

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10 if queue == "analysis" else 5)
    django.setup()
    from annotator.tasks import runner

    _repeat(runner.sweep, SWEEP_SECONDS)
    if queue == "scores":
        _repeat(_do_chores, CHORE_SECONDS)
    if settings.BROKER_URL:
        _repeat(_resend, RESEND_AFTER.total_seconds(), queue)
    else:
        _repeat(_feed, 0, queue)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--pool=solo", f"--queues={queue}", "--loglevel=WARNING", *alone])


if __name__ == "__main__":
    main(sys.argv[1])
