"""Campaigns' background work."""

from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {}
