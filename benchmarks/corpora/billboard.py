"""McGill Billboard: sections, functions, lines and sung lines from `salami_chords.txt`, and chroma from Chordino's."""

import re
from pathlib import Path

import numpy as np

from benchmarks.corpora.labs import SILENCE, write_lab

#: Seconds: two of Chordino's frames.
HOP = 2 * 2048 / 44_100
#: The first pattern that a section's name matches gives its function.
FUNCTIONS = {
    "intro|fade.?in": "intro",
    "verse|pre.?chorus": "verse",
    "chorus|refrain": "chorus",
    "bridge": "bridge",
    "outro|coda|fade.?out|ending": "outro",
    "solo|interlude|trans|theme|instrumental": "inst",
}


def write_song(song: str, out: Path, chords: Path, chroma: Path) -> None:
    """Write the labels and the chroma of `song`, from its two published files, into the corpora's folder `out`."""
    write_labels(chords, out)
    _write_chroma(chroma, out / "billboard" / f"{song}.npz")


def write_labels(chords: Path, out: Path) -> None:
    """Write the four tables of the song whose `salami_chords.txt` is `chords`, into the corpora's folder `out`."""
    rows = [line.split("\t", 1) for line in chords.read_text("utf-8", "replace").splitlines() if line[:1].isdigit()]
    *lines, (end, _) = [(float(time), text.strip()) for time, text in rows]
    sections, functions, phrases, voice = [], [], [], []
    silent = singing = False
    for time, text in lines:
        letter, _, name = text.partition("|")[0].partition(",")
        if letter == SILENCE or letter.startswith("Z"):
            if not silent:
                sections.append((time, SILENCE))
                functions.append((time, SILENCE))
            silent = True
        elif re.fullmatch("[A-Y]'*", letter):
            found = [function for words, function in FUNCTIONS.items() if re.search(words, name.split(",")[0])]
            sections.append((time, letter[0]))
            functions.append((time, found[0] if found else "unknown"))
            silent = False
        phrases.append((time, SILENCE if silent and "|" not in text else "-"))
        singing = singing or "(voice" in text
        voice.append((time, "voice" if singing else "-"))
        singing = singing and "voice)" not in text
    song = chords.parent.name
    for level, starts in (("sections", sections), ("functions", functions), ("phrases", phrases)):
        write_lab(out / "billboard" / f"{song}.{level}.lab", starts, end)
    if any(label == "voice" for _, label in voice):
        write_lab(out / "billboard_voice" / f"{song}.voice.lab", voice, end)


def _write_chroma(table: Path, target: Path) -> None:
    """Store a song's `bothchroma.csv`, which has 12 bass and 12 treble bins from A, as bytes from C."""
    frames = np.loadtxt(table, delimiter=",", usecols=range(2, 26), dtype=np.float32)
    pairs = frames[: len(frames) // 2 * 2].reshape(-1, 2, 2, 12).mean(axis=1)
    bass, treble = np.roll(40 * pairs, -3, axis=2).round().clip(0, 255).astype(np.uint8).swapaxes(0, 1)
    np.savez_compressed(target, hop=HOP, bass_chroma=bass, chroma=treble)
