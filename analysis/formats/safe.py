"""Keeping users' text as text in spreadsheets and file names."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

# Apostrophes already in front are matched too, so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_NAMES = re.compile('[\x00-\x1f\x7f<>:"/\\\\|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def safe_cell(value: Any) -> Any:
    """`value`, behind an apostrophe if it is text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def plain_cell(text: str) -> str:
    """Undo `safe_cell`."""
    return composed(text[1:] if text.startswith("'") and _FORMULA.match(text) else text)


def composed(text: str) -> str:
    """With each accent in one spelling: text from macOS may hold them as separate characters."""
    return unicodedata.normalize("NFC", text)


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """A UTF-8 CSV file in which every cell is guarded by `safe_cell`."""
    return csv_text(rows).encode()


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """The same as text. Each row ends with CR LF."""
    out = io.StringIO()
    csv.writer(out).writerows(map(safe_cell, row) for row in rows)
    return out.getvalue()


def storable(text: str) -> str:
    """`text` without the characters that PostgreSQL, UTF-8 or XML cannot hold."""
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def safe_name(text: str, *, limit: int = 140) -> str:
    """One file-name component of at most `limit` bytes, valid on Linux, macOS and Windows, and not hidden."""
    name = _NOT_IN_NAMES.sub("_", text).encode()[:limit].decode(errors="ignore").strip(". ")
    return f"_{name}" if _DEVICE.match(name) else name or "untitled"


def local_name(text: str, *, limit: int) -> str:
    """`text` itself if this system can use it as one visible file name, or else its `safe_name`."""
    usable = os.name == "posix" and text.isprintable() and "/" not in text and re.match(r"[^.]|\.{3}", text)
    return text if usable and len(text.encode()) <= limit else safe_name(text)


def unique_name(name: str, taken: set[str]) -> str:
    """`name`, or `name-2` and so on if it is in `taken` in any letter case. The result is added to `taken`."""
    candidate, count = name, 1
    while candidate.casefold() in taken:
        count += 1
        candidate = f"{name}-{count}"
    taken.add(candidate.casefold())
    return candidate
