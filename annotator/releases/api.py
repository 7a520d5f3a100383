"""Releases, their archives and their errata."""

from dataclasses import astuple
from typing import Any

import django_filters
from django.db.models import QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.formats.safe import csv_bytes
from analysis.release import Erratum
from analysis.structure import MAX_NOTE
from annotator import access
from annotator.jobs.api import JobSerializer
from annotator.jobs.models import Job
from annotator.releases.models import MAX_AUTHORS, MAX_VERSION, Release
from annotator.releases.planning import Selection
from annotator.releases.surveys import Survey
from annotator.songs.names import MAX_TEXT
from annotator.web.api import BINARY, IdField, ViewSet, validated
from annotator.web.downloads import stored_file


class ReleaseSerializer(serializers.ModelSerializer):
    project = serializers.SlugField(source="project.slug")
    state = serializers.CharField(help_text="waiting, building, ready, failed or withdrawn.")
    job = JobSerializer(allow_null=True)

    class Meta:
        model = Release
        fields = [
            "id",
            "project",
            "version",
            "state",
            "about",
            "counts",
            "fields",
            "with_audio",
            "sha256",
            "size",
            "job",
        ]


class FreezeSerializer(serializers.Serializer):
    project = serializers.SlugField()
    version = serializers.CharField(max_length=MAX_VERSION)
    licence = serializers.CharField(max_length=MAX_TEXT, help_text="An SPDX identifier, or your own terms.")
    authors = serializers.ListField(
        child=serializers.CharField(max_length=MAX_TEXT),
        min_length=1,
        max_length=MAX_AUTHORS,
        help_text="Each “Family name, Given name”, or an organisation.",
    )
    notes = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NOTE)
    url = serializers.URLField(required=False, allow_blank=True, max_length=MAX_TEXT)
    selection = serializers.ChoiceField(Selection.choices, required=False)
    proposals = serializers.BooleanField(required=False)
    songs = serializers.ListField(child=IdField(), required=False, max_length=30_000, help_text="By default, all.")
    revisions = serializers.ListField(
        child=IdField(), required=False, max_length=30_000, help_text="Exactly these, in place of `selection`."
    )
    shares = serializers.ListField(
        child=serializers.FloatField(min_value=0, max_value=100),
        required=False,
        min_length=3,
        max_length=3,
        help_text="Train, validation and test; by default the last release's, or 80, 10 and 10.",
    )
    reshuffle = serializers.BooleanField(required=False, help_text="Do not keep the last release's splits.")
    with_audio = serializers.BooleanField(required=False)
    split_field = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_TEXT,
        help_text="The metadata that gives each song's split; blank draws them. By default a field called `split`.",
    )
    approved_as_truth = serializers.BooleanField(
        required=False, help_text="A song without a ground truth takes its only approved annotation."
    )

    def get_fields(self) -> dict[str, Any]:
        """A serializer has `fields` of its own, so this one cannot be declared."""
        help_text = "Keys from `releases/fields/`. Others are withheld. By default, the last release's."
        keys = serializers.ListField(
            child=serializers.CharField(trim_whitespace=False), required=False, max_length=1000, help_text=help_text
        )
        return {**super().get_fields(), "fields": keys}


class ProjectQuerySerializer(serializers.Serializer):
    project = serializers.SlugField()


class FreeFieldSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="`song.NAME`, `segment.NAME` or `notes`.")
    values = serializers.IntegerField(help_text="How many different ones it has.")
    examples = serializers.ListField(child=serializers.CharField())


class ReceiveSerializer(serializers.Serializer):
    project = serializers.SlugField(help_text="One without songs.")
    file = serializers.FileField()


class SinceSerializer(serializers.Serializer):
    since = serializers.CharField(max_length=MAX_VERSION, help_text="The version to compare with.")


class ErratumSerializer(serializers.Serializer):
    song = serializers.CharField()
    annotator = serializers.CharField()
    change = serializers.CharField()


class ReleaseFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("project__slug")
    version = django_filters.CharFilter()


class ReleaseViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet):
    """Frozen, citable versions of a project. The archive is built by a job."""

    serializer_class = ReleaseSerializer
    filterset_class = ReleaseFilter

    def get_queryset(self) -> QuerySet[Release]:
        return access.releases(self.request.user).select_related("project", "job").defer("plan", "pseudonyms")

    @extend_schema(request=FreezeSerializer, responses={202: ReleaseSerializer})
    def create(self, request: Request) -> Response:
        fields = validated(FreezeSerializer, request)
        project = access.project(request.user, fields.pop("project"), access.CURATORS)
        return Response(ReleaseSerializer(Release.freeze(project, by=self.request.user, **fields)).data, status=202)

    def destroy(self, request: Request, pk: int) -> Response:
        """Withdraw the release: its archive is deleted, and its version stays taken. A preview is discarded."""
        release = self.get_object()
        access.membership(request.user, release.project, access.OWNERS)
        if release.waiting:
            release.discard()
        else:
            release.withdraw(by=self.request.user)
        return Response(status=204)

    @extend_schema(request=ReceiveSerializer, responses={202: ReleaseSerializer})
    @action(detail=False, methods=["post"], url_path="import", url_name="import")
    def receive(self, request: Request) -> Response:
        """Import a release's archive. The project takes on its name, guidelines, levels and rules."""
        fields = validated(ReceiveSerializer, request)
        project = access.project(request.user, fields["project"], access.OWNERS)
        release = Release.receive(project, fields["file"], by=self.request.user)
        return Response(ReleaseSerializer(release).data, status=202)

    @extend_schema(request=None, responses={202: ReleaseSerializer})
    @action(detail=True, methods=["post"], filter_backends=[])
    def confirm(self, request: Request, pk: int) -> Response:
        """Import an archive that was sent as a preview."""
        release = self.get_object()
        access.membership(request.user, release.project, access.OWNERS)
        release.confirm(by=self.request.user)
        return Response(ReleaseSerializer(release).data, status=202)

    @extend_schema(
        parameters=[ProjectQuerySerializer], responses={200: FreeFieldSerializer(many=True), 202: JobSerializer}
    )
    @action(detail=False, url_path="fields", url_name="fields", filter_backends=[], pagination_class=None)
    def free_fields(self, request: Request) -> Response:
        """The metadata, attributes and notes that a release can hold if they are chosen, with some of their values.

        A large project gives its last list while a job renews it, or 202 and that job if it has none yet.
        """
        slug = validated(ProjectQuerySerializer, request, query=True)["project"]
        survey = Survey.of(access.project(request.user, slug, access.CURATORS))
        if isinstance(survey, Job):
            return Response(JobSerializer(survey).data, status=202)
        return Response(FreeFieldSerializer(survey.fields, many=True).data)

    @extend_schema(responses=BINARY)
    @action(detail=True, filter_backends=[])
    def archive(self, request: Request, pk: int) -> HttpResponseBase:
        release = self.get_object()
        release.require_ready()
        access.expose_songs(request.user, release.shown())
        return stored_file(request, release.path, "application/zip", download_as=release.filename)

    def _errata(self) -> list[Erratum]:
        release, query = self.get_object(), validated(SinceSerializer, self.request, query=True)
        since = get_object_or_404(release.project.releases.defer("plan"), version=query["since"])
        access.expose_songs(self.request.user, since.shown() | release.shown())
        return release.errata(since)

    @extend_schema(parameters=[SinceSerializer], responses=ErratumSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def errata(self, request: Request, pk: int) -> Response:
        """What changed from another release of the project to this one."""
        page = self.paginate_queryset(self._errata())
        return self.get_paginated_response(ErratumSerializer(page, many=True).data)

    @extend_schema(parameters=[SinceSerializer], responses=BINARY)
    @action(detail=True, filter_backends=[], url_path="errata/csv")
    def errata_csv(self, request: Request, pk: int) -> HttpResponse:
        content = csv_bytes([("song", "annotator", "change"), *map(astuple, self._errata())])
        headers = {"Content-Disposition": 'attachment; filename="errata.csv"'}
        return HttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)
