"""Scoring and reports. Long work is done in slices, each a job of its own, so that no project holds up the others."""

import time

from django.db.models import F

from annotator.agreement.models.outputs import OutputUpload
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import update_agreement
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.songs.models import Song

SLICE = 15.0
BATCH = 100


def score_songs(job: Job) -> None:
    """Renew the agreement figure of the project's songs whose readings have changed."""
    behind = Song.objects.filter(project=job.project_id, scored_version__lt=F("readings_version"))
    songs, deadline = list(behind.values_list("pk", "readings_version")), time.monotonic() + SLICE
    for start in range(0, len(songs), BATCH):
        job.report(start / len(songs))
        update_agreement(songs[start : start + BATCH])
        if start + BATCH < len(songs) and time.monotonic() > deadline:
            with job.finishing():
                Job.enqueue(JobKind.SCORE_SONGS, project=job.project, once=True)
            return


def freeze_report(job: Job, report: int) -> None:
    """It shares the queue of imports and repairs, so that one which is started later does not get into the report."""
    for record in Report.objects.filter(pk=report):
        record.selection()
        with job.finishing():
            record.enqueue()


def compute_report(job: Job, report: int) -> None:
    record = Report.objects.filter(pk=report).defer("data").first()
    if record and not record.compute(SLICE):
        with job.finishing():
            record.enqueue()


def store_output(job: Job, upload: int, about: str = "") -> None:
    record = OutputUpload.objects.get(pk=upload)
    for share in record.store(about):
        job.report(share)
    with job.finishing():
        record.conclude()


def _drop_files(job: Job) -> None:
    for record in OutputUpload.objects.filter(job=job):
        record.drop_files()


ON_FAILURE = {JobKind.STORE_OUTPUT: _drop_files}
