"""A release as a zip file. The same record gives the same bytes, and reading checks every checksum it relies on."""

from __future__ import annotations

import hashlib
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import orjson

from analysis import formats
from analysis.errors import InputError
from analysis.formats.archive import MAX_ZIP_RATIO
from analysis.formats.safe import safe_name, unique_name
from analysis.memory import keep_freed_memory
from analysis.metrics import Protocol
from analysis.readings import HUMAN, SongReadings
from analysis.release import documents, tables
from analysis.release.citation import citation
from analysis.release.croissant import croissant
from analysis.release.record import SPLITS, About, Release, ReleaseEntry
from analysis.scheme import NO_SCHEME, Scheme

T = TypeVar("T")

FORMAT = "songform-release/1"
MANIFEST, SONGS = "manifest.json", "songs.jsonl"
#: Twice as quick as the usual level, for a seventh more bytes. The manifest states it, for `zipped` to repeat.
DEFLATE_LEVEL = 2
#: The most that the manifest or the songs may unpack to: about 100,000 readings.
MAX_JSON_BYTES = 400 * 2**20

#: Opens the recording with a given SHA-256, if it is at hand, and says which extension its file should have.
Recordings = Callable[[str], tuple[IO[bytes], str] | None]


def write(
    release: Release,
    file: IO[bytes],
    *,
    recordings: Recordings | None = None,
    progress: Callable[[float], None] | None = None,
    keep: Callable[[bytes], object] = len,
) -> None:
    """Write the archive to a seekable file. Audio is left out unless `recordings` is given. `progress` runs to 1.

    `keep` is given the content of `songs.jsonl`.
    """
    keep_freed_memory()
    about, entries = release.about, sorted(release.entries, key=lambda entry: entry.song.name)
    taken: set[str] = set()
    stems = [unique_name(safe_name(entry.song.name), taken) for entry in entries]
    with ZipFile(file, "w") as target:
        archive = _Writer(target, about.stem, DEFLATE_LEVEL, about.scheme)
        named = _reported(list(zip(entries, stems, strict=True)), progress)
        songs = [archive.add_song(entry, stem, recordings) for entry, stem in named]
        lines = b"".join(_json(entry.to_dict()) + b"\n" for entry in entries)
        archive.add(SONGS, lines)
        keep(lines)
        del lines
        filed = [tables.Filed(e, s["stem"], s.get("audio", "")) for e, s in zip(entries, songs, strict=True)]
        archive.add(tables.SONGS_TABLE, tables.songs_table(filed))
        archive.add(tables.SEGMENTS_TABLE, tables.segments_table(filed))
        for path, content in tables.loadable(filed):
            archive.add(path, content)
        archive.add("README.md", documents.card(about, filed).encode())
        archive.add("croissant.json", croissant(about, archive.checksums))
        for name in SPLITS:
            archive.add(f"splits/{name}.txt", "".join(f"{s['stem']}\n" for s in songs if s["split"] == name).encode())
        agreement, ordered = _agreement(entries, about.scheme, progress), replace(release, entries=tuple(entries))
        sheet = documents.datasheet(ordered, agreement, sorted(archive.losses), audio=recordings is not None)
        archive.add("DATASHEET.md", sheet.encode())
        archive.add("CITATION.cff", citation(about).encode())
        archive.add("LICENSE.txt", documents.licence(about).encode())
        archive.add("GUIDELINES.md", about.guidelines.encode())
        head = orjson.loads(
            _json({"format": FORMAT, "deflate_level": DEFLATE_LEVEL, "release": asdict(about), "songs": songs})
        )
        # The checksums stay in the order of the files, so that `zipped` can put an unpacked release together again.
        archive.add(MANIFEST, orjson.dumps(head | {"sha256": archive.checksums}, option=orjson.OPT_INDENT_2))


class _Writer:
    def __init__(self, target: ZipFile, root: str, level: int, scheme: Scheme = NO_SCHEME) -> None:
        self._target, self._root, self._level, self._scheme = target, root, level, scheme
        self._taken: set[str] = set()
        self.checksums: dict[str, str] = {}
        self.losses: set[str] = set()

    def add(self, path: str, content: bytes | IO[bytes]) -> str:
        """Add a file, with no trace of when or where that was done. Returns the path that it was given."""
        path = unique_name(path, self._taken)
        info = ZipInfo(f"{self._root}/{path}")
        info.create_system, info.external_attr = 3, 0o100644 << 16
        if isinstance(content, bytes):
            digest = hashlib.sha256(content)
            self._target.writestr(info, content, ZIP_DEFLATED, self._level)
        else:
            digest = hashlib.sha256()
            with content, self._target.open(info, "w", force_zip64=True) as member:
                while chunk := content.read(2**20):
                    digest.update(chunk)
                    member.write(chunk)
        self.checksums[path] = digest.hexdigest()
        return path

    def add_song(self, entry: ReleaseEntry, stem: str, recordings: Recordings | None) -> dict[str, Any]:
        """Add a song's files, and return its line of the manifest."""
        song = replace(entry.song, name=stem, scheme=self._scheme)
        files = [path for name in ("jams", "segmxml", "lab") for path in self._add_format(name, song, name)]
        if truth := entry.ground_truth:
            alone = replace(song, readings=(truth,))
            files += [path for name in ("jams", "lab") for path in self._add_format("ground_truth", alone, name)]
        line = {"name": entry.song.name, "stem": stem, "split": entry.split, "audio_sha256": entry.audio or None}
        if recordings and (found := recordings(entry.audio)):
            recording, extension = found
            line["audio"] = self.add(f"audio/{stem}{extension}", recording)
        return line | {"files": files}

    def _add_format(self, folder: str, song: SongReadings, format: str) -> list[str]:
        written = formats.write(song, format)
        self.losses.update(f"{formats.FORMATS[format].title}: {loss}" for loss in written.losses)
        return [self.add(f"{folder}/{name}", content) for name, content in sorted(written.files.items())]


def _reported(items: Sequence[T], progress: Callable[[float], None] | None) -> Iterator[T]:
    """`items`, as the first half of the work."""
    for index, item in enumerate(items):
        if progress and index % 50 == 0:
            progress(index / len(items) / 2)
        yield item


def _agreement(
    entries: Sequence[ReleaseEntry], scheme: Scheme, progress: Callable[[float], None] | None
) -> Mapping[str, Any]:
    from analysis.study.report import overview
    from analysis.study.song_scores import with_last_independent

    def blind(song: SongReadings) -> SongReadings:
        people = (
            one
            for one in with_last_independent(song.readings)
            if one.kind == HUMAN and one.provenance.get("independent", True)
        )
        return replace(song, readings=tuple(people))

    songs = [blind(entry.song) for entry in entries]
    return overview(songs, Protocol(scheme=scheme), lambda done: progress(0.5 + done / 2) if progress else None)


def _json(data: Any) -> bytes:
    return orjson.dumps(data, option=orjson.OPT_SORT_KEYS)


class Archive:
    """A release's zip, opened for reading. Raises InputError for one that is not a release, or has been altered."""

    def __init__(self, file: IO[bytes]) -> None:
        with _readable():
            self._zip = ZipFile(file)
            path = _manifest_path(self._zip)
            self._root = path.removesuffix(MANIFEST)
            manifest = orjson.loads(self._open(MANIFEST, MAX_JSON_BYTES).read())
            if manifest["format"] != FORMAT:
                raise InputError("this release was made by a later version of Songform, or by another program")
            self.about = About.from_dict(manifest["release"])
            self._checksums = dict(manifest["sha256"])
            self.song_count = len(manifest["songs"])
            #: The paths of the recordings that are included, by their SHA-256.
            self.recordings = {song["audio_sha256"]: song["audio"] for song in manifest["songs"] if "audio" in song}

    def release(self) -> Release:
        with _readable(), self.open(SONGS, MAX_JSON_BYTES) as member:
            lines = member.read().splitlines()
            return Release(self.about, tuple(ReleaseEntry.from_dict(orjson.loads(line)) for line in lines))

    def songs(self) -> Iterator[bytes]:
        """The content of `songs.jsonl` in pieces, however long it is."""
        with _readable(), self.open(SONGS, self.size(SONGS)) as member:
            yield from iter(partial(member.read, 2**20), b"")

    def size(self, path: str) -> int:
        return self._zip.getinfo(self._root + path).file_size

    def verify(self, limit: int) -> None:
        """Check every file against the manifest. None may be larger than `limit` bytes."""
        for path in self._checksums:
            self.open(path, limit).close()

    def open(self, path: str, limit: int) -> IO[bytes]:
        """A file of at most `limit` bytes, once it is seen to match its checksum."""
        with _readable(), self._open(path, limit) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != self._checksums[path]:  # type: ignore[call-overload]
                raise InputError(f"{path} does not match the release's manifest: it has been changed or damaged")
        return self._open(path, limit)

    def _open(self, path: str, limit: int) -> IO[bytes]:
        try:
            info = self._zip.getinfo(self._root + path)
        except KeyError:
            raise InputError(f"{path} is missing from the release") from None
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError(f"{path} is packed in a way that no release is")
        if info.file_size > min(limit, max(MAX_ZIP_RATIO * info.compress_size, 2**24)):
            raise InputError(f"{path} unpacks to {info.file_size / 2**20:,.0f} MB, which is more than is allowed")
        return self._zip.open(info)


def is_release(file: IO[bytes]) -> bool:
    """Whether a file is laid out as a release, as opposed to any other zip."""
    try:
        with _readable(), ZipFile(file) as source:
            return _manifest_path(source).removesuffix(MANIFEST) + SONGS in source.NameToInfo
    except InputError:
        return False


def zipped(folder: Path) -> IO[bytes] | None:
    """An unpacked release as the zip that it came from, or None for any other folder. It may lie one folder down.

    Files that the manifest does not list stay behind.
    """
    inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    root = inside[0] if len(inside) == 1 and inside[0].is_dir() else folder
    if not ((root / MANIFEST).is_file() and (root / SONGS).is_file()):
        return None
    try:
        with _readable():
            manifest = orjson.loads((root / MANIFEST).read_bytes())
            stem = About.from_dict(manifest["release"]).stem
            level = range(10).index(manifest.get("deflate_level", 6))
            listed = dict.fromkeys([*map(str, manifest["sha256"]), MANIFEST])
    except InputError as error:
        raise InputError(f"{root / MANIFEST}: {error}") from None
    present = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if not path.is_symlink()}
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with ZipFile(file, "w") as target:
        archive = _Writer(target, stem, level)
        for name in listed:
            if (path := present.get(name)) and path.is_file():
                archive.add(name, path.open("rb") if name.startswith("audio/") else path.read_bytes())
    return file


def _manifest_path(source: ZipFile) -> str:
    found = [name for name in source.namelist() if name.count("/") <= 1 and name.rpartition("/")[2] == MANIFEST]
    if len(found) != 1:
        raise InputError(f"this is not a Songform release: it has no {MANIFEST}")
    return found[0]


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError("this is not a zip file, or it is damaged") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("this is not a Songform release: its manifest or its songs cannot be read") from error
