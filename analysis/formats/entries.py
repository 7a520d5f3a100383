"""The files of a corpus, whether they lie in folders, in a zip or in an upload."""

from __future__ import annotations

import os
import re
import weakref
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, cast

from analysis.errors import InputError
from analysis.formats.archive import DAMAGE, escapes, open_packed, open_zip, write_packed
from analysis.formats.safe import composed, storable, unique_name
from analysis.formats.source import check_size

_HIDDEN = "it is hidden, or was left by the system"
_CLUTTER = re.compile(r"(^|/)(\.[^./]|__MACOSX(/|$)|~\$|Thumbs\.db$|desktop\.ini$)")


class Remark(NamedTuple):
    """Something to tell the user about one file."""

    path: str
    message: str

    def __str__(self) -> str:
        return " ".join(f"{self.path}: {self.message}".splitlines())


@dataclass
class Remarks:
    """Files that could not be read, files that are no annotations, and what was repaired."""

    failures: list[Remark] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)


@dataclass(slots=True, unsafe_hash=True)
class FileEntry:
    """One file. `path` has forward slashes; it is shown to the user and tells the song, but is never opened."""

    path: str
    size: int
    open: Callable[[], IO[bytes]]
    #: Where it lies, if that is in a zip.
    zipped: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = field(default=None, compare=False)
    folder: str = field(init=False)
    name: str = field(init=False)
    stem: str = field(init=False)
    #: In lower case.
    suffix: str = field(init=False)

    def __post_init__(self) -> None:
        self.folder, _, self.name = self.path.rpartition("/")
        self.stem = self.name.rpartition(".")[0] or self.name
        self.suffix = self.name[len(self.stem) :].lower()

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        try:
            with self.open() as file:
                yield cast(BinaryIO, file)
        except InputError:
            raise
        except DAMAGE as error:
            cause = getattr(error, "strerror", None) or "it is damaged or encrypted"
            raise InputError(f"the file cannot be read: {cause}") from None

    def read(self) -> bytes:
        check_size(self.size)
        with self.opened() as file:
            return file.read(self.size)

    def add_to(self, archive: zipfile.ZipFile, name: str) -> None:
        """Write the file, compressed, into a seekable `archive` as `name`. What a zip has compressed is only copied."""
        check_size(self.size)
        if self.zipped and self.zipped[1].compress_size < self.size:
            source, member = self.zipped
            packed = FileEntry(self.path, member.compress_size, partial(open_packed, source, member))
            write_packed(archive, name, packed.read(), member)
        else:
            archive.writestr(zipfile.ZipInfo(name), self.read(), zipfile.ZIP_DEFLATED, 1)

    def seconds(self) -> float:
        """The length of an audio file."""
        from analysis.audio.decode import length

        with self.opened() as file:
            return length(file)


def shared_depth(paths: Sequence[list[str]]) -> int:
    """How many leading parts all paths have in common."""
    differing = (depth for depth, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1)
    return next(differing, min(map(len, paths)))


def inner_paths(entries: Sequence[FileEntry]) -> list[str]:
    """Distinct relative paths for the entries, from the deepest folder that holds them all."""
    paths = [[part for part in entry.path.split("/") if part not in ("", ".", "..")] for entry in entries]
    depth, taken = max(shared_depth([path[:-1] for path in paths]) - 1, 0), set[str]()
    return [unique_name("/".join(path[depth:]), taken) for path in paths]


def base_name(path: str) -> str:
    """The last part of a path from any system."""
    return re.split(r"[/\\]", path)[-1]


def shown(path: str) -> str:
    """A path in one spelling: macOS decomposes accents, and other systems allow bytes that are not text."""
    return path if path.isascii() and path.isprintable() else composed(storable(path))


def file_entry(path: Path | str) -> FileEntry:
    return FileEntry(shown(os.fspath(path).replace(os.sep, "/")), os.stat(path).st_size, lambda: open(path, "rb"))


def member_entry(path: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> FileEntry:
    """The entry, called `path`, of a `member` of an open `archive`."""
    return FileEntry(path, member.file_size, partial(archive.open, member), (archive, member))


def folder_entries(folder: Path, remarks: Remarks) -> Iterator[FileEntry]:
    """Every regular file below `folder`, in order. What is hidden, or is no such file, goes to `remarks`."""

    def unreadable(error: OSError) -> None:
        remarks.failures.append(Remark(shown(str(error.filename)), error.strerror or "it cannot be read"))

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        closed = {name for name in folders if _CLUTTER.match(name) or os.path.islink(os.path.join(parent, name))}
        folders[:] = sorted(set(folders) - closed)
        for name in sorted([*files, *closed]):
            path = os.path.join(parent, name)
            if _CLUTTER.match(name):
                remarks.skipped.append(Remark(shown(path), _HIDDEN))
            elif os.path.isfile(path):
                yield file_entry(path)
            else:
                remarks.skipped.append(Remark(shown(path), "it is a link or a special file, which is not followed"))


def zip_entries(entry: FileEntry, remarks: Remarks) -> list[FileEntry]:
    """The members of a zip, which stays open for as long as they are in use."""
    with ExitStack() as stack:
        archive = open_zip(stack.enter_context(entry.open()))
        weakref.finalize(archive, stack.pop_all().close)
    entries = []
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name = shown(_member_name(member).replace("\\", "/"))
        if escapes(name):
            remarks.failures.append(Remark(f"{entry.path}/{name}", "its path leaves the zip's folder"))
        elif name.endswith("/"):
            continue
        elif _CLUTTER.search(name):
            remarks.skipped.append(Remark(f"{entry.path}/{name}", _HIDDEN))
        else:
            entries.append(member_entry(f"{entry.path}/{name}", archive, member))
    return entries


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without setting the flag that says so."""
    if member.flag_bits & 0x800 or member.create_system == 0:
        return member.filename
    return member.filename.encode("cp437", "replace").decode(errors="replace")
