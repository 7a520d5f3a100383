"""Builds the corpora, and tells whether each part equals the one that the figures were taken on."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import BUILT
from benchmarks.corpora.downloads import Downloads, the_one
from benchmarks.corpora.recipes import RECIPES, Recipe

#: For each part: the `checksum` that it had when the figures were taken, and its `songs`, unless it is used whole.
MEASURED: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_name("measured.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Outcome:
    """How many songs or files of a part were built, which lack a download, and whether it is what was measured."""

    built: int
    missing: list[str]
    as_measured: bool


def build(
    downloads: Path, out: Path, *, everything: bool = False, measured: Mapping[str, dict[str, Any]] = MEASURED
) -> dict[str, Outcome]:
    """Build in `out` each part that is `measured`, as far as its files are somewhere below `downloads`.

    `everything` adds the publishers' other songs. What an earlier run made of a part is replaced, unless nothing of
    that part is among the downloads now. Returns how each part turned out.
    """
    found = Downloads(downloads)
    out.mkdir(parents=True, exist_ok=True)
    (out / BUILT).write_text("{}")  # So that a run that is interrupted can be repeated.
    outcomes = {name: _build(RECIPES[name], part, found, out, everything) for name, part in measured.items()}
    (out / BUILT).write_text(json.dumps({name: asdict(outcome) for name, outcome in outcomes.items()}, indent=1))
    return outcomes


def _build(recipe: Recipe, part: dict[str, Any], downloads: Downloads, out: Path, everything: bool) -> Outcome:
    sources = [downloads.by_song(pattern) for pattern in recipe.sources]
    whole = {song for song in sources[0] if all(song in source for source in sources)}
    wanted = set(part.get("songs", whole)) | (whole if everything and recipe.has_more else set())
    songs = {song: [the_one(source[song]) for source in sources] for song in sorted(wanted & whole)}
    if songs:
        for earlier in _files(recipe, out):
            earlier.unlink()
    for song, files in songs.items():
        recipe.write(song, out, *files)
    return Outcome(len(songs), sorted(wanted - whole), checksum(recipe, out) == part["checksum"])


def _files(recipe: Recipe, corpora: Path) -> list[Path]:
    return sorted(path for pattern in recipe.made for path in corpora.glob(pattern) if path.is_file())


def checksum(recipe: Recipe, corpora: Path) -> str:
    """Of the names and values of the files that `recipe` makes, as they are in the folder `corpora`."""
    digest = hashlib.sha256()
    for path in _files(recipe, corpora):
        digest.update(path.relative_to(corpora).as_posix().encode() + _values(path))
    return digest.hexdigest()[:16]


def _values(path: Path) -> bytes:
    """Leaves out what no figure depends on: how arrays were compressed, people's names, and the ends of lines."""
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return b"".join(arrays[name].tobytes() for name in sorted(arrays))
    if path.suffix == ".jams":
        annotations = json.loads(path.read_bytes())["annotations"]
        return json.dumps([(each["namespace"], each["data"]) for each in annotations], sort_keys=True).encode()
    return b"\n".join(path.read_bytes().splitlines())
