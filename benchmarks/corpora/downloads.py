"""Finding the publishers' files in a folder of unpacked downloads, wherever in it each one was unpacked."""

import filecmp
import os
import re
from pathlib import Path

from analysis.errors import InputError


class Downloads:
    """Every file below a folder, but those of git itself."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.paths: list[str] = []
        for parent, folders, files in os.walk(folder.absolute(), followlinks=True):
            folders[:] = sorted(set(folders) - {".git"})
            self.paths += (f"{Path(parent).as_posix()}/{name}" for name in sorted(files))

    def by_song(self, pattern: str) -> dict[str, list[Path]]:
        """The files whose path ends in `pattern`, a regular expression, by what its one group matches."""
        ending = re.compile(f"/{pattern}$")
        found: dict[str, list[Path]] = {}
        for path in self.paths:
            if match := ending.search(path):
                found.setdefault(match[1], []).append(Path(path))
        return found


def the_one(copies: list[Path]) -> Path:
    """The first of a file's `copies`. Raises InputError if they differ, since either could be the one that is meant."""
    for other in copies[1:]:
        if not filecmp.cmp(copies[0], other, shallow=False):
            raise InputError(f"{copies[0]} and {other} differ; keep only one of the two downloads")
    return copies[0]
