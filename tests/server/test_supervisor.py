"""The supervisor in the moments around a claim, with the real worker's reports and a stand-in for its process."""

import io
import threading
from types import SimpleNamespace

import pytest
from django.db import OperationalError

from annotator.jobs import runner
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job, JobQuerySet
from annotator.server import supervisor
from annotator.server.worker import Worker

TICK = None


@pytest.fixture
def job(db):
    return Job.enqueue(JobKind.PURGE_TRASH)


def failed_claim(job, monkeypatch):
    """What a worker had said when it tried to write its claim, and a function that writes it."""
    said, heard, claim = io.StringIO(), [], {}

    def update(self, **fields):
        heard.extend(said.getvalue().splitlines(keepends=True))
        claim.update(fields)
        raise OperationalError

    worker = SimpleNamespace(supervisor=said, one_at_a_time=threading.Lock(), handled=threading.Event())
    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(JobQuerySet, "update", update)
        Worker.run_job(worker, job.pk)
    return heard, lambda: Job.objects.filter(pk=job.pk).update(**claim)


@pytest.fixture
def first_try(job, monkeypatch):
    return failed_claim(job, monkeypatch)


@pytest.fixture
def reports(first_try):
    return first_try[0]


@pytest.fixture
def claim(first_try):
    return first_try[1]


@pytest.fixture
def watcher(job, monkeypatch):
    """`follow` takes a worker's lines, ticks of silence and things that happen between them, until it is killed."""
    watcher = supervisor.Supervisor("analysis")
    watcher.killed = False
    monkeypatch.setattr(watcher, "_kill", lambda: setattr(watcher, "killed", True))

    def lines(events):
        for event in events:
            if watcher.killed:
                return
            if callable(event):
                event()
            else:
                yield event

    def follow(*events):
        watcher._follow(events)
        job.refresh_from_db()
        return job.state, job.attempt, job.crashes

    monkeypatch.setattr(supervisor, "_lines", lines)
    watcher.follow = follow
    return watcher


def test_a_restart_just_after_a_claim_is_not_counted_against_the_job(watcher, reports, claim):
    assert watcher.follow(*reports, claim, watcher.stop) == ("queued", 1, 0)


def test_a_crash_just_after_a_claim_gives_the_job_back(watcher, reports, claim):
    assert watcher.follow(*reports, claim) == ("queued", 1, 1)


def test_a_crash_just_before_a_claim_leaves_the_job_as_it_was(watcher, reports):
    assert watcher.follow(*reports) == ("queued", 0, 0)


def test_a_claim_whose_answer_was_lost_is_given_back_while_the_worker_lives(watcher, reports, claim):
    assert watcher.follow(*reports, claim, "\n", TICK, runner.run_queued) == ("done", 2, 1)
    assert not watcher.killed


def test_a_claim_that_failed_is_not_taken_for_the_workers_next_one(watcher, reports, job, monkeypatch):
    again, claim = failed_claim(job, monkeypatch)
    assert watcher.follow(*reports, claim, "\n", *again, TICK, watcher.stop) == ("queued", 1, 0)


def test_a_worker_that_freezes_just_after_a_claim_is_killed_at_the_time_limit(watcher, reports, claim, job, settings):
    settings.JOB_TIME_FACTOR = 0
    assert watcher.follow(*reports, claim, TICK) == ("failed", 1, 0)
    assert watcher.killed and "stopped at its time limit" in job.error


def test_a_worker_may_wait_long_to_claim_and_to_tidy_up(watcher, reports):
    assert watcher.follow(*reports, TICK, TICK, TICK, runner.run_queued, TICK, TICK, TICK, "\n") == ("done", 1, 0)
    assert not watcher.killed


def test_the_loser_of_a_claim_leaves_the_job_to_the_winner(watcher, reports, claim):
    def elsewhere():
        claim()
        Job.objects.update(worker="another:1")

    assert watcher.follow(*reports, elsewhere, "\n") == ("running", 1, 0)
