"""A saved report's scores.csv, stored song by song, so that neither a download nor a withdrawal holds all of it."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import orjson
import zstandard
from django.db import models

from analysis.errors import InputError
from analysis.metrics import Protocol
from analysis.study import score_sheet
from analysis.study.gathering import ScoredSong
from annotator.agreement.models.parts import compressed

_AT_ONCE = 200


class SheetPartQuerySet(models.QuerySet["SheetPart"]):
    def pieces(self) -> Iterator[bytes]:
        """The file that these parts of one report make up. It breaks off if they go, so as not to pass for whole."""
        rows, count = self.order_by("place").values_list("data", flat=True), self.count()
        yield score_sheet.HEAD
        for start in range(0, count or 1, _AT_ONCE):
            if not (batch := rows.filter(place__gte=start)[:_AT_ONCE]):
                raise InputError("the report was deleted during its download")
            yield b"".join(map(zstandard.decompress, batch))

    def forget(self, names: Collection[str]) -> None:
        """Take out the rows in which one of `names` is the reference or the estimate. Lock the report first."""
        named = (models.Q(names__contains=orjson.dumps(name).decode()) for name in names)
        found = self.filter(models.Q(*named, _connector=models.Q.OR))
        for pk, stored, data in found.values_list("pk", "names", "data"):
            self.filter(pk=pk).update(
                names=orjson.dumps([name for name in orjson.loads(stored) if name not in names]).decode(),
                data=compressed(score_sheet.without_rows(zstandard.decompress(data), names)),
            )


class SheetPart(models.Model):
    report = models.ForeignKey("Report", models.CASCADE, related_name="sheet_parts", db_index=False)
    place = models.PositiveIntegerField()
    names = models.TextField(help_text="The annotators and algorithms in its rows, as a JSON list.")
    data = models.BinaryField(help_text="One song's rows, which Zstandard has compressed.")

    objects = SheetPartQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "place"], name="one_sheet_part")]

    @classmethod
    def of(cls, report: int, place: int, song: ScoredSong, protocol: Protocol) -> SheetPart:
        """The unsaved part for a `song` that `protocol` has scored."""
        names = orjson.dumps([*song.scores.annotators, *song.scores.algorithms]).decode()
        return cls(report_id=report, place=place, names=names, data=compressed(score_sheet.rows_of(song, protocol)))
