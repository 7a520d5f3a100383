"""Saving reports, and uploading an algorithm's output for the leaderboard."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from analysis.formats.times import parse_time
from analysis.metrics import Protocol
from annotator import access
from annotator.agreement import splits
from annotator.agreement.models.outputs import OutputUpload
from annotator.agreement.models.reports import MAX_REPORT_NAME, Report
from annotator.agreement.selections import MAX_SEED, Settings
from annotator.agreement.views.report import live_settings
from annotator.projects.models import Project
from annotator.web.views import Request, page_of, posted

#: What a report's address says about the part of it that is shown.
VIEW_CHOICES = ("view", "level", "measure", "by", "all")


class ReportForm(forms.Form):
    name = forms.CharField(max_length=MAX_REPORT_NAME)
    tolerances = forms.CharField(
        label="Further boundary tolerances",
        required=False,
        max_length=100,
        help_text="Seconds, with spaces between them. 0.5 and 3 are always scored.",
    )
    seed = forms.IntegerField(initial=0, min_value=0, max_value=MAX_SEED, help_text="For resampling and the baselines.")
    merge_primes = forms.BooleanField(label="Count A′ as A", required=False)
    include_exposed = forms.BooleanField(label="Include work made after seeing another annotation", required=False)

    def __init__(self, project: Project, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if offered := splits.offered(project):
            choices = [("", "All songs"), *((name, f"Release {title}") for name, title in offered.items())]
            self.fields["split"] = forms.ChoiceField(label="Songs", required=False, choices=choices)

    def clean_tolerances(self) -> tuple[float, ...]:
        words = self.cleaned_data["tolerances"].replace(";", " ").split()
        try:
            return Protocol(tuple(parse_time(word.rstrip(",")) for word in words if word != "s")).tolerances
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def settings(self) -> Settings:
        fields: dict[str, Any] = {name: value for name, value in self.cleaned_data.items() if name != "name"}
        return Settings.from_dict(fields)


def reports(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS if request.method == "POST" else access.READERS)
    live = live_settings(request)
    initial = {"merge_primes": live.protocol.merge_primes, "include_exposed": live.include_exposed, "split": live.split}
    form = ReportForm(project, posted(request), initial=initial)
    if form.is_valid():
        report = Report.objects.freeze(project, form.cleaned_data["name"], form.settings(), by=request.user)
        looking_at = urlencode({name: request.GET[name] for name in VIEW_CHOICES if name in request.GET})
        return redirect(f"{report.get_absolute_url()}?{looking_at}".rstrip("?"))
    page = page_of(request, project.reports.saved().defer("data", "frozen"))
    return render(request, "agreement/reports.html", {"project": project, "form": form, "page": page})


@require_POST
def delete_report(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    get_object_or_404(project.reports.saved(), pk=pk).discard(by=request.user)
    messages.success(request, "The report was deleted.")
    return redirect("reports", slug)


@require_POST
def upload_output(request: Request, slug: str) -> HttpResponse:
    project, sent = access.project(request.user, slug, access.CURATORS), request.FILES.getlist("file")
    paths = request.POST.getlist("path") or [file.name or "" for file in sent]
    if not sent or len(paths) != len(sent):
        raise InputError("choose the algorithm's output files")
    files = list(zip(paths, sent, strict=True))
    name, song = request.POST.get("name", ""), request.POST.get("song", "")
    OutputUpload.receive(project, name, files, by=request.user, song=song).run_if_small()
    return _to_leaderboard(slug)


@require_POST
def withdraw_output(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    get_object_or_404(project.output_uploads, pk=pk).withdraw(by=request.user)
    return _to_leaderboard(slug)


def _to_leaderboard(slug: str) -> HttpResponse:
    return redirect(f"{reverse('agreement', args=[slug])}?view=leaderboard")
