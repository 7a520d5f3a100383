"""Small pieces that the endpoints are written with."""

from __future__ import annotations

from functools import cache
from typing import Any

import django_filters
from django import forms
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers, viewsets
from rest_framework.request import Request

from analysis.errors import InputError
from analysis.structure import Structure
from annotator.web.structure_schema import STRUCTURE

#: The `responses` of an endpoint that sends a file.
BINARY = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class ViewSet(viewsets.GenericViewSet):
    lookup_value_converter = "int"
    #: Whoever is logged in: no endpoint runs for anonymous visitors.
    request: Any


class IdFilter(django_filters.NumberFilter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, min_value=1, max_value=2**63 - 1, **options)


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**63 - 1, **options)


@extend_schema_field(STRUCTURE, component_name="Structure")
class StructureField(serializers.Field):
    def to_internal_value(self, data: Any) -> Structure:
        try:
            return Structure.from_dict(data)
        except InputError as error:
            raise serializers.ValidationError(str(error)) from error

    def to_representation(self, value: Structure | dict[str, Any]) -> dict[str, Any]:
        return value.to_dict() if isinstance(value, Structure) else value


@cache
def _fields(serializer: type[serializers.Serializer]) -> Any:
    """Fields keep nothing of what they check, and copying them for each request takes longer than the checking."""
    return serializer().fields


def validated(serializer: type[serializers.Serializer], request: Request, *, query: bool = False) -> dict[str, Any]:
    """The request's body, or its query, as checked by `serializer`."""
    bound = serializer(data=request.query_params if query else request.data)
    bound.fields = _fields(serializer)
    bound.is_valid(raise_exception=True)
    return dict(bound.validated_data)
