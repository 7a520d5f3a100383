"""How each part of the corpora is made, from which of the publishers' files. docs/corpora.md gives their addresses."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import billboard, pop909, real, rwc


@dataclass(frozen=True)
class Recipe:
    """`write(song, out, *files)` is given one file for each of `sources`, and makes the files that `made` globs.

    A source is a regular expression for the end of a path. Its one group is the song's id, or the name to copy it to.
    `has_more` says that the publisher has further songs, which `--all` adds.
    """

    sources: tuple[str, ...]
    write: Callable[..., None]
    made: tuple[str, ...]
    has_more: bool = False


def _copier(*targets: str) -> Callable[..., None]:
    """Copies each source to its target, in which {} stands for the song."""

    def write(song: str, out: Path, *files: Path) -> None:
        for file, target in zip(files, targets, strict=True):
            (copy := out / target.format(song)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)

    return write


def _as_published(source: str, folder: str, made: str = "**/*", *, has_more: bool = False) -> Recipe:
    return Recipe((source,), _copier(f"{folder}/{{}}"), (f"{folder}/{made}",), has_more)


_REAL = "|".join(map(re.escape, real.NAMES))
_CHORDS, _CHROMA = r"(\d{4})/salami_chords\.txt", r"(\d{4})/bothchroma\.csv"
_POP909 = r"POP909/(\d{3})/\1\.mid"

RECIPES = {
    "billboard": Recipe((_CHORDS, _CHROMA), billboard.write_song, ("billboard/*", "billboard_voice/*"), has_more=True),
    "pop909": Recipe(
        (_POP909, *(rf"POP909/(\d{{3}})/{name}\.txt" for name in ("melody", "human_label1", "human_label2"))),
        pop909.write_song,
        ("pop909/*",),
        has_more=True,
    ),
    "harmonix": _as_published(r"harmonixset[^/]*/dataset/(segments/[^/]+\.txt|metadata\.csv)", "harmonix"),
    "salami": _as_published(r"salami-data-public[^/]*/(annotations/.+\.txt|metadata/metadata\.csv)", "salami"),
    "spam": _as_published(r"SPAM/references/([^/]+\.jams)", "spam", has_more=True),
    "segmxml": _as_published(r"groundtruth/([^/]+\.xml)", "segmxml", has_more=True),
    "rwc_pop": Recipe(
        (r"MIDI_aligned/RWC-P/RWC_(P\d{3})\.mid", r"beats/RWC-P/RWC_(P\d{3})\.csv"),
        _copier("rwc_pop/{}.mid", "rwc_pop/{}.beats.csv"),
        ("rwc_pop/*.mid", "rwc_pop/*.csv"),
        has_more=True,
    ),
    "rwc_pop sections": Recipe(
        (r"[^/]*SEMLAB_v003_reduced/[^/]*(P\d{3})[^/]*\.lab",), rwc.write_sections, ("rwc_pop/*.lab",), has_more=True
    ),
    "real": Recipe(
        (
            rf"({_REAL})(?:/audio)?\.(?:mp3|ogg)",
            rf"(?:annotations/words|Creative Commons)/({_REAL})(?:\.csv|/song\.txt)",
        ),
        real.write_song,
        ("real/*.mp3", "real/*.ogg", "real/*.sung.tsv"),
    ),
    "recordings": _as_published(r"(?:mp3|Sargon_test/audio)/([^/]+\.mp3)", "recordings", "*.mp3"),
    # Samples in their publishers' layouts, on which the importer and this command are tested.
    "published billboard": _as_published(
        r"(\d{4}/salami_chords\.txt)", "published/billboard/billboard-2.0-salami_chords"
    ),
    "published chordino": _as_published(r"(\d{4}/bothchroma\.csv)", "published/billboard/billboard-2.0-chordino"),
    "published pop909": _as_published(r"(POP909/\d{3}/\d{3}\.mid)", "published/pop909"),
    "published pop909 labels": _as_published(r"(POP909/\d{3}/\w+\.txt)", "published/pop909_labels"),
    "published jsd": _as_published(r"data/(annotations_\w+/[^/]+)", "published/jsd/data"),
    "published spam": _as_published(r"SPAM/original_references/(.+\.svl)", "published/spam/SPAM/original_references"),
    "published saraga": _as_published(r"dataset/(.+\.sections-manual-p\.txt)", "published/saraga/dataset"),
}
