"""The editor's page, and going from song to song."""

from typing import Any

from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from analysis.methods import DEFAULT_METHOD
from annotator import access
from annotator.models import Annotation, AudioState, Kind, Membership, Song
from annotator.models.annotations import EMPTY
from annotator.views.base import Request


@require_POST
def annotate(request: Request, pk: int) -> HttpResponse:
    return redirect(Annotation.begin(access.song(request.user, pk, access.WRITERS), request.user))


@require_POST
def next_song(request: Request, pk: int) -> HttpResponse:
    """Open the first song after this one, in the order of the list, that the member has not submitted."""
    song = access.song(request.user, pk, access.WRITERS)
    done = Annotation.objects.filter(author=request.user, kind=Kind.HUMAN, submitted__isnull=False).values("song")
    left = access.songs(request.user).filter(project=song.project).exclude(pk__in=done).exclude(pk=pk)
    if song.playable:
        left = left.filter(audio__state=AudioState.READY)
    following = left.order_by(Case(When(pk__lt=pk, then=0), default=1), "-pk").first()
    if following is None:
        messages.success(request, f"Submitted “{song}”. No other song is waiting for you.")
        return redirect(song.project)
    messages.success(request, f"Submitted “{song}”. This is the next song.")
    return redirect(Annotation.begin(following, request.user))


@never_cache
def editor(request: Request, pk: int) -> HttpResponse:
    annotation = access.annotation(request.user, pk)
    song = annotation.song
    if song.audio and song.audio.state == AudioState.PENDING and not annotation.head_id:
        return render(request, "editor/waiting.html", {"song": song})
    config = editor_config(request, annotation)
    return render(request, "editor/editor.html", {"annotation": annotation, "config": config})


def editor_config(request: Request, annotation: Annotation) -> dict[str, Any]:
    """All that the page's script starts from. A view that builds on the editor changes this before rendering it."""
    song, project = annotation.song, annotation.song.project
    member, aids = access.membership(request.user, project), access.aids(request.user, song)
    revision, editable = access.shown_revision(member, annotation), access.may_edit(member, annotation)
    access.expose(request.user, [annotation])
    return {
        "title": str(song),
        "author": access.display_name(member, annotation),
        "editable": editable,
        "state": annotation.state,
        "number": revision.number if revision else 0,
        "structure": revision.data if revision else EMPTY.to_dict(),
        "active_seconds": annotation.active_seconds if editable else 0,
        # Ids start again in a new installation at the same address; with the time of creation they do not clash.
        "copy_name": f"{annotation.pk}.{annotation.created_at.timestamp():.0f}.{request.user.pk}",
        "duration": song.duration,
        "scheme": {"levels": project.levels, "nested": project.require_nesting, "vocabulary": project.vocabulary},
        "proposal": _proposal(member, song) if aids.proposals and editable else None,
        "urls": _urls(annotation, aids),
        "crowd": False,
        "markers": [],
        "back": project.get_absolute_url(),
        "next": None if annotation.kind == Kind.HUMAN else song.get_absolute_url(),
        "submit_label": "Submit",
    }


def _proposal(member: Membership, song: Song) -> dict[str, Any] | None:
    """Only its address: fetching it is what counts as having seen it."""
    proposals = access.annotations(member.user).filter(song=song, kind=Kind.ALGORITHM).counted()
    best = proposals.order_by(Case(When(name=DEFAULT_METHOD, then=0), default=1), "pk").first()
    if best is None:
        return None
    seen = member.assigned_only or song.exposures.filter(user=member.user, kind=Kind.ALGORITHM).exists()
    return {"url": reverse("api-annotation-detail", args=[best.pk]), "seen": seen}


def _urls(annotation: Annotation, aids: access.Aids) -> dict[str, str | None]:
    def of_song(name: str, allowed: bool) -> str | None:
        return reverse(name, args=[annotation.song_id]) if allowed and annotation.song.playable else None

    return {
        "audio": of_song("api-song-audio", True),
        "peaks": of_song("api-song-peaks", aids.waveform),
        "beats": of_song("api-song-beats", aids.snapping),
        "spectrogram": of_song("api-picture-spectrogram", aids.waveform),
        "similarity": of_song("api-picture-navigator", aids.waveform and aids.proposals),
        "save": reverse("api-annotation-revisions", args=[annotation.pk]),
        "submit": reverse("api-annotation-submit", args=[annotation.pk]),
        "history": reverse("history", args=[annotation.pk]),
        "login": reverse("login"),
    }
