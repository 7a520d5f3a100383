"""Methods, and runs of them over a project."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import InputError
from analysis.methods import DEFAULT_METHOD, METHODS
from annotator import access
from annotator.api.base import IdField, ViewSet, validated
from annotator.api.jobs import JobSerializer
from annotator.models.runs import Run
from annotator.models.songs import MAX_TEXT
from annotator.tasks import runner


@extend_schema_field(
    {
        "anyOf": [
            {"type": "object", "title": name, "properties": {each.name: each.schema() for each in method.parameters}}
            for name, method in METHODS.items()
        ]
    }
)
class ParametersField(serializers.DictField):
    pass


class MethodSerializer(serializers.Serializer):
    name = serializers.CharField()
    version = serializers.CharField()
    default = serializers.BooleanField()
    reference = serializers.CharField(help_text="The authors of the papers that it follows.")
    summary = serializers.CharField()
    features = serializers.ListField(child=serializers.CharField())
    parameters = serializers.ListField(child=serializers.DictField())


class MethodViewSet(ViewSet):
    serializer_class = MethodSerializer
    filter_backends = []

    def list(self, request: Request) -> Response:
        """The segmentation methods, each with its typed parameters."""
        methods: Any = [method.to_dict() for method in METHODS.values()]
        return self.get_paginated_response(self.paginate_queryset(methods))


class RunSerializer(serializers.ModelSerializer):
    project: serializers.Field = serializers.SlugRelatedField("slug", read_only=True)
    job = JobSerializer(allow_null=True)
    parameters = ParametersField()

    class Meta:
        model = Run
        exclude = ["reached"]


class NewRunSerializer(serializers.Serializer):
    project = serializers.SlugField()
    method = serializers.ChoiceField(list(METHODS), default=DEFAULT_METHOD)
    parameters = ParametersField(required=False, help_text="Those left out take their defaults.")
    song = IdField(required=False, help_text="Only this song.")
    boundaries_from = serializers.ChoiceField(list(METHODS), required=False, help_text="Group this method's segments.")
    boundaries_of = serializers.CharField(max_length=MAX_TEXT, required=False, help_text="Group this reading's.")


class RunFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("project__slug")
    method = django_filters.CharFilter()


class RunViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet):
    """Curators' runs of a method. Each song gets an algorithm's reading, which enters the leaderboard."""

    serializer_class = RunSerializer
    filterset_class = RunFilter

    def get_queryset(self) -> QuerySet[Run]:
        curated = access.projects(self.request.user, access.CURATORS)
        return Run.objects.filter(project__in=curated).select_related("job", "project")

    @extend_schema(request=NewRunSerializer, responses={202: RunSerializer})
    def create(self, request: Request) -> Response:
        fields = validated(NewRunSerializer, request)
        project = access.project(request.user, fields.pop("project"), access.CURATORS)
        song = access.song(request.user, fields.pop("song")) if "song" in fields else None
        if song and song.project_id != project.pk:
            raise InputError("the song belongs to another project")
        return Response(RunSerializer(Run.start(project, by=self.request.user, song=song, **fields)).data, status=202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop the run. Songs already done keep their readings."""
        if job := self.get_object().job:
            runner.cancel(job)
        return Response(RunSerializer(self.get_object()).data)
