"""Reading and writing annotation files. `corpus.read_corpus` does the same for whole folders and zips."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.errors import InputError
from analysis.formats import (
    allin1,
    audacity,
    billboard,
    harmonix,
    jams,
    jams_writer,
    lab,
    label_studio,
    rwc,
    salami,
    segment_list,
    segmxml,
    sonic_visualiser,
    subtitles,
    svl,
    table,
    table_writer,
    tilia,
)
from analysis.formats.entries import file_entry
from analysis.formats.fitting import fitted
from analysis.formats.names import apply_name, parse_name
from analysis.formats.output import Written
from analysis.formats.safe import safe_name
from analysis.formats.songs import finished, tidied
from analysis.formats.source import NotStructureError, SourceFile, check_size
from analysis.memory import without_collections
from analysis.readings import SongReadings
from analysis.scheme import NO_SCHEME, Scheme

MAX_READINGS = 1000


@dataclass(frozen=True, slots=True)
class Format:
    """`read` leaves a song's name empty, and its only level as `sections`, unless the content names them."""

    name: str
    title: str
    extension: str
    recognise: Callable[[SourceFile], bool]
    read: Callable[[SourceFile], list[SongReadings]]
    write: Callable[[SongReadings], Written] | None = None
    #: What an export in this format holds, for people who choose one.
    carries: str = ""
    #: Whether a file with `extension` is surely meant as an annotation, so that one which is not is a failure.
    owns_extension: bool = False
    other_extensions: tuple[str, ...] = ()
    #: Programs whose files it reads, where the title does not name them.
    programs: tuple[str, ...] = ()

    @property
    def writable(self) -> bool:
        return self.write is not None


@dataclass(frozen=True, slots=True)
class Loaded:
    """What one file held, and each repair that was made to it."""

    path: str
    format: str
    songs: tuple[SongReadings, ...]
    notes: tuple[str, ...]
    #: Why some readings were left out, in a file that holds the separate work of many.
    refused: tuple[str, ...] = ()

    @property
    def song(self) -> SongReadings:
        if len(self.songs) != 1:
            raise InputError(f"{self.path}: the file holds {len(self.songs)} songs, and one is needed")
        return self.songs[0]


#: What an export holds, from the most to the least.
_CARRIES = _ALL, _TABLE, _ROWS, _BARE = (
    "Everything",
    "All levels, marks, attributes, alternatives and notes",
    "All levels, alternatives and notes",
    "Times and labels only",
)

#: In the order in which they are tried on a file.
_FORMATS = (
    Format("jams", "JAMS", ".jams", jams.recognise, jams.read, jams_writer.write, _ALL, owns_extension=True),
    Format(
        "segmxml",
        "SegmXML",
        ".xml",
        segmxml.recognise,
        segmxml.read,
        segmxml.write,
        _ROWS,
        other_extensions=(".segmxml",),
    ),
    Format(
        "svl",
        "Sonic Visualiser layer",
        ".svl",
        svl.recognise,
        svl.read,
        svl.write,
        _BARE,
        owns_extension=True,
        other_extensions=(".sv",),
    ),
    Format("tilia", "TiLiA", ".tla", tilia.recognise, tilia.read, owns_extension=True),
    Format("label_studio", "Label Studio JSON", ".json", label_studio.recognise, label_studio.read),
    Format("allin1", "All-In-One JSON", ".json", allin1.recognise, allin1.read),
    Format("json", "JSON list of segments", ".json", segment_list.recognise, segment_list.read),
    Format("subtitles", "SRT or WebVTT", ".srt", subtitles.recognise, subtitles.read, other_extensions=(".vtt",)),
    Format("billboard", "McGill Billboard", ".txt", billboard.recognise, billboard.read),
    Format(
        "csv",
        "CSV or spreadsheet",
        ".csv",
        table.recognise,
        table.read,
        table_writer.write,
        _TABLE,
        other_extensions=(".tsv", ".xlsx"),
        programs=("Excel", "Reaper", "Audition"),
    ),
    Format("salami", "SALAMI raw", ".txt", salami.recognise, salami.read),
    Format("rwc", "RWC chorus", ".txt", rwc.recognise, rwc.read),
    Format(
        "audacity",
        "Audacity labels",
        ".txt",
        audacity.recognise,
        audacity.read,
        audacity.write,
        _BARE,
        other_extensions=(".labels",),
    ),
    Format("lab", ".lab", ".lab", lab.recognise, lab.read, lab.write, _BARE, owns_extension=True),
    Format(
        "sonic_visualiser",
        "Sonic Visualiser CSV",
        ".csv",
        sonic_visualiser.recognise,
        sonic_visualiser.read,
        sonic_visualiser.write,
        _BARE,
    ),
    Format("harmonix", "Harmonix, SALAMI parsed", ".txt", harmonix.recognise, harmonix.read),
)
FORMATS = {format.name: format for format in _FORMATS}
#: The names of the formats that can be written, those that carry the most first.
WRITABLE = tuple(f.name for carries in _CARRIES for f in _FORMATS if f.writable and f.carries == carries)
#: The endings of all files that may be annotations.
EXTENSIONS = frozenset(ending for f in _FORMATS for ending in (f.extension, *f.other_extensions))
#: The endings that only annotations have.
OWN_EXTENSIONS = frozenset(f.extension for f in _FORMATS if f.owns_extension)


def read(
    path: Path | str, *, format: str | None = None, duration: float | None = None, scheme: Scheme = NO_SCHEME
) -> Loaded:
    """Read one file. `format` overrides recognition; `duration` ends a last segment that has no end mark.

    With a `scheme`, the levels are put in its terms.
    """
    try:
        data = file_entry(path).read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return read_bytes(Path(path).as_posix(), data, format=format, duration=duration, scheme=scheme)


def read_bytes(
    name: str, data: bytes, *, format: str | None = None, duration: float | None = None, scheme: Scheme = NO_SCHEME
) -> Loaded:
    """As `read`, for a file called `name` that is already in memory."""
    try:
        loaded = parse(name, data, format, scheme)
        notes = [*loaded.refused, *loaded.notes]
        named = (fitted(apply_name(song, parse_name(name)), scheme, notes) for song in loaded.songs)
        songs = [finished(replace(song, duration=duration or song.duration), notes) for song in named]
        if not any(song.readings for song in songs):
            raise InputError(notes[-1])
    except InputError as error:
        raise type(error)(" ".join(f"{name}: {error}".splitlines())) from None
    return replace(loaded, songs=tuple(songs), notes=tuple(notes))


@without_collections()
def parse(name: str, data: bytes, format: str | None = None, scheme: Scheme = NO_SCHEME) -> Loaded:
    """A file's content alone, before its name and its neighbours are considered. Errors do not name the file."""
    check_size(len(data))
    if not data.strip(b" \t\r\n\xef\xbb\xbf"):
        raise InputError("the file is empty")
    source = SourceFile(name, data, scheme)
    chosen = _format(format) if format else next((f for f in FORMATS.values() if f.recognise(source)), None)
    if chosen is None:
        raise NotStructureError("this is not a structure annotation in any known format")
    songs = tuple(map(tidied, chosen.read(source)))
    if not any(song.readings for song in songs):
        raise InputError(next(iter(source.refused), "there is no segment in the file"))
    if any(len(song.readings) > MAX_READINGS for song in songs):
        raise InputError(f"a song has more than {MAX_READINGS:,} annotations")
    return Loaded(name, chosen.name, songs, tuple(source.notes), tuple(source.refused))


def write(song: SongReadings, format: str = "jams") -> Written:
    """The song's files. The same song always gives the same bytes. Readings without a level are left out."""
    writer = _format(format).write
    if writer is None:
        raise InputError(f"'{format}' can be read but not written; choose from {', '.join(WRITABLE)}")
    readings = tuple(reading for reading in song.readings if not reading.structure.empty)
    metadata = {key: value for key, value in song.metadata.items() if not key.startswith("_")}
    about = {"name": song.name, "title": song.title, "artist": song.artist, "duration": song.duration}
    details = {"metadata": metadata, "levels": list(dict.fromkeys(n for r in readings for n in r.structure.names))}
    return replace(writer(replace(song, readings=readings)), song=song.name, about=about | details)


def write_all(songs: Iterable[SongReadings], format: str = "jams") -> Iterator[Written]:
    """Each song's files, for one folder: a song whose files would replace another's gets a number."""
    taken: set[str] = set()
    for song in songs:
        written, number = write(song, format), 1
        while not taken.isdisjoint(name.casefold() for name in written.files):
            number += 1
            written = write(replace(song, name=f"{safe_name(song.name, limit=130)}-{number}"), format)
        taken.update(name.casefold() for name in written.files)
        yield replace(written, about=written.about | {"name": song.name})


def _format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"there is no format '{name}'; choose from {', '.join(FORMATS)}")
    return FORMATS[name]
