"""Imports, health checks and repairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from annotator.models import Job
from annotator.models.files.imports import Import
from annotator.models.files.repairs import Health, Repair
from annotator.tasks.kinds import JobKind

#: The share of an import's progress bar that reading the files takes.
_READING = 0.4


def _tracked(job: Job, start: float, end: float, items: Sequence[Any]) -> Iterator[Any]:
    every = max(len(items) // 50, 1)
    for index, item in enumerate(items):
        if index and index % every == 0:
            job.report(start + (end - start) * index / len(items))
        yield item


def _import(job: Job, record: int, *, preview: bool) -> None:
    upload = Import.objects.select_related("project").get(pk=record)
    with upload.opened(partial(_tracked, job, 0, _READING)) as corpus:
        report = upload.run(corpus, preview=preview, progress=partial(_tracked, job, _READING, 1))
    with job.finishing(report.summary()):
        upload.conclude(report, preview=preview)


def check_health(job: Job) -> None:
    assert job.project is not None
    Health.renew(job.project)


def apply_repair(job: Job, repair: int) -> dict[str, Any]:
    return Repair.objects.get(pk=repair).apply(job.report)


def undo_repair(job: Job, repair: int) -> dict[str, Any]:
    return Repair.objects.get(pk=repair).revert(job.created_by, job.report)


JOBS = {
    "preview_import": JobKind(partial(_import, preview=True)),
    "run_import": JobKind(partial(_import, preview=False), time_limit=6 * 3600),
    "check_health": JobKind(check_health),
    "apply_repair": JobKind(apply_repair),
    "undo_repair": JobKind(undo_repair),
}
