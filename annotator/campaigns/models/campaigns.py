"""Campaigns: what they ask before the first song, their songs, and the links that people join by."""

from __future__ import annotations

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import Case, Exists, F, OuterRef, Q, When
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from annotator import rows
from annotator.accounts.models import User
from annotator.annotations import proposers
from annotator.annotations.models import Annotation, AnnotationQuerySet, Kind
from annotator.campaigns.models.terms import FACTORS, PROPOSERS, Terms
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Membership, Project
from annotator.reviews.models import RETURNED
from annotator.songs.models import AudioState, Song

MAX_QUESTIONS, MAX_CHOICES, MAX_QUESTION = 30, 30, 300
MAX_LINK_USES = 1_000_000
MAX_LINK_DAYS = 3650

DEFAULT_CONSENT = (
    "You will listen to songs and mark where their parts begin. We store your marks, your answers to any questions, "
    "how long you work and how much you listen to, and the id that your platform gives us, if any. Some of your work "
    "is compared with other people’s to check its quality.\n\n"
    "Your marks may be published under a random pseudonym. Taking part is voluntary: you can stop at any time, and "
    "you can withdraw your data from the study’s page."
)


class Use(models.TextChoices):
    WORK = "work", "To annotate"
    GOLD = "gold", "Gold"
    PRACTICE = "practice", "Practice"
    UNUSED = "unused", "Not used"


def _is_question(question: Any) -> bool:
    if not isinstance(question, dict) or set(question) != {"text", "choices"}:
        return False
    choices = question["choices"]
    return (
        isinstance(choices, list)
        and len(choices) <= MAX_CHOICES
        and all(
            isinstance(t, str) and t.isprintable() and 0 < len(t) <= MAX_QUESTION for t in (question["text"], *choices)
        )
    )


def validate_questions(questions: Any) -> None:
    if not (isinstance(questions, list) and len(questions) <= MAX_QUESTIONS and all(map(_is_question, questions))):
        raise ValidationError(
            f"Give at most {MAX_QUESTIONS} questions, each a text and a list of at most {MAX_CHOICES} choices, "
            f"none longer than {MAX_QUESTION} characters."
        )
    if len({question["text"] for question in questions}) < len(questions):
        raise ValidationError("A question is given twice.")


class Campaign(Terms):
    """A request for several independent annotations of each of some songs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="campaigns")
    name = models.CharField(max_length=200, help_text="Participants see it.")
    is_open = models.BooleanField(default=True, help_text="A closed campaign admits nobody and hands out no songs.")

    consent = models.TextField(
        "Consent text",
        max_length=50_000,
        default=DEFAULT_CONSENT,
        help_text="Add who you are and how to reach you. Each change makes a new version.",
    )
    questions = models.JSONField(default=list, blank=True, validators=[validate_questions])

    withdrawals = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("campaign", args=[self.project.slug, self.pk])

    @property
    def fixed_terms(self) -> tuple[str, ...]:
        """The fields that cannot change any more, because people have joined under them."""
        return ("source", *FACTORS, *PROPOSERS) if self.pk and self.participants.exists() else ()

    def clean(self) -> None:
        stored = Campaign.objects.filter(pk=self.pk).first()
        changed = [name for name in self.fixed_terms if getattr(self, name) != getattr(stored, name)]
        fixed = dict.fromkeys(changed, "People have joined, so this cannot change; start another campaign.")
        for field in PROPOSERS if self.project_id else ():
            if (name := getattr(self, field)) and name != getattr(stored, field, ""):
                try:
                    proposers.check(self.project, name)
                except ValidationError as error:
                    fixed.setdefault(field, error.messages[0])
        if errors := fixed | self.clashes():
            raise ValidationError(errors)

    @transaction.atomic
    def store(self, *, by: User | None) -> None:
        """Save the terms, and the consent text as a new version if it has changed."""
        if self.pk:
            self.lock()
        Activity.record(self.project, by, f"{'changed' if self.pk else 'created'} the campaign “{self}”")
        self.consent = self.consent.replace("\r\n", "\n")
        self.save()
        latest = self.consents.first()
        if latest is None or latest.text != self.consent:
            self.consents.create(version=latest.version + 1 if latest else 1, text=self.consent)
        self._request_proposals()

    def _request_proposals(self) -> None:
        if inline.few(self.project.songs.all(), "songs"):
            self.queue_proposals()
        elif self.proposers:
            Job.enqueue(JobKind.REQUEST_CAMPAIGN_PROPOSALS, project=self.project, once=True, campaign=self.pk)

    def queue_proposals(self) -> None:
        """Queue the proposals that the campaign's songs lack."""
        songs = self.project.songs.filter(pk__in=self.entries.exclude(use=Use.UNUSED).values("song"))
        for name in self.proposers:
            proposers.request(self.project, name, songs)

    @transaction.atomic
    def start(self, *, by: User | None, all_songs: bool = True) -> Campaign:
        """Store a new campaign, with a first link unless it is for members."""
        self.store(by=by)
        if all_songs:
            # Only a song that a member has annotated can have anything to count yet.
            begun = Exists(Annotation.objects.filter(song=OuterRef("pk"), author__isnull=False))
            seen = Case(When(begun, then=-1), default="readings_version", output_field=models.IntegerField())
            songs = self.project.songs.order_by("pk").values_list("pk", seen)
            rows.insert_selected(CampaignEntry(campaign=self), ["song", "seen_version"], songs)
            self._request_proposals()
        if not self.for_team:
            self.links.create()
        return self

    @transaction.atomic
    def discard(self, *, by: User | None) -> None:
        self.lock()
        if self.participants.exists():
            raise InputError("people have joined this campaign, so it can be closed but not deleted")
        for preview in self.participants(manager="with_previews").all():
            preview.withdraw()
        Activity.record(self.project, by, f"deleted the campaign “{self}”")
        # Without participants nothing points at an entry, and Django would load each to find that out.
        self.entries.all()._raw_delete(self.entries.db)
        self.delete()

    def lock(self) -> None:
        """Wait, inside a transaction, for whoever else is admitting people or handing out this campaign's songs."""
        rows = Campaign.objects.select_for_update(no_key=True).filter(pk=self.pk)
        self.withdrawals = rows.values_list("withdrawals", flat=True).get()

    def songs(self, use: str) -> models.QuerySet[CampaignEntry]:
        """The entries that can be handed out. Outside the team, that takes playable audio."""
        return self._without(self.entries.filter(use=use), Q(deleted_at__isnull=False), *self._unplayable())

    def unplayable(self) -> int:
        """How many of its songs wait for playable audio."""
        songs = self.project.songs.filter(campaign_entries__campaign=self, campaign_entries__use=Use.WORK)
        return sum(songs.filter(lack).count() for lack in self._unplayable())

    def _unplayable(self) -> list[Q]:
        return [] if self.for_team else [Q(audio=None), Q(audio__state__in=[AudioState.PENDING, AudioState.FAILED])]

    def _without(self, entries: models.QuerySet[CampaignEntry], *songs: Q) -> models.QuerySet[CampaignEntry]:
        """Taking out the few songs that will not do is quicker than joining each entry to its song and audio."""
        own = Song.with_deleted.filter(pk=OuterRef("song"), project=self.project_id)
        return entries.filter(*(~Exists(own.filter(condition)) for condition in songs))

    @property
    def idle_before(self) -> datetime:
        """Whoever was last seen before this has gone away."""
        return timezone.now() - timedelta(minutes=self.lease_minutes)

    @property
    def gold_given(self) -> int:
        return min(self.gold_each, self.songs(Use.GOLD).count())

    @property
    def most_songs(self) -> int:
        """What a participant is told to expect: the quota, or all the songs if there are fewer."""
        return min(self.quota, self.songs(Use.WORK).order_by()[: self.quota].count() + self.gold_given)

    @property
    def wanted(self) -> Case:
        """How many annotations an entry should have: one more at a time while those that it has disagree."""
        unsettled = Q(done__gte=self.per_song, done__lt=self.most_per_song or 0, agreement__lt=self.agreement_goal)
        return Case(When(unsettled, then=F("done") + 1), default=self.per_song, output_field=models.IntegerField())

    def references(self) -> AnnotationQuerySet:
        """What gold and practice songs are scored against: no algorithm's or participant's work, and none returned."""
        crowd = Membership.objects.filter(project=self.project_id, assigned_only=True).values("user")
        readings = Annotation.objects.counted().filter(song__project=self.project_id)
        return readings.exclude(kind=Kind.ALGORITHM).exclude(author__in=crowd).exclude(RETURNED)

    @transaction.atomic
    def use_songs(self, songs: Collection[Song], use: str, *, by: User | None) -> None:
        self.lock()
        if use in (Use.GOLD, Use.PRACTICE):
            self._check_references(songs, use)
        if use == Use.PRACTICE:
            self.entries.filter(use=use).update(use=Use.UNUSED)
        entries = [CampaignEntry(campaign=self, song=song, use=use) for song in songs]
        CampaignEntry.objects.bulk_create(
            entries, update_conflicts=True, unique_fields=["campaign", "song"], update_fields=["use", "seen_version"]
        )
        self._request_proposals()
        Activity.record(self.project, by, f"changed the songs of the campaign “{self}”")

    def _check_references(self, songs: Collection[Song], use: str) -> None:
        if self.for_team:
            raise InputError("members can see the project’s songs, so their campaigns have no gold or practice songs")
        if use == Use.PRACTICE and len(songs) != 1:
            raise InputError("choose one practice song")
        known = set(self.references().values_list("song", flat=True))
        clashing = set(self._clashing(use).values_list("song", flat=True))
        for song in songs:
            if song.pk in clashing:
                raise InputError(f"'{song}' cannot be both gold and for practice, since practice shows its reference")
            if song.pk not in known:
                raise InputError(f"'{song}' has no reference; annotate it, or import an annotation, first")
            if not song.playable:
                raise InputError(f"'{song}' has no playable audio")

    def _clashing(self, use: str) -> models.QuerySet[CampaignEntry]:
        entries, elsewhere = CampaignEntry.objects.filter(campaign__project=self.project_id), ~Q(campaign=self)
        if use == Use.PRACTICE:
            return entries.filter(elsewhere, use=Use.GOLD, campaign__is_open=True)
        shown = Q(assignments__practice=True, assignments__participant__previewer=None)
        return entries.filter((elsewhere & Q(use=Use.PRACTICE)) | shown)


class Consent(models.Model):
    """One version of a campaign's consent text, as people agreed to it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="consents", db_index=False)
    version = models.PositiveIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["campaign", "version"], name="one_consent_version")]


class CampaignEntry(models.Model):
    """A song in a campaign. `done` and `agreement` stand for the song's readings at `seen_version`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="entries", db_index=False)
    song = models.ForeignKey(Song, models.CASCADE, related_name="campaign_entries")
    use = models.CharField(max_length=10, choices=Use, default=Use.WORK)
    done = models.PositiveIntegerField(default=0)
    agreement = models.FloatField(null=True)
    seen_version = models.IntegerField(default=-1)

    class Meta:
        db_table = "annotator_entry"
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["campaign", "song"], name="one_entry")]
        indexes = [models.Index(fields=["campaign", "use"])]


def _link_secret() -> str:
    return secrets.token_urlsafe(16)


class CampaignLink(models.Model):
    """A way in. Once it stops admitting people, those who have joined can still come back through it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="links")
    secret = models.CharField(max_length=32, unique=True, default=_link_secret)
    max_uses = models.PositiveIntegerField(null=True)
    uses = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(null=True)
    revoked = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("join", args=[self.secret])

    @classmethod
    def issue(
        cls, campaign: Campaign, *, by: User | None, max_uses: int | None = None, days: int | None = None
    ) -> CampaignLink:
        if campaign.for_team:
            raise InputError("a campaign for members needs no link; they find their songs under “My songs”")
        Activity.record(campaign.project, by, f"made a link to the campaign “{campaign}”")
        return campaign.links.create(max_uses=max_uses, expires_at=timezone.now() + timedelta(days) if days else None)

    @property
    def refusal(self) -> str:
        """Why the link admits nobody new, or nothing if it does."""
        if self.revoked:
            return "revoked"
        if self.expires_at and self.expires_at <= timezone.now():
            return "expired"
        return "used up" if self.max_uses is not None and self.uses >= self.max_uses else ""

    def revoke(self, *, by: User | None) -> None:
        self.revoked = True
        self.save(update_fields=["revoked"])
        Activity.record(self.campaign.project, by, f"revoked a link to the campaign “{self.campaign}”")
