"""A project's lint findings, and bulk repairs."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import InputError
from analysis.lint import CHECKS
from analysis.lint.repairs import REPAIRS
from analysis.wording import counted
from annotator import access
from annotator.imports.models.findings import findings_of, quoted
from annotator.imports.models.repairs import Repair, previewed
from annotator.jobs.api import JobSerializer
from annotator.jobs.models import Job
from annotator.songs.names import MAX_TEXT
from annotator.web.api import IdField, StructureField, ViewSet, validated
from annotator.web.paging import total

EXAMPLES = 20


class FindingSerializer(serializers.Serializer):
    check = serializers.ChoiceField(list(CHECKS))
    message = serializers.CharField()
    song = serializers.IntegerField(source="song_id", default=None, allow_null=True)
    song_name = serializers.CharField(source="song")
    annotator = serializers.CharField()
    level = serializers.CharField()
    time = serializers.FloatField(allow_null=True)
    labels = serializers.ListField(child=serializers.CharField())


class FindingFilterSerializer(serializers.Serializer):
    check = serializers.ChoiceField(list(CHECKS), required=False, source="kind")
    song = IdField(required=False, source="song_id")


class FindingList(generics.GenericAPIView):
    serializer_class = FindingSerializer
    filter_backends: list[Any] = []

    @extend_schema(
        parameters=[FindingFilterSerializer], responses={200: FindingSerializer(many=True), 202: JobSerializer}
    )
    def get(self, request: Request, slug: str) -> Response:
        """The project's findings, for curators. 202 gives the job that is checking a large project: ask again after."""
        project = access.project(request.user, slug, access.CURATORS)
        wanted = validated(FindingFilterSerializer, request, query=True)
        stored = findings_of(project)
        if isinstance(stored, Job):
            return Response(JobSerializer(stored).data, status=202)
        findings = self.paginate_queryset(stored.rows.filter(**wanted).values_list("data", flat=True)) or []
        access.expose(request.user, quoted(findings).values())
        return self.get_paginated_response(FindingSerializer(findings, many=True).data)


class RepairSerializer(serializers.ModelSerializer):
    project = serializers.SlugField(source="project.slug")
    description = serializers.CharField(source="__str__")
    job = JobSerializer(allow_null=True, help_text="Its result counts the annotations changed, and names any left out.")

    class Meta:
        model = Repair
        fields = ["id", "project", "kind", "arguments", "beats", "song", "annotator", "description", "job", "undone_at"]


class NewRepairSerializer(serializers.Serializer):
    project = serializers.SlugField()
    kind = serializers.ChoiceField(list(REPAIRS))
    mapping = serializers.DictField(
        child=serializers.CharField(allow_blank=True), required=False, help_text="relabel: new labels by old label."
    )
    level = serializers.CharField(default="", allow_blank=True, help_text="relabel: by default every level.")
    seconds = serializers.FloatField(required=False, help_text="shift: negative for earlier.")
    beats = serializers.BooleanField(
        default=None,
        allow_null=True,
        help_text="shift: move own beats and imported chords too. Needed if there are any.",
    )
    song = IdField(required=False, help_text="By default every song.")
    annotator = serializers.CharField(
        default="", allow_blank=True, max_length=MAX_TEXT, help_text="By default everyone."
    )


class ExampleSerializer(serializers.Serializer):
    annotation = serializers.IntegerField()
    before = StructureField()
    after = StructureField()


class RepairPreviewSerializer(serializers.Serializer):
    total = serializers.IntegerField(help_text="The annotations that the repair covers. A large number is an estimate.")
    checked = serializers.IntegerField(help_text="How many of them the preview tried. A large project has more.")
    changed = serializers.IntegerField(help_text="Of those checked.")
    examples = ExampleSerializer(many=True, help_text=f"The first {EXAMPLES}.")
    refused = serializers.ListField(child=serializers.CharField())
    songs_with_beats_left = serializers.IntegerField(help_text="Whose own beats or chords a shift would not move.")


class RepairFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("project__slug")


class RepairViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ViewSet):
    """Bulk repairs, for curators. Each change is a new revision."""

    serializer_class = RepairSerializer
    filterset_class = RepairFilter

    def get_queryset(self) -> QuerySet[Repair]:
        found = Repair.objects.filter(project__in=access.projects(self.request.user, access.CURATORS))
        return found.select_related("project", "song", "job")

    def _proposed(self, **fields: Any) -> Repair:
        project = access.project(self.request.user, fields.pop("project"), access.CURATORS)
        song = access.song(self.request.user, fields.pop("song")) if "song" in fields else None
        return Repair.proposed(project, song=song, **fields)

    def _answer(self, repair: Repair) -> Response:
        repair.run_if_small()
        return Response(RepairSerializer(repair).data, status=202)

    @extend_schema(request=NewRepairSerializer, responses={202: RepairSerializer})
    def create(self, request: Request) -> Response:
        fields = validated(NewRepairSerializer, request)
        repair = self._proposed(**fields)
        if fields["beats"] is None and (songs := repair.songs_with_beats_left()):
            raise InputError(
                f"the shift covers {counted(songs, 'song')} with own beats or imported chords; "
                "give `beats` as true to move those too, or as false to leave them"
            )
        repair.start(by=self.request.user)
        return self._answer(repair)

    @extend_schema(request=NewRepairSerializer, responses=RepairPreviewSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """What a repair would change. Nothing is stored."""
        repair = self._proposed(**validated(NewRepairSerializer, request))
        preview = repair.preview(examples=EXAMPLES)
        access.expose(request.user, [annotation for annotation, _ in preview.examples])
        examples = [{"annotation": a.pk, "before": previewed(a), "after": s} for a, s in preview.examples]
        result = vars(preview) | {"examples": examples, "songs_with_beats_left": repair.songs_with_beats_left()}
        result["total"] = preview.checked if preview.whole else total(repair.targets()).number
        return Response(RepairPreviewSerializer(result).data)

    @extend_schema(request=None, responses={202: RepairSerializer})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: int) -> Response:
        """Put back the earlier annotations, except those that have been changed again since."""
        repair = self.get_object()
        repair.undo(by=self.request.user)
        return self._answer(repair)
