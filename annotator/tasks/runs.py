"""Running methods."""

from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {}
