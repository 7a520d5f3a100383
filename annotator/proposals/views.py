"""The methods page, with its runs, and a song's analysis page."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from analysis.methods import DEFAULT_METHOD, Method, Parameter, method_named
from analysis.methods.catalogue import BUILT_IN, OwnMethod, menu
from annotator import access
from annotator.annotations.models import Annotation, Kind
from annotator.jobs import runner
from annotator.projects.models import Project
from annotator.proposals.models import Run
from annotator.songs.models import AudioState, Song
from annotator.web.paging import total
from annotator.web.views import Request, page_of, posted

_MOST_ANNOTATORS = 500


class RunForm(forms.Form):
    """Made from a method's parameters, with a choice of where the boundaries come from."""

    def __init__(self, data: Any, method: Method, project: Project) -> None:
        super().__init__(data)
        people = Annotation.objects.people_of(project).names()[:_MOST_ANNOTATORS]
        others = sorted(other.name for other in BUILT_IN if other != method)
        sources = {
            "": f"Found by {method.name}",
            "Another method's": {f"boundaries_from:{name}": name for name in others},
            "An annotator's": {f"boundaries_of:{name}": name for name in people},
        }
        self.fields["boundaries"] = forms.ChoiceField(
            choices={group: options for group, options in sources.items() if options},
            required=False,
            help_text="Given boundaries are kept, and only labelled",
        )
        if isinstance(method, OwnMethod):
            del self.fields["boundaries"]
        self.fields.update({parameter.name: _field(parameter) for parameter in method.parameters})

    def arguments(self) -> dict[str, Any]:
        """For `Run.start`. A field left empty takes its default."""
        values = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        source, _, name = values.pop("boundaries", "").partition(":")
        return {"parameters": values, **({source: name} if source else {})}


def _field(parameter: Parameter) -> forms.Field:
    label = parameter.name.removesuffix("_beats").capitalize() + (f" ({parameter.unit})" if parameter.unit else "")
    common: dict[str, Any] = {"label": label, "initial": parameter.default, "help_text": parameter.help}
    if parameter.kind == "boolean":
        return forms.BooleanField(required=False, **common)
    if parameter.kind == "choice":
        return forms.ChoiceField(choices=[(each, each) for each in parameter.choices], required=False, **common)
    if parameter.kind == "string":
        return forms.CharField(required=False, **common)
    number: Any = forms.IntegerField if parameter.kind == "integer" else forms.FloatField
    return number(min_value=parameter.low, max_value=parameter.high, required=False, **common)


def runs(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    method, song = method_named(request.GET.get("method") or DEFAULT_METHOD), _only_song(request, project)
    form = RunForm(posted(request), method, project)
    if form.is_valid():
        run = Run.start(project, method.name, by=request.user, song=song, **form.arguments())
        messages.success(request, f"Started {run.name}.")
        return redirect(request.get_full_path())
    context = {
        "project": project,
        "menu": menu(),
        "method": method,
        "default": DEFAULT_METHOD,
        "form": form,
        "only": song,
        "recordings": total(project.songs.filter(audio__state=AudioState.READY)),
        "page": page_of(request, project.runs.select_related("job", "song"), size=20),
    }
    return render(request, "proposals/runs.html", context)


def _only_song(request: Request, project: Project) -> Song | None:
    if not (pk := request.GET.get("song", "")):
        return None
    if not pk.isdecimal() or len(pk) > 18:
        raise Http404("No such song.")
    return get_object_or_404(project.songs, pk=pk)


@require_POST
def cancel(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    if job := get_object_or_404(project.runs, pk=pk).job:
        runner.cancel(job)
    return redirect("runs", slug)


_ORDER = (Kind.CONSENSUS, Kind.HUMAN, Kind.ALGORITHM)


def song_analysis(request: Request, pk: int) -> HttpResponse:
    song = access.song(request.user, pk, access.READERS)
    if not song.playable:
        return render(request, "proposals/song.html", {"song": song})
    member = access.membership(request.user, song.project)
    access.ask_first(request.user, [pk])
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
    return render(request, "proposals/song.html", {"song": song, "data": data})
