"""Queries that are turned into SQL once.

Django takes several times as long to build a small query as the database takes to answer it. That matters for the few
queries which every request or every autosave makes. They are still written as querysets, and no result is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

Row = TypeVar("Row")


class _Argument(models.Expression):
    """Stands among the parameters of the SQL for the argument with this `position`."""

    def __init__(self, position: int) -> None:
        super().__init__(models.Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


def first_row(query: Callable[..., models.QuerySet[Any, Row]]) -> Callable[..., Row | None]:
    """Make a function that returns a queryset give that queryset's first row, or None.

    Its arguments are ids or text, given by position, which the row must match. `query` is called once, with stand-ins
    for them, so it may only put them into filters and must depend on nothing else that changes.
    """

    @cache
    def compile_once(count: int) -> tuple[Any, Any, str, Any, Any]:
        queryset = query(*map(_Argument, range(count)))[:1]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        return queryset, compiler, sql, parameters, converters

    @wraps(query)
    def run(*arguments: int | str | None) -> Row | None:
        if any(isinstance(value, int) and abs(value) >= 2**63 for value in arguments):
            return None  # No column holds it, and SQLite would raise an error.
        shared_queryset, shared_compiler, sql, parameters, converters = compile_once(len(arguments))
        values = [arguments[one.position] if isinstance(one, _Argument) else one for one in parameters]
        compiler = _copy(
            shared_compiler,
            connection=connections[DEFAULT_DB_ALIAS],
            as_sql=lambda: (sql, values),
            get_converters=lambda columns: converters,
        )
        bound = _copy(shared_queryset.query, get_compiler=lambda using: compiler)
        return next(iter(_copy(shared_queryset, _query=bound)), None)

    return run


def _copy(original: Any, **changes: Any) -> Any:
    """`copy.copy` would run a queryset."""
    changed = object.__new__(type(original))
    vars(changed).update(vars(original), **changes)
    return changed
