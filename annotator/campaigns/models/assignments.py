"""Leases on a song's slots.

Songs are handed out under the campaign's lock, and unique constraints hold the same rules: one holder for each slot,
and one assignment of a song for each person. Work counts once its annotation is
submitted, whether or not it still holds a slot, and `settle` catches up with the songs whose readings have changed.
"""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from typing import Any

from django.db import models, transaction
from django.db.models import Exists, F, Func, OuterRef, Q, Subquery
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from analysis.structure import Structure
from annotator.accounts.models import User
from annotator.annotations import proposers
from annotator.annotations.carrying import Outcome, carried, holding
from annotator.annotations.models import Annotation, Exposure, Kind, Revision, proposal_of
from annotator.annotations.recordings import Recordings
from annotator.campaigns.models.campaigns import Campaign, CampaignEntry, Use
from annotator.campaigns.models.participants import MAX_REASON, Decision, Participant
from annotator.campaigns.models.receipts import record
from annotator.campaigns.models.terms import Recruitment
from annotator.learning.sureness import Sureness
from annotator.projects.models import Activity, Membership, Role
from annotator.songs.models import Song

#: Songs that are tried first for the next one to hand out.
STRETCH = 200


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def submitted(self) -> AssignmentQuerySet:
        return self.filter(annotation__submitted__isnull=False)

    def counted(self) -> AssignmentQuerySet:
        return self.submitted().filter(annotation__excluded=False, practice=False)

    def waiting(self) -> AssignmentQuerySet:
        """Those that their holders can still do, on time or late."""
        can = self.filter(annotation__submitted=None, given_back=False, entry__song__deleted_at=None)
        return can.filter(Q(annotation__excluded=False) | Q(practice=True) | Q(participant__previewer__isnull=False))

    def touched_since(self, time: datetime) -> AssignmentQuerySet:
        return self.filter(Q(leased_at__gte=time) | Q(annotation__head__created_at__gte=time))

    def in_progress(self, campaign: Campaign) -> AssignmentQuerySet:
        """Those of the campaign that someone is at work on, gold and practice songs included."""
        held = self.filter(participant__campaign=campaign, participant__previewer=None).waiting()
        present = held.filter(participant__member__active=True).exclude(participant__member__role=Role.VIEWER)
        present = present.exclude(participant__decision=Decision.EXCLUDED)
        return present.touched_since(campaign.idle_before) | present.filter(by_hand=True)

    def skipped(self) -> AssignmentQuerySet:
        return self.exclude(skip_reason="")

    def filling(self) -> AssignmentQuerySet:
        """Those that stand for one of the annotations that their song needs."""
        return self.filter(Q(slot__isnull=False) | Q(annotation__submitted__isnull=False), annotation__excluded=False)


class Assignment(models.Model):
    entry = models.ForeignKey(CampaignEntry, models.CASCADE, related_name="assignments", db_index=False)
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="assignments")
    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="assignments")
    slot = models.PositiveIntegerField(null=True, help_text="None once the lease is lost, and on gold or practice.")
    leased_at = models.DateTimeField(default=timezone.now)
    by_hand = models.BooleanField(default=False, help_text="Such a lease does not run out.")
    practice = models.BooleanField(default=False)
    gold = models.BooleanField(default=False, help_text="As it was handed out, whatever the song is used for now.")
    given_back = models.BooleanField(default=False)
    skip_reason = models.CharField(max_length=MAX_REASON, blank=True)
    proposal = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+", help_text="Shown or not.")
    measures = models.JSONField(default=dict)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["entry", "slot"], name="one_holder"),
            models.UniqueConstraint(fields=["entry", "participant"], name="one_assignment"),
        ]

    def get_absolute_url(self) -> str:
        if self.participant.member.assigned_only:
            return reverse("task", args=[self.pk])
        return reverse("editor", args=[self.annotation_id])

    @classmethod
    @transaction.atomic
    def lease(cls, participant: Participant) -> Assignment | None:
        """The next song: the one that they have not finished, or else a new one, or None if there is none for them."""
        campaign = participant.campaign
        settle(campaign)
        participant.refresh_from_db(fields=["decision", "completed_at"])
        if participant.excluded:
            return None
        if not campaign.for_team:
            unfinished = participant.assignments.filter(annotation__submitted=None)
            unfinished.filter(entry__song__deleted_at__isnull=False).update(given_back=True)
        if waiting := participant.assignments.waiting().first():
            waiting.renew()
            return waiting
        active = (campaign.is_open or participant.previewer_id) and not participant.completed_at
        if active and (entry := _choose(participant)):
            return cls._begin(entry, participant)
        if not campaign.for_team:
            participant.complete()
        return None

    @classmethod
    def next_for(cls, member: Membership) -> Assignment | None:
        """A team member's next song, from the oldest of the project's campaigns that has one."""
        for campaign in member.project.campaigns.filter(source=Recruitment.TEAM, is_open=True).order_by("pk"):
            if assignment := cls.lease(Participant.enrol(campaign, member)):
                return assignment
        return None

    @classmethod
    @transaction.atomic
    def hand_out(cls, campaign: Campaign, member: Membership, songs: Sequence[Song], *, by: User) -> list[Assignment]:
        """Assign songs to a team member, even beyond what the songs need. Those they have done are passed over."""
        if member.role == Role.VIEWER:
            raise InputError(f"{member.user} is a viewer, and viewers do not annotate")
        participant = Participant.enrol(campaign, member)
        if participant.excluded:
            raise InputError(f"{member.user} is excluded from this campaign")
        campaign.use_songs(songs, Use.WORK, by=by)
        settle(campaign, only=songs)
        done = member.user.annotations.filter(submitted__isnull=False).values("song")
        entries = campaign.entries.filter(song__in=songs).exclude(song__in=done).select_related("song__project")
        made = [cls._begin(entry, participant, by_hand=True) for entry in entries]
        Activity.record(campaign.project, by, f"assigned {len(made)} of the songs of “{campaign}” to {participant}")
        return made

    @classmethod
    def _begin(cls, entry: CampaignEntry, participant: Participant, *, by_hand: bool = False) -> Assignment:
        annotation = Annotation.begin(entry.song, participant.member.user)
        proposal = proposal_of(entry.song, participant.proposer)
        if proposal is None and participant.proposer:
            proposers.request(entry.song.project, participant.proposer, Song.objects.filter(pk=entry.song_id))
        practice = entry.use == Use.PRACTICE
        if practice or participant.previewer_id:
            Annotation.objects.filter(pk=annotation.pk).update(excluded=True)
            if annotation.submitted_id:
                entry.song.readings_changed()
        terms = {
            "annotation_id": annotation.pk,
            "slot": _free_slot(entry, participant) if entry.use == Use.WORK and not participant.previewer_id else None,
            "proposal_id": proposal and proposal.submitted_id,
            "practice": practice,
            "gold": entry.use == Use.GOLD,
            "by_hand": by_hand,
            "given_back": False,
        }
        if by_hand:
            return cls.objects.update_or_create(entry=entry, participant=participant, defaults=terms)[0]
        return cls.objects.create(entry=entry, participant=participant, **terms)

    def renew(self) -> None:
        """Start the lease again. If its slot was lost, `settle` gives it one before the song is next handed out."""
        self.leased_at = timezone.now()
        Assignment.objects.filter(pk=self.pk).update(leased_at=self.leased_at)

    def give_back(self) -> None:
        """Return the song to the pool. Any draft stays, and a member's counts if it is submitted after all."""
        Assignment.objects.filter(pk=self.pk).waiting().update(slot=None, given_back=True)

    @transaction.atomic
    def skip(self, reason: str) -> None:
        """Give the song back with a `reason` for the organiser. It is not one of the person's songs any more."""
        self.participant.campaign.lock()
        self.renew()
        if Annotation.objects.filter(pk=self.annotation_id, submitted__isnull=False).exists():
            raise InputError("this song has been submitted, and cannot be skipped")
        Assignment.objects.filter(pk=self.pk, given_back=False).update(slot=None, given_back=True, skip_reason=reason)

    def shown_proposal(self) -> Revision | None:
        """The proposal as it was when the song was handed out, or as soon after as there was one."""
        if self.proposal is None and (proposal := proposal_of(self.entry.song, self.participant.proposer)):
            self.proposal = proposal.submitted
            self.save(update_fields=["proposal"])
        return self.proposal

    def _go_on(self) -> None:
        """Any sign of work keeps the lease."""
        self.leased_at = timezone.now()
        if not Assignment.objects.filter(pk=self.pk, given_back=False).update(leased_at=self.leased_at):
            raise InputError("this song is no longer one of yours; leave the editor to go on")

    @transaction.atomic
    def note_effort(self, **effort: Any) -> None:
        """Take what `Annotation.note_effort` takes, until the song is submitted."""
        self._go_on()
        if not self.annotation.submitted_id:
            self.annotation.note_effort(**effort)

    @transaction.atomic
    def revise(self, structure: Structure, *, base: int, **effort: Any) -> Revision:
        """Save a participant's draft. What they have submitted is final."""
        self._go_on()
        annotation = self.annotation
        annotation.refresh_from_db(fields=["submitted"])
        if annotation.submitted:
            if annotation.submitted.structure != structure:
                raise InputError("this song has been submitted, and cannot be changed")
            return annotation.submitted
        duration = self.entry.song.duration
        # Work on audio that has been replaced is answered with its place in the new audio.
        overruns = duration and structure.end > duration + 1
        if overruns and not Recordings.of(annotation.song_id).since(effort.get("audio", self.entry.song.recording)):
            raise InputError("the annotation runs past the end of the song")
        return annotation.revise(structure, base=base, by=self.participant.member.user, **effort)

    @transaction.atomic
    def submit(self, *, base: int) -> Revision:
        """Make revision number `base` final, write its receipt, and end the person's part if it was their last song."""
        participant = self.participant
        campaign = participant.campaign
        campaign.lock()
        self._go_on()
        revision = self.annotation.submit(base=base, by=participant.member.user)
        record(campaign, Assignment.objects.filter(pk=self.pk))
        if participant.songs_done >= campaign.quota:
            participant.complete()
        return revision


@receiver(holding)
def _proposals_handed_out(annotations: list[int], **_: Any) -> list[int]:
    return list(Assignment.objects.filter(proposal__annotation__in=annotations).values_list("proposal", flat=True))


@receiver(carried)
def _follow_proposals(outcome: Outcome, **_: Any) -> None:
    for old, new in outcome.pairs:
        if old.annotation.kind == Kind.ALGORITHM:
            Assignment.objects.filter(proposal=old).update(proposal=new)


@receiver(pre_delete, sender=Song)
def _write_receipts_in_time(instance: Song, **_: Any) -> None:
    """Members submit in the ordinary editor, so their receipts wait until someone looks at the campaign."""
    for campaign in Campaign.objects.filter(source=Recruitment.TEAM, entries__song=instance, project__deleted_at=None):
        record(campaign, Assignment.objects.filter(entry__song=instance))


def _free_slot(entry: CampaignEntry, participant: Participant) -> int:
    taken = set(entry.assignments.exclude(participant=participant).values_list("slot", flat=True))
    return next(slot for slot in count() if slot not in taken)


def with_room(campaign: Campaign, entries: models.QuerySet[CampaignEntry]) -> models.QuerySet[Any]:
    """Adds `wanted`, `filled` (submitted or leased) and `room`, which is their difference."""
    filling = Assignment.objects.filter(entry=OuterRef("pk")).filling().order_by()
    filled = Subquery(filling.values(n=Func("pk", function="COUNT", output_field=models.IntegerField())))
    return entries.annotate(wanted=campaign.wanted, filled=filled).annotate(room=F("wanted") - F("filled"))


def open_entries(campaign: Campaign) -> models.QuerySet[CampaignEntry]:
    return with_room(campaign, campaign.songs(Use.WORK).filter(done__lt=campaign.wanted)).filter(Q(room__gt=0))


def has_room(campaign: Campaign, platform_id: str = "") -> bool:
    """Whether a newcomer with this id, if any, would get a song, counting those that others have abandoned."""
    settle(campaign)
    return _unheard(open_entries(campaign), campaign, platform_id).exists()


def _untouched(ranked: models.QuerySet[Any], campaign: Campaign) -> CampaignEntry | None:
    """A song that none could rank above, from a random stretch of a large campaign. It saves ranking them all."""
    ids = campaign.entries.order_by("song_id").values_list("song", flat=True)
    if not ids[STRETCH:].exists():
        return None
    start = ids[0] + secrets.randbelow(ids.reverse()[0] - ids[0])
    stretch = list(ids.filter(song__gte=start)[:STRETCH])
    return ranked.filter(song__in=stretch, seen=False, room__gte=campaign.per_song).first()


def _choose(participant: Participant) -> CampaignEntry | None:
    """The practice song first. Then gold songs fall at random places among the others."""
    campaign = participant.campaign
    had = participant.songs_had
    left = campaign.quota - len(had)
    if left <= 0 or participant.skips_left <= 0:
        return None

    def new(entries: models.QuerySet[CampaignEntry]) -> models.QuerySet[CampaignEntry]:
        return _unheard(entries, campaign, participant.platform_id, participant.member).select_related("song__project")

    offered = with_room(campaign, campaign.songs(Use.WORK)) if participant.previewer_id else open_entries(campaign)
    seen = Exists(Exposure.objects.filter(user=participant.member.user_id, song=OuterRef("song")))
    ranked = new(offered).annotate(seen=seen).order_by("seen", F("room").desc(), "?")
    if campaign.least_sure_first:
        ranked = ranked.order_by("seen", Sureness.ordering(campaign.project, campaign.proposer, offered), "?")
    work = (not campaign.least_sure_first and _untouched(ranked, campaign)) or ranked.first()
    if not had and not participant.assignments.exists() and (practice := campaign.songs(Use.PRACTICE).first()):
        return practice if work else None
    gold = list(new(campaign.songs(Use.GOLD)).order_by("?")[: max(campaign.gold_each - sum(had), 0)])
    if work is None:
        return gold[0] if gold and had else None
    return gold[0] if secrets.randbelow(left) < len(gold) else work


def _unheard(
    entries: models.QuerySet[CampaignEntry], campaign: Campaign, platform_id: str, member: Membership | None = None
) -> models.QuerySet[CampaignEntry]:
    """Leaves out what the person has had in any campaign of the project, under this platform id or this account."""
    had = Assignment.objects.values("entry__song")
    if platform_id:
        alike = Participant.objects.filter(campaign__project=campaign.project_id, campaign__source=campaign.source)
        entries = entries.exclude(song__in=had.filter(participant__in=alike.filter(platform_id=platform_id)))
    if member:
        done = Annotation.objects.filter(author=member.user_id, submitted__isnull=False).values("song")
        entries = entries.exclude(song__in=had.filter(participant__member=member)).exclude(song__in=done)
    return entries


@transaction.atomic
def settle(campaign: Campaign, *, only: Sequence[Song] | None = None) -> None:
    """Give a slot to those at work and to no one else, and recount the changed songs, or `only` some of them."""
    campaign.lock()
    at_work = Assignment.objects.in_progress(campaign)
    held = Assignment.objects.filter(participant__campaign=campaign, slot__isnull=False)
    lost = (Q(annotation__submitted=None) & ~Q(pk__in=at_work.values("pk"))) | Q(annotation__excluded=True)
    held.filter(lost).update(slot=None)
    for back in at_work.filter(slot=None, entry__use=Use.WORK, practice=False).select_related("entry", "participant"):
        back.slot = _free_slot(back.entry, back.participant)
        back.save(update_fields=["slot"])
    versions = _stale(campaign, campaign.entries.all() if only is None else campaign.entries.filter(song__in=only))
    for start in range(0, len(versions), 500):
        _recount(campaign, dict(versions[start : start + 500]))


def _stale(campaign: Campaign, entries: models.QuerySet[CampaignEntry]) -> list[tuple[int, int]]:
    """The `entries` to recount, with their songs' versions. One that has no work, and had none, is not looked at."""
    worked_on = [Q(pk__in=Assignment.objects.filter(participant__campaign=campaign).values("entry")), Q(done__gt=0)]
    if _adopts(campaign):
        worked_on.append(Q(song__in=Annotation.objects.filter(author__isnull=False).values("song")))
    stale = entries.filter(use=Use.WORK).exclude(seen_version=F("song__readings_version")).order_by()
    first, *others = (stale.filter(condition).values_list("pk", "song__readings_version") for condition in worked_on)
    return sorted(first.union(*others))


def _adopts(campaign: Campaign) -> bool:
    return campaign.for_team and not campaign.randomised


def _recount(campaign: Campaign, versions: dict[int, int]) -> None:
    from analysis.metrics import Protocol
    from analysis.study.agreement import song_agreements

    if _adopts(campaign):
        _adopt(campaign, list(versions))
    readings = defaultdict(list)
    for pk, data in (
        Assignment.objects.filter(entry__in=versions).counted().values_list("entry", "annotation__submitted__data")
    ):
        readings[pk].append(Structure.from_dict(data))
    outcomes = defaultdict(list)
    protocol = Protocol(scheme=campaign.project.scheme)
    agreements = song_agreements([readings[pk] for pk in versions], protocol)
    for (pk, version), agreement in zip(versions.items(), agreements, strict=True):
        outcomes[version, len(readings[pk]), agreement].append(pk)
    for (version, done, agreement), pks in outcomes.items():
        CampaignEntry.objects.filter(pk__in=pks).update(seen_version=version, done=done, agreement=agreement)


def _adopt(campaign: Campaign, entries: list[int]) -> None:
    """Count what members annotated independently without being asked, so that nobody is asked for it again."""
    members = {member.user_id: member for member in campaign.project.members()}
    work = Annotation.objects.counted().with_independent().filter(kind=Kind.HUMAN, author__in=members)
    unasked = work.exclude(assignments__entry__campaign=campaign).filter(song__campaign_entries__in=entries)
    rows = list(unasked.values_list("pk", "author", "song__campaign_entries"))
    people = {author: Participant.enrol(campaign, members[author]) for author in {row[1] for row in rows}}
    Assignment.objects.bulk_create(
        Assignment(entry_id=entry, participant=people[author], annotation_id=pk)
        for pk, author, entry in rows
        if not people[author].excluded
    )
