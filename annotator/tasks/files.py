"""Imports and repairs."""

from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {}
