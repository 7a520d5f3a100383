"""RWC Pop: the MIDI files and beats of RWC 2.0, and IRISA's semiotic labels as plain sections."""

import re
from pathlib import Path

from benchmarks.corpora.labs import SILENCE, write_lab


def write_sections(song: str, out: Path, labels: Path) -> None:
    """Write the sections of `song` into the corpora's folder `out`.

    A section's label is the capitals in IRISA's `labels`, in alphabetical order. One that has none is silence.
    """
    rows = [line.split(None, 2) for line in labels.read_text(encoding="latin-1").splitlines() if line.strip()]
    starts = [(float(start), "".join(sorted(set(re.findall("[A-Z]", label)))) or SILENCE) for start, _, label in rows]
    write_lab(out / "rwc_pop" / f"{song}.sections.lab", starts, float(rows[-1][1]))
