"""The corpora's tables of segments."""

from collections.abc import Sequence
from pathlib import Path

SILENCE = "silence"


def write_lab(path: Path, starts: Sequence[tuple[float, str]], end: float) -> None:
    """Write segments, given as each one's start and label. Each lasts until the next, and the last until `end`."""
    ends = [*(time for time, _ in starts[1:]), end]
    rows = [(f"{start:.3f}", f"{stop:.3f}", label) for (start, label), stop in zip(starts, ends, strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(row) + "\n" for row in rows if row[0] != row[1]))
