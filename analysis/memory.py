"""Making memory cheap for work on a corpus, which is millions of small objects without cycles."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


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


def keep_freed_memory() -> None:
    """Have the process reuse large buffers, such as NumPy's and zlib's, which it would take from the system each time.

    glibc keeps up to twice the size of the largest block that was freed (mallopt(3)). This one is never touched.
    """
    bytes(8 * 2**20)


class Memo(dict[K, V]):
    """What `convert` gives for each key that is looked up. That is quicker than calling a cached function."""

    def __init__(self, convert: Callable[[K], V]) -> None:
        self.convert = convert

    def __missing__(self, key: K) -> V:
        if len(self) > 8192:
            self.clear()
        self[key] = found = self.convert(key)
        return found


def memoised(convert: Callable[[K], V]) -> Callable[[K], V]:
    """`convert` behind a `Memo`, for a function that is called for every segment."""
    return Memo(convert).__getitem__
