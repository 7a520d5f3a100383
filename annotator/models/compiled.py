"""Queries that are turned into SQL once.

Django takes many times longer to build a query than the database takes to find a row by its key. That matters only for
the few that run on every autosave and every seek.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cache, partial
from typing import Any, TypeVar

from django.db import connections
from django.db.models import Expression, QuerySet

Row = TypeVar("Row")


class _Slot(Expression):
    """Stands in the SQL's parameters for the value that each call brings."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


def compiled(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., Row | None]:
    """Make a function that builds a query into one that returns its first row, or None.

    `build` is called once, with placeholders, so it may only compare fields with its arguments. Those are ids or text.
    """

    @cache
    def template(count: int) -> tuple[Any, Any, str, tuple[Any, ...]]:
        rows = build(*map(_Slot, range(count)))
        compiler = rows.query.get_compiler(rows.db)
        sql, parameters = compiler.as_sql()
        return rows, compiler, sql, parameters

    def first(*values: int | str) -> Row | None:
        if any(isinstance(value, int) and abs(value) >= 2**63 for value in values):
            return None
        rows, compiler, sql, parameters = template(len(values))
        filled = [values[each.position] if isinstance(each, _Slot) else each for each in parameters]
        compiler, rows = copy(compiler), rows.all()
        compiler.connection, compiler.as_sql = connections[rows.db], partial(tuple, (sql, filled))
        rows.query.get_compiler = lambda *args, **kwargs: compiler
        return next(iter(rows), None)

    return first
