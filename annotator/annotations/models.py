"""Annotations: saving, submitting and storing them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from django.db import models, transaction
from django.db.models import Case, OuterRef, Q, Subquery, When
from django.db.models.functions import Coalesce, Upper
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from analysis import readings
from analysis.errors import InputError
from analysis.lint.rules import Problem, overruns, problems
from analysis.methods import DEFAULT_METHOD
from analysis.readings import SUPERSEDED, Reading
from analysis.scheme import Scheme, adopted
from analysis.structure import Structure
from annotator import rows
from annotator.accounts.models import User
from annotator.annotations import listening, packing
from annotator.annotations.errors import AudioReplaced, BreaksRules, StaleBase
from annotator.annotations.recordings import Recordings
from annotator.annotations.revisions import Exposure, Kind, Revision
from annotator.compiled import first_row
from annotator.projects import webhooks
from annotator.projects.models import Activity, Project
from annotator.songs.models import Song
from annotator.songs.names import MAX_TEXT

EMPTY = Structure()
#: How many of an annotation's revisions on each recording are looked at to tell which one some times belong to.
_RECALLED = 20
#: Seconds by which a submission may outlast its recording, as it does if another decoder measured that.
PAST_THE_AUDIO = 1.0
SET_ASIDE = "Set aside when two versions met"
#: The provenance key that is false for work made after seeing another annotation. The database keeps it in a column.
INDEPENDENT = "independent"
#: The id of the revision that statistics use, among `Annotation.objects.with_independent()`.
STUDIED = Coalesce("blind", "submitted")

#: Sent with the `revision` that its author submits though it is the submitted one already.
resubmitted = Signal()
EFFORT = ("active_seconds", "heard", "heard_parts", "device_seconds")
#: What another writer may have changed before the lock is had.
_LOCKED = ("head_id", "submitted_id", "blind_id", "independent", *EFFORT)


class AnnotationQuerySet(models.QuerySet["Annotation"]):
    def counted(self) -> AnnotationQuerySet:
        """Those that enter statistics and exports, through their `submitted` revision. Drafts do not."""
        return self.filter(submitted__isnull=False, excluded=False, song__deleted_at=None)

    def with_independent(self) -> AnnotationQuerySet:
        """Those that have an independent submission, whether or not it is their last. `STUDIED` is its id."""
        return self.filter(Q(independent=True) | Q(blind__isnull=False))

    def named(self, name: str) -> AnnotationQuerySet:
        """Those with exactly this name, found through the index of names."""
        return self.alias(capitals=Upper("name")).filter(capitals=Upper(models.Value(name)), name=name)

    def names(self) -> list[str]:
        """Their different names, in order. Those of the first rows are set aside, so that the search joins few rows."""

        def distinct(found: models.QuerySet[Annotation]) -> set[str]:
            return set(found.order_by().values_list("name", flat=True).distinct())

        first = distinct(Annotation.objects.filter(pk__in=self.order_by().values("pk")[:1000]))
        return sorted(first | distinct(self.exclude(name__in=first)))

    def offerable(self) -> AnnotationQuerySet:
        """Those that can be a proposal. One made from a person's boundaries would give their work away."""
        return self.counted().filter(kind=Kind.ALGORITHM).exclude(provenance__has_key="boundaries_of")

    def people_of(self, project: Project) -> AnnotationQuerySet:
        """The project's counted readings that no algorithm made."""
        return self.counted().filter(song__project=project).exclude(kind=Kind.ALGORITHM)

    def bulk_store(
        self,
        items: Sequence[tuple[Song, Reading]],
        *,
        by: User | None = None,
        message: str = "",
        numbers: Sequence[int] | None = None,
    ) -> list[int]:
        """Store finished readings that are new to their songs, in a few queries. Returns the annotations' ids.

        `numbers` gives each reading's revision number, where an imported release must keep them.
        """
        annotations, revisions = [], []
        for (song, reading), number in zip(items, numbers or [1] * len(items), strict=True):
            described = _described(reading)
            independent, provenance = described["independent"], json.dumps(described["provenance"])
            annotations.append((song.pk, reading.kind, reading.annotator, independent, provenance))
            revisions.append((number, rows.as_json(reading.structure.to_dict()), song.recording, independent))
        with transaction.atomic(savepoint=False):
            created = rows.insert(
                Annotation(submitted_at=timezone.now()),
                ["song", "kind", "name", "independent", "provenance"],
                annotations,
            )
            rows.insert(
                Revision(author=by, message=message),
                ["annotation", "number", "data", "audio", "independent"],
                [(pk, *revision) for pk, revision in zip(created, revisions, strict=True)],
            )
            first = Subquery(Revision.objects.filter(annotation=OuterRef("pk")).values("pk")[:1])
            for start in range(0, len(created), 5000):
                batch = slice(start, start + 5000)
                Annotation.objects.filter(pk__in=created[batch]).update(head=first, submitted=first)
                Song.objects.filter(pk__in={song.pk for song, _ in items[batch]}).readings_changed()
        return created


def _described(reading: Reading) -> dict[str, Any]:
    provenance = dict(reading.provenance)
    return {"independent": provenance.pop(INDEPENDENT, True) is not False, "provenance": provenance}


def imported_name(name: str) -> str:
    """What an imported proposal or consensus is called where the project makes one of that `name` itself."""
    return f"{name}-imported"[-MAX_TEXT:]


@first_row
def _locked(pk: Any) -> models.QuerySet[Annotation, Any]:
    return Annotation.objects.select_for_update(no_key=True).filter(pk=pk).values_list(*_LOCKED)


@first_row
def _exposure(user: Any, song: Any) -> models.QuerySet[Exposure, Any]:
    return Exposure.objects.filter(user=user, song=song).values_list("pk")


class Annotation(models.Model):
    """One author's reading of one song. `head` is the newest revision; `submitted` is the one that counts."""

    song = models.ForeignKey(Song, models.CASCADE, related_name="annotations")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.HUMAN)
    name = models.CharField(max_length=MAX_TEXT, help_text="A member's pseudonym, an imported name or a method.")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="annotations")
    provenance = models.JSONField(default=dict)
    head = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    submitted = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    submitted_at = models.DateTimeField(null=True)
    independent = models.BooleanField(default=True, help_text="Whether the submitted revision is.")
    blind = models.ForeignKey(
        "Revision",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The last independent submission, once a later one is not independent.",
    )
    excluded = models.BooleanField(default=False, help_text="Kept, but left out of statistics and exports.")
    active_seconds = models.FloatField(default=0)
    heard = models.FloatField(default=0, help_text="The share of the song that was played, from 0 to 1.")
    heard_parts = models.JSONField(default=list, help_text="What was played, as [start, end] shares of the song.")
    device_seconds = models.JSONField(default=dict, help_text="The working time in each browser.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AnnotationQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["song", "kind", "name"], name="one_reading_each")]
        # Holds all that the review queue and the status filters ask, so that they count without reading the table.
        indexes = [
            models.Index(fields=["song", "kind", "excluded", "submitted", "author", "name"]),
            models.Index(Upper("name"), name="by_annotator"),
            models.Index(fields=["id"], condition=rows.SAMPLED, name="sampled_annotations"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("editor", args=[self.pk])

    @classmethod
    def begin(cls, song: Song, user: User) -> Annotation:
        """The member's own annotation of the song, made if need be."""
        name = song.project.memberships.get(user=user).pseudonym
        annotation, _ = cls.objects.get_or_create(song=song, kind=Kind.HUMAN, name=name, defaults={"author": user})
        if annotation.author_id is None:
            annotation.author = user
            annotation.save(update_fields=["author"])
        return annotation

    @classmethod
    @transaction.atomic
    def store(
        cls, song: Song, reading: Reading, *, by: User | None = None, message: str = "", imported: bool = False
    ) -> Annotation:
        """Store a finished reading, as a new revision if the song already has one of that name and kind.

        Unless it is `imported` itself, a proposal or consensus takes only the name of a different one that was.
        """
        if reading.kind != Kind.HUMAN and not imported:
            cls.make_way(song, reading)
        annotation, _ = cls.objects.get_or_create(song=song, kind=reading.kind, name=reading.annotator)
        described = _described(reading)
        annotation.provenance = described["provenance"]
        annotation.save(update_fields=["provenance"])
        # The audio may have been replaced while a method was at work on `song`.
        structure = reading.structure
        if song.recording:
            annotation.lock()
            structure = Recordings.of(song.pk).carried(structure, song.recording)
        annotation.amend(structure, by=by, message=message, independent=described["independent"])
        return annotation

    @classmethod
    def make_way(cls, song: Song, reading: Reading) -> None:
        """Rename an imported annotation that has the name and kind of `reading`, unless it says the same."""
        alike = cls.objects.filter(song=song, kind=reading.kind)
        for other in alike.filter(name=reading.annotator, source__isnull=False):
            if other.reading().structure == reading.structure:
                other.source.delete()  # It is the project's own from now on.
                continue
            while alike.filter(name=other.name).exists():
                other.name = imported_name(other.name)
            other.save(update_fields=["name"])

    @property
    def number(self) -> int:
        return self.head.number if self.head else 0

    @property
    def state(self) -> str:
        if self.submitted_id is None:
            return "draft"
        return "submitted" if self.submitted_id == self.head_id else "revising"

    @property
    def studied(self) -> Revision | None:
        """The last independent submission or, if there has been none, the submitted revision."""
        return self.blind or self.submitted

    def in_scheme(self, scheme: Scheme) -> Structure:
        """The submitted structure as it is shown beside people's: an algorithm's takes the names of `scheme`."""
        structure = self.reading().structure
        by_method = self.kind == Kind.ALGORITHM and readings.TRANSFERRED not in self.provenance
        return adopted(structure, scheme) if by_method else structure

    def reading(self, revision: Revision | None = None) -> Reading:
        """A revision, by default the submitted one, as the library's type."""
        revision = revision or self.submitted
        return Reading(revision.structure if revision else EMPTY, self.name, self.kind, self.provenance)

    def lock(self) -> None:
        """Wait for other writers of this annotation, then see what they wrote. Call inside a transaction."""
        if (row := _locked(self.pk)) is None:
            raise Annotation.DoesNotExist
        for name, value in zip(_LOCKED, row, strict=True):
            setattr(self, name, value)

    def _add_effort(
        self,
        active_seconds: float = 0,
        heard: float = 0,
        heard_parts: Sequence[Any] = (),
        device: str = "",
        device_seconds: float = 0,
    ) -> None:
        if device:
            self.device_seconds = listening.with_device(self.device_seconds, device, device_seconds)
        self.active_seconds = max(self.active_seconds, active_seconds, sum(self.device_seconds.values()))
        self.heard_parts = listening.united([*self.heard_parts, *heard_parts])
        self.heard = max(self.heard, heard, listening.share(self.heard_parts))

    @transaction.atomic
    def note_effort(self, **effort: Any) -> None:
        """Add what one browser reports of time and listening to what is known, and make no revision."""
        self.lock()
        self._add_effort(**effort)
        self.save(update_fields=EFFORT)

    def append(self, structure: Structure, *, by: User | None, **fields: Any) -> Revision:
        """Add a revision with these `fields` as the head. The caller holds the lock, and saves the annotation."""
        self.head = self.revisions.create(number=self.number + 1, data=structure.to_dict(), author=by, **fields)
        return self.head

    def _append_draft(self, data: dict[str, Any], *, by: User | None, **fields: Any) -> Revision:
        """As `append`, but a person's draft is packed. A consensus may lose revisions, which would break a run."""
        stored = {"packed": packing.pack(self.pk, data, self.head)} if self.kind == Kind.HUMAN else {"data": data}
        self.head = Revision.objects.create(annotation=self, number=self.number + 1, author=by, **stored, **fields)
        self.head.data = data
        return self.head

    @transaction.atomic
    def revise(
        self,
        structure: Structure,
        *,
        base: int,
        by: User | None,
        message: str = "",
        audio: str | None = None,
        independent: bool = False,
        set_aside: Sequence[Structure] = (),
        **effort: Any,
    ) -> Revision:
        """Save a draft on top of revision number `base`. The same content again changes nothing.

        `audio` is the SHA-256 of the recording that `structure` was made on; without it, that is worked out.
        `independent` vouches for work that was done before its author saw anyone else's.
        `set_aside` are versions that gave way to `structure`. They enter the history beneath it.
        Raises StaleBase, or AudioReplaced if the song has another recording now.
        """
        self.lock()
        recordings, revision = Recordings.of(self.song_id), self.head
        data, present = structure.to_dict(), recordings.present
        changed = revision is None or revision.data != data
        if recordings.changes and (changed or set_aside or audio is not None):
            self._require_present_audio([structure, *set_aside], base, recordings, audio)
        if changed and base != self.number:
            raise StaleBase(revision)
        for version in set_aside:
            # A request whose answer was lost comes again.
            aside = version.to_dict()
            if all(one.data != aside for one in packing.unpacked(self.revisions.filter(number__gte=base))):
                blind = self._is_independent(version, by)
                revision = self._append_draft(aside, by=by, message=SET_ASIDE, audio=present, independent=blind)
        if revision is None or revision.data != data:
            independent = independent or self._is_independent(structure, by)
            revision = self._append_draft(data, by=by, message=message, audio=present, independent=independent)
        self._add_effort(**effort)
        self.save(update_fields=["head", *EFFORT])
        return revision

    def restore(self, old: Revision, *, base: int, by: User) -> Revision:
        """Make the earlier revision `old` the draft again, on the present audio and as independent as it was."""
        recordings = Recordings.of(self.song_id)
        structure, message = recordings.carried(old.structure, old.audio), f"Restored revision {old.number}"
        return self.revise(
            structure, base=base, by=by, message=message, audio=recordings.present, independent=old.independent
        )

    def _is_independent(self, structure: Structure, by: User | None) -> bool:
        """Work that returns to where it stood before its author saw anyone else's is independent again."""
        if not _exposure(by and by.pk, self.song_id):
            return True
        blind = self.revisions.filter(independent=True)
        last = blind.filter(Q(pk__in=[self.submitted_id, self.blind_id]) | Q(pk=blind.order_by("-number")[:1]))
        return structure.to_dict() in [one.data for one in packing.unpacked(last)]

    def recording_of(self, structure: Structure, recordings: Recordings) -> str | None:
        """The recording that a version of this annotation was made on, judged by its times; None if they do not say."""
        audios = {recordings.present, "", *(change.old for change in recordings.changes)}
        known = [one for audio in audios for one in self.revisions.filter(audio=audio).order_by("-number")[:_RECALLED]]
        return recordings.recognise(structure, [(one.audio, one.structure) for one in packing.unpacked(known)])

    def _require_present_audio(
        self, versions: Sequence[Structure], base: int, recordings: Recordings, audio: str | None
    ) -> None:
        built_on = self.revisions.filter(number=base).first()
        made_at = built_on.made_at if built_on else self.created_at
        earlier = next((change.old for change in recordings.changes if change.created_at > made_at), None)
        if audio is None and base != self.number:
            audio = built_on.audio if built_on else earlier
        audios = [self._unstated(version, recordings, earlier) if audio is None else audio for version in versions]
        if not any(map(recordings.since, audios)):
            return
        untouched = self.head is None or self.head.made_at == made_at
        try:
            moved, *aside = (one.to_dict() for one in map(recordings.carried, versions, audios))
        except InputError:
            raise AudioReplaced(self.head, recordings.present, None) from None
        save = {"base": self.number if untouched else base, "structure": moved, "audio": recordings.present}
        raise AudioReplaced(self.head, recordings.present, save | ({"set_aside": aside} if aside else {}))

    def _unstated(self, version: Structure, recordings: Recordings, earlier: str | None) -> str:
        """The recording of a save that states none. A client that was refused may send its times again on a newer base.

        Times that do not tell belong to `earlier`, the recording that the last work was done on, if that was replaced.
        """
        audio = self.recording_of(version, recordings)
        audio = earlier if audio is None else audio
        return audio if audio is not None and recordings.displaces(version, audio) else recordings.present

    @transaction.atomic
    def amend(self, structure: Structure, *, by: User | None, message: str = "", independent: bool = True) -> Revision:
        """Make new work from a file or a method the revision that counts. A later draft stays on top.

        It starts unreviewed. To change work that is here already, see `carrying.carry`.
        """
        self.lock()
        data = structure.to_dict()
        if self.submitted and self.submitted.data == data:
            return self.submitted
        draft = self.head if self.head_id != self.submitted_id else None
        audio, independent = Recordings.of(self.song_id).present, independent and self.independent
        revision = self.append(structure, by=by, message=message, audio=audio, independent=independent)
        if draft and draft.data != data:
            kept = {"audio": draft.audio, "independent": draft.independent, "made_at": draft.made_at}
            self.append(draft.structure, by=draft.author, message=f"Draft kept from revision {draft.number}", **kept)
        self.submitted_at = self.submitted_at or timezone.now()
        self._count(revision)
        return revision

    def add_earlier(self, reading: Reading, *, by: User | None, message: str) -> Revision:
        """Put a superseded revision from a file into the history, under the number that the file gives it."""
        self.lock()
        number, independent = reading.provenance[SUPERSEDED], _described(reading)["independent"]
        if number >= self.number or self.revisions.filter(number=number).exists():
            raise InputError(f"{reading.annotator}: this is no earlier revision of the annotation by {self.name}")
        known = {"author": by, "message": message, "audio": self.song.recording, "independent": independent}
        revision = self.revisions.create(number=number, data=reading.structure.to_dict(), **known)
        if independent and not self.independent and not (self.blind and self.blind.number > number):
            self.blind = revision
            self.save(update_fields=["blind"])
        return revision

    def _count(self, revision: Revision) -> None:
        """Make `revision` the submitted one. Statistics keep the last that was independent."""
        if revision.packed is not None:
            Revision._base_manager.filter(pk=revision.pk).update(data=revision.data)
        if revision.independent or self.kind != Kind.HUMAN:
            self.blind_id = None
        elif self.independent:
            self.blind_id = self.submitted_id
        self.submitted, self.independent = revision, revision.independent
        self.save(update_fields=["head", "submitted", "submitted_at", "independent", "blind"])
        self.song.readings_changed()

    def problems(self, structure: Structure) -> list[Problem]:
        """Where `structure` breaks the project's rules."""
        project = self.song.project
        return problems(structure, project.scheme, nested=project.require_nesting, labelled=project.require_labels)

    def _overruns(self, structure: Structure) -> list[Problem]:
        """A length that was only stated may be where another annotation stops, so it is held to more loosely."""
        duration = self.song.duration
        if duration is None:
            return []
        return overruns(structure, duration, PAST_THE_AUDIO if self.song.playable else duration)

    @transaction.atomic
    def submit(self, *, base: int, by: User) -> Revision:
        """Make revision number `base`, which must be the newest, the one that counts."""
        self.lock()
        if base != self.number:
            raise StaleBase(self.head)
        structure = self.head.structure if self.head else EMPTY
        if found := self._overruns(structure) or self.problems(structure):
            raise BreaksRules(found)
        assert self.head is not None
        if self.submitted_id != self.head_id:
            self.submitted_at = timezone.now()
            self._count(self.head)
            Activity.record(self.song.project, by, f"submitted revision {base}", song=self.song)
            told = {"song": self.song_id, "annotation": self.pk, "kind": self.kind, "revision": base}
            webhooks.announce(self.song.project, webhooks.SUBMITTED, [told])
        else:
            resubmitted.send(Annotation, revision=self.head, by=by)
        return self.head


def proposal_of(song: Song, proposer: str = "") -> Annotation | None:
    """The annotation by `proposer`, or by the project's. Where that is the engine, the oldest algorithm's stands in."""
    own = Annotation.objects.offerable().filter(song=song)
    if (name := proposer or song.project.proposer) != DEFAULT_METHOD or proposer:
        return own.filter(name=name).first()
    return own.order_by(Case(When(name=DEFAULT_METHOD, then=0), default=1), "pk").first()
