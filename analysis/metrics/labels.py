"""When two labels are the same label."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache, partial

from analysis.memory import Memo

_PRIMES = str.maketrans({"′": "'", "’": "'", "‘": "'", "´": "'", "`": "'", "″": "''", "‴": "'''"})
_LETTER = re.compile(r"[^\W\d_][\d']*")


@lru_cache(maxsize=8192)
def normalise(label: str, *, merge_primes: bool = False) -> str:
    """The spelling that is compared. A single letter keeps its case, with any primes or digits; a word does not."""
    label = " ".join(unicodedata.normalize("NFC", label).translate(_PRIMES).split())
    if merge_primes:
        label = label.rstrip("' ") or label
    return label if _LETTER.fullmatch(label) else label.casefold()


@cache
def normalised(merge_primes: bool) -> Memo[str, str]:
    """`normalise` as a table."""
    return Memo(partial(normalise, merge_primes=merge_primes))


def groups(labels: Iterable[str | None]) -> list[int]:
    """A number for each normalised label, by first appearance. Each gap and unnamed segment gets one of its own."""
    seen: dict[str | int, int] = {}
    return [seen.setdefault(label or index, len(seen)) for index, label in enumerate(labels)]
