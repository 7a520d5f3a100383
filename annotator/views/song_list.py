"""A project's first page: its songs."""

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from annotator import access
from annotator.models import Annotation, Kind
from annotator.views.base import Request, page_of


def song_list(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug)
    page = page_of(request, access.songs(request.user).filter(project=member.project).prefetch_related("audio"))
    here = Annotation.objects.filter(song__in=[song.pk for song in page], kind=Kind.HUMAN)
    mine = {annotation.song_id: annotation for annotation in here.filter(author=request.user)}
    counts = dict(here.counted().order_by().values_list("song").annotate(n=Count("*")))
    rows = [{"song": song, "mine": mine.get(song.pk), "readings": counts.get(song.pk, 0)} for song in page]
    return render(request, "songs/list.html", {"project": member.project, "page": page, "rows": rows})
