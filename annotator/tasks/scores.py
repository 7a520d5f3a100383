"""Scoring and reports."""

from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {}
