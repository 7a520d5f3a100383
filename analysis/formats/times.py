"""Times as people and tools spell them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from analysis.errors import InputError
from analysis.memory import memoised
from analysis.seconds import denoised

_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_WITH_UNIT = re.compile(r"(?:(\d+)\s*(?:min|m|'|′)\s*)?(\d+(?:[.,]\d+)?)\s*(?:seconds|secs?|s|\"|''|″)", re.ASCII)
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_CLOCK_MILLISECONDS = re.compile(r"(\d+):([0-5]\d):(\d{3})", re.ASCII)
_GROUPED = re.compile(r"(\d{1,3})([,.' \u00a0\u202f])(\d{3})(?!\2)[.,](\d+)", re.ASCII)
_BARS = re.compile(r"\d+[.|]\d+[.|]\d+(?:\.\d+)?|\d+:\d+\.\d+\.\d+")
_FRAMES = re.compile(r"\d+:\d\d:\d\d[:;]\d\d")
_PRIMED = re.compile(r"(\d+)['′’]([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00([.,]0+)?( AM)?")
_LONGEST = 40
#: Whole numbers that reach this far, in so few steps, are hardly seconds.
_FARTHEST, _LONGEST_STEP = 4 * 3600, 1000
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，：", "0123456789.,:")


def as_time(text: str) -> float | None:
    """Seconds from `12.5`, `12,5`, `12.5 s`, `m:ss`, `h:mm:ss.mmm` or `MM:SS:mmm`; None from anything else."""
    return None if len(text) > _LONGEST else _as_time(text)


@lru_cache(maxsize=4096)
def _as_time(text: str) -> float | None:
    """A cell is looked at several times while its file is recognised, and most times stand in several cells."""
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if match := _CLOCK.fullmatch(text):
        return _total(int(match[1] or 0) * 60 + int(match[2]), match[3])
    if match := _CLOCK_MILLISECONDS.fullmatch(text):
        return _total(int(match[1]), f"{match[2]}.{match[3]}")
    if match := _WITH_UNIT.fullmatch(text) or _PRIMED.fullmatch(text):
        return _total(int(match[1] or 0), match[2])
    if match := _GROUPED.fullmatch(text):
        return float(f"{match[1]}{match[3]}.{match[4]}")
    return None


def parse_time(text: str, where: str = "") -> float:
    """As `as_time`, but anything else is an error that starts with `where`."""
    if (seconds := as_time(text.strip())) is not None:
        return seconds
    cause = "is not a time"
    if _BARS.fullmatch(text):
        cause = "is in bars and beats, not seconds; set the ruler to seconds and export again"
    elif _FRAMES.fullmatch(text):
        cause = "counts frames at an unknown rate; set the ruler to seconds and export again"
    raise InputError(f"{where}{': ' if where else ''}{text[:_LONGEST]!r} {cause}")


def check_scale(starts: Sequence[str], where: str, *, seconds: bool = False) -> None:
    """Refuse a column of times that would read without error, but wrongly. `seconds` says that its unit is stated."""
    if len(starts) > 2 and all(map(_WHOLE_MINUTES.fullmatch, starts)) and any(int(t[:9].split(":")[0]) for t in starts):
        raise InputError(
            f"{where}: {starts[-1]!r} looks like m:ss that a spreadsheet turned into hours; "
            "format the time columns as text or as h:mm"
        )
    bare = not seconds and len(starts) > 1 and all(map(str.isdigit, starts))
    if bare and (last := as_time(starts[-1]) or 0) > max(_FARTHEST, _LONGEST_STEP * len(starts)):
        raise InputError(
            f"{where}: {starts[-1]!r} would be {last / 3600:.0f} hours; "
            "give the unit in a header, as 'start (ms)' or 'start (s)'"
        )


def end_of(start: float, duration: float) -> float:
    """The sum, without the noise that adding two floats leaves."""
    return denoised(start + duration)


@memoised
def spelled(seconds: float) -> str:
    """The shortest decimal that reads back as exactly `seconds`, with at least three places and no exponent."""
    text = repr(float(seconds) + 0.0)
    if "e" in text:
        text = f"{seconds:.24f}".rstrip("0")
    return text.ljust(text.index(".") + 4, "0")


def _total(minutes: int, seconds: str) -> float:
    return end_of(minutes * 60, float(seconds.replace(",", ".")))
