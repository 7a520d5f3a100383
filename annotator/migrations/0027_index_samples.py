import django.db.models.expressions
import django.db.models.lookups
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0026_model_votes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="reportpart",
            name="data",
            field=models.BinaryField(help_text="Its items, as JSON that Zstandard has compressed."),
        ),
        migrations.AddIndex(
            model_name="annotation",
            index=models.Index(
                condition=models.Q(
                    django.db.models.lookups.Exact(
                        django.db.models.expressions.CombinedExpression(models.F("id"), "%%", models.Value(97)), 0
                    )
                ),
                fields=["id"],
                name="sampled_annotations",
            ),
        ),
        migrations.AddIndex(
            model_name="song",
            index=models.Index(
                condition=models.Q(
                    django.db.models.lookups.Exact(
                        django.db.models.expressions.CombinedExpression(models.F("id"), "%%", models.Value(97)), 0
                    )
                ),
                fields=["id"],
                name="sampled_songs",
            ),
        ),
    ]
