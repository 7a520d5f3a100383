"""Imports, lint findings and repairs."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from analysis.errors import InputError
from analysis.formats.layouts import AmbiguousLayoutError
from annotator.imports import originals
from annotator.imports.models.findings import Findings
from annotator.imports.models.imports import Import
from annotator.imports.models.repairs import Repair
from annotator.imports.plans import ImportReport
from annotator.jobs.models import Job

#: The share of an import's progress bar that reading the files takes.
_READING = 0.4
#: Seconds between reports of progress while files are read. Each report waits for the disk.
_READING_PAUSE = 0.25


def _tracked(job: Job, start: float, end: float, items: Sequence[Any], *, pause: float = 0) -> Iterator[Any]:
    reported = time.monotonic()
    for index, item in enumerate(items):
        if index and time.monotonic() - reported >= pause:
            job.report(start + (end - start) * index / len(items))
            reported = time.monotonic()
        yield item


def _import(job: Job, record: int, *, preview: bool) -> None:
    upload = Import.objects.select_related("project").get(pk=record)
    try:
        with upload.opened(partial(_tracked, job, 0, _READING, pause=_READING_PAUSE)) as corpus:
            report = upload.run(corpus, preview=preview, progress=partial(_tracked, job, _READING, 1))
    except AmbiguousLayoutError as error:
        report = ImportReport([], [], [], choices=error.choices)
        if not preview:  # The upload waits for the choice, and whoever waits for the job is told.
            upload.conclude(report, preview=True)
            raise InputError(upload.question) from None
    with job.finishing(report.summary()):
        upload.conclude(report, preview=preview)


def preview_import(job: Job, record: int) -> None:
    _import(job, record, preview=True)


def run_import(job: Job, record: int) -> None:
    _import(job, record, preview=False)


def clear_originals(job: Job) -> None:
    assert job.project is not None
    originals.clear(job.project)


def check_health(job: Job) -> None:
    assert job.project is not None
    Findings.renew(job.project)


def apply_repair(job: Job, repair: int) -> dict[str, Any]:
    return Repair.objects.get(pk=repair).apply(job.report)


def undo_repair(job: Job, repair: int) -> dict[str, Any]:
    return Repair.objects.get(pk=repair).revert(job.created_by, job.report)
