"""A team member's assignments."""

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotator import access
from annotator.api.base import ViewSet, validated
from annotator.models.crowd.assignments import Assignment


class AssignmentSerializer(serializers.ModelSerializer):
    campaign = serializers.IntegerField(source="entry.campaign_id")
    song = serializers.IntegerField(source="entry.song_id")

    class Meta:
        model = Assignment
        fields = ["id", "campaign", "song", "annotation", "by_hand", "leased_at"]


class NextSerializer(serializers.Serializer):
    project = serializers.SlugField()


class AssignmentFilter(django_filters.FilterSet):
    project = django_filters.CharFilter("entry__campaign__project__slug")


class AssignmentViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, ViewSet):
    """The songs that are assigned to you and not yet submitted. Deleting one gives it back to the pool."""

    serializer_class = AssignmentSerializer
    filterset_class = AssignmentFilter

    def get_queryset(self) -> QuerySet[Assignment]:
        return access.assignments(self.request.user).select_related("entry")

    def perform_destroy(self, assignment: Assignment) -> None:
        assignment.give_back()

    @extend_schema(request=NextSerializer, responses={200: AssignmentSerializer, 204: None})
    @action(detail=False, methods=["post"])
    def next(self, request: Request) -> Response:
        """Your unfinished song, or else a new one. 204 means that none is waiting for you."""
        member = access.membership(request.user, validated(NextSerializer, request)["project"], access.WRITERS)
        assignment = Assignment.next_for(member)
        return Response(AssignmentSerializer(assignment).data) if assignment else Response(status=204)
