"""When two labels are the same label."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial

_PRIMES = str.maketrans({"′": "'", "’": "'", "‘": "'", "´": "'", "`": "'", "″": "''", "‴": "'''"})
_LETTER = re.compile(r"[^\W\d_][\d']*")


@lru_cache(maxsize=8192)
def normalise(label: str, *, merge_primes: bool = False) -> str:
    """The spelling that is compared. A single letter keeps its case, with any primes or digits; a word does not."""
    label = " ".join(unicodedata.normalize("NFC", label).translate(_PRIMES).split())
    if merge_primes:
        label = label.rstrip("' ") or label
    return label if _LETTER.fullmatch(label) else label.casefold()


class Memo(dict[str, str]):
    """What `convert` gives for each label that is looked up. That is quicker than calling a cached function."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self.convert = convert

    def __missing__(self, label: str) -> str:
        if len(self) > 8192:
            self.clear()
        self[label] = found = self.convert(label)
        return found


@cache
def normalised(merge_primes: bool) -> Memo:
    """`normalise` as a table."""
    return Memo(partial(normalise, merge_primes=merge_primes))


def groups(labels: Iterable[str | None]) -> list[int]:
    """A number for each normalised label, by first appearance. Each gap and unnamed segment gets one of its own."""
    seen: dict[str | int, int] = {}
    return [seen.setdefault(label or index, len(seen)) for index, label in enumerate(labels)]
