"""Releases, replaced audio and the trash."""

from annotator.tasks.kinds import JobKind

JOBS: dict[str, JobKind] = {}
