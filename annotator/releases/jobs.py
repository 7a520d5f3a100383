"""Planning and building a release, and importing one."""

from __future__ import annotations

from typing import Any

from django.conf import settings
from django.db import transaction

from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects import webhooks
from annotator.releases import importing
from annotator.releases.models import Release
from annotator.releases.surveys import Survey


def survey_fields(job: Job) -> None:
    assert job.project is not None
    survey = Survey.take(job.project)
    with job.finishing():
        survey.save()


def plan_release(job: Job, **wanted: Any) -> None:
    release = Release.objects.get(job=job)
    plan = release.planned(**wanted)
    with transaction.atomic():
        job.hand_on(JobKind.BUILD_RELEASE)
        release.fix(plan, by=job.created_by)


def build_release(job: Job) -> None:
    release = Release.objects.get(job=job)
    release.build(job.report)
    release.checksum()
    with job.finishing({"release": release.pk}):
        release.seal()
        told = {"release": release.pk, "version": release.version, "sha256": release.sha256}
        webhooks.announce(release.project, webhooks.RELEASED, [told])


def import_release(job: Job) -> None:
    release = Release.objects.get(job=job)
    with release.archive() as archive:
        archive.verify(settings.MAX_UPLOAD_BYTES)
        record = archive.release()
        songs = importing.checked_songs(release.project, record.entries)
        job.report(0.5)
        recordings = importing.store_recordings(archive)
    release.checksum()
    with job.finishing({"release": release.pk}):
        importing.store(release, record, songs, recordings, by=job.created_by)
        release.seal()


def _discard_archive(job: Job) -> None:
    for release in Release.objects.filter(job=job, sha256=""):
        release.discard_archive()


ON_FAILURE = {JobKind.BUILD_RELEASE: _discard_archive, JobKind.IMPORT_RELEASE: _discard_archive}
