"""A project's songs: the list with its search and bulk actions, and the corpus page."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from annotator import access
from annotator.annotations import proposers
from annotator.annotations.models import Annotation, Kind
from annotator.curation import bulk, search
from annotator.curation.forms import BulkForm
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Membership, Project
from annotator.reviews.models import RETURNED
from annotator.songs.models import SongQuerySet
from annotator.web.forms import checked
from annotator.web.views import Request, page_of

#: Where the session has the bulk consensus whose result is yet to be shown, by project.
MERGING = "merging.{}"


def searched(request: Request, member: Membership, query: QueryDict) -> search.SongFilter:
    songs = access.songs(request.user).filter(project=member.project)
    return search.SongFilter(query, queryset=songs, request=request)


def search_context(member: Membership, found: search.SongFilter) -> dict[str, Any]:
    """What `curation/search.html` needs."""
    reader = member.role in access.READERS
    return {
        "project": member.project,
        "search": found,
        "statuses": [(name, status.title) for name, status in search.STATUSES.items() if reader or not status.shared],
        "orders": [(name, title) for name, (title, _) in search.ORDERS.items() if reader or "agreement" not in name],
    }


def song_list(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug)
    found = searched(request, member, request.GET)
    page = page_of(request, found.found().prefetch_related("audio", "project"))
    proposals = proposers.states(list(page))
    here = Annotation.objects.filter(song__in=[song.pk for song in page], kind=Kind.HUMAN)
    own = here.filter(author=request.user).annotate(verdict=F("submitted__review__verdict"))
    mine = {annotation.song_id: annotation for annotation in own}
    counts = dict(here.counted().order_by().values_list("song").annotate(Count("pk")))
    context = {
        "page": page,
        "rows": [
            {
                "song": song,
                "mine": mine.get(song.pk),
                "readings": counts.get(song.pk, 0),
                "proposal": proposals[song.pk],
            }
            for song in page
        ],
        "returned": request.user.annotations.counted().filter(RETURNED, song__project=member.project).count(),
        "actions": bulk.ACTIONS,
        "merging": _merging(request, member.project),
    }
    return render(request, "songs/list.html", search_context(member, found) | context)


def _merging(request: Request, project: Project) -> Job | None:
    """A bulk action that is under way or, once, the finished one that this visitor asked for."""
    key = MERGING.format(project.pk)
    jobs = access.jobs(request.user).filter(project=project, kind__in=[JobKind.MERGE_SONGS, JobKind.CHANGE_SONGS])
    job = jobs.filter(Q(finished_at=None) | Q(pk=request.session.get(key))).first()
    if job and job.finished:
        del request.session[key]
    return job


def bulk_choice(request: Request, slug: str) -> tuple[Project, SongQuerySet, dict[str, Any]]:
    """The ticked songs, or all that the search in the address matches, with the rest of the bulk form."""
    member = access.membership(request.user, slug, access.CURATORS)
    fields = checked(BulkForm(request.POST))
    if fields["everything"]:
        return member.project, searched(request, member, request.GET).found(), fields
    return member.project, member.project.songs.filter(pk__in=fields["songs"] or []), fields


def bulk_action(request: Request, slug: str) -> HttpResponse:
    project, songs, fields = bulk_choice(request, slug)
    outcome = bulk.start(
        fields["action"], project, songs, by=request.user, field=fields["field"], value=fields["value"]
    )
    if outcome.job:
        request.session[MERGING.format(project.pk)] = outcome.job.pk
    messages.success(request, f"You {outcome.text}.")
    return redirect(f"{project.get_absolute_url()}?{request.GET.urlencode()}".rstrip("?"))


def corpus(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug, access.READERS)
    found = searched(request, member, request.GET)
    levels = search.corpus(request.user, member.project, found.found(), exact=request.GET.get("exact") == "true")
    shown = next((one for one in levels if one["level"] == request.GET.get("level")), levels[0] if levels else None)
    return render(request, "curation/corpus.html", search_context(member, found) | {"levels": levels, "shown": shown})
