"""Which files of a corpus are read. Each of the others is named, with the reason."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from analysis.audio.containers import AUDIO
from analysis.errors import InputError
from analysis.formats import EXTENSIONS, OWN_EXTENSIONS
from analysis.formats.bar_tables import BEAT_FILES
from analysis.formats.entries import FileEntry, Remark, Remarks, zip_entries
from analysis.formats.layouts import Part, matched
from analysis.formats.metadata import MetadataRow
from analysis.formats.salami import TEXTFILE

#: These may be anything, so one that is something else is passed over.
GENERIC = EXTENSIONS - OWN_EXTENSIONS
#: These may hold annotations, so their owner is told that they were passed over.
_UNREAD = {".xls", ".xlsm", ".ods", ".numbers", ".textgrid", ".eaf"}
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|changelog|sources|requirements)([._-]|$)", re.IGNORECASE)
_OTHER_DATA = re.compile(
    r"(^|\.)(beats?|downbeats|onsets|chords?|keys?|lyrics|melody|f0|(both)?chroma|tuning|ctonic"
    r"|pitch(-\w+)?|(sama|bpm|tempo|mphrases)-manual)$",
    re.IGNORECASE,
)
_NOT_READ = "this kind of file is not read"
_NAMED_OTHERWISE = "its name says that it is not a structure annotation"
_BEATS = "it is no annotation, and serves only as its song's beats"
#: A folder with all of these is a release.
_RELEASE_FILES = ("manifest.json", "songs.jsonl", "DATASHEET.md")


def unzipped(entries: Iterable[FileEntry], remarks: Remarks) -> Iterator[FileEntry]:
    """The entries, with each zip's members in its place."""
    for entry in entries:
        try:
            yield from zip_entries(entry, remarks) if entry.suffix == ".zip" else [entry]
        except (InputError, OSError) as error:
            remarks.failures.append(Remark(entry.path, str(error)))


def distinct(entries: Iterable[FileEntry], remarks: Remarks) -> list[FileEntry]:
    """A zip may hold one name twice, and a folder two names that differ only in how their accents are stored."""
    kept: dict[str, FileEntry] = {}
    for entry in entries:
        if (first := kept.setdefault(entry.path, entry)) is entry:
            continue
        with suppress(InputError):
            if first.size == entry.size and (entry.suffix in AUDIO or first.read() == entry.read()):
                remarks.skipped.append(Remark(entry.path, "it is there twice, and was read once"))
                continue
        remarks.failures.append(Remark(entry.path, "two different files have this name; rename one, to read both"))
    return list(kept.values())


def annotation_files(
    entries: list[FileEntry],
    named: set[str],
    records: dict[str, MetadataRow],
    layout: str | None,
    remarks: Remarks,
    *,
    any_name: bool,
    levels: Collection[str] = (),
) -> list[FileEntry]:
    """Those that are worth reading. Each of the others goes to `remarks`, with the reason.

    `levels` are those of a scheme, whose files are read even if they are called `key` or `chords`.
    """
    own = {level.casefold() for level in levels}
    paths = {entry.path for entry in entries}
    stems = Counter(entry.stem for entry in entries)

    def reason(entry: FileEntry) -> str:
        if layout:
            fit = matched(layout, entry)
            if not fit or layout.casefold().endswith(entry.suffix or "/"):
                return "" if fit else f"it does not fit the layout {layout}"
        if not paths.isdisjoint(_better_copies(entry)):
            return "the corpus has the same work in another file, which was read"
        if entry.path in named or (entry.suffix in EXTENSIONS and entry.name.casefold() in records):
            return ""
        if entry.suffix not in EXTENSIONS:
            advice = "; save it as .xlsx or .csv" * (entry.suffix in _UNREAD)
            return "a zip within a zip is not opened" if entry.suffix == ".zip" else _NOT_READ + advice
        if entry.stem.rpartition(".")[2].casefold() in own:
            return ""
        if entry.suffix in GENERIC and _PAPERWORK.match(entry.stem):
            return _NAMED_OTHERWISE
        # A song may be called Melody, but not in every folder.
        everywhere = stems[entry.stem] > 1 and entry.stem.islower() and entry.suffix in GENERIC
        other = not any_name and _OTHER_DATA.search(entry.stem) and ("." in entry.stem or everywhere)
        if not other or _has_sections(entry):
            return ""
        return _BEATS if entry.stem.casefold().endswith(BEAT_FILES) else _NAMED_OTHERWISE

    reasons = [reason(entry) for entry in entries]
    remarks.skipped += [Remark(entry.path, why) for entry, why in zip(entries, reasons, strict=True) if why]
    return [entry for entry, why in zip(entries, reasons, strict=True) if not why]


def _better_copies(entry: FileEntry) -> list[str]:
    """Where a published corpus has this file's work in a better form.

    SALAMI's parsed files reorder lines of equal times, JSD makes its tables from its raw files and those from its
    sessions, SPAM its JAMS files from its layers, and Saraga has its sections with and without accents.
    """
    if (match := TEXTFILE.fullmatch(entry.stem)) and match[3]:
        return [f"{entry.folder.removesuffix('parsed')}textfile{match[1]}{match[2]}.txt"]
    if spam := re.fullmatch(r"(.*/|)original_references/[^/]+/([^/]+)_[lLsS]\.svl", entry.path):
        return [f"{spam[1]}references/{spam[2]}.jams"]
    above, _, form = entry.folder.rpartition("annotations_")
    if form in ("raw", "sv"):
        copies = [f"{above}annotations_csv/{entry.stem}.csv", f"{above}annotations_raw/{entry.stem}.txt"]
        return [path for path in copies if path != entry.path]
    return [entry.path.removesuffix(".txt") + "-p.txt"] if entry.path.endswith(".sections-manual.txt") else []


def _has_sections(entry: FileEntry) -> bool:
    """Whether a table of beats also says to which section each belongs."""
    with suppress(InputError), entry.opened() as file:
        return b"section" in file.readline(200).lower()
    return False


def without_beats(parts: list[Part], remarks: Remarks) -> list[Part]:
    """Such a table only repeats the song's own annotation, if it has one."""
    beats = [part for part in parts if part.entry.stem.endswith(BEAT_FILES)]
    if len(beats) in (0, len(parts)):
        return parts
    remarks.skipped += [Remark(part.entry.path, _NAMED_OTHERWISE) for part in beats]
    return [part for part in parts if part not in beats]


def without_release_copies(entries: list[FileEntry]) -> list[FileEntry]:
    """A release holds each annotation in several formats. Its JAMS files lose nothing, so only they are read."""
    folders = [{entry.path.removesuffix(name) for entry in entries if entry.name == name} for name in _RELEASE_FILES]
    roots = tuple(set.intersection(*folders))
    wanted = tuple(root + part for root in roots for part in ("jams/", "audio/", "metadata.csv"))
    return [entry for entry in entries if entry.path.startswith(wanted) or not entry.path.startswith(roots)]
