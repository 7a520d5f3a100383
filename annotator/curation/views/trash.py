"""The trash: deleted songs and projects, until they are purged."""

from collections import Counter

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.wording import counted
from annotator import access
from annotator.curation import trash
from annotator.web.views import Request, page_of


def contents(request: Request) -> HttpResponse:
    page = page_of(
        request,
        trash.restorable(access.trashed_songs(request.user)).select_related("project").order_by("-deleted_at", "id"),
    )
    together = Counter(song.deleted_at for song in page)
    context = {
        "page": page,
        "songs": [(song, trash.purged_at(song), together.pop(song.deleted_at, 0) > 1) for song in page],
        "projects": [
            (project, trash.purged_at(project)) for project in trash.restorable(access.trashed_projects(request.user))
        ],
        "owned": set(access.projects(request.user, access.OWNERS).values_list("pk", flat=True)),
        "days": trash.KEPT_DAYS,
    }
    return render(request, "curation/trash.html", context)


@require_POST
def song(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(trash.restorable(access.trashed_songs(request.user)), pk=pk)
    if "purge" in request.POST:
        access.membership(request.user, found.project, access.OWNERS)
        trash.purge_song(found, by=request.user)
        messages.success(request, f"“{found}” is deleted for good.")
    elif "together" not in request.POST:
        found.untrash(by=request.user)
        messages.success(request, f"Restored “{found}”.")
    elif (restored := trash.restore_with_others(found, by=request.user)) is None:
        messages.success(request, "The songs are being restored. They will be back in the song list shortly.")
    else:
        messages.success(request, f"Restored {counted(restored, 'song')}.")
    return redirect("trash")


@require_POST
def project(request: Request, slug: str) -> HttpResponse:
    found = get_object_or_404(trash.restorable(access.trashed_projects(request.user)), slug=slug)
    if "purge" not in request.POST:
        found.untrash(by=request.user)
        return redirect(found)
    trash.expire(found, by=request.user)
    messages.success(request, f"“{found}” is deleted for good.")
    return redirect("trash")
