"""The real recordings, and when someone sings in each: from JamendoLyrics' words or UltraStar's notes."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

#: Our name for each song, by its publisher's.
NAMES = {
    "Confession_-_Quesabe": "confession",
    "Guayeteo_-_JhoyKing": "guayeteo",
    "de_bonne_humeur_-_Le_Nez_Tordu": "bonne_humeur",
    "Mes_Larmes_-_kobzx2z": "mes_larmes",
    "Le_royaume_des_glous_glous_-_Raoul_de_QSM": "royaume",
    "Fairy Bot Orchestra - Heaven can't wait": "heaven",
    "Jonathan Coulton - A Talk with George": "george",
    "Jonathan Coulton - Big Bad World One": "big_bad_world",
    "Jonathan Coulton - Flickr": "flickr",
    "Jonathan Coulton - Mr. Fancy Pants": "fancy_pants",
    "Jonathan Coulton - Not About You": "not_about_you",
    "Pornophonique - Space Invaders": "space_invaders",
}
#: Seconds. A shorter rest counts as singing.
BREATH = 1.0

Span = tuple[float, float]


def write_song(song: str, out: Path, audio: Path, timings: Path) -> None:
    """Write the `audio` of `song`, and its sung spans from its `timings`, into the corpora's folder `out`."""
    name = NAMES[song]
    (out / "real").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(audio, out / "real" / f"{name}{audio.suffix}")
    spans = _joined(_words(timings) if timings.suffix == ".csv" else _notes(timings))
    (out / "real" / f"{name}.sung.tsv").write_text("".join(f"{start:.2f}\t{end:.2f}\n" for start, end in spans))


def _words(table: Path) -> list[Span]:
    return [(start, end) for start, end in np.loadtxt(table, delimiter=",", skiprows=1, usecols=(0, 1), ndmin=2)]


def _notes(song: Path) -> list[Span]:
    """A note has a start and a length in quarters of a beat, counted from GAP milliseconds."""
    text = song.read_text(encoding="latin-1")  # Only the digits are read.
    header = {key: float(value.replace(",", ".")) for key, value in re.findall(r"#(BPM|GAP):\s*([-\d.,]+)", text)}
    first, step = header.get("GAP", 0) / 1000, 15 / header["BPM"]
    notes = [(int(start), int(length)) for start, length in re.findall(r"^[:*FRG] +(-?\d+) +(\d+)", text, re.MULTILINE)]
    return [(first + start * step, first + (start + length) * step) for start, length in notes]


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < BREATH:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined
