"""The recordings that a song has had, and the way from times in an earlier one to times in the present one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db import models
from django.utils import timezone

from analysis.errors import InputError
from analysis.structure import Structure
from annotator.compiled import first_row
from annotator.songs.models import Song

if TYPE_CHECKING:
    from analysis.alignment import Alignment

#: Times this close, in seconds, are one time that a file format has rounded.
_SAME_MARK = 0.006
#: A last segment that ends this close to a recording's end was made to end there.
_SAME_END = 0.06


class AudioChange(models.Model):
    """A song went from one recording to another. Both are named by their SHA-256."""

    song = models.ForeignKey(Song, models.CASCADE, related_name="audio_changes")
    old = models.CharField(max_length=64)
    new = models.CharField(max_length=64)
    mapping = models.JSONField(null=True, help_text="The whole alignment. Version 0.1.0 did not keep it.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    @classmethod
    def record(cls, song: Song, old: str, alignment: Alignment) -> AudioChange:
        """Note that `song`, which has its new recording now, had the one whose SHA-256 is `old`."""
        return cls.objects.create(song=song, old=old, new=song.recording, mapping=asdict(alignment))

    @cached_property
    def alignment(self) -> Alignment:
        from analysis.alignment.mapping import Alignment, Passage

        if self.mapping is None:
            raise InputError("it was made on audio that has been replaced since, and cannot be moved to the new audio")
        passages = tuple(Passage(tuple(one["old"]), tuple(one["new"])) for one in self.mapping["passages"])
        return Alignment(**self.mapping | {"passages": passages})


@first_row
def _audio_of(song: Any) -> models.QuerySet[Song, Any]:
    return Song.with_deleted.filter(pk=song).values_list("audio__sha256", "audio_changes")


class Recordings:
    """A song's `present` recording, as a SHA-256 or blank, and the `changes` that led to it."""

    def __init__(self, present: str, changes: Sequence[AudioChange]) -> None:
        self.present = present
        self.changes = changes

    @classmethod
    def of(cls, song: int) -> Recordings:
        """What the database says now of the song with this id."""
        if (row := _audio_of(song)) is None:
            raise Song.DoesNotExist
        present, changed = row
        return cls(present or "", list(AudioChange.objects.filter(song=song)) if changed else [])

    def since(self, audio: str) -> Sequence[AudioChange]:
        """The changes since the song had `audio`. Work from before it had any belongs to its first recording."""
        if audio == self.present:
            return []
        return self.changes[max((i for i, change in enumerate(self.changes) if change.old == audio), default=0) :]

    def carried(self, structure: Structure, audio: str) -> Structure:
        """`structure`, which was made on the recording `audio`, on the present one."""
        for change in self.since(audio):
            structure = change.alignment.carry(structure)
        return structure

    def displaces(self, structure: Structure, audio: str) -> bool:
        """Whether the times of `structure` lie audibly elsewhere now than on the recording `audio`."""
        changes = self.since(audio)
        if any(change.mapping is None for change in changes):
            return True
        times = (time for level in structure.levels for time in level.times)
        return any(abs(change.alignment.to_new(time) - time) > _SAME_END for time in times for change in changes)

    def recognise(self, structure: Structure, known: Sequence[tuple[str, Structure]]) -> str | None:
        """The recording that an unlabelled `structure` was made on, or None if nothing tells.

        `known` holds the same author's work with the recording of each. The structure belongs where most of its
        boundaries are already, or else to the only recording that ends where it does.
        """
        times = _inner(structure)
        known = sorted(known, key=lambda pair: pair[0] != self.present)
        shared = [(_shared(times, _inner(other)), audio) for audio, other in known]
        count, audio = max(shared, key=lambda pair: pair[0], default=(0, ""))
        if count and 2 * count >= len(times):
            return audio
        lengths = {
            getattr(change, side): change.mapping[f"{side}_duration"]
            for change in self.changes
            if change.mapping
            for side in ("old", "new")
        }
        fitting = [audio for audio, length in lengths.items() if abs(length - structure.end) <= _SAME_END]
        return fitting[0] if len(fitting) == 1 else None


def _inner(structure: Structure) -> list[float]:
    return sorted({time for level in structure.levels for time in level.times[1:-1]})


def _shared(times: Sequence[float], others: Sequence[float]) -> int:
    from analysis.study.consensus.boundaries import distance

    return sum(distance(others, time) <= _SAME_MARK for time in times)
