"""Who may see or change what, blinding included. Pages, API, audio and exports all fetch through this module.

What someone may not know of is a 404; what they can see but not do is a 403.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from annotator.models import Annotation, Exposure, Job, Kind, Membership, Project, Revision, Role, Song
from annotator.models.annotations import AnnotationQuerySet
from annotator.models.songs import SongQuerySet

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


def memberships(user: Visitor, roles: Collection[str] = MEMBERS) -> QuerySet[Membership]:
    if not user.is_authenticated:
        return Membership.objects.none()
    return Membership.objects.filter(user=user, active=True, role__in=roles, project__deleted_at=None)


def membership(user: Visitor, project: Project | str, roles: Collection[str] = MEMBERS) -> Membership:
    """The user's membership of a project, or of the project with that slug, if it has one of `roles`."""
    which = Q(project__slug=project) if isinstance(project, str) else Q(project=project)
    found = memberships(user).select_related("project").filter(which).first()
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
    return Song.objects.filter(project__in=memberships(user).filter(assigned_only=False).values("project"))


def song(user: Visitor, pk: int | str, roles: Collection[str] = MEMBERS) -> Song:
    found = get_object_or_404(songs(user).select_related("project", "audio"), pk=pk)
    if roles != MEMBERS:
        membership(user, found.project, roles)
    return found


def aids(user: Visitor, song: Song) -> Aids:
    reader = membership(user, song.project).role in READERS
    return Aids(proposals=reader or song.project.show_proposals, peers=reader or song.project.show_peers)


def annotations(user: Visitor) -> AnnotationQuerySet:
    """Curators see all. Others see their own, and such submitted work as their role and the project allow."""
    if not user.is_authenticated:
        return Annotation.objects.none()
    mine = list(memberships(user).select_related("project"))
    curated = [m.project_id for m in mine if m.role in CURATORS]
    proposals = [m.project_id for m in mine if m.role in READERS or m.project.show_proposals]
    peers = [m.project_id for m in mine if m.role in READERS or m.project.show_peers]
    shown = Q(kind=Kind.ALGORITHM, song__project__in=proposals) | (~Q(kind=Kind.ALGORITHM) & Q(song__project__in=peers))
    return Annotation.objects.filter(
        Q(author=user) | Q(song__project__in=curated) | (Q(submitted__isnull=False, excluded=False) & shown),
        song__project__in=[m.project_id for m in mine],
        song__deleted_at=None,
    )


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


def editable(user: Visitor, pk: int | str) -> Annotation:
    found = annotation(user, pk)
    if not may_edit(membership(user, found.song.project), found):
        raise PermissionDenied("Only its author can change this annotation.")
    return found


def sees_drafts(member: Membership, annotation: Annotation) -> bool:
    return annotation.author_id == member.user_id or member.role in CURATORS


def shown_revision(member: Membership, annotation: Annotation) -> Revision | None:
    return annotation.head if sees_drafts(member, annotation) else annotation.submitted


def display_name(member: Membership, annotation: Annotation) -> str:
    """Curators see account names on pages. Everyone else, and every export, gets the pseudonym."""
    if annotation.author_id == member.user_id:
        return "You"
    known = member.role in CURATORS and annotation.author and annotation.author.has_usable_password()
    return annotation.author.username if known and annotation.author else annotation.name


def expose(user: Visitor, shown: Iterable[Annotation]) -> None:
    """Call whenever structures are sent to someone: what they annotate afterwards is not independent."""
    seen = {(a.song_id, a.kind) for a in shown if a.author_id != user.pk}
    if seen:
        seen -= set(user.exposures.filter(song__in={song for song, _ in seen}).values_list("song", "kind"))
        new = [Exposure(user=user, song_id=song, kind=kind) for song, kind in seen]
        Exposure.objects.bulk_create(new, ignore_conflicts=True)


def readings(user: Visitor, song: Song, *, kind: str | None = None) -> list[Annotation]:
    """The song's counted annotations that the user may see, recorded as shown."""
    visible = annotations(user).filter(song=song).counted().select_related("submitted", "author")
    found = list(visible.filter(kind=kind) if kind else visible)
    expose(user, found)
    return found


def jobs(user: Visitor) -> QuerySet[Job]:
    """Curators see their projects' jobs; other members see those that they started."""
    if not user.is_authenticated:
        return Job.objects.none()
    own = Q(created_by=user) & (Q(project=None) | Q(project__in=memberships(user).values("project")))
    return Job.objects.filter(own | Q(project__in=memberships(user, CURATORS).values("project")))
