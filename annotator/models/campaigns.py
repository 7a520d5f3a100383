"""Campaigns: their terms, their songs and the links that people join by."""

from __future__ import annotations

import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator, URLValidator
from django.db import models, transaction
from django.db.models import Case, F, Q, When
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from annotator.models.accounts import User
from annotator.models.activity import Activity
from annotator.models.annotations import Annotation, AnnotationQuerySet, Kind
from annotator.models.projects import Membership, Project
from annotator.models.songs import AudioState, Song

#: The aids that a study can give, withhold, or assign at random.
FACTORS = ("proposal", "waveform", "snapping")
MAX_QUESTIONS, MAX_CHOICES, MAX_QUESTION = 30, 30, 300
USUAL_SONGS, NO_LIMIT = 8, 1_000_000

DEFAULT_CONSENT = (
    "You will listen to songs and mark where their parts begin. We store your marks, your answers to any questions, "
    "how long you work and how much you listen to, and the id that your platform gives us, if any. Some of your work "
    "is compared with other people’s to check its quality.\n\n"
    "Your marks may be published under a random pseudonym. Taking part is voluntary: you can stop at any time, and "
    "you can withdraw your data from the study’s page."
)


class Source(models.TextChoices):
    LINK = "link", "Anyone with the link"
    PROLIFIC = "prolific", "Prolific"
    GENERIC = "generic", "Another platform"
    TEAM = "team", "The project’s members"


class Switch(models.TextChoices):
    OFF = "off", "Nobody"
    ON = "on", "Everyone"
    RANDOM = "random", "Half, at random"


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


def _between(least: float, most: float) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def _word(title: str, help_text: str, default: str = "") -> models.CharField:
    plain = RegexValidator(r"\A[\w.-]*\Z", "Use only letters, digits, full stops, hyphens and underscores.")
    return models.CharField(title, max_length=64, blank=True, default=default, validators=[plain], help_text=help_text)


class Campaign(models.Model):
    """A request for several independent annotations of each of some songs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="campaigns")
    name = models.CharField(max_length=200, help_text="Participants see it.")
    source = models.CharField("Who takes part", max_length=10, choices=Source, default=Source.LINK)
    is_open = models.BooleanField(default=True, help_text="A closed campaign admits nobody and hands out no songs.")

    per_song = models.PositiveIntegerField("Annotations of each song", default=3, validators=_between(1, 1000))
    most_per_song = models.PositiveIntegerField(
        "Where they disagree, up to",
        null=True,
        blank=True,
        validators=_between(2, 1000),
        help_text="Leave empty to ask for no more.",
    )
    agreement_goal = models.FloatField(
        "Disagreeing means under", default=0.6, validators=_between(0, 1), help_text="Agreement, from 0 to 1."
    )
    songs_each = models.PositiveIntegerField(
        "Songs for each person",
        null=True,
        blank=True,
        validators=_between(1, NO_LIMIT),
        help_text=f"At most. Empty means {USUAL_SONGS}, or no limit for members.",
    )
    gold_each = models.PositiveIntegerField(
        "Gold songs among them", default=3, validators=_between(0, 100), help_text="If the campaign has that many."
    )
    lease_minutes = models.PositiveIntegerField(
        "Minutes a song is held", default=60, validators=_between(1, 525_600), help_text="After the last edit."
    )
    crowd = models.BooleanField("Use the simple editor: four large controls, one level", default=True)

    proposal = models.CharField("Shown the engine’s proposal", max_length=6, choices=Switch, default=Switch.OFF)
    waveform = models.CharField("Shown the waveform", max_length=6, choices=Switch, default=Switch.ON)
    snapping = models.CharField("Given snapping to the beat", max_length=6, choices=Switch, default=Switch.ON)

    consent = models.TextField(
        "Consent text",
        max_length=50_000,
        default=DEFAULT_CONSENT,
        help_text="Add who you are and how to reach you. Each change makes a new version.",
    )
    questions = models.JSONField(default=list, blank=True, validators=[validate_questions])

    id_parameter = _word("Id parameter", "The name under which the platform puts a person’s id in the link.", "id")
    session_parameter = _word("Session parameter", "If the platform sends one, people can resume on any device.")
    study_id = _word("Prolific study id", "If given, arrivals from any other study are refused.")
    secured = models.BooleanField("Require Prolific’s secured URL", default=False)
    completion_code = _word("Completion code", "Prolific gives you one. Otherwise, leave empty for a code per person.")
    return_code = _word("Code for leaving early", "Optional: for people who decline, or who find no song left.")
    return_url = models.CharField(
        "Return address",
        max_length=1000,
        blank=True,
        validators=[URLValidator(["https", "http"])],
        help_text="Optional: where people go when they finish. {id} and {code} are filled in.",
    )
    bonus_per_song = models.DecimalField(
        max_digits=6, decimal_places=2, default=0, validators=[MinValueValidator(0)], help_text="For the payment file."
    )

    withdrawals = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("campaign", args=[self.project.slug, self.pk])

    @property
    def for_team(self) -> bool:
        return self.source == Source.TEAM

    @property
    def quota(self) -> int:
        """The most songs that one person does, gold songs included."""
        return self.songs_each or (NO_LIMIT if self.for_team else USUAL_SONGS)

    @property
    def randomised(self) -> list[str]:
        return [factor for factor in FACTORS if getattr(self, factor) == Switch.RANDOM]

    @property
    def fixed_terms(self) -> tuple[str, ...]:
        """The fields that cannot change any more, because people have joined under them."""
        return ("source", *FACTORS) if self.pk and self.participants.exists() else ()

    def clean(self) -> None:
        stored = Campaign.objects.filter(pk=self.pk).first()
        changed = [name for name in self.fixed_terms if getattr(self, name) != getattr(stored, name)]
        errors = dict.fromkeys(changed, "People have joined, so this cannot change; start another campaign.")
        if self.most_per_song and not 2 <= self.per_song < self.most_per_song:
            errors["most_per_song"] = "Ask for at least two annotations at first, and for more than that here."
        if not self.for_team and (self.gold_each == 1 or self.gold_each >= self.quota):
            errors["gold_each"] = "Give none, or at least two and fewer than each person’s songs."
        if self.source == Source.PROLIFIC and not self.completion_code:
            errors["completion_code"] = "Copy the completion code from your Prolific study."
        if self.source == Source.PROLIFIC and self.secured and not self.study_id:
            errors["study_id"] = "Give the study’s id: Prolific signs the links of other people’s studies too."
        if self.source == Source.GENERIC and not self.id_parameter:
            errors["id_parameter"] = "Name the parameter that holds a person’s id."
        if errors:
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

    @transaction.atomic
    def start(self, *, by: User | None, all_songs: bool = True) -> Campaign:
        """Store a new campaign, with a first link unless it is for members."""
        self.store(by=by)
        if all_songs:
            Entry.objects.bulk_create(Entry(campaign=self, song=song) for song in self.project.songs.order_by("pk"))
        if not self.for_team:
            self.links.create()
        return self

    @transaction.atomic
    def discard(self, *, by: User | None) -> None:
        self.lock()
        if self.participants.exists():
            raise InputError("people have joined this campaign, so it can be closed but not deleted")
        Activity.record(self.project, by, f"deleted the campaign “{self}”")
        self.delete()

    def lock(self) -> None:
        """Wait, inside a transaction, for whoever else is admitting people or handing out this campaign's songs."""
        rows = Campaign.objects.select_for_update(no_key=True).filter(pk=self.pk)
        self.withdrawals = rows.values_list("withdrawals", flat=True).get()

    def songs(self, use: str) -> models.QuerySet[Entry]:
        """The entries that can be handed out. Outside the team, that takes playable audio."""
        entries = self.entries.filter(use=use, song__deleted_at=None)
        return entries if self.for_team else entries.filter(song__audio__state=AudioState.READY)

    @property
    def wanted(self) -> Case:
        """How many annotations an entry should have: one more at a time while those that it has disagree."""
        unsettled = Q(done__gte=self.per_song, done__lt=self.most_per_song or 0, agreement__lt=self.agreement_goal)
        return Case(When(unsettled, then=F("done") + 1), default=self.per_song, output_field=models.IntegerField())

    def references(self) -> AnnotationQuerySet:
        """What gold and practice songs are scored against: neither an algorithm's work nor any participant's."""
        crowd = Membership.objects.filter(project=self.project_id, assigned_only=True).values("user")
        readings = Annotation.objects.counted().filter(song__project=self.project_id)
        return readings.exclude(kind=Kind.ALGORITHM).exclude(author__in=crowd)

    @transaction.atomic
    def use_songs(self, songs: Collection[Song], use: str, *, by: User | None) -> None:
        self.lock()
        if use in (Use.GOLD, Use.PRACTICE):
            self._check_references(songs, use)
        if use == Use.PRACTICE:
            self.entries.filter(use=use).update(use=Use.UNUSED)
        entries = [Entry(campaign=self, song=song, use=use) for song in songs]
        Entry.objects.bulk_create(
            entries, update_conflicts=True, unique_fields=["campaign", "song"], update_fields=["use", "seen_version"]
        )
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

    def _clashing(self, use: str) -> models.QuerySet[Entry]:
        entries, elsewhere = Entry.objects.filter(campaign__project=self.project_id), ~Q(campaign=self)
        if use == Use.PRACTICE:
            return entries.filter(elsewhere, use=Use.GOLD, campaign__is_open=True)
        return entries.filter((elsewhere & Q(use=Use.PRACTICE)) | Q(assignments__practice=True))


class Consent(models.Model):
    """One version of a campaign's consent text, as people agreed to it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="consents", db_index=False)
    version = models.PositiveIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["campaign", "version"], name="one_consent_version")]


class Entry(models.Model):
    """A song in a campaign. `done` and `agreement` stand for the song's readings at `seen_version`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="entries", db_index=False)
    song = models.ForeignKey(Song, models.CASCADE, related_name="campaign_entries")
    use = models.CharField(max_length=10, choices=Use, default=Use.WORK)
    done = models.PositiveIntegerField(default=0)
    agreement = models.FloatField(null=True)
    seen_version = models.IntegerField(default=-1)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["campaign", "song"], name="one_entry")]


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
