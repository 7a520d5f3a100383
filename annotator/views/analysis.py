"""A song's analysis page. Its pictures are made by a job and drawn in the browser."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotator import access
from annotator.models import Kind
from annotator.views.base import Request

_ORDER = (Kind.CONSENSUS, Kind.HUMAN, Kind.ALGORITHM)


def song_analysis(request: Request, pk: int) -> HttpResponse:
    song = access.song(request.user, pk, access.READERS)
    if not song.playable:
        return render(request, "analysis/song.html", {"song": song})
    member = access.membership(request.user, song.project)
    readings = sorted(access.readings(request.user, song), key=lambda each: _ORDER.index(Kind(each.kind)))
    data = {
        "duration": song.duration,
        "audioUrl": reverse("api-song-audio", args=[pk]),
        "statusUrl": reverse("api-analysis-analysis", args=[pk]),
        "inspectionUrl": reverse("api-analysis-inspection", args=[pk]),
        "readings": [
            {"name": access.display_name(member, each), "structure": each.reading().structure.to_dict()}
            for each in readings
        ],
    }
    return render(request, "analysis/song.html", {"song": song, "data": data})
