"""Letting other writers in during long work. SQLite has one writer and no queue: those who wait only try again."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import connection

T = TypeVar("T")

WORK_SECONDS = 1.0
#: Just over the longest that SQLite sleeps between a waiting writer's tries.
PAUSE_SECONDS = 0.105


def paced(batches: Iterable[T]) -> Iterator[T]:
    """Yield `batches`, each of them a transaction, with a pause after every second so that autosaves get through."""
    since = time.monotonic()
    for batch in batches:
        if connection.vendor == "sqlite" and time.monotonic() - since > WORK_SECONDS:
            time.sleep(PAUSE_SECONDS)
            since = time.monotonic()
        yield batch
