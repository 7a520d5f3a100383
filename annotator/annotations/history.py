"""An annotation's revisions: what each changed, and restoring one."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from annotator import access
from annotator.annotations.errors import StaleBase
from annotator.annotations.models import EMPTY, Revision
from annotator.web.timeline import song_media, timeline_options
from annotator.web.views import Request, page_of


class ChoiceForm(forms.Form):
    revision = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    against = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)


def _reading(revision: Revision | None) -> dict[str, object]:
    if revision is None:
        return {"name": "Before", "structure": EMPTY.to_dict()}
    return {"name": f"Revision {revision.number}", "structure": revision.data}


def history(request: Request, pk: int) -> HttpResponse:
    annotation = access.annotation(request.user, pk)
    song = annotation.song
    member = access.membership(request.user, song.project)
    revisions = access.revisions(member, annotation)
    form = ChoiceForm(request.GET)
    if not form.is_valid():
        raise InputError("a revision is named by its number")
    number, against = form.cleaned_data["revision"], form.cleaned_data["against"]
    shown = get_object_or_404(revisions, number=number) if number else revisions.first()
    context = {"song": song, "annotation": annotation, "author": access.display_name(member, annotation)}
    if shown is None:
        return render(request, "annotations/history.html", context)
    access.expose(request.user, [annotation])
    other = revisions.filter(number__lte=shown.number - 1 if against is None else against).first()
    timeline = timeline_options(song, [_reading(other), _reading(shown)], song_media(request.user, song))
    page = page_of(request, revisions.defer("data"), size=25)
    editable = access.may_edit(member, annotation)
    details = {"page": page, "shown": shown, "other": other, "timeline": timeline, "editable": editable}
    return render(request, "annotations/history.html", context | details)


@require_POST
def restore(request: Request, pk: int, base: int, number: int) -> HttpResponse:
    annotation = access.editable(request.user, pk)
    old = get_object_or_404(annotation.revisions, number=number)
    try:
        annotation.restore(old, base=base, by=request.user)
    except StaleBase:
        messages.error(request, "Nothing was restored: there is a newer revision that you have not seen. Here it is.")
        return redirect("history", pk)
    messages.success(request, f"Restored revision {number}. The later ones are still in the history.")
    return redirect(annotation)
