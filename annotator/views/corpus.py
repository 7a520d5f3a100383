"""The corpus page: labels, lengths and forms of the songs that a search matches."""

from django.http import HttpResponse
from django.shortcuts import render

from annotator import access
from annotator.models.curation.outlines import Outline
from annotator.views.base import Request
from annotator.views.song_list import search_context, searched


def corpus(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug, access.READERS)
    found = searched(request, member, request.GET)
    levels = Outline.corpus(member.project, found.found())
    shown = next((one for one in levels if one["level"] == request.GET.get("level")), levels[0] if levels else None)
    return render(request, "curation/corpus.html", search_context(member, found) | {"levels": levels, "shown": shown})
