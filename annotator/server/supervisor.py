"""Keeping workers alive, and watching their jobs from outside.

A decoder that hangs or crashes takes its whole process with it. So leases are renewed and time limits enforced here, in
the parent, which also replaces the worker.
"""

from __future__ import annotations

import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen, TimeoutExpired

from django.conf import settings
from django.db import Error, connection

from analysis.seconds import clock
from annotator.jobs import runner
from annotator.jobs.models import Job, JobState, Superseded
from annotator.server.worker import repeat

TICK_SECONDS = 3
SWEEP_SECONDS = 5
LONGEST_PAUSE = 30

logger = logging.getLogger(__name__)


@dataclass
class Attempt:
    """The job that a worker is running, or is about to claim."""

    pk: int
    number: int
    worker: str
    limit: float
    started: float = field(default_factory=time.monotonic)
    #: It was cancelled, deleted or given to another worker, and has one more tick in which to stop by itself.
    unwanted: bool = False
    given_up: bool = False

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self.started > self.limit

    def job(self) -> Job | None:
        return Job.objects.filter(pk=self.pk).first()

    def runs(self, job: Job) -> bool:
        return (job.state, job.attempt, job.worker) == (JobState.RUNNING, self.number, self.worker)

    def borders(self, job: Job) -> bool:
        """Whether the worker has yet to claim the job, as when the database is busy, or is tidying up after it."""
        return (job.state, job.attempt) in ((JobState.QUEUED, self.number - 1), (JobState.DONE, self.number))


class Supervisor(threading.Thread):
    """Keeps one worker process running for one queue."""

    def __init__(self, queue: str) -> None:
        super().__init__(daemon=True)
        self.queue = queue
        self.stopping = threading.Event()
        self.child: Popen[str] | None = None
        self.unsettled: list[Attempt] = []

    def run(self) -> None:
        pause = 0.0
        while not self.stopping.wait(pause):
            try:
                killed = self._run_child() < 0
            except OSError as error:
                logger.error("The %s worker could not be started: %s", self.queue, error)
                killed = False
            pause = 0.1 if killed else min(2 * pause + 1, LONGEST_PAUSE)

    def stop(self) -> None:
        self.stopping.set()
        self._kill()

    def _run_child(self) -> int:
        command = [sys.executable, "-P", "-m", "annotator.server.worker", self.queue]
        settings.SCRATCH_DIR.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR, ignore_cleanup_errors=True) as scratch:
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": scratch}
            with Popen(command, stdin=PIPE, stdout=PIPE, env=environment, text=True, process_group=0) as child:
                self.child = child
                self._follow(child)
                with suppress(TimeoutExpired):
                    child.wait(TICK_SECONDS)
                self._kill()
        if not self.stopping.is_set():
            logger.warning("The %s worker ended with status %s and is replaced", self.queue, child.returncode)
        return child.returncode

    def _kill(self) -> None:
        if self.child and self.child.returncode is None:
            with suppress(OSError):
                # Popen.kill may also reap the worker, and a sweep would then count a crash before its job is settled.
                if os.name == "posix":
                    os.killpg(self.child.pid, signal.SIGKILL)
                else:
                    self.child.kill()

    def _follow(self, child: Popen[str]) -> None:
        current: Attempt | None = None
        for line in _lines(child):
            if self.stopping.is_set():
                self._kill()
            if line is not None:
                self._leave(current)
                current = _attempt(line)
            elif current:
                self._watch(current)
            self._settle()
        self._leave(current)
        self._settle()
        self._settle()  # The first may only have found its connection lost, and after a stop there is no later chance.

    def _watch(self, attempt: Attempt) -> None:
        if attempt.overdue or attempt.unwanted:
            attempt.given_up = True
            self._kill()
            return
        with _database(), suppress(Superseded):
            job = attempt.job()
            if job and attempt.runs(job):
                job.renew()
            else:
                attempt.unwanted = not (job and attempt.borders(job))

    def _leave(self, attempt: Attempt | None) -> None:
        if attempt:
            self.unsettled.append(attempt)

    def _settle(self) -> None:
        """A job that the worker has left without an outcome gets one here, as soon as the database allows."""
        with _database():
            while self.unsettled:
                attempt = self.unsettled[0]
                if (job := attempt.job()) and attempt.runs(job):
                    self._conclude(job, attempt)
                self.unsettled.pop(0)

    def _conclude(self, job: Job, attempt: Attempt) -> None:
        if attempt.given_up:
            runner.fail(job, f"The job was stopped at its time limit of {clock(attempt.limit)}.")
        elif self.stopping.is_set():
            with suppress(Superseded):
                job.requeue(crashed=False)
        else:
            runner.recover(job)


def _attempt(line: str) -> Attempt | None:
    if not line.strip():
        return None
    pk, number, kind, worker = line.strip().split(maxsplit=3)
    return Attempt(int(pk), int(number), worker, runner.time_limit(kind))


def _lines(child: Popen[str]) -> Iterator[str | None]:
    """The worker's reports until it ends, with None for each tick of silence."""
    lines: SimpleQueue[str] = SimpleQueue()

    def read() -> None:
        assert child.stdout is not None
        for line in child.stdout:
            lines.put(line)
        lines.put("")

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            if not (line := lines.get(timeout=TICK_SECONDS)):
                return
            yield line
        except Empty:
            yield None


@contextmanager
def _database() -> Iterator[None]:
    """The supervisor outlives a database that is restarted or full."""
    try:
        yield
    except Error as error:
        logger.error("The state of a job could not be stored, and will be later: %s", error)
        connection.close()


@contextmanager
def workers(queues: Sequence[str]) -> Iterator[None]:
    """Keep a worker running for each of `queues`. They end with this process, however it ends."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    supervisors = [Supervisor(queue) for queue in queues]
    if supervisors:
        repeat(runner.sweep, SWEEP_SECONDS)
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        for supervisor in supervisors:
            supervisor.stop()
        for supervisor in supervisors:
            supervisor.join(2 * TICK_SECONDS)
