"""The people in a campaign: joining, their study conditions, the organiser's decision, and withdrawal."""

from __future__ import annotations

import secrets
from collections import Counter
from datetime import timedelta
from itertools import product
from typing import Any, ClassVar, NamedTuple

from django.db import models, transaction
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from analysis.errors import InputError
from annotator.accounts.models import User
from annotator.agreement.models.reports import Report
from annotator.annotations.models import Annotation
from annotator.campaigns.models.campaigns import Campaign, CampaignLink, Consent
from annotator.campaigns.models.terms import FACTORS, Switch
from annotator.curation.models.consensus import WITHDRAWN, Consensus
from annotator.curation.models.outlines import SongLabels
from annotator.imports.models.findings import Findings
from annotator.projects.models import Activity, Membership, Role
from annotator.releases.models import Release
from annotator.songs.models import Song

MAX_ID = 128
MAX_REASON = 500
BEEPS = range(2, 7)
PREVIEW_KEPT = timedelta(days=1)

_SETTINGS = {Switch.OFF: [False], Switch.ON: [True], Switch.RANDOM: [False, True]}


class Arrival(NamedTuple):
    """Who a platform says has come. Unless it is `verified` by a signature, anyone could have typed it.

    `key` is drawn when the consent form is shown, so that sending the form twice makes one participant.
    """

    platform_id: str = ""
    platform_session: str = ""
    verified: bool = False
    key: str = ""

    def keyed(self) -> Arrival:
        return self._replace(key=_key())


class Decision(models.TextChoices):
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    EXCLUDED = "excluded"


def _beeps() -> int:
    return secrets.choice(BEEPS)


def _key() -> str:
    return secrets.token_urlsafe(24)


def _code() -> str:
    return secrets.token_hex(5).upper()


def _conditions(campaign: Campaign) -> dict[str, Any]:
    """At random among the least filled combinations, so that the groups stay within one person of each other."""
    fields = (*FACTORS, "proposer")
    cells = list(product(*(_SETTINGS[getattr(campaign, factor)] for factor in FACTORS), campaign.proposers or [""]))
    filled = Counter(campaign.participants.values_list(*fields)) if len(cells) > 1 else Counter()
    fewest = min(filled[cell] for cell in cells)
    return dict(zip(fields, secrets.choice([cell for cell in cells if filled[cell] == fewest]), strict=True))


class ParticipantManager(models.Manager["Participant"]):
    """Leaves out previews, so that they count for nothing wherever participants are listed or counted."""

    def get_queryset(self) -> models.QuerySet[Participant]:
        return super().get_queryset().filter(previewer=None)


class Participant(models.Model):
    """Someone who came by a link has an account only to be an author: it has no password, and is never logged in."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="participants", db_index=False)
    member = models.ForeignKey(Membership, models.CASCADE, related_name="participations")
    link = models.ForeignKey(CampaignLink, models.SET_NULL, null=True, related_name="+")
    previewer = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="Who is trying it out.")
    key = models.CharField(max_length=32, unique=True, default=_key, help_text="The secret in their personal link.")
    code = models.CharField(max_length=10, default=_code, help_text="Theirs, if the campaign has no completion code.")
    platform_id = models.CharField(max_length=MAX_ID, blank=True)
    platform_session = models.CharField(max_length=MAX_ID, blank=True)
    consent = models.ForeignKey(Consent, models.CASCADE, null=True, related_name="+")
    answers = models.JSONField(null=True)
    beeps = models.PositiveSmallIntegerField(default=_beeps, help_text="What the sound check plays; 0 once passed.")
    proposal = models.BooleanField()
    waveform = models.BooleanField()
    snapping = models.BooleanField()
    proposer = models.CharField(max_length=255, blank=True, help_text="Empty for the project's.")
    decision = models.CharField(max_length=10, choices=Decision, default=Decision.UNDECIDED)
    note = models.CharField(max_length=MAX_REASON, blank=True, help_text="The reason for the decision.")
    set_aside = models.JSONField(default=list, help_text="The annotations that excluding this person took out.")
    joined_at = models.DateTimeField(auto_now_add=True)
    completed_at = models.DateTimeField(null=True)
    completion_code = models.CharField(max_length=64, blank=True, help_text="The code that they got on finishing.")
    gold_due = models.PositiveIntegerField(
        null=True, help_text="On finishing, the gold songs that they should have had."
    )

    objects: ClassVar[ParticipantManager] = ParticipantManager()
    with_previews: ClassVar[models.Manager[Participant]] = models.Manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "member"], name="one_participation"),
            models.UniqueConstraint(
                fields=["campaign", "platform_id"], condition=~Q(platform_id=""), name="one_platform_id"
            ),
        ]

    def __str__(self) -> str:
        return self.member.pseudonym

    def get_absolute_url(self) -> str:
        return reverse("participant", args=[self.campaign.project.slug, self.campaign_id, self.pk])

    @property
    def resume_path(self) -> str:
        return reverse("resume", args=[self.key])

    @classmethod
    def returning(cls, campaign: Campaign, arrival: Arrival) -> Participant | None:
        """Whoever joined with this id before. An id alone may be known to others, so it opens nothing."""
        if same_form := campaign.participants.filter(key=arrival.key).first():
            return same_form
        known = campaign.participants.exclude(platform_id="").filter(platform_id=arrival.platform_id).first()
        if known is None or arrival.verified:
            return known
        if known.platform_session and constant_time_compare(known.platform_session, arrival.platform_session):
            return known
        raise InputError(
            "this id has begun the study in another browser; go on there, or use your personal link, "
            "which the organiser can send you"
        )

    @classmethod
    @transaction.atomic
    def join(cls, link: CampaignLink, arrival: Arrival, consent: Consent) -> Participant:
        campaign = link.campaign
        campaign.lock()
        if known := cls.returning(campaign, arrival):
            return known
        link.refresh_from_db(fields=["uses", "revoked"])
        if link.refusal or not campaign.is_open:
            raise InputError("this study is no longer taking new participants")
        campaign.links.filter(pk=link.pk).update(uses=F("uses") + 1)
        return cls._visitor(
            campaign,
            link=link,
            key=arrival.key or _key(),
            platform_id=arrival.platform_id,
            platform_session=arrival.platform_session,
            consent=consent,
        )

    @classmethod
    def _visitor(cls, campaign: Campaign, **fields: Any) -> Participant:
        user = User.objects.create_user(f"participant-{secrets.token_hex(8)}")
        member = campaign.project.admit(user, Role.ANNOTATOR, assigned_only=True)
        return campaign.participants.create(member=member, **fields, **_conditions(campaign))

    @classmethod
    @transaction.atomic
    def preview(cls, campaign: Campaign, *, by: User) -> Participant:
        """A stand-in with which `by` goes through the campaign, in place of their last one. It counts for nothing."""
        if campaign.for_team:
            raise InputError("members work in the ordinary editor, so their campaigns have no preview")
        campaign.lock()
        cls.end_previews(campaign, of=by)
        return cls._visitor(campaign, previewer=by)

    @classmethod
    def end_previews(cls, campaign: Campaign, *, of: User | None = None) -> None:
        """Delete the campaign's old previews, and that of the user `of`."""
        ended = Q(joined_at__lt=timezone.now() - PREVIEW_KEPT) | Q(previewer=of)
        for preview in cls.with_previews.filter(ended, campaign=campaign, previewer__isnull=False):
            preview.withdraw()

    @classmethod
    @transaction.atomic
    def enrol(cls, campaign: Campaign, member: Membership) -> Participant:
        """A team member's place in a campaign, made if need be."""
        if not campaign.for_team:
            raise InputError("this campaign is for people who join by its link, not for the project’s members")
        campaign.lock()
        known = campaign.participants.filter(member=member).first()
        return known or campaign.participants.create(member=member, beeps=0, **_conditions(campaign))

    @property
    def excluded(self) -> bool:
        return self.decision == Decision.EXCLUDED

    @property
    def _derived(self) -> Q:
        """Transfers of their work, and methods' groupings of their boundaries."""
        return Q(song__project=self.campaign.project_id, provenance__boundaries_of=str(self))

    @property
    def songs_had(self) -> list[bool]:
        """For each song that they have done or are on, whether it is gold. Songs since deleted for good count too."""
        kept = self.assignments.filter(practice=False, given_back=False).values_list("gold", flat=True)
        return [*kept, *self.receipts.filter(assignment=None).values_list("gold", flat=True)]

    @property
    def songs_done(self) -> int:
        submitted = self.assignments.filter(practice=False).submitted()
        return submitted.count() + self.receipts.filter(assignment=None).count()

    @property
    def skips_left(self) -> int:
        return self.campaign.most_skips - self.assignments.filter(practice=False).skipped().count()

    @property
    def step(self) -> str:
        """What comes before the songs, if anything does."""
        if self.previewer_id and self.consent_id is None:
            return "consent"
        if self.answers is None and self.campaign.questions and self.beeps:
            return "questions"
        return "sound" if self.beeps else ""

    def agree(self) -> None:
        """For a preview, which exists before its consent."""
        self.consent = self.campaign.consents.first()
        self.save(update_fields=["consent"])

    def answer(self, answers: dict[str, str]) -> None:
        self.answers = answers
        self.save(update_fields=["answers"])

    def check_sound(self, heard: int) -> bool:
        """A wrong count draws a new one, so trying each in turn does not help."""
        self.beeps = 0 if self.beeps in (0, heard) else _beeps()
        self.save(update_fields=["beeps"])
        return not self.beeps

    def complete(self) -> None:
        """End their part and fix their code, provided that some work of theirs is stored and none is waiting."""
        self.refresh_from_db(fields=["decision", "completed_at", "completion_code"])
        waiting = self.assignments.filter(practice=False).waiting()
        if self.completed_at or self.excluded or not self.songs_done or waiting.exists():
            return
        self.completed_at = timezone.now()
        self.completion_code = "PREVIEW" if self.previewer_id else self.campaign.completion_code or self.code
        self.gold_due = max(self.campaign.gold_given, sum(self.songs_had))
        self.save(update_fields=["completed_at", "completion_code", "gold_due"])

    @transaction.atomic
    def decide(self, decision: str, *, by: User | None, note: str = "") -> None:
        """Excluding takes their work out of statistics and exports and reopens their songs. It can be undone."""
        self.campaign.lock()
        self.refresh_from_db(fields=["set_aside"])
        work = Annotation.objects.filter(Q(pk__in=self.assignments.values("annotation")) | self._derived)
        if decision == Decision.EXCLUDED:
            self.set_aside += work.filter(excluded=False).values_list("pk", flat=True)
        if self.set_aside:
            work.filter(pk__in=self.set_aside).update(excluded=decision == Decision.EXCLUDED)
            Song.with_deleted.filter(pk__in=work.values("song")).readings_changed()
        self.decision, self.note = decision, note
        self.set_aside = self.set_aside if self.excluded else []
        self.save(update_fields=["decision", "note", "set_aside"])
        Activity.record(self.campaign.project, by, f"marked {self} as {decision} in the campaign “{self.campaign}”")

    @transaction.atomic
    def withdraw(self) -> None:
        """Delete the person and all that they made. The campaign keeps only a count, and their link has room again."""
        if not self.member.assigned_only:
            raise InputError("a member’s work belongs to the project; exclude them instead")
        campaign, user = self.campaign, self.member.user
        campaign.lock()
        if not Participant.with_previews.filter(pk=self.pk).exists():
            return
        derived = list(Annotation.objects.filter(self._derived).values_list("pk", flat=True))
        work = Annotation.objects.filter(Q(author=user) | Q(pk__in=derived))
        songs = list(work.values_list("song", flat=True))
        if not self.previewer_id:
            self._forget_elsewhere(songs)
        work.delete()
        campaign.project.activity.filter(Q(actor=user) | Q(text__contains=str(self))).delete()
        user.delete()
        Song.with_deleted.filter(pk__in=songs).readings_changed()
        if self.previewer_id:
            return
        if self.link_id:
            campaign.links.filter(pk=self.link_id).update(uses=F("uses") - 1)
        Campaign.objects.filter(pk=campaign.pk).update(withdrawals=F("withdrawals") + 1)
        Activity.record(campaign.project, None, f"deleted a withdrawn participant’s data from “{campaign}”")

    def _forget_elsewhere(self, songs: list[int]) -> None:
        """Whatever quotes the person's work or pseudonym without a key to them."""
        project, name = self.campaign.project, str(self)
        Report.objects.forget(project, name)
        Consensus.forget(name, songs)
        Release.note_withdrawal(project, name)
        Findings.objects.filter(project=project).delete()
        SongLabels.objects.filter(song__in=songs).delete()
        project.runs.filter(boundaries_of=name).delete()
        project.repairs.filter(annotator=name).update(annotator=WITHDRAWN)
