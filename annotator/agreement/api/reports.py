"""A project's live report and leaderboard, saved reports, and uploaded output of algorithms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import django_filters
import orjson
from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.study import score_sheet
from analysis.study.outputs import CSV, DOWNLOADS, OUTPUTS, PAPER, paper_zip
from analysis.study.rendering.outline import Focus
from analysis.study.schema import Report as StudyReport
from annotator import access
from annotator.agreement.api.songs import LiveSerializer, TolerancesField
from annotator.agreement.models.outputs import MAX_ALGORITHM_NAME, OutputUpload
from annotator.agreement.models.parts import LongList
from annotator.agreement.models.reports import MAX_REPORT_NAME, Report
from annotator.agreement.selections import MAX_SEED, Settings
from annotator.jobs.api import JobSerializer
from annotator.web.api import BINARY, ViewSet, validated


class ReportSerializer(serializers.ModelSerializer):
    project = serializers.SlugField(source="project.slug")
    error = serializers.CharField(allow_blank=True)

    class Meta:
        model = Report
        fields = ["id", "project", "name", "options", "progress", "error", "created_at", "finished_at"]


class StudySerializer(LiveSerializer):
    split = serializers.CharField(
        default="", allow_blank=True, help_text="Only this split: test for the newest release's, or 1.0/test."
    )


class NewReportSerializer(StudySerializer):
    project = serializers.SlugField()
    name = serializers.CharField(max_length=MAX_REPORT_NAME)
    tolerances = TolerancesField()
    seed = serializers.IntegerField(default=0, min_value=0, max_value=MAX_SEED)
    frame = serializers.FloatField(default=0.1, min_value=0.01, max_value=5, help_text="Seconds.")
    window = serializers.FloatField(default=15, min_value=5, max_value=3600, help_text="The T-measures', in seconds.")


class FileSerializer(serializers.Serializer):
    file = serializers.ChoiceField(list(DOWNLOADS), required=False, help_text="Download the report as this file.")
    by = serializers.ListField(child=serializers.CharField(), required=False, help_text="Breakdowns for its tables.")
    measure = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The breakdowns' measures."
    )


class ProjectFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("project__slug")


_RESULT = {(200, "application/json"): OpenApiTypes.OBJECT, (202, "application/json"): ReportSerializer}


def _send(
    report: Report,
    *,
    file: str | None = None,
    by: Sequence[str] = (),
    measure: Sequence[str] = (),
    keys: tuple[str, ...] = (),
) -> HttpResponseBase:
    """202 until there is a result. A large project's live report may lag, and then says `"current": false`."""
    report.refresh()
    if report.finished_at is None or (file == score_sheet.NAME and not report.current):
        return Response(ReportSerializer(report).data, status=202)
    if file:
        headers = {"Content-Disposition": content_disposition_header(True, f"{report.project.slug}-{file}")}
        if file == score_sheet.NAME:
            return StreamingHttpResponse(report.scores(), CSV, headers=headers)
        return HttpResponse(*report.read(partial(_file, report, file, by, measure)), headers=headers)
    return HttpResponse(report.read(partial(_json, report, keys)), "application/json")


def _json(report: Report, keys: tuple[str, ...], result: Any) -> bytes:
    body = {key: result[key] for key in keys or result} | {"current": report.current, "computed_at": report.finished_at}
    return orjson.dumps(body, default=LongList.json)


def _file(
    report: Report, name: str, by: Sequence[str], measure: Sequence[str], result: StudyReport
) -> tuple[bytes, str]:
    """The content of the paper's archive or of one of the `OUTPUTS`, and its type."""
    focus = Focus.on(result, by, measure)
    if name == PAPER:
        return paper_zip(result, focus), "application/zip"
    return OUTPUTS[name].write(result, report.title, focus), OUTPUTS[name].content_type


def _live(request: Request, slug: str) -> Report:
    project = access.project(request.user, slug, access.READERS)
    return Report.objects.live(project, Settings.from_dict(validated(StudySerializer, request, query=True)))


class ProjectAgreement(APIView):
    @extend_schema(parameters=[StudySerializer, FileSerializer], responses=_RESULT | BINARY)
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """The live report, as `songform agreement --json` gives it. Ask again after a 202, or if not `current`."""
        return _send(_live(request, slug), **validated(FileSerializer, request, query=True))


class ProjectLeaderboard(APIView):
    @extend_schema(parameters=[StudySerializer], responses=_RESULT)
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """The live report's leaderboards and method alone."""
        return _send(_live(request, slug), keys=("leaderboards", "method"))


class ReportViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet):
    """Saved reports. Each keeps the revisions, protocol and seed that it was made with."""

    serializer_class = ReportSerializer
    filterset_class = ProjectFilter

    def get_queryset(self) -> QuerySet[Report]:
        found = Report.objects.filter(project__in=access.projects(self.request.user, access.READERS))
        found = found.select_related("project", "job").defer("data", "frozen")
        return found.saved() if self.action in ("list", "destroy") else found

    @extend_schema(request=NewReportSerializer, responses={201: ReportSerializer})
    def create(self, request: Request) -> Response:
        """Freeze the revisions that count; in a large project a job does. It is ready once it has `finished_at`."""
        fields = validated(NewReportSerializer, request)
        project, name = access.project(request.user, fields.pop("project"), access.CURATORS), fields.pop("name")
        report = Report.objects.freeze(project, name, Settings.from_dict(fields), by=self.request.user)
        return Response(ReportSerializer(report).data, status=201)

    def destroy(self, request: Request, pk: int) -> Response:
        report = self.get_object()
        access.membership(request.user, report.project, access.CURATORS)
        report.discard(by=self.request.user)
        return Response(status=204)

    @extend_schema(parameters=[FileSerializer], responses=_RESULT | BINARY)
    @action(detail=True)
    def result(self, request: Request, pk: int) -> HttpResponseBase:
        return _send(self.get_object(), **validated(FileSerializer, request, query=True))

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def revisions(self, request: Request, pk: int) -> Response:
        """By song name, the annotations and revision numbers that the report rests on."""
        return Response(self.get_object().selection().revisions())


class OutputSerializer(serializers.ModelSerializer):
    project = serializers.SlugField(source="project.slug")
    job = JobSerializer(allow_null=True)

    class Meta:
        model = OutputUpload
        fields = ["id", "project", "name", "stored", "failed", "doubts", "unmatched", "job", "created_at"]


class NewOutputSerializer(serializers.Serializer):
    project = serializers.SlugField()
    name = serializers.CharField(
        max_length=MAX_ALGORITHM_NAME, default="", help_text="The algorithm's; by default the zip's."
    )
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        allow_empty=False,
        help_text="A zip, or files named after the songs. Repeat the field for several.",
    )


class OutputViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet):
    """Uploads of an algorithm's output, which put it on the leaderboard. For curators."""

    serializer_class = OutputSerializer
    filterset_class = ProjectFilter
    parser_classes = [MultiPartParser]

    def get_queryset(self) -> QuerySet[OutputUpload]:
        projects = access.projects(self.request.user, access.CURATORS)
        return OutputUpload.objects.filter(project__in=projects).select_related("project", "job")

    @extend_schema(request=NewOutputSerializer, responses={201: OutputSerializer, 202: OutputSerializer})
    def create(self, request: Request) -> Response:
        """201 if `job` has ended, 202 if it is still reading the files."""
        fields: dict[str, Any] = validated(NewOutputSerializer, request)
        project = access.project(request.user, fields["project"], access.CURATORS)
        files = [(file.name, file) for file in fields["file"]]
        upload = OutputUpload.receive(project, fields["name"], files, by=self.request.user)
        upload.run_if_small()
        upload = get_object_or_404(self.get_queryset(), pk=upload.pk)
        return Response(OutputSerializer(upload).data, status=201 if upload.job and upload.job.finished else 202)

    def destroy(self, request: Request, pk: int) -> Response:
        """Take the algorithm off the leaderboard, with its other uploads."""
        self.get_object().withdraw(by=self.request.user)
        return Response(status=204)
