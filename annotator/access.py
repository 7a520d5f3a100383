"""Who may see or change what, blinding included. Pages, API, audio and exports all fetch through this module.

What someone may not know of is a 404; what they can see but not do is a 403.

Someone who joined a campaign by its link is not logged in and is a member of nothing here. Their session names their
participation, which opens their own assignments and nothing else. They are never given a song's id or title, so
nothing but the music itself can tell them which songs are gold.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.sessions.backends.base import SessionBase
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from analysis.readings import TRANSFERRED
from annotator.annotations.models import Annotation, AnnotationQuerySet, Exposure, Kind, Revision
from annotator.campaigns.models.assignments import Assignment, AssignmentQuerySet
from annotator.campaigns.models.campaigns import Campaign, CampaignEntry, Use
from annotator.campaigns.models.participants import Participant
from annotator.campaigns.models.terms import Recruitment
from annotator.compiled import first_row
from annotator.jobs.models import Job
from annotator.learning.models import ProjectModel, ProjectModelQuerySet
from annotator.projects.models import Membership, Project, Role
from annotator.proposals.transfers import Transfer
from annotator.releases.models import Release
from annotator.rows import insert
from annotator.songs.models import Song, SongQuerySet

#: `request.user`. Anonymous visitors are members of nothing.
Visitor = Any

OWNERS = frozenset({Role.OWNER})
CURATORS = OWNERS | {Role.CURATOR}
#: Those who see everyone's submitted work and the statistics about it.
READERS = CURATORS | {Role.VIEWER}
#: Those who annotate.
WRITERS = CURATORS | {Role.ANNOTATOR}
MEMBERS = READERS | WRITERS


@dataclass(frozen=True)
class Aids:
    """What someone may be shown while annotating a song."""

    proposals: bool
    peers: bool
    waveform: bool = True
    snapping: bool = True
    #: Whose proposal, if a campaign says so.
    proposer: str = ""

    @property
    def continuation(self) -> bool:
        """Continuing is the default engine's help, so it would blur a study of a named proposer."""
        return self.proposals and not self.proposer


def memberships(user: Visitor, roles: Collection[str] = MEMBERS) -> QuerySet[Membership]:
    if not user.is_authenticated:
        return Membership.objects.none()
    return _memberships(user.pk).filter(role__in=roles)


def _memberships(user: Any) -> QuerySet[Membership]:
    return Membership.objects.filter(active=True, assigned_only=False, project__deleted_at=None, user=user)


@first_row
def _member(user: Any, project: Any) -> QuerySet[Membership]:
    return _memberships(user).filter(project=project).select_related("project")


@first_row
def _member_by_slug(user: Any, slug: Any) -> QuerySet[Membership]:
    return _memberships(user).filter(project__slug=slug).select_related("project")


def membership(user: Visitor, project: Project | str, roles: Collection[str] = MEMBERS) -> Membership:
    """The user's membership of a project, or of the project with that slug, if it has one of `roles`."""
    found = _member_by_slug(user.pk, project) if isinstance(project, str) else _member(user.pk, project.pk)
    if found is None:
        raise Http404("No such project.")
    if found.role not in roles:
        raise PermissionDenied(f"Your role in this project ({found.role}) does not allow this.")
    return found


def projects(user: Visitor, roles: Collection[str] = MEMBERS) -> QuerySet[Project]:
    return Project.objects.filter(pk__in=memberships(user, roles).values("project"))


def project(user: Visitor, slug: str, roles: Collection[str] = MEMBERS) -> Project:
    return membership(user, slug, roles).project


def songs(user: Visitor) -> SongQuerySet:
    return _songs(user.pk)


def _songs(user: Any) -> SongQuerySet:
    return Song.objects.filter(project__in=_memberships(user).values("project"))


@first_row
def _song(user: Any, pk: Any) -> SongQuerySet:
    return _songs(user).select_related("project", "audio").filter(pk=pk)


def song(user: Visitor, pk: int | str, roles: Collection[str] = MEMBERS) -> Song:
    if (found := _song(user.pk, int(pk))) is None:
        raise Http404("No such song.")
    if roles != MEMBERS:
        membership(user, found.project, roles)
    return found


def _under_study(user: Visitor, **condition: bool | str) -> QuerySet[CampaignEntry]:
    """The songs of the member's open campaigns, and any that they have yet to finish for a closed one."""
    taking_part = Participant.objects.filter(member__user=user, **condition)
    running = Q(campaign__in=taking_part.filter(campaign__is_open=True).values("campaign"), use=Use.WORK)
    unfinished = Assignment.objects.filter(participant__in=taking_part).waiting()
    return CampaignEntry.objects.filter(running | Q(pk__in=unfinished.values("entry")))


def aids(user: Visitor, song: Song) -> Aids:
    """A campaign's conditions override the project's settings. They bind a curator only until the song is submitted."""
    member = membership(user, song.project)
    reader = member.role in READERS
    if reader:
        studies = member.participations.filter(assignments__in=Assignment.objects.filter(entry__song=song).waiting())
    else:
        studies = member.participations.filter(campaign__in=_under_study(user).filter(song=song).values("campaign"))
    conditions = list(studies.values_list("proposal", "waveform", "snapping", "proposer"))
    if not conditions:
        return Aids(proposals=reader or song.project.show_proposals, peers=reader or song.project.show_peers)
    *switches, named = zip(*conditions, strict=True)
    proposals, waveform, snapping = map(all, switches)
    proposers = set(named) - {""}
    return Aids(proposals and len(proposers) < 2, reader, waveform, snapping, proposer=min(proposers, default=""))


def annotations(user: Visitor) -> AnnotationQuerySet:
    """Curators see all. Others see their own, and such submitted work as their role, project and campaigns allow."""
    if not user.is_authenticated:
        return Annotation.objects.none()
    mine = list(memberships(user).select_related("project"))
    shown = Q(song__project__in=[m.project_id for m in mine if m.role in READERS])
    if annotating := [m.project for m in mine if m.role not in READERS]:
        shown |= _shown_to_annotator(user, annotating)
    curated = Q(song__project__in=[m.project_id for m in mine if m.role in CURATORS])
    return Annotation.objects.filter(
        Q(author=user) | curated | (Q(submitted__isnull=False, excluded=False) & shown),
        song__project__in=[m.project_id for m in mine],
        song__deleted_at=None,
    )


def _shown_to_annotator(user: Visitor, projects: list[Project]) -> Q:
    studied = Q(song__in=_under_study(user).values("song"))
    blind = Q(song__in=_under_study(user, proposal=False).values("song"))
    for proposer in set(Participant.objects.filter(member__user=user).values_list("proposer", flat=True)) - {""}:
        blind |= Q(song__in=_under_study(user, proposer=proposer).values("song")) & ~Q(name=proposer)
    proposals = (studied | Q(song__project__in=[p for p in projects if p.show_proposals])) & ~blind
    peers = Q(song__project__in=[p for p in projects if p.show_peers]) & ~studied
    # An algorithm's grouping of someone's boundaries is both a proposal and that person's work.
    machine, alone = Q(kind=Kind.ALGORITHM), ~Q(provenance__has_key="boundaries_of")
    # A transfer also shows their work on another song. Its source's author has seen that anyway.
    carried = Transfer.objects.filter(proposal__isnull=False).values("proposal")
    theirs = peers & ~Q(pk__in=carried.filter(source__song__in=_under_study(user).values("song")))
    own = Q(pk__in=carried.filter(source__author=user)) & ~studied
    return (machine & proposals & (alone | theirs | own)) | (~machine & peers)


def annotation(user: Visitor, pk: int | str, roles: Collection[str] = MEMBERS) -> Annotation:
    found = get_object_or_404(annotations(user).select_related("song__project", "song__audio", "head"), pk=pk)
    if roles != MEMBERS:
        membership(user, found.song.project, roles)
    return found


def may_edit(member: Membership, annotation: Annotation) -> bool:
    """People edit their own reading, and curators a consensus. Nobody edits another person's."""
    if annotation.kind == Kind.CONSENSUS:
        return member.role in CURATORS
    return annotation.author_id == member.user_id and member.role in WRITERS


@first_row
def _to_edit(pk: Any) -> QuerySet[Annotation]:
    return Annotation.objects.filter(pk=pk, song__deleted_at=None).select_related("song", "head")


def editable(user: Visitor, pk: int | str) -> Annotation:
    """The annotation, if `may_edit` allows it. Every autosave comes here, so what the user may see is asked last."""
    found = _to_edit(pk)
    member = found and _member(user.pk, found.song.project_id)
    if found and member and may_edit(member, found):
        return found
    annotation(user, pk)
    raise PermissionDenied("Only its author can change this annotation.")


def sees_drafts(member: Membership, annotation: Annotation) -> bool:
    return annotation.author_id == member.user_id or member.role in CURATORS


def shown_revision(member: Membership, annotation: Annotation) -> Revision | None:
    return annotation.head if sees_drafts(member, annotation) else annotation.submitted


def revisions(member: Membership, annotation: Annotation) -> QuerySet[Revision]:
    """Newest first. Those who may not see drafts get only the submitted one."""
    found = annotation.revisions.order_by("-number")
    return found if sees_drafts(member, annotation) else found.filter(Q(pk=annotation.submitted_id))


def display_name(member: Membership, annotation: Annotation) -> str:
    """Curators see account names on pages. Everyone else, and every export, gets the pseudonym."""
    if annotation.author_id == member.user_id:
        return "You"
    known = member.role in CURATORS and annotation.author and annotation.author.has_usable_password()
    return annotation.author.username if known and annotation.author else annotation.name


def display_names(member: Membership, others: QuerySet[Membership]) -> dict[str, str]:
    """By pseudonym, the `display_name` of each of `others`."""
    found = others.select_related("user")
    return {one.pseudonym: display_name(member, Annotation(name=one.pseudonym, author=one.user)) for one in found}


class Unasked(Exception):
    """A page was about to show someone others' work on these `songs`, which they could still annotate blind."""

    def __init__(self, songs: QuerySet[Song]) -> None:
        super().__init__("the person has not agreed to see other annotations")
        self.songs = songs


def unseen(user: Visitor, shown: Collection[int] | QuerySet[Any]) -> QuerySet[Song]:
    """Those of the songs with these ids that the user may annotate, and of which they have seen nobody else's work."""
    theirs = Song.objects.filter(pk__in=shown, project__in=memberships(user, WRITERS).values("project"))
    return theirs.exclude(pk__in=user.exposures.values("song"))


def ask_first(user: Visitor, shown: Collection[int] | QuerySet[Any]) -> None:
    """Raise Unasked if a person's browser is opening a page or a download, and any of these songs is `unseen`."""
    if (has_agreed := getattr(user, "has_agreed", None)) is None:
        return
    if has_agreed():
        user.has_agreed = None  # The yes holds to the end of a long download.
    elif (songs := unseen(user, shown)).exists():
        raise Unasked(songs)


def expose(user: Visitor, shown: Iterable[Annotation]) -> None:
    """Call before structures are sent to someone: what they annotate afterwards is not independent.

    A person is asked first. An answer that is streamed calls `ask_first` for all of it before it begins.
    """
    others = [a for a in shown if a.author_id != user.pk]
    seen = {(a.song_id, a.kind) for a in others}
    if carried := [a.pk for a in others if a.kind == Kind.ALGORITHM and TRANSFERRED in a.provenance]:
        sources = Transfer.objects.filter(proposal__in=carried, source__isnull=False).exclude(source__author=user)
        seen.update(sources.values_list("source__song", "source__kind"))
    expose_songs(user, seen)


def expose_songs(user: Visitor, seen: set[tuple[int, str]]) -> None:
    """As `expose`, for others' work that is given as its song's id and its kind."""
    if seen:
        seen = seen - set(user.exposures.filter(song__in={song for song, _ in seen}).values_list("song", "kind"))
    if seen:
        ask_first(user, {song for song, _ in seen})
        # In order, so that two downloads at once do not wait for each other's rows.
        insert(Exposure(user=user), ("song", "kind"), sorted(seen), unless_present=True)


def assist(user: Visitor, song: Song) -> None:
    """Call before someone is sent a continuation of their work, which counts as having seen a proposal."""
    Exposure.objects.get_or_create(user=user, song=song, kind=Kind.ALGORITHM)


def readings(user: Visitor, song: Song, *, kind: str | None = None) -> list[Annotation]:
    """The song's counted annotations that the user may see, recorded as shown."""
    visible = annotations(user).filter(song=song).counted().select_related("submitted", "author")
    found = list(visible.filter(kind=kind) if kind else visible)
    expose(user, found)
    return found


def jobs(user: Visitor) -> QuerySet[Job]:
    """Curators see their projects' jobs, and viewers those that they started. A result may tell of others' work."""
    if not user.is_authenticated:
        return Job.objects.none()
    own = Q(created_by=user) & (Q(project=None) | Q(project__in=memberships(user, READERS).values("project")))
    return Job.objects.filter(own | Q(project__in=memberships(user, CURATORS).values("project")))


def discussions(user: Visitor) -> AnnotationQuerySet:
    """The annotations whose reviews and comments the user may read and answer: their own, and those they curate."""
    own = Q(author=user.pk, author__isnull=False)
    return annotations(user).filter(own | Q(song__project__in=projects(user, CURATORS)))


def models(user: Visitor) -> ProjectModelQuerySet:
    return ProjectModel.objects.filter(project__in=projects(user, CURATORS), deleted=False)


def releases(user: Visitor) -> QuerySet[Release]:
    return Release.objects.filter(project__in=projects(user, READERS))


def trashed_songs(user: Visitor) -> QuerySet[Song]:
    return Song.with_deleted.filter(project__in=projects(user, CURATORS), deleted_at__isnull=False)


def trashed_projects(user: Visitor) -> QuerySet[Project]:
    owned = Membership.objects.filter(user=user.pk, active=True, role=Role.OWNER)
    return Project.with_deleted.filter(pk__in=owned.values("project"), deleted_at__isnull=False)


def campaigns(user: Visitor, roles: Collection[str] = CURATORS) -> QuerySet[Campaign]:
    return Campaign.objects.filter(project__in=memberships(user, roles).values("project"))


def campaign(user: Visitor, pk: int | str, roles: Collection[str] = CURATORS) -> Campaign:
    """Curators follow a campaign. Its codes, its links and its participants' platform ids are for `OWNERS`."""
    found = get_object_or_404(campaigns(user).select_related("project"), pk=pk)
    if roles != CURATORS:
        membership(user, found.project, roles)
    return found


def assignments(user: Visitor) -> AssignmentQuerySet:
    """What a team member has been assigned and has yet to submit."""
    return Assignment.objects.filter(participant__member__in=memberships(user, WRITERS)).waiting()


def admit(session: SessionBase, participant: Participant) -> None:
    """Let this browser act as the participant, in place of any other of the same campaign."""
    session.cycle_key()
    session["participations"] = {**session.get("participations", {}), str(participant.campaign_id): participant.key}


def dismiss(session: SessionBase, campaign: int) -> None:
    session["participations"] = {pk: key for pk, key in session["participations"].items() if pk != str(campaign)}


def participants(keys: Iterable[str]) -> QuerySet[Participant]:
    """Those who joined by a link and hold one of these secrets."""
    return _joined().filter(key__in=keys).select_related("campaign__project", "member__user")


def _joined() -> QuerySet[Participant]:
    found = Participant.with_previews.filter(campaign__project__deleted_at=None)
    return found.exclude(campaign__source=Recruitment.TEAM)


def _keys(session: SessionBase) -> list[str]:
    return list(session.get("participations", {}).values())


def participations(session: SessionBase) -> QuerySet[Participant]:
    return participants(_keys(session))


def participant(session: SessionBase, campaign: int) -> Participant:
    return get_object_or_404(participations(session), campaign=campaign)


@first_row
def _assignment(pk: Any) -> QuerySet[Assignment]:
    related = ("participant__campaign", "participant__member__user", "entry__song__audio", "annotation__song__project")
    joined = Exists(_joined().filter(pk=OuterRef("participant")))
    return Assignment.objects.filter(joined, pk=pk).select_related(*related)


def own_assignment(session: SessionBase, pk: int | str) -> Assignment:
    """A participant's own assignment: the only way in which they reach a song. They can finish a trashed one."""
    found = _assignment(int(pk))
    if found is None or found.participant.key not in _keys(session):
        raise Http404("No Assignment matches the given query.")
    return found
