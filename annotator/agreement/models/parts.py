"""The long lists of a report's result, stored in parts, so that a page reads only the rows that it shows."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
import zstandard
from django.db import models

#: The rows in a part, or a twentieth of its plain numbers. A list with no more items stays in the result itself.
SIZE = 250
#: The key under which a stored result has each long list's path, length and `ReportPart.key`.
_LONG = "long_lists"


class Replaced(Exception):
    """The report has got another result since this one was read."""


class ReportPart(models.Model):
    report = models.ForeignKey("Report", models.CASCADE, related_name="parts", db_index=False)
    key = models.CharField(max_length=16, help_text="Which list of which result it is from.")
    start = models.PositiveIntegerField(help_text="The place of its first item in that list.")
    data = models.BinaryField(help_text="Its items, as JSON that Zstandard has compressed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "key", "start"], name="one_report_part")]


class LongList(Sequence[Any]):
    """A stored list whose parts are read when they are first used. That may raise `Replaced`."""

    def __init__(self, report: int, key: str, length: int, size: int) -> None:
        self._rows = ReportPart.objects.filter(report=report, key=key).order_by("start").values_list("data", flat=True)
        self.stored = (key, length, size)
        self._length = length
        self._size = size
        self._read: dict[int, list[Any]] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        places = range(self._length)[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        start = places - places % self._size
        if start not in self._read:
            if (data := self._rows.filter(start=start).first()) is None:
                raise Replaced
            self._read[start] = orjson.loads(zstandard.decompress(data))
        return self._read[start][places - start]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(orjson.loads, self._texts()))

    def json(self) -> orjson.Fragment:
        """The list for `orjson.dumps`, without parsing it."""
        pieces = [piece for text in self._texts() for piece in (b",", memoryview(text)[1:-1])]
        return orjson.Fragment(b"".join([b"[", *pieces[1:], b"]"]))

    def _texts(self) -> list[bytes]:
        if not (texts := list(self._rows.all())):
            raise Replaced
        unpacker = zstandard.ZstdDecompressor()
        return [unpacker.decompress(text) for text in texts]


_HOLDERS = {dict, list, LongList}


def compressed(data: bytes) -> bytes:
    """By Zstandard. Its own result takes as much memory as `data`, so this is a copy."""
    return bytes(memoryview(zstandard.compress(data)))


def divided(report: int, result: Any) -> tuple[bytes, list[ReportPart], list[str]]:
    """The JSON of `result` without its long lists; their unsaved parts; and the keys of its `LongList`s."""
    long: list[tuple[Any, ...]] = []
    parts, kept = [], []

    def shortened(value: Any, path: list[str | int]) -> Any:
        if isinstance(value, dict):
            inner = [name for name, item in value.items() if type(item) in _HOLDERS]
            return value | {name: shortened(value[name], [*path, name]) for name in inner} if inner else value
        if isinstance(value, LongList):
            long.append((path, *value.stored))
            kept.append(value.stored[0])
            return None
        if not isinstance(value, list):
            return value
        if len(value) <= SIZE:
            return [shortened(item, [*path, place]) for place, item in enumerate(value)]
        key = secrets.token_hex(8)
        size = SIZE if isinstance(value[0], dict | list) else 20 * SIZE
        long.append((path, key, len(value), size))
        for start in range(0, len(value), size):
            data = compressed(orjson.dumps(value[start : start + size]))
            parts.append(ReportPart(report_id=report, key=key, start=start, data=data))
        return None

    short = shortened(result, [])
    return orjson.dumps(short | {_LONG: long}), parts, kept


def joined(report: int, data: bytes | memoryview, *, lazily: bool) -> Any:
    """The result that `divided` gave `data` for. `lazily`, each long list is a `LongList`."""
    result = orjson.loads(data)
    for (*path, last), *stored in result.pop(_LONG, ()):
        holder = result
        for step in path:
            holder = holder[step]
        items = LongList(report, *stored)
        holder[last] = items if lazily else list(items)
    return result
