"""Keeping imported JAMS parts valid when they are written again.

The schemas are read from the jams package's data files, because importing the package takes over a second.
"""

from __future__ import annotations

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from analysis.formats.source import mapping, words

_TEXT_FIELDS = ("corpus", "version", "annotation_tools", "annotation_rules", "validation", "data_source")
_ANNOTATION_FIELDS = {"annotation_metadata", "data", "namespace", "sandbox", "time", "duration"}
_OBSERVATION_FIELDS = {"time", "duration", "value", "confidence"}


def valid_metadata(about: dict[str, Any]) -> dict[str, Any]:
    """Annotation metadata with exactly the fields, and the types, that the schema has."""
    curator = {key: words(mapping(about.get("curator")).get(key)) for key in ("name", "email")}
    fields = {key: words(about.get(key)) for key in _TEXT_FIELDS}
    return fields | {"curator": curator, "annotator": mapping(about.get("annotator"))}


def is_valid(annotation: dict[str, Any]) -> bool:
    """Whether the jams library would accept a beat, chord or other annotation as it stands."""
    validators = _namespace(words(annotation.get("namespace")))
    about, rows = annotation.get("annotation_metadata"), _rows(annotation.get("data"))
    if validators is None or rows is None or not annotation.keys() <= _ANNOTATION_FIELDS:
        return False
    if not isinstance(about, dict) or not about.keys() <= valid_metadata({}).keys():
        return False
    if not mapping(about.get("curator")).keys() <= {"name", "email"}:
        return False
    if not _validator(None).is_valid(annotation | {"data": []}):
        return False
    if not all(type(row[key]) in (int, float) and row[key] >= 0 for row in rows for key in ("time", "duration")):
        return False
    return all(
        validator.is_valid(value)
        for key, validator in validators.items()
        for value in {orjson.dumps(row[key]): row[key] for row in rows}.values()
    )


def _rows(data: Any) -> list[dict[str, Any]] | None:
    if isinstance(data, dict) and all(isinstance(values, list) for values in data.values()):
        data = [dict(zip(data, row, strict=False)) for row in zip(*data.values(), strict=False)]
    if isinstance(data, list) and all(mapping(row).keys() == _OBSERVATION_FIELDS for row in data):
        return data
    return None


@cache
def _schemata() -> tuple[dict[str, Any], dict[str, Any]]:
    spec = find_spec("jams")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "schemata"
    files = sorted((folder / "namespaces").rglob("*.json"))
    namespaces = {name: schema for file in files for name, schema in json.loads(file.read_bytes()).items()}
    return json.loads((folder / "jams_schema.json").read_bytes()), namespaces


def _namespace(name: str) -> dict[str, Any] | None:
    schema = _schemata()[1].get(name)
    return schema and {key: _validator(name, key) for key in ("value", "confidence") if key in schema}


@cache
def _validator(namespace: str | None, key: str = "") -> Any:
    """For one field of a namespace's observations or, without a namespace, for an annotation."""
    from jsonschema import Draft4Validator

    jams, namespaces = _schemata()
    if namespace:
        return Draft4Validator(namespaces[namespace][key])
    definitions = jams["definitions"]
    annotation = {key: value for key, value in definitions["Annotation"].items() if key != "id"}
    annotation["properties"] = annotation["properties"] | {"data": {}}
    return Draft4Validator(annotation | {"definitions": definitions})
