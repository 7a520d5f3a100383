"""Exporting into a folder without replacing anyone's files. The project's storage notes what was written there."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from analysis.errors import InputError
from analysis.formats.output import Written
from annotator.models.projects import Project


def guarded(songs: Iterable[Written], project: Project, folder: Path, *, overwrite: bool) -> Iterator[Written]:
    """The songs to save, or an error before the first if one would replace a file that is not an earlier export's."""
    record = f"projects/{project.pk}/exports/{_digest(bytes(folder.resolve()))}.json"
    ours = _noted(record)
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        songs = list(songs)
        for path, digest in (file for song in songs for file in _files(song, folder)):
            if path.is_file() and _digest(path.read_bytes()) not in (digest, ours.get(path.name)):
                raise InputError(
                    f"{path}: no export of this project wrote this file as it is now; "
                    "choose another --out, or add --overwrite"
                )
    try:
        for song in songs:
            yield song
            ours.update((path.name, digest) for path, digest in _files(song, folder))
    finally:
        default_storage.save(record, ContentFile(json.dumps(ours).encode()))


def _noted(record: str) -> dict[str, str]:
    if not default_storage.exists(record):
        return {}
    with default_storage.open(record) as file:
        return dict(json.load(file))


def _files(song: Written, folder: Path) -> Iterator[tuple[Path, str]]:
    return zip(song.paths(folder), map(_digest, song.files.values()), strict=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
