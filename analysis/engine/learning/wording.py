"""How a convention writes its labels: with or without numbers, and what a new letter looks like."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count

from analysis.structure import letter

SILENCE = "silence"

_NUMBERED = re.compile(r"(.*?[^\W\d_])([ _.-]?)(\d{1,3})")
_ROMAN = [
    "X" * tens + ones for tens in range(4) for ones in ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
][1:]


@dataclass(frozen=True)
class Numbering:
    """Labels that end in a count: of a stem's appearances in the song, or if `restarts` of those in a row.

    `stems` are those that are numbered; none means all but silence. The lowest number that is written is `first`.
    If that is 2, the first appearance goes without one, as in Verse, Chorus, Verse 2.
    """

    restarts: bool
    separator: str = ""
    digits: int = 1
    first: int = 1
    stems: tuple[str, ...] = ()

    @classmethod
    def found(cls, songs: Sequence[Sequence[str]]) -> Numbering | None:
        """The rule that explains nine in ten of the numbers in these songs' labels, if one does."""
        matches = [match for labels in songs for label in labels if (match := _NUMBERED.fullmatch(label))]
        if not matches:
            return None
        first = min(int(match[3]) for match in matches)
        start = min(first, 1)
        counted = in_row = 0
        for labels in songs:
            seen = Counter[str]()
            before = ("", 0)
            for stem, number in map(_split, labels):
                counted += number == start + seen[stem]
                in_row += number == start or (stem, number - 1) == before
                seen[stem] += 1
                before = (stem, number if number >= 0 else start)
        if first > 2 or max(counted, in_row) < 0.9 * len(matches):
            return None
        due = {label for labels in songs for label, times in Counter(labels).items() if times >= first}
        bare = {label for label in due if not _NUMBERED.fullmatch(label)} - {SILENCE, ""}
        stems = tuple(sorted({match[1] for match in matches})) if bare else ()
        separator = Counter(match[2] for match in matches).most_common(1)[0][0]
        return cls(in_row > counted, separator, min(len(match[3]) for match in matches), first, stems)

    def stem(self, label: str) -> str:
        """The label without its number."""
        return _split(label)[0]

    def explains(self, labels: Sequence[str]) -> bool:
        """Whether it would write these labels just as they are."""
        return self.applied([self.stem(label) for label in labels], [False] * len(labels)) == list(labels)

    def applied(self, stems: Sequence[str], restarts: Sequence[bool] = ()) -> list[str]:
        """The `stems` with their numbers. `restarts` marks segments at which a row begins even if the stem goes on."""
        seen = Counter[str]()
        labels = []
        for index, stem in enumerate(stems):
            if self.restarts and (restarts[index] or stem != stems[index - 1]):
                seen.clear()
            number = min(self.first, 1) + seen[stem]
            numbered = (stem in self.stems if self.stems else stem not in (SILENCE, "")) and number >= self.first
            labels.append(f"{stem}{self.separator}{number:0{self.digits}}" if numbered else stem)
            seen[stem] += 1
        return labels


def _split(label: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(label)
    return (match[1], int(match[3])) if match else (label, -9)


def is_lower(labels: Collection[str]) -> bool:
    """Whether the letters among `labels` are mostly small ones."""
    return sum(label.islower() - label.isupper() for label in labels if label != SILENCE) > 0


def new_letter(used: Collection[str], previous: str = "") -> str:
    """A letter that is not among those `used`, written as they are; among numbers or Roman numerals, the next one.

    Where they are numbered, as a1 and a2, it goes on from `previous` if that is given and the next number is free.
    """
    written = set(used) - {SILENCE}
    if written and all(label.isdecimal() for label in written):
        return str(max(map(int, written)) + 1)
    if 1 < len(written) < len(_ROMAN) and written == set(_ROMAN[: len(written)]):
        return _ROMAN[len(written)]
    last = _NUMBERED.fullmatch(previous)
    if last and (following := f"{last[1]}{last[2]}{int(last[3]) + 1}") not in used:
        return following
    taken = {_split(label)[0].rstrip("'′").upper() for label in used}
    free = next(each for each in map(letter, count()) if each not in taken)
    numbered = [match for label in used if (match := _NUMBERED.fullmatch(label))]
    ending = numbered[0][2] + min(match[3] for match in numbered) if 2 * len(numbered) > len(used) else ""
    return (free.lower() if is_lower(used) else free) + ending
