"""Keeping Python's cycle collector away from a corpus, which is millions of small objects without cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that builds up a corpus. Each collection would walk all that is built so far, and free nothing."""
    if enabled := gc.isenabled():  # Else another thread may have paused it, and resume it at any moment.
        gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
