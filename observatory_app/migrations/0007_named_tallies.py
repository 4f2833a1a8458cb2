"""Gives the tallies a column for each counter. They are counted again from the turns before the server starts."""

from typing import Any

import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models

COUNTERS = (
    *("turns", "prompt_tokens", "entries", "runs", "microseconds", "errors", "empty", "enhanced"),
    *("used", "used_tokens", "unused", "unused_tokens"),
)


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    apps.get_model("observatory_app", "Agent").objects.update(needs_rebuild=True, rebuilt_to=[0, 0])


class Migration(migrations.Migration):
    dependencies = [("observatory_app", "0006_job")]

    operations = [
        migrations.AddField(model_name="agent", name="generation", field=models.PositiveIntegerField(default=0)),
        migrations.AddField(model_name="agent", name="needs_rebuild", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="agent", name="rebuilt_to", field=models.JSONField(null=True)),
        migrations.DeleteModel(name="Tally"),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="observatory_app.agent",
                    ),
                ),
                ("generation", models.PositiveIntegerField(default=0)),
                (
                    "kind",
                    models.CharField(
                        choices=[("status", "Status"), ("action", "Action"), ("provider", "Provider")], max_length=10
                    ),
                ),
                ("span", models.BigIntegerField()),
                ("start", models.BigIntegerField()),
                ("name", models.CharField(max_length=200)),
                *((counter, models.FloatField(db_default=0)) for counter in COUNTERS),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("agent", "kind", "span", "start", "name", "generation"), name="tally_identity"
                    )
                ],
            },
            managers=[("all_generations", django.db.models.manager.Manager())],
        ),
        migrations.RunPython(ask_for_rebuild),
    ]
