"""Every kind of job. Whoever queues one names it here, and never imports the code that does the work."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from importlib import import_module
from typing import Any

HOUR = 3600


class Queue(StrEnum):
    """Each queue has its own workers, so long analysis never holds up uploads or scores."""

    UPLOADS = "uploads"
    SCORES = "scores"
    ANALYSIS = "analysis"


class JobKind(StrEnum):
    """A stored name, the feature that does the work, its queue, and its time limit in seconds.

    The work is the function of that name in the feature's `jobs.py`, called as `work(job, **job.arguments)`. It may be
    started again after a crash, so its unrepeatable writes go in `job.finishing()`. What it returns becomes the job's
    result. That module's `ON_FAILURE[kind]`, if there is one, is called once the job has failed for good.
    """

    feature: str
    queue: Queue
    time_limit: float

    PREPARE_AUDIO = "prepare_audio", "proposals", Queue.UPLOADS, HOUR / 2
    PROPOSE = "propose", "proposals", Queue.ANALYSIS
    REQUEST_PROPOSALS = "request_proposals", "proposals", Queue.UPLOADS
    ANALYSE_AUDIO = "analyse_audio", "proposals", Queue.UPLOADS
    TRANSFER_ANNOTATION = "transfer_annotation", "proposals", Queue.UPLOADS
    RUN_METHOD = "run_method", "proposals", Queue.ANALYSIS, 48 * HOUR

    SCORE_SONGS = "score_songs", "agreement", Queue.SCORES
    FREEZE_REPORT = "freeze_report", "agreement", Queue.UPLOADS
    COMPUTE_REPORT = "compute_report", "agreement", Queue.SCORES
    STORE_OUTPUT = "store_output", "agreement", Queue.UPLOADS

    MERGE_SONGS = "merge_songs", "curation", Queue.ANALYSIS
    CHANGE_SONGS = "change_songs", "curation", Queue.UPLOADS
    RESTORE_SONGS = "restore_songs", "curation", Queue.UPLOADS
    OUTLINE_SONGS = "outline_songs", "curation", Queue.SCORES
    REPLACE_AUDIO = "replace_audio", "curation", Queue.UPLOADS
    PURGE_TRASH = "purge_trash", "curation", Queue.ANALYSIS

    TRAIN_MODEL = "train_model", "learning", Queue.ANALYSIS

    SURVEY_FIELDS = "survey_fields", "releases", Queue.SCORES
    PLAN_RELEASE = "plan_release", "releases", Queue.UPLOADS
    BUILD_RELEASE = "build_release", "releases", Queue.ANALYSIS
    IMPORT_RELEASE = "import_release", "releases", Queue.ANALYSIS

    PREVIEW_IMPORT = "preview_import", "imports", Queue.UPLOADS
    RUN_IMPORT = "run_import", "imports", Queue.UPLOADS, 6 * HOUR
    CLEAR_ORIGINALS = "clear_originals", "imports", Queue.UPLOADS
    CHECK_HEALTH = "check_health", "imports", Queue.SCORES
    APPLY_REPAIR = "apply_repair", "imports", Queue.UPLOADS
    UNDO_REPAIR = "undo_repair", "imports", Queue.UPLOADS

    REQUEST_CAMPAIGN_PROPOSALS = "request_campaign_proposals", "campaigns", Queue.UPLOADS
    MEASURE_CAMPAIGN = "measure_campaign", "campaigns", Queue.SCORES

    def __new__(cls, name: str, feature: str, queue: Queue, time_limit: float = HOUR) -> JobKind:
        kind = str.__new__(cls, name)
        kind._value_ = name
        kind.feature = feature
        kind.queue = queue
        kind.time_limit = time_limit
        return kind

    @property
    def work(self) -> Callable[..., Any]:
        return getattr(self._module, self.value)

    @property
    def on_failure(self) -> Callable[[Any], None] | None:
        return getattr(self._module, "ON_FAILURE", {}).get(self)

    @property
    def _module(self) -> Any:
        return import_module(f"annotator.{self.feature}.jobs")


#: By the name in `Job.kind`. A database that a later version has used may hold other names.
KINDS = {kind.value: kind for kind in JobKind}
