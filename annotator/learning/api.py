"""Continuing an annotation, and a project's models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import django_filters
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import InputError
from analysis.structure import MAX_SECONDS, MAX_SEGMENTS
from analysis.study.training_scores import engine_has_changed
from annotator import access
from annotator.accounts.models import User
from annotator.annotations.models import Annotation
from annotator.jobs.api import JobSerializer
from annotator.learning.continuing import continue_on, prepare
from annotator.learning.models import ModelSource, ProjectModel
from annotator.songs.models import Song
from annotator.web.api import BINARY, StructureField, ViewSet, validated


class BegunSerializer(serializers.Serializer):
    structure = StructureField()
    rejected = serializers.DictField(
        child=serializers.ListField(
            child=serializers.FloatField(min_value=0, max_value=MAX_SECONDS), max_length=MAX_SEGMENTS
        ),
        default=dict,
        help_text="By level, times at which there is to be no boundary.",
    )
    audio = serializers.CharField(required=False, help_text="The SHA-256 of the recording that it was made on.")


_CONTINUED = inline_serializer("Continued", {"structure": StructureField()})


def continuation_schema(view: Any) -> Any:
    posting = extend_schema(methods=["POST"], request=BegunSerializer, responses=_CONTINUED)
    return posting(extend_schema(methods=["GET"], responses={204: None})(view))


def continuation(request: Request, song: Song, shown_to: Iterable[User]) -> Response:
    """Answer someone who may have it. A GET only has the engine listen to the song, and shows nothing."""
    if request.method != "POST":
        prepare(song)
        return Response(status=204)
    begun = validated(BegunSerializer, request)
    if begun.get("audio", song.recording) != song.recording:
        raise InputError("the song's audio has been replaced; reload the page to go on")
    structure = continue_on(song, begun["structure"], begun["rejected"])
    for user in shown_to if structure != begun["structure"] else ():
        access.assist(user, song)
    return Response({"structure": structure.to_dict()})


class ContinuationViewSet(ViewSet):
    queryset = Annotation.objects.none()
    filter_backends = ()

    @continuation_schema
    @action(detail=True, methods=["get", "post"], url_path="continue", url_name="continue")
    def continued(self, request: Request, pk: int) -> Response:
        """POST a begun structure to get it back with the rest of the song. Nothing is saved.

        It counts as having seen a proposal. A GET beforehand makes the answer quicker, and does not count.
        """
        song = access.editable(request.user, pk).song
        if not access.aids(request.user, song).continuation:
            raise PermissionDenied("The engine’s help is not offered on this song.")
        return continuation(request, song, [self.request.user])


class SourceSerializer(serializers.ModelSerializer):
    annotation = serializers.IntegerField(source="revision.annotation_id", allow_null=True)
    revision = serializers.IntegerField(source="revision.number", allow_null=True)

    class Meta:
        model = ModelSource
        fields = ["song", "annotation", "revision", "vote"]


class ModelSerializer(serializers.ModelSerializer):
    project = serializers.SlugField(source="project.slug")
    job = JobSerializer(allow_null=True, read_only=True)
    offered = serializers.SerializerMethodField(help_text="Whether it beat the default, and so may be a proposer.")
    learned_from = serializers.IntegerField(read_only=True, help_text="How many annotations.")
    withdrawn = serializers.IntegerField(
        read_only=True, help_text="How many of them, or of their votes, no longer stand."
    )
    engine_changed = serializers.SerializerMethodField(help_text="Whether its scores are those of an earlier engine.")

    class Meta:
        model = ProjectModel
        fields = ["id", "project", "name", "job", "scores", "offered", "learned_from", "withdrawn", "left_out"]
        fields += ["engine_changed", "created_at"]
        read_only_fields = ["name", "scores", "left_out"]

    def get_offered(self, model: ProjectModel) -> bool:
        return model.run_id is not None

    def get_engine_changed(self, model: ProjectModel) -> bool:
        return bool(model.scores) and engine_has_changed(model.scores or {})


class ModelFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("project__slug")


class ModelViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, ViewSet):
    """Models that were trained on a project's approved work."""

    serializer_class = ModelSerializer
    filterset_class = ModelFilter

    def get_queryset(self) -> QuerySet[ProjectModel]:
        return access.models(self.request.user).listed()

    def create(self, request: Request) -> Response:
        """Start a training, or get the one that is under way."""
        slug = validated(ModelSerializer, request)["project"]["slug"]
        model = ProjectModel.start(access.project(request.user, slug, access.CURATORS), by=self.request.user)
        return Response(ModelSerializer(self.get_queryset().get(pk=model.pk)).data, status=201)

    def perform_destroy(self, model: ProjectModel) -> None:
        model.discard(by=self.request.user)

    @extend_schema(responses=SourceSerializer(many=True))
    @action(detail=True, pagination_class=None, filter_backends=())
    def sources(self, request: Request, pk: int) -> Response:
        """The revisions that it learned from. One that has been deleted is null."""
        sources = self.get_object().sources.select_related("revision").defer("revision__data").order_by("pk")
        return Response(SourceSerializer(sources, many=True).data)

    @extend_schema(responses=BINARY)
    @action(detail=True)
    def file(self, request: Request, pk: int) -> HttpResponse:
        """The model's file, for `songform segment --model`."""
        model = self.get_object()
        if not model.document:
            raise InputError(f"{model.name} has not been trained")
        name = content_disposition_header(True, f"{model.project.slug}-{model.name}.json") or ""
        return HttpResponse(model.file(), content_type="application/json", headers={"Content-Disposition": name})
