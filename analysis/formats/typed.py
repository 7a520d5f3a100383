"""Lists without a header that people type or paste, rearranged so that each line starts with its times."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from analysis.formats.times import as_time

_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d{1,9})?"
_TIMES = rf"[(\[]?({_CLOCK})(?:(?: ?(?:--?>?|[–—,;\t]|to) ?| )({_CLOCK}))?[)\]]?"
#: "0:00 - 0:15 Intro", "0:00-0:15: Intro" and "0:00 - Intro".
_DASHED = re.compile(
    r" {0,9}(\d[\d:.,]{0,15}) ?(?:--?>?|–|—|to) ?"
    r"(?:(\d[\d:.,]{0,15}\d|\d)(?:\s?[-–—:]?\s|$)|(?<= )(?=[^\W\d]))"
)
#: "[0:00] Intro", "1. 0:00 Intro" and "- 0:00 Intro".
_LISTED = re.compile(rf" {{0,9}}(?:(?:\d{{1,3}}[.)]|[*•-]) {{1,9}}|(?=[(\[])){_TIMES}(?:\s?[-–—:]?\s|$)")
#: "Intro 0:00" and "Intro: 0:00 - 0:15".
_LABEL_FIRST = re.compile(rf" {{0,9}}([^\W\d].{{0,200}}?)[\s:,;–—-]{{1,9}}{_TIMES}\s{{0,9}}")
#: A list of tracks and their lengths also has a time after each name, but it does not start near 0.
_LATEST_START = 60
#: Rows that a counter numbers lie further apart than this, on average. Rows timed 0, 1, 2 do not.
_SHORTEST_STEP = 3


def tabbed(lines: list[str], sample: list[str]) -> list[str] | None:
    """The lines as `start [TAB end] TAB label`, if `sample` shows that they are a typed list."""
    if any(_LISTED.match(line) or _DASHED.match(line) for line in sample):
        return [_times_first(line) for line in lines]
    starts = [as_time(found[2]) for line in sample if (found := _LABEL_FIRST.fullmatch(line))]
    if _rise_from_zero(starts) and len(starts) > sum(line.lstrip()[:1].isdigit() for line in sample):
        return [_label_last(line) for line in lines]
    return None


def is_numbered(rows: Sequence[list[str]]) -> bool:
    """Whether the first cells count the rows from 0 or 1, and the times come second."""
    if len(rows) < 3 or rows[0][0] not in ("0", "1"):
        return False
    if any(len(cells) < 3 or cells[0] != str(number) for number, cells in enumerate(rows, int(rows[0][0]))):
        return False
    starts = [as_time(cells[1]) for cells in rows]
    return _rise_from_zero(starts) and (starts[-1] or 0) > _SHORTEST_STEP * len(rows)


def is_label_first(rows: Sequence[list[str]]) -> bool:
    """Whether the rows are `label start end`, judged by how each meets the next."""
    if len(rows) < 2 or any(len(cells) != 3 or as_time(cells[0]) is not None for cells in rows):
        return False
    meeting = sum(cells[2] == after[1] for cells, after in pairwise(rows))
    return 2 * meeting >= len(rows) and _rise_from_zero([as_time(cells[1]) for cells in rows])


def _rise_from_zero(starts: Sequence[float | None]) -> bool:
    times = [time for time in starts if time is not None]
    return len(times) == len(starts) > 1 and times[0] < _LATEST_START and all(a < b for a, b in pairwise(times))


def _times_first(line: str) -> str:
    if found := _LISTED.match(line) or _DASHED.match(line):
        return "\t".join([*filter(None, found.groups()), line[found.end() :]])
    return line


def _label_last(line: str) -> str:
    found = _LABEL_FIRST.fullmatch(line)
    return "\t".join(filter(None, found.group(2, 3, 1))) if found else line
