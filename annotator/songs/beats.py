"""A song's own beats and bars. The tracked ones belong to the audio, which projects share, and are never changed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import models, transaction

from analysis.bars import Bars, from_taps
from analysis.errors import InputError
from analysis.seconds import clock
from annotator.accounts.models import User
from annotator.projects.models import Activity, Project
from annotator.songs.models import BEATS, LENGTH_TOLERANCE, Song

#: How many changes can be undone.
UNDONE = 10

#: Each correction, with the values that it needs and those that it may be given.
EDITS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "accept": ((), ()),
    "halve": ((), ()),
    "double": ((), ()),
    "downbeat": (("time",), ("metre", "onward")),
    "number": (("first_bar",), ()),
    "shift": (("seconds",), ()),
    "tap": (("taps",), ("metre",)),
    "undo": ((), ()),
    "reset": ((), ()),
}


class StaleBeats(Exception):
    """The beats have been changed since the version that an edit was based on."""


class SongBeats(models.Model):
    song = models.OneToOneField(Song, models.CASCADE, primary_key=True, related_name="+")
    data = models.JSONField(null=True, help_text="Beats, downbeats and first bar. Null while the tracked ones apply.")
    earlier = models.JSONField(default=list, help_text="What `data` was before each of the last changes.")
    version = models.PositiveIntegerField(default=0)

    @classmethod
    def of(cls, songs: Iterable[int] | models.QuerySet[Song]) -> dict[int, dict[str, Any]]:
        """The JSON form of the beats of those of `songs` that have their own, by id."""
        return dict(cls.objects.filter(song__in=songs, data__isnull=False).values_list("song", "data"))

    @classmethod
    def by_name(cls, project: Project) -> dict[str, Callable[[], Bars]]:
        """For each song that has its own beats, by its name in lower case, what fetches them."""
        rows = cls.objects.filter(song__in=project.songs.all(), data__isnull=False).values_list("song__name", "song")
        return {name.casefold(): partial(own_bars, pk) for name, pk in rows}

    @classmethod
    def give(cls, beats: Mapping[Song, Bars]) -> None:
        """Give imported beats to songs that have none of their own. Call inside a transaction."""
        cls.objects.filter(song__in=beats, data__isnull=True).delete()
        rows = [SongBeats(song=song, data=bars.to_dict(), earlier=[None], version=1) for song, bars in beats.items()]
        SongBeats.objects.bulk_create(rows, ignore_conflicts=True)

    @classmethod
    def follow(cls, song: Song, to_new: Callable[[float], float | None]) -> None:
        """Move the beats to the song's new audio. Call while the song is locked."""
        row = cls.objects.get_or_create(song=song)[0]
        moved = row.data and Bars.from_dict(row.data).moved(to_new)
        row.reset_to(moved.to_dict() if moved else None)

    def reset_to(self, data: dict[str, Any] | None) -> None:
        """Store beats on another time axis, to which no earlier state fits."""
        self.data, self.earlier, self.version = data, [], self.version + 1
        self.save()


def own_bars(song: int) -> Bars:
    """The beats that a curator has imported, corrected or accepted for the song with this id."""
    if (data := SongBeats.of([song]).get(song)) is None:
        raise InputError("the song has no beats of its own; import some, or accept the tracked ones")
    return Bars.from_dict(data)


def tracked(song: Song) -> dict[str, Any] | None:
    """The beats and downbeats that were found in the song's audio, if it is playable."""
    if not (song.audio and song.playable and song.audio.has(BEATS)):
        return None
    with song.audio.open(BEATS) as file:
        return json.load(file)


def present(song: Song) -> dict[str, Any]:
    """The song's own beats, which have a `first_bar`, or else the tracked ones or none; with their `version`."""
    data, version = SongBeats.objects.filter(song=song).values_list("data", "version").first() or (None, 0)
    return {**(data or tracked(song) or {"beats": [], "downbeats": []}), "version": version}


def set_beats(song: Song, bars: Bars, *, by: User | None, base: int | None = None) -> None:
    """Make `bars` the song's beats. Raises StaleBeats unless `base` is None or the present version."""
    _change(song, base, by, "set", lambda row, song: _keep(row, song, bars))


def edit(song: Song, name: str, *, by: User | None, base: int | None = None, **values: Any) -> None:
    """Apply one of `EDITS` to the song's own beats or, if it has none, to the tracked ones."""
    needed, optional = EDITS[name]
    if missing := [field for field in needed if field not in values]:
        raise InputError(f"'{name}' needs '{missing[0]}'")
    if extra := sorted(values.keys() - {*needed, *optional}):
        raise InputError(f"'{name}' takes no '{extra[0]}'")

    def apply(row: SongBeats, song: Song) -> None:
        if name == "undo":
            if not row.earlier:
                raise InputError("there is no change to undo")
            row.data = row.earlier.pop()
        else:
            _keep(row, song, None if name == "reset" else _edited(row.data or tracked(song), name, values))

    _change(song, base, by, "corrected", apply)


def _edited(data: Mapping[str, Any] | None, name: str, values: Mapping[str, Any]) -> Bars:
    if not data or len(data["beats"]) < 2:
        if name != "tap":
            raise InputError("the song has no beats yet; import some, or tap them")
        return from_taps(values["taps"], values.get("metre", 4))
    bars = Bars.from_dict(data)
    match name:
        case "halve":
            return bars.halved()
        case "double":
            return bars.doubled()
        case "downbeat":
            return bars.with_downbeat(**values)
        case "number":
            return replace(bars, **values)
        case "tap":
            return bars.tapped(**values)
        case "shift":
            if (moved := bars.moved(lambda time: time + values["seconds"])) is None:
                raise InputError("that would move the beats out of the song")
            return moved
    return bars


def _keep(row: SongBeats, song: Song, bars: Bars | None) -> None:
    if bars and song.playable and song.duration and bars.beats[-1] > song.duration + LENGTH_TOLERANCE:
        raise InputError(f"the beats run to {clock(bars.beats[-1])}, but the audio lasts {clock(song.duration)}")
    if (data := bars.to_dict() if bars else None) != row.data:
        row.data, row.earlier = data, [*row.earlier, row.data][-UNDONE:]


@transaction.atomic
def _change(song: Song, base: int | None, by: User | None, verb: str, apply: Callable[[SongBeats, Song], None]) -> None:
    # The lock that a replacement of the audio takes, so that the beats are of one recording or the other.
    song = Song.with_deleted.select_for_update(no_key=True).get(pk=song.pk)
    row = SongBeats.objects.get_or_create(song=song)[0]
    if base not in (None, row.version):
        raise StaleBeats
    apply(row, song)
    row.version += 1
    row.save()
    Activity.record(song.project, by, f"{verb} the beats", song=song)
