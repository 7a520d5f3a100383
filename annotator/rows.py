"""Inserting rows by the thousand, where `bulk_create` would spend most of the time on preparing their values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import orjson
from django.db import connection, models

#: Rows in one statement. SQLite takes 32,766 values.
_AT_ONCE = 500


def as_json(value: Any) -> str:
    """What a JSON column stores for `value`."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def insert(like: models.Model, fields: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> list[int]:
    """Insert copies of the unsaved `like`, and return their primary keys in rising order. No signal is sent.

    Each of `rows` gives one copy its values of `fields`: text, numbers, truth values, ids, or what `as_json` returns.
    """
    meta = like._meta
    own = [field for name in fields for field in meta.fields if field.name == name]
    shared = [field for field in meta.fields if field not in own and not field.db_returning]
    same = tuple(field.get_db_prep_save(field.pre_save(like, True), connection) for field in shared)
    quoted = connection.ops.quote_name
    columns = ", ".join(quoted(str(field.column)) for field in own + shared)
    places = f"({', '.join(['%s'] * len(own + shared))})"
    keys: list[int] = []
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _AT_ONCE):
            batch = rows[start : start + _AT_ONCE]
            cursor.execute(
                f"INSERT INTO {quoted(meta.db_table)} ({columns}) VALUES {', '.join([places] * len(batch))} "
                f"RETURNING {quoted(str(meta.pk.column))}",
                [value for row in batch for value in row + same],
            )
            keys += [key for (key,) in cursor.fetchall()]
    return sorted(keys)
