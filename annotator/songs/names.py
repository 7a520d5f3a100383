"""Songs' names: making them from a file's, and finding the song that a file is about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.db.models import Q, QuerySet

from analysis.formats.grouping import aliases, loose
from analysis.formats.safe import safe_name, unique_name
from analysis.readings import SongReadings

if TYPE_CHECKING:
    from annotator.songs.models import Song


MAX_TEXT = 255


def one_line(text: str) -> str:
    """Text from a tag or a file's name, fit for a title."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:MAX_TEXT]


def may_spell(key: str) -> Q:
    """Holds for each song with a text that is `key` but for case, accents and punctuation, and for some others.

    It spares Python most songs. What a text outside ASCII folds to is not for the database to judge.
    """
    letters = "[^A-Z0-9]*".join(re.findall("[A-Z0-9]", key.upper()))
    return Q(searchable__regex=r"[^ -~]|\\" + (f"|{letters}" if key.isascii() else ""))


def song_like(songs: QuerySet[Song], name: str) -> Song | None:
    """The one song whose name, or whose annotation's audio file, is `name` but for letter case and punctuation."""
    present = dict(songs.filter(may_spell(loose(name))).values_list("name", "metadata__audio"))
    return songs.filter(name=names_in_project([SongReadings(name)], present)[name]).first()


def names_in_project(songs: Iterable[SongReadings], present: dict[str, Any]) -> dict[str, str]:
    """By a song's name in the corpus, its name in the project: its own, or that of the one song that is like it."""
    own = {song.name: (one_line(song.name) or "song", song) for song in songs}
    claimed = {name for name, _ in own.values() if name in present}
    alike: defaultdict[str, set[str]] = defaultdict(set)
    for name, audio in present.items() if len(claimed) < len(own) else ():
        if name not in claimed:
            for alias in (safe_name(name), *aliases(SongReadings(name, metadata={"audio": audio}))):
                alike[loose(alias)].add(name)
    targets, taken = {}, set[str]()
    for key, (name, song) in own.items():
        if name not in present:
            candidates = {match for alias in aliases(song) for match in alike.get(loose(alias), ())} - claimed
            name = candidates.pop() if len(candidates) == 1 else unique_name(name, taken)
            claimed.add(name)
        targets[key] = name
    return targets
