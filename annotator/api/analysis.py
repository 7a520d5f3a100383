"""A song's analysis: its excerpts, their clips, and the pictures of the analysis page."""

from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.formats.safe import safe_name
from analysis.methods.catalogue import CLIPS
from annotator import access
from annotator.api.base import BINARY, ViewSet
from annotator.downloads import stored_file
from annotator.models import Annotation, Kind, Song
from annotator.models.runs import INSPECTION, SongAnalysis, clip_part


class AnalysisSerializer(serializers.Serializer):
    state = serializers.CharField(help_text="absent, pending, failed or ready")
    error = serializers.CharField(allow_blank=True)
    excerpts = serializers.DictField(allow_null=True, help_text="Once ready, what `songform thumbnail --json` prints.")


class AnalysisViewSet(ViewSet):
    serializer_class = AnalysisSerializer

    def _song(self, pk: int) -> Song:
        """An analysis suggests a form as a proposal does, so it is hidden and recorded in the same way."""
        song = access.song(self.request.user, pk, access.READERS)
        if song.playable:
            access.expose(self.request.user, [Annotation(song=song, kind=Kind.ALGORITHM)])
        return song

    def _send(self, song: Song, part: str, content_type: str, name: str = "") -> HttpResponseBase:
        if song.audio is None:
            raise Http404("The song has no audio.")
        return stored_file(self.request, song.audio.path(part), content_type, download_as=name)

    @action(detail=True)
    def analysis(self, request: Request, pk: int) -> Response:
        """How far the analysis is and, once it is ready, the times of the thumbnail, chorus and summary."""
        return Response(SongAnalysis(self._song(pk)).status())

    @extend_schema(request=None, responses={202: AnalysisSerializer})
    @analysis.mapping.post
    def analyse(self, request: Request, pk: int) -> Response:
        """Have the analysis made, unless it is there or under way."""
        analysis = SongAnalysis(self._song(pk))
        analysis.request(by=self.request.user)
        return Response(analysis.status(), status=202)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def inspection(self, request: Request, pk: int) -> HttpResponseBase:
        """Feature strips, similarity matrices, novelty, paths, and the fitness scape with its families."""
        return self._send(self._song(pk), INSPECTION, "application/json")

    @extend_schema(parameters=[OpenApiParameter("clip", str, "path", enum=CLIPS)], responses=BINARY)
    @action(detail=True, url_path="clips/<slug:clip>")
    def clip(self, request: Request, pk: int, clip: str) -> HttpResponseBase:
        """The thumbnail, chorus or summary as audio (AAC in M4A)."""
        song = self._song(pk)
        if clip not in CLIPS:
            raise Http404("There is no such clip.")
        return self._send(song, clip_part(clip), "audio/mp4", f"{safe_name(song.name)}.{clip_part(clip)}")
