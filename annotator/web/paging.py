"""Pages of lists. Which rows a page has, and whether another follows, is exact; only a large total is estimated."""

from __future__ import annotations

from typing import Any, NamedTuple

from django.core import paginator
from django.db.models import F, QuerySet

from annotator.rows import EVERY

#: A total is large if its sample has so many rows, which makes it about 20,000.
LEAST_SAMPLE = 200


class Total(NamedTuple):
    number: int
    estimated: bool = False

    def __str__(self) -> str:
        return f"about {self.number:,}" if self.estimated else str(self.number)


def total(rows: QuerySet[Any]) -> Total:
    """How many `rows` there are. An estimate is rounded to two digits."""
    sample = rows.alias(remainder=F("pk") % EVERY).filter(remainder=0).count()
    if sample < LEAST_SAMPLE:
        return Total(rows.count())
    return Total(round(sample * EVERY, 2 - len(str(sample * EVERY))), estimated=True)


class Paginator(paginator.Paginator):
    """Reads a query's page before it counts, since a page that is not full tells the total."""

    estimated = False

    @property
    def total(self) -> Total:
        return Total(self.count, self.estimated)

    def page(self, number: Any) -> paginator.Page:
        if not isinstance(self.object_list, QuerySet) or not _is_page_number(number):
            return super().page(number)
        before = (int(number) - 1) * self.per_page
        rows = list(self.object_list[before : before + self.per_page + 1])
        if before and not rows:
            raise paginator.EmptyPage(self.error_messages["no_results"])
        found = total(self.object_list) if len(rows) > self.per_page else Total(0)
        self.estimated = found.estimated
        vars(self)["count"] = max(found.number, before + len(rows))
        vars(self).pop("num_pages", None)
        return paginator.Page(rows[: self.per_page], int(number), self)

    def get_page(self, number: Any) -> paginator.Page:
        """The first page if `number` is none, and the last if it lies beyond."""
        try:
            return self.page(number)
        except paginator.PageNotAnInteger:
            return self.page(1)
        except paginator.EmptyPage:
            return super().page(self.num_pages)


def _is_page_number(number: Any) -> bool:
    return str(number).isdecimal() and len(str(number)) < 10 and int(number) > 0
