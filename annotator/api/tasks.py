"""What the editor loads and saves for someone who joined a campaign by its link."""

from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import authentication, permissions
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotator import access
from annotator.api.annotations import BaseSerializer, SavedSerializer, SaveSerializer
from annotator.api.base import BINARY, StructureField, ViewSet, validated
from annotator.downloads import stored_file
from annotator.models.crowd.assignments import Assignment
from annotator.models.songs import BEATS, PEAKS, PLAYBACK


class HasJoined(permissions.BasePermission):
    message = "Open the study’s link again to go on."

    def has_permission(self, request: Request, view: object) -> bool:
        if not request.session.get("participations"):
            return False
        authentication.SessionAuthentication().enforce_csrf(request)
        return True


class TaskViewSet(ViewSet):
    """A participant's own assignment, opened by the browser's session. What their condition withholds is a 404."""

    authentication_classes = []
    permission_classes = [HasJoined]

    def get_object(self) -> Assignment:
        return access.task(self.request.session, self.kwargs["pk"])

    def _send(self, part: str, content_type: str, condition: str = "") -> HttpResponseBase:
        task = self.get_object()
        audio = task.entry.song.audio
        if audio is None or (condition and not getattr(task.participant, condition)):
            raise Http404("This is no part of your study.")
        return stored_file(self.request, audio.path(part), content_type)

    @extend_schema(responses=BINARY)
    @action(detail=True)
    def audio(self, request: Request, pk: int) -> HttpResponseBase:
        return self._send(PLAYBACK, "audio/mp4")

    @extend_schema(responses=BINARY)
    @action(detail=True)
    def peaks(self, request: Request, pk: int) -> HttpResponseBase:
        return self._send(PEAKS, "application/octet-stream", "waveform")

    @extend_schema(responses={200: dict})
    @action(detail=True)
    def beats(self, request: Request, pk: int) -> HttpResponseBase:
        return self._send(BEATS, "application/json", "snapping")

    @extend_schema(responses=inline_serializer("TaskProposal", {"structure": StructureField()}))
    @action(detail=True)
    def proposal(self, request: Request, pk: int) -> Response:
        task = self.get_object()
        if not task.participant.proposal or (proposal := task.shown_proposal()) is None:
            raise Http404("This is no part of your study.")
        access.expose(task.participant.member.user, [proposal.annotation])
        return Response({"structure": proposal.data})

    @extend_schema(request=SaveSerializer, responses=SavedSerializer)
    @action(detail=True, methods=["post"])
    def save(self, request: Request, pk: int) -> Response:
        """Save the whole structure. Each change keeps the lease alive."""
        return Response({"number": self.get_object().revise(**validated(SaveSerializer, request)).number})

    @extend_schema(request=BaseSerializer, responses=SavedSerializer)
    @action(detail=True, methods=["post"])
    def submit(self, request: Request, pk: int) -> Response:
        """Make the newest revision final. It is kept even if the lease has run out."""
        return Response({"number": self.get_object().submit(**validated(BaseSerializer, request)).number})
