"""Rows by the thousand: sampling them, and inserting them without the cost of a model instance for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import orjson
from django.db import connection, models, transaction
from django.db.models.lookups import Exact

#: Rows in one statement. SQLite takes 32,766 values.
_AT_ONCE = 500
#: A large total is estimated from the rows whose ids are multiples of this prime.
EVERY = 97
#: Holds for those rows. A large table has an index of them.
SAMPLED = models.Q(Exact(models.F("id") % EVERY, 0))


def as_json(value: Any) -> str:
    """What a JSON column stores for `value`."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def insert(
    like: models.Model, fields: Sequence[str], rows: Sequence[tuple[Any, ...]], *, unless_present: bool = False
) -> list[int]:
    """Insert copies of the unsaved `like`, and return their primary keys in rising order. No signal is sent.

    Each of `rows` gives one copy its values of `fields`: text, numbers, truth values, ids, or what `as_json` returns.
    With `unless_present`, one that would break a unique constraint is left out.
    """
    start, same = _beginning(like, fields)
    places = f"({', '.join(['%s'] * (len(fields) + len(same)))})"
    key = connection.ops.quote_name(str(like._meta.pk.column))
    end = f"{'ON CONFLICT DO NOTHING ' * unless_present}RETURNING {key}"
    keys: list[int] = []
    with connection.cursor() as cursor:
        for first in range(0, len(rows), _AT_ONCE):
            batch = rows[first : first + _AT_ONCE]
            values = [value for row in batch for value in row + same]
            with transaction.atomic(savepoint=False):  # On SQLite, only a transaction gets a turn before a busy job.
                cursor.execute(f"{start} VALUES {', '.join([places] * len(batch))} {end}", values)
                keys += [pk for (pk,) in cursor.fetchall()]
    return sorted(keys)


def insert_selected(like: models.Model, fields: Sequence[str], rows: models.QuerySet[Any, Any]) -> None:
    """As `insert`, for `rows` that a query gives. They never leave the database."""
    start, same = _beginning(like, fields)
    query, parameters = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"{start} SELECT given.*{', %s' * len(same)} FROM ({query}) given", [*same, *parameters])


def _beginning(like: models.Model, fields: Sequence[str]) -> tuple[str, tuple[Any, ...]]:
    """An INSERT up to its values, which are those of `fields` and then the returned ones, which `like` gives."""
    meta, quoted = like._meta, connection.ops.quote_name
    own = [field for name in fields for field in meta.fields if field.name == name]
    shared = [field for field in meta.fields if field not in own and not field.db_returning]
    same = tuple(field.get_db_prep_save(field.pre_save(like, True), connection) for field in shared)
    columns = ", ".join(quoted(str(field.column)) for field in own + shared)
    return f"INSERT INTO {quoted(meta.db_table)} ({columns})", same
