"""A saved report's scores.csv is kept song by song. Songs' stored scores have a new form, and are made again."""

import csv
import io
import zlib
from itertools import groupby
from operator import itemgetter
from typing import Any

import django.db.models.deletion
import orjson
import zstandard
from django.db import migrations, models

from analysis.formats.safe import plain_cell


def divide(sheet: bytes) -> list[tuple[str, bytes]]:
    """The `names` and `data` of each part of a compressed scores.csv. One without rows has one empty part."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(zlib.decompress(sheet)), "utf-8", newline=""))
    next(reader)
    parts = []
    for _, group in groupby(reader, itemgetter(0)):
        rows, file = list(group), io.StringIO()
        csv.writer(file).writerows(rows)
        names = sorted(map(plain_cell, {name for row in rows for name in row[2:4]}))
        parts.append((orjson.dumps(names).decode(), bytes(memoryview(zstandard.compress(file.getvalue().encode())))))
    return parts or [("[]", zstandard.compress(b""))]


def move_sheets(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model("annotator", name)._base_manager.using(schema_editor.connection.alias)

    parts = rows("SheetPart")
    for report, sheet in rows("Report").exclude(sheet=None).values_list("pk", "sheet").iterator(1):
        divided = enumerate(divide(sheet))
        made = [parts.model(report_id=report, place=place, names=names, data=data) for place, (names, data) in divided]
        parts.bulk_create(made, batch_size=500)
    rows("SongScore").all().delete()


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0027_index_samples"),
    ]

    operations = [
        migrations.CreateModel(
            name="SheetPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("place", models.PositiveIntegerField()),
                ("names", models.TextField(help_text="The annotators and algorithms in its rows, as a JSON list.")),
                ("data", models.BinaryField(help_text="One song's rows, which Zstandard has compressed.")),
                (
                    "report",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sheet_parts",
                        to="annotator.report",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("report", "place"), name="one_sheet_part")],
            },
        ),
        migrations.RunPython(move_sheets),
        migrations.RemoveField(model_name="report", name="sheet"),
    ]
