"""A release knows whose work it holds, so that a withdrawal need not read its plan."""

from collections import Counter
from typing import Any

from django.db import migrations, models


def count_names(apps: Any, schema_editor: Any) -> None:
    releases = apps.get_model("annotator", "Release")._base_manager.using(schema_editor.connection.alias)
    for pk, plan in releases.values_list("pk", "plan").iterator(1):
        releases.filter(pk=pk).update(held=Counter(one["annotator"] for song in plan for one in song["readings"]))


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0028_sheet_parts"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="held",
            field=models.JSONField(default=dict, help_text="How many annotations `plan` has by each name."),
        ),
        migrations.RunPython(count_names),
    ]
