from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_what_was_carried(apps: Any, schema_editor: Any) -> None:
    """Which revision it was is not known, so the source's submitted one stands for it."""
    source = apps.get_model("annotator", "Annotation").objects.filter(pk=models.OuterRef("source"))
    made_at = models.Subquery(source.values("submitted__made_at"))
    apps.get_model("annotator", "Transfer").objects.filter(proposal__isnull=False).update(made_at=made_at)


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0024_index_names_and_uses"),
    ]

    operations = [
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="annotator.project",
                    ),
                ),
                ("found", models.JSONField(help_text="Each field's key, number of values and examples.")),
                ("split_fields", models.JSONField(help_text="The songs' fields that name splits.")),
                ("begun_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="transfer",
            name="made_at",
            field=models.DateTimeField(help_text="Of the revision that was carried, which a repair keeps.", null=True),
        ),
        migrations.AlterField(
            model_name="report",
            name="data",
            field=models.BinaryField(help_text="The result, as JSON, but for what is in its `parts`.", null=True),
        ),
        migrations.CreateModel(
            name="ReportPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="Which list of which result it is from.", max_length=16)),
                ("start", models.PositiveIntegerField(help_text="The place of its first item in that list.")),
                ("data", models.BinaryField(help_text="Its items, as JSON.")),
                (
                    "report",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="annotator.report",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("report", "key", "start"), name="one_report_part")],
            },
        ),
        migrations.RunPython(note_what_was_carried, migrations.RunPython.noop),
    ]
