"""A Celery worker for one queue, started by `annotator.server.supervisor`.

It writes "ID ATTEMPT KIND WORKER" to its standard output before it claims a job, so that it never holds one that its
supervisor does not know of, and an empty line when it is done with it. It ends when its standard input closes.
"""

import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TextIO

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from kombu.transport import memory

from annotator.compiled import first_row
from annotator.jobs.kinds import Queue
from annotator.server import startup

POLL_SECONDS = 0.1
WEBHOOK_SECONDS = 1
CHORE_SECONDS = 3600
#: With a broker, a job that has waited this long beside an idle worker has lost its message.
OVERDUE = timedelta(seconds=3)
#: Without one, a new job is left for this long to the request that queued it, which runs small work itself.
HEAD_START = timedelta(seconds=0.05)

logger = logging.getLogger(__name__)


@first_row
def _oldest_waiting(queue: Any) -> QuerySet[Any, Any]:
    from annotator.jobs.models import Job, JobState

    return Job.objects.filter(state=JobState.QUEUED, queue=queue).order_by("id").values_list("pk", "created_at")


class _MemoryTransport(memory.Transport):
    """Waits for a message. Kombu's own sleeps between looks, which would delay every job."""

    sent = threading.Event()

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        self.sent.wait(timeout)
        self.sent.clear()
        super().drain_events(connection, timeout=0)


class Worker:
    def __init__(self, queue: str, supervisor: TextIO) -> None:
        from annotator.celery import RUN_JOB, app

        if not settings.BROKER_URL:
            app.conf.broker_transport = _MemoryTransport
        self.queue, self.supervisor, self.app = queue, supervisor, app
        self.one_at_a_time, self.handled = threading.Lock(), threading.Event()

        @app.task(name=RUN_JOB, lazy=False)
        def task(pk: int) -> None:
            self.run_job(pk)

        self.task = task

    def run_job(self, pk: int) -> None:
        from annotator.jobs import runner
        from annotator.jobs.models import Job

        def report(job: Job) -> None:
            print(job.pk, job.attempt, job.kind, job.worker, file=self.supervisor, flush=True)

        with self.one_at_a_time:
            try:
                if job := Job.objects.claim(pk, before=report):
                    runner.perform(job)
            finally:
                print(file=self.supervisor, flush=True)
                self.handled.set()

    def feed(self) -> None:
        """Look in the Job table, which is the whole embedded queue and the stand-in for a broker that is lost."""
        pk, created_at = _oldest_waiting(self.queue) or (None, timezone.now())
        age = timezone.now() - created_at
        if pk is None or (settings.BROKER_URL and age < OVERDUE):
            time.sleep(OVERDUE.total_seconds() if settings.BROKER_URL else POLL_SECONDS)
        elif settings.BROKER_URL:
            self.run_job(pk)
        else:
            if age < HEAD_START:
                time.sleep(min(HEAD_START - age, HEAD_START).total_seconds())
            self.handled.clear()
            self.task.apply_async([pk], queue=self.queue)
            _MemoryTransport.sent.set()
            self.handled.wait()

    def start(self) -> None:
        repeat(self.feed, 0)
        if self.queue == Queue.SCORES:
            from annotator.projects import webhooks
            from annotator.server import housekeeping

            if settings.WEBHOOK_URLS:
                repeat(webhooks.deliver_due, WEBHOOK_SECONDS)
            for chore in housekeeping.CHORES:
                repeat(chore, CHORE_SECONDS)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        self.app.worker_main(["--quiet", "worker", "--pool=solo", f"--queues={self.queue}", *alone])


def repeat(work: Callable[[], object], pause: float) -> None:
    """Call `work` again and again in a thread, whatever it raises."""

    def loop() -> None:
        while True:
            try:
                work()
            except Exception as error:
                logger.error("%s failed and will be tried again: %r", work.__name__, error)
                connection.close()
                time.sleep(1)
            if pause > settings.DATABASES["default"]["CONN_MAX_AGE"]:
                connection.close()
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def _exit_with_supervisor() -> None:
    os.read(0, 1)
    os._exit(0)


def main(queue: str) -> None:
    import django

    threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    supervisor = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What libraries print must not pass for a report.
    # Celery's warning about root is about pickled messages, which it does not accept here.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    os.environ.update(C_FORCE_ROOT="1", CELERY_SKIP_CHECKS="1")
    django.setup()
    worker = Worker(queue, supervisor)
    if hasattr(os, "nice"):
        os.nice(15 if queue == Queue.ANALYSIS else 2)
    startup.settle_in()
    worker.start()


if __name__ == "__main__":
    main(sys.argv[1])
