"""Every kind of job, by the name in `Job.kind`. Heavy libraries are imported inside the functions that need them."""

from collections.abc import Callable

from annotator.models.files.imports import Import
from annotator.tasks import audio, campaigns, curation, files, runs, scores
from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {**audio.JOBS, **files.JOBS, **scores.JOBS, **runs.JOBS, **curation.JOBS, **campaigns.JOBS}

#: Called about once an hour by the scores worker.
CHORES: tuple[Callable[[], object], ...] = (*curation.CHORES, Import.discard_forgotten)
