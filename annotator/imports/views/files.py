"""The Files tab: export for every member, and import with its preview for curators."""

from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.base import ContentFile
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from analysis.formats import FORMATS, WRITABLE
from analysis.formats.bar_tables import in_seconds
from analysis.formats.source import check_size
from annotator import access
from annotator.annotations.models import Kind
from annotator.imports.models.imports import MAX_ANNOTATOR_NAME, Import
from annotator.releases.models import Release
from annotator.releases.views import require_owner
from annotator.songs.beats import own_bars
from annotator.songs.names import one_line
from annotator.songs.uploads import release_in
from annotator.web.paging import Total, total
from annotator.web.views import Request, page_of

_LISTS = {
    "failures": "Not read",
    "warnings": "Warnings",
    "songs": "Songs",
    "notes": "Repairs",
    "skipped": "Passed over",
}


class ImportForm(forms.Form):
    format = forms.ChoiceField(
        label="Read as",
        required=False,
        choices=[("", "Recognise each file"), *((name, format.title) for name, format in FORMATS.items())],
    )
    annotator = forms.CharField(
        label="Annotator, where a file names none", max_length=MAX_ANNOTATOR_NAME, required=False
    )


def files(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug)
    project = member.project
    visible = access.annotations(request.user).filter(song__project=project).counted()
    kinds = {kind: total(visible.filter(kind=kind)) for kind in Kind}
    context: dict[str, Any] = {
        "project": project,
        "formats": [FORMATS[name] for name in WRITABLE],
        "kinds": [(kind, count) for kind, count in kinds.items() if count.number],
        "total": Total(sum(count.number for count in kinds.values()), any(count.estimated for count in kinds.values())),
    }
    if member.role in access.CURATORS:
        imports = project.imports.select_related("job", "created_by").defer("details")
        context |= {"form": ImportForm(), "page": page_of(request, imports, size=20)}
    return render(request, "imports/files.html", context)


@require_POST
def upload(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    form, sent = ImportForm(request.POST), request.FILES.getlist("file")
    paths = request.POST.getlist("path") or [file.name or "" for file in sent]
    if not sent or len(paths) != len(sent) or not form.is_valid():
        raise InputError("choose the files to import")
    named = list(zip(paths, sent, strict=True))
    if file := release_in(named):
        require_owner(request.user, project)
        return redirect(Release.receive(project, file, by=request.user, preview=True))
    record = Import.receive(project, named, by=request.user, preview=True, **form.cleaned_data)
    record.run_if_small()
    return redirect(record)


@require_POST
def table_in_bars(request: Request, pk: int) -> HttpResponse:
    """Preview a table in bars as this song's, whatever the file is called."""
    song = access.song(request.user, pk, access.CURATORS)
    if not (sent := request.FILES.getlist("file")):
        raise InputError("choose the table to import")
    check_size(sent[0].size or 0)
    name = sent[0].name or "table"
    table = ContentFile(in_seconds(name, sent[0].read(), own_bars(song.pk), song.name), f"{PurePath(name).stem}.csv")
    annotator = one_line(request.POST.get("annotator", ""))
    record = Import.receive(
        song.project, [(str(table.name), table)], by=request.user, preview=True, annotator=annotator
    )
    record.run_if_small()
    return redirect(record)


def import_page(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    record = get_object_or_404(project.imports.select_related("job"), pk=pk)
    if request.method == "POST" and "discard" in request.POST:
        record.discard()
        messages.success(request, "The upload is discarded.")
        return redirect("files", slug)
    if request.method == "POST" and "delete_originals" in request.POST:
        record.delete_originals(by=request.user)
        messages.success(request, "The original files are deleted.")
        return redirect(record)
    if request.method == "POST":
        layout = request.POST["layout"].strip() if "layout" in request.POST else None
        record.confirm(by=request.user, layout=layout, preview=layout is not None)
        record.run_if_small()
        return redirect(record)
    lists = {name: (title, len(record.details[name])) for name, title in _LISTS.items() if record.details.get(name)}
    shown = show if (show := request.GET.get("show", "")) in lists else next(iter(lists), "")
    page = page_of(request, record.details.get(shown, []))
    context = {"project": project, "record": record, "lists": lists, "shown": shown, "page": page}
    return render(request, "imports/import.html", context)
