"""The record that describes one kind of job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotator.models import Job


@dataclass(frozen=True)
class JobKind:
    """`run(job, **job.arguments)` may be started again after a crash, so only its last writes may be unrepeatable.

    Those go in `job.finishing()`. What `run` returns becomes the job's result. `on_failure` is called once the job has
    failed for good, with the reason in `job.error`.
    """

    run: Callable[..., Any]
    time_limit: float = 3600
    on_failure: Callable[[Job], None] | None = None
