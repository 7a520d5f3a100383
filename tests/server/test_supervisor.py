"""The supervisor, with a stand-in for its worker."""

import sys
from subprocess import PIPE, Popen

import pytest

from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job, worker_name
from annotator.server import supervisor


@pytest.fixture
def follow(db, monkeypatch, settings):
    """Follows a process that runs `script` and claims a job in the first tick, and returns that job."""
    monkeypatch.setattr(supervisor, "TICK_SECONDS", 0.05)
    lines = supervisor._lines

    def run(script, time_limit):
        job = Job.enqueue(JobKind.PURGE_TRASH)
        settings.JOB_TIME_FACTOR = time_limit / JobKind.PURGE_TRASH.time_limit

        def after_the_claim(child):
            Job.objects.claim(job.pk)
            Job.objects.update(worker=worker_name(child.pid))
            return lines(child)

        monkeypatch.setattr(supervisor, "_lines", after_the_claim)
        watcher = supervisor.Supervisor("analysis")
        command = [sys.executable, "-uc", f"from time import sleep; {script}", f"{job.pk} 1 {job.kind}"]
        with Popen(command, stdout=PIPE, text=True, process_group=0) as watcher.child:
            watcher._follow(watcher.child)
        return Job.objects.get(pk=job.pk)

    return run


def test_a_worker_that_freezes_before_it_reports_its_job_is_killed_at_the_time_limit(follow):
    assert "stopped at its time limit" in follow("sleep(20)", 0.2).error


def test_a_late_report_does_not_take_the_job_from_its_worker(follow):
    job = follow("import sys; sleep(0.2); print(sys.argv[1]); sleep(20)", 1.5)
    assert "stopped at its time limit" in job.error and job.crashes == 0
