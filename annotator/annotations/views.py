"""The editor's page."""

from typing import Any

from django.db.models import Case, Exists, OuterRef, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from analysis.readings import TRANSFERRED
from annotator import access
from annotator.accounts.models import User
from annotator.annotations import proposers
from annotator.annotations.models import EMPTY, Annotation, Kind, Revision, proposal_of
from annotator.songs.beats import SongBeats
from annotator.songs.models import AudioState, Song
from annotator.web.once import repeatable
from annotator.web.views import Request


@repeatable
@require_POST
def annotate(request: Request, pk: int) -> HttpResponse:
    return redirect(Annotation.begin(access.song(request.user, pk, access.WRITERS), request.user))


def next_in_list(user: User, song: Song) -> Annotation | None:
    """Someone who was listening is not sent to a song that cannot be played."""
    done = Annotation.objects.filter(author=user, kind=Kind.HUMAN, submitted__isnull=False).values("song")
    left = access.songs(user).filter(project=song.project).exclude(pk__in=done).exclude(pk=song.pk)
    if song.playable:
        left = left.filter(audio__state=AudioState.READY)
    following = left.order_by(Case(When(pk__lt=song.pk, then=0), default=1), "-pk").first()
    return Annotation.begin(following, user) if following else None


@never_cache
def editor(request: Request, pk: int) -> HttpResponse:
    annotation = access.annotation(request.user, pk)
    song = annotation.song
    if song.audio and song.audio.state == AudioState.PENDING and not annotation.head_id:
        return render(request, "annotations/waiting.html", {"song": song})
    config = editor_config(request, annotation)
    return render(request, "annotations/editor.html", {"annotation": annotation, "config": config})


def own_config(annotation: Annotation) -> dict[str, Any]:
    """What the page's script starts from, for the annotation's author and with no addresses yet."""
    project = annotation.song.project
    return {
        "title": str(annotation.song),
        "author": "You",
        "editable": True,
        "state": annotation.state,
        **_content(annotation.head),
        "active_seconds": annotation.active_seconds,
        # Ids start again in a new installation at the same address; with the time of creation they do not clash.
        "copy_name": f"{annotation.pk}.{annotation.created_at.timestamp():.0f}",
        "audio": annotation.song.recording,
        "duration": annotation.song.duration,
        "scheme": {
            "levels": project.scheme.segment_names,
            "nested": project.require_nesting,
            "definitions": project.scheme.to_dict()["levels"],
        },
        "proposal": None,
        "urls": {},
        "crowd": False,
        "anonymous": False,
        "markers": [],
        "back": project.get_absolute_url(),
        "next": None,
        "submit_label": "Submit",
    }


def editor_config(request: Request, annotation: Annotation) -> dict[str, Any]:
    """The same for a member of the project. A view that builds on the editor changes this before rendering it."""
    song = annotation.song
    member, aids = access.membership(request.user, song.project), access.aids(request.user, song)
    editable = access.may_edit(member, annotation)
    access.expose(request.user, [annotation])
    config = own_config(annotation)
    if not access.sees_drafts(member, annotation):
        config |= {**_content(annotation.submitted), "state": "submitted", "active_seconds": 0}
    return config | {
        "author": access.display_name(member, annotation),
        "editable": editable,
        "copy_name": f"{config['copy_name']}.{request.user.pk}",
        "proposal": _proposal(request.user, song, aids.proposer) if aids.proposals and editable else None,
        "independence": _independence(annotation) if editable and annotation.kind == Kind.HUMAN else None,
        "urls": _urls(annotation, aids),
        "next": None if annotation.kind == Kind.HUMAN else song.get_absolute_url(),
    }


def _content(revision: Revision | None) -> dict[str, Any]:
    return {"number": revision.number if revision else 0, "structure": revision.data if revision else EMPTY.to_dict()}


def _independence(annotation: Annotation) -> dict[str, Any]:
    """Whether further work has `lost` its independence, and the number of the revision that statistics have `kept`."""
    studied = annotation.studied
    lost = annotation.song.exposures.filter(user=annotation.author_id).exists()
    return {"lost": lost, "kept": studied.number if studied and studied.independent else None}


def _transfer_to(user: User, song: Song) -> Annotation | None:
    """The newest annotation carried here from another performance that the user may see and that still counts."""
    carried = access.annotations(user).counted().filter(song=song, kind=Kind.ALGORITHM, provenance__has_key=TRANSFERRED)
    source = Revision.objects.filter(annotation=OuterRef("transfer__source"), made_at=OuterRef("transfer__made_at"))
    return (
        carried.filter(~Exists(source.returned()))
        .exclude(transfer__source__excluded=True)
        .order_by("-submitted")
        .first()
    )


def _proposal(user: User, song: Song, proposer: str) -> dict[str, Any] | None:
    """Only its address: fetching it is what counts as having seen it."""
    if proposal := (None if proposer else _transfer_to(user, song)) or proposal_of(song, proposer):
        url = reverse("api-annotation-detail", args=[proposal.pk])
    elif proposers.states([song], proposer)[song.pk].state == "pending":
        # A new upload can be played some seconds before the proposer has finished with it.
        query = {"song": song.pk, "kind": Kind.ALGORITHM, "name": proposer or song.project.proposer}
        url = reverse("api-annotation-list", query=query)
    else:
        return None
    return {"url": url, "seen": song.exposures.filter(user=user, kind=Kind.ALGORITHM).exists()}


def _urls(annotation: Annotation, aids: access.Aids) -> dict[str, str | None]:
    def of_song(name: str, allowed: bool) -> str | None:
        return reverse(name, args=[annotation.song_id]) if allowed and annotation.song.playable else None

    may_continue = aids.continuation and annotation.song.playable
    has_beats = annotation.song.playable or SongBeats.of([annotation.song_id])
    return {
        "audio": of_song("api-song-audio", True),
        "peaks": of_song("api-song-peaks", aids.waveform),
        "beats": reverse("api-song-beats", args=[annotation.song_id]) if aids.snapping and has_beats else None,
        "spectrogram": of_song("api-picture-spectrogram", aids.waveform),
        "similarity": of_song("api-picture-navigator", aids.waveform and aids.proposals),
        "annotation": reverse("api-annotation-detail", args=[annotation.pk]),
        "save": reverse("api-annotation-revisions", args=[annotation.pk]),
        "submit": reverse("api-annotation-submit", args=[annotation.pk]),
        "effort": reverse("api-annotation-effort", args=[annotation.pk]),
        "continuation": reverse("api-continuation-continue", args=[annotation.pk]) if may_continue else None,
        "history": reverse("history", args=[annotation.pk]),
        "login": reverse("login"),
    }
