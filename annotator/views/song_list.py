"""A project's first page: its songs, the search, and bulk actions."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, F
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from annotator import access, search
from annotator.forms.curation import BulkForm, ReleaseForm, checked
from annotator.models import Annotation, Kind, Membership
from annotator.models.curation import bulk
from annotator.models.curation.reviews import RETURNED
from annotator.views.base import Request, page_of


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
    page = page_of(request, found.found().prefetch_related("audio"))
    here = Annotation.objects.filter(song__in=[song.pk for song in page], kind=Kind.HUMAN)
    own = here.filter(author=request.user).annotate(verdict=F("submitted__review__verdict"))
    mine = {annotation.song_id: annotation for annotation in own}
    counts = dict(here.counted().order_by().values_list("song").annotate(Count("pk")))
    context = {
        "page": page,
        "rows": [{"song": song, "mine": mine.get(song.pk), "readings": counts.get(song.pk, 0)} for song in page],
        "returned": request.user.annotations.counted().filter(RETURNED, song__project=member.project).count(),
        "actions": bulk.ACTIONS,
        "merging": access.jobs(request.user)
        .filter(project=member.project, kind="merge_songs", finished_at=None)
        .first(),
    }
    return render(request, "songs/list.html", search_context(member, found) | context)


@require_POST
def bulk_action(request: Request, slug: str) -> HttpResponse:
    """Act on the ticked songs, or on all that the search in the address matches."""
    member = access.membership(request.user, slug, access.CURATORS)
    project, fields = member.project, checked(BulkForm(request.POST))
    songs = searched(request, member, request.GET).found()
    if not fields.pop("everything"):
        songs = project.songs.filter(pk__in=fields["songs"] or [])
    if fields["action"] == "release":
        if not (ids := list(songs.values_list("pk", flat=True))):
            raise InputError("no song is selected")
        form = ReleaseForm(initial=ReleaseForm.suggested(project) | {"songs": ids})
        return render(request, "curation/release_new.html", {"project": project, "form": form, "chosen": len(ids)})
    outcome = bulk.perform(
        fields["action"], project, songs, by=request.user, field=fields["field"], value=fields["value"]
    )
    messages.success(request, f"You {outcome.text}.")
    return redirect(f"{project.get_absolute_url()}?{request.GET.urlencode()}".rstrip("?"))
