"""What every endpoint shares: paging, limits on JSON bodies, and the shape of errors."""

from __future__ import annotations

from dataclasses import asdict
from typing import IO, Any, cast

import orjson
from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import Http404
from rest_framework import exceptions, negotiation, pagination, parsers
from rest_framework.response import Response

from analysis.errors import InputError
from annotator.annotations.errors import AudioReplaced, BreaksRules, StaleBase
from annotator.web.paging import Paginator

AUDIO_REPLACED = (
    "The song's audio has been replaced, and these times belong to the old audio, so they were not saved. "
    "Send `carried`, which is the same on the new audio or null if it cannot be moved; "
    "or, if the times are right as they are, send `audio` too."
)


class Pagination(pagination.PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
    django_paginator_class = Paginator

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        assert self.page is not None
        if cast(Paginator, self.page.paginator).estimated:
            response.data["count_is_estimate"] = True
        return response

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        described = super().get_paginated_response_schema(schema)
        about = "Present if `count` is an estimate, as it is above about 20,000. `next` is always exact."
        described["properties"]["count_is_estimate"] = {"type": "boolean", "description": about}
        return described


class BoundedJSONParser(parsers.JSONParser):
    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise RequestDataTooBig
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The request is not valid JSON: {error}") from error


class AnyAccept(negotiation.DefaultContentNegotiation):
    """Endpoints that send audio or archives must not refuse a client for asking for those types."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except exceptions.NotAcceptable:
            return renderers[0], renderers[0].media_type


def _limits() -> str:
    return (
        f"A request may hold {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB besides its files, "
        f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields and {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files."
    )


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # It imports this module through the settings.

    if isinstance(error, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        return Response({"detail": _limits()}, status=413)
    if isinstance(error, StaleBase):
        newer = error.newer
        found = {"number": newer.number, "structure": newer.data} if newer else {"number": 0, "structure": None}
        if isinstance(error, AudioReplaced):
            return Response({"detail": AUDIO_REPLACED, "audio": error.audio, "carried": error.carried, **found}, 409)
        return Response({"detail": "The annotation has been changed elsewhere.", **found}, status=409)
    if isinstance(error, BreaksRules):
        return Response({"detail": str(error), "problems": list(map(asdict, error.problems))}, status=400)
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, status=400)
    if isinstance(error, Http404) and str(error).endswith("matches the given query."):
        error = Http404("This was removed, or is not open to you.")
    return exception_handler(error, context)
