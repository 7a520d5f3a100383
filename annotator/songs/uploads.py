"""The files of an import in storage: the upload while it waits, and the originals until a curator deletes them."""

from __future__ import annotations

import hashlib
import tempfile
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from django.core.files import File
from django.core.files.storage import default_storage

from analysis.errors import InputError
from analysis.formats.archive import escapes, open_zip
from analysis.formats.corpus import Corpus
from analysis.formats.entries import FileEntry, inner_paths, member_entry, shown
from analysis.release import is_release
from annotator.projects.models import Project
from annotator.songs.models import Audio

MAX_PATH = 1000
#: In an upload's storage names, the key of the zip that bundles all files which are not zips themselves.
_LOOSE = ""


def checked(files: Sequence[tuple[str, File]]) -> dict[str, File]:
    """Uploaded files by their paths, which are only ever used as names."""
    paths = [shown(path.replace("\\", "/")) for path, _ in files]
    for path in paths:
        if escapes(path) or not path.rpartition("/")[2] or len(path) > MAX_PATH:
            raise InputError(f"'{path[:100]}' is not a path within the upload's folder")
    if len(set(paths)) < len(paths):
        raise InputError(f"{Counter(paths).most_common(1)[0][0]}: two files have this name; send their folders")
    return {path: file for path, (_, file) in zip(paths, files, strict=True)}


def release_in(files: Sequence[tuple[str, File]]) -> File | None:
    """The upload's file, if it is just the zip of a release: that holds more than annotations, and has its loader."""
    path, file = files[0]
    return file if len(files) == 1 and _is_zip(path) and is_release(file) else None


def unpacked_size(files: dict[str, File]) -> int:
    """A zip past the limits is refused here, at once, and not later in the background."""
    size = 0
    for path, file in files.items():
        try:
            size += sum(member.file_size for member in open_zip(file).infolist()) if _is_zip(path) else file.size
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return size


def store_upload(project: Project, files: dict[str, File]) -> dict[str, str]:
    """Storage names by path. Loose files are bundled, since a thousand durable writes would take many seconds."""

    def store(file: File) -> str:
        return default_storage.save(f"projects/{project.pk}/imports/upload-{uuid.uuid4().hex}.zip", file)

    stored = {path: store(file) for path, file in files.items() if _is_zip(path)}
    if len(stored) < len(files):
        with tempfile.TemporaryFile() as scratch:
            with zipfile.ZipFile(scratch, "w") as bundle:
                for path in sorted(files.keys() - stored.keys()):
                    with bundle.open(path, "w", force_zip64=True) as member:
                        member.writelines(files[path].chunks(2**20))
            stored[_LOOSE] = store(File(scratch, "bundle"))
    return stored


@contextmanager
def upload_entries(stored: dict[str, str]) -> Iterator[list[FileEntry]]:
    with ExitStack() as stack:
        entries = []
        for path, name in sorted(stored.items()):
            if path == _LOOSE:
                entries += stack.enter_context(bundled(name))
            else:
                entries.append(FileEntry(path, default_storage.size(name), partial(default_storage.open, name)))
        yield entries


@contextmanager
def bundled(name: str) -> Iterator[list[FileEntry]]:
    """The files in a zip that Songform itself stored under `name`."""
    with default_storage.open(name) as file, zipfile.ZipFile(file) as bundle:
        yield [member_entry(member.filename, bundle, member) for member in bundle.infolist()]


def store_originals(project: Project, corpus: Corpus) -> str:
    """Put the files that were read in one zip, named by its content, so that a repeated run stores it once."""
    entries = list(dict.fromkeys(entry for group in (*corpus.sources.values(), corpus.tables) for entry in group))
    return store_files(project, dict(zip(inner_paths(entries), entries, strict=True))) if entries else ""


def store_files(project: Project, entries: dict[str, FileEntry]) -> str:
    """The storage name of a zip of originals with these paths, or "" if there are none."""
    if not entries:
        return ""
    with tempfile.TemporaryFile() as scratch:
        with zipfile.ZipFile(scratch, "w") as archive:
            for path, entry in entries.items():
                entry.add_to(archive, path)
        scratch.seek(0)
        digest = hashlib.file_digest(scratch, "sha256").hexdigest()
        return default_storage.save(
            f"projects/{project.pk}/imports/originals-{digest[:32]}.zip", File(scratch, "originals")
        )


def store_audio(entry: FileEntry) -> Audio:
    with entry.opened() as stream:
        file = File(stream, entry.name)
        file.size = entry.size
        return Audio.store(file)


def _is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")
