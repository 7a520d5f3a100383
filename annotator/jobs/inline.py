"""Whether work runs inline, within the request, or waits for a worker. Small work is quicker done than queued."""

from typing import Any

from django.db.models import QuerySet

from annotator.jobs import runner
from annotator.jobs.models import Job

#: The most that runs inline, by what is counted.
LIMITS = {
    "uploaded bytes": 2**20,
    "annotations to lint": 3000,
    "annotations to repair": 100,
    "songs": 2000,
    "songs in a report": 2000,
    "assignments to score": 1500,
}
#: Seconds after which inline work that can stop part of the way leaves the rest to a job.
PATIENCE = 2.0


def fits(count: int, unit: str) -> bool:
    """Whether so many of `unit`, a key of `LIMITS`, are few enough to deal with inline."""
    return count <= LIMITS[unit]


def few(rows: QuerySet[Any], unit: str) -> bool:
    """Whether the number of `rows` `fits`. No more of them are read than that takes."""
    return not rows.order_by()[LIMITS[unit] :].exists()


def run_if(job: Job | None, small: bool) -> bool:
    """Run a queued job now if its work is `small`, so that its result shows at once. Returns whether it was run."""
    if job is None or not small:
        return False
    runner.run(job.pk)
    return True


def run_upload_if_small(job: Job | None, size: int) -> bool:
    """The same for a job that reads `size` bytes of files, and looks for each among the songs of its project."""
    project = job.project if job else None
    return run_if(job, project is not None and fits(size, "uploaded bytes") and few(project.songs.all(), "songs"))
