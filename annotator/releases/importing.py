"""Importing a release: its project's settings, songs, readings, approvals, ground truth and splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File

from analysis import release as library
from analysis.errors import InputError
from analysis.formats.beats import BEATS, carried_beats
from analysis.formats.safe import storable
from analysis.readings import VERSION_OF, Reading, is_superseded
from annotator.accounts.models import User
from annotator.annotations.models import Annotation
from annotator.projects.models import Activity, Project
from annotator.projects.shorthand import described
from annotator.releases.fields import held_by
from annotator.releases.models import RULES, Release
from annotator.releases.planning import describe
from annotator.reviews.models import Review, Verdict
from annotator.songs.beats import SongBeats
from annotator.songs.models import ANNOTATED_AUDIO, Audio, Song
from annotator.songs.names import MAX_TEXT

#: What a release adds to a reading's provenance, and the database keeps elsewhere.
_ADDED = ("revision", "approved")


def store_recordings(archive: library.Archive) -> dict[str, Audio]:
    stored = {}
    for sha256, path in archive.recordings.items():
        with archive.open(path, settings.MAX_UPLOAD_BYTES) as member:
            file = File(member, path)
            file.size = archive.size(path)
            stored[sha256] = Audio.store(file)
    return stored


def checked_songs(project: Project, entries: Sequence[library.ReleaseEntry]) -> list[Song]:
    """The songs, not yet saved. Raises InputError for whatever the database could not hold."""
    songs = []
    for entry in entries:
        own = entry.song
        metadata = {**own.metadata, **({ANNOTATED_AUDIO: entry.audio} if entry.audio else {})}
        metadata.pop(BEATS, None)
        details = {"title": own.title, "artist": own.artist, "stated_duration": own.duration, "metadata": metadata}
        songs.append(Song(project=project, name=own.name, **details))
        _clean(songs[-1], own.name[:60], "name", *details)
        texts = [own.name, own.title, own.artist, *(reading.annotator for reading in own.readings)]
        if any(len(text) > MAX_TEXT or storable(text) != text for text in texts) or any(
            b"\\u0000" in orjson.dumps(reading.provenance) for reading in own.readings
        ):
            raise InputError(f"{own.name[:60]!r}: a name is too long, or holds a control character")
    return songs


def store(
    release: Release, record: library.Release, songs: Sequence[Song], audio: dict[str, Audio], *, by: User | None
) -> None:
    """Store everything. Call inside a transaction."""
    project = Project.objects.select_for_update(no_key=True).get(pk=release.project_id)
    if project.songs.exists():
        raise InputError("songs were added to the project meanwhile; import the release into a new one")
    _configure(project, record.about)
    if field := record.about.split_field:  # So that the next release has the same splits.
        for song, entry in zip(songs, record.entries, strict=True):
            song.metadata.setdefault(field, entry.split)
    Song.objects.bulk_create(songs)
    carried = (carried_beats(entry.song.metadata) for entry in record.entries)
    beats = {song: bars for song, bars in zip(songs, carried, strict=True) if bars}
    SongBeats.give(beats)
    items = [
        (song, reading) for song, entry in zip(songs, record.entries, strict=True) for reading in entry.song.readings
    ]
    revisions = iter(_store(project, items, by, f"Imported from the release {release.version}"))
    plan = []
    for song, entry in zip(songs, record.entries, strict=True):
        readings: list[dict[str, Any]] = [
            {"id": next(revisions), "annotator": one.annotator, "kind": one.kind, "provenance": one.provenance}
            for one in entry.song.readings
        ]
        song.ground_truth_id = None if entry.truth is None else readings[entry.truth]["id"]
        plan.append({**describe(song, readings, None), "metadata": dict(entry.song.metadata), "split": entry.split})
        if entry.audio in audio:
            song.attach(audio[entry.audio], by=by)
    Song.objects.bulk_update([song for song in songs if song.ground_truth_id], ["ground_truth"], batch_size=200)
    release.fields = held_by(record.entries)
    release.keep(plan)
    Activity.record(project, by, f"imported the release {release.version}")


def _configure(project: Project, about: library.About) -> None:
    fields = {name: about.project[name] for name in RULES if name in about.project}
    fields |= {"name": about.title, "description": about.description, "guidelines": about.guidelines}
    fields["scheme_data"] = described(about.project, project.scheme).to_dict()
    for name, value in fields.items():
        setattr(project, name, value)
    _clean(project, "the project", *fields)
    project.save(update_fields=list(fields))


def _store(project: Project, items: Sequence[tuple[Song, Reading]], by: User | None, message: str) -> list[int]:
    """Returns each reading's revision id. An earlier revision joins the history of its annotation."""
    names = {(song.pk, one.kind, one.annotator) for song, one in items if not is_superseded(one)}

    def owner(song: Song, reading: Reading) -> tuple[int, str, str]:
        key = (song.pk, reading.kind, str(reading.provenance.get(VERSION_OF)))
        return key if is_superseded(reading) and key in names else (song.pk, reading.kind, reading.annotator)

    latest = [(song, one) for song, one in items if owner(song, one)[2] == one.annotator]
    own = [
        (song, replace(r, provenance={k: v for k, v in r.provenance.items() if k not in _ADDED})) for song, r in latest
    ]
    numbers = [n if isinstance(n := one.provenance.get("revision"), int) and 0 < n < 2**30 else 1 for _, one in latest]
    created = Annotation.objects.bulk_store(own, by=by, message=message, numbers=numbers)
    annotations = Annotation.objects.filter(song__project=project).in_bulk()
    stored = {owner(*item): annotations[pk] for item, pk in zip(latest, created, strict=True)}
    revisions: list[Any] = []
    for song, reading in items:
        annotation = stored[owner(song, reading)]
        earlier = annotation.name != reading.annotator and annotation.add_earlier(reading, by=by, message=message)
        revisions.append(earlier.pk if earlier else annotation.submitted_id)
    approved = (pk for pk, (_, one) in zip(revisions, items, strict=True) if one.provenance.get("approved"))
    Review.objects.bulk_create(Review(revision_id=revision, verdict=Verdict.APPROVED) for revision in approved)
    return revisions


def _clean(row: Song | Project, what: str, *fields: str) -> None:
    try:
        row.clean_fields(exclude={field.name for field in row._meta.fields} - set(fields))
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise InputError(f"{what}: the {name} cannot be stored. {messages[0]}") from None
