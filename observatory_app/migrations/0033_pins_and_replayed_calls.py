from typing import Any

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_replies_as_a_call(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    """A replay used to run one call, whose position was not noted. Its fingerprint was of that call alone."""
    rows: Any = apps.get_model("observatory_app", "ReplayedTurn").objects
    rows.update(fingerprint="")
    rows.filter(passes_anyway=True).update(proof="not-reproduced")
    for key in list(rows.exclude(verdict__in=["", "skipped"]).values_list("pk", flat=True)):
        tries = rows.values("verdict", "reruns", "replies").get(pk=key)
        call = {"call": None, "agent": None, "leads": True, "outdatedBy": None, "recorded": None, "tools": [], **tries}
        rows.filter(pk=key).update(calls=[call])


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0032_measured_tool_call"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pin",
                        serialize=False,
                        to="observatory_app.turn",
                    ),
                ),
                ("expect", models.JSONField(default=list)),
                ("forbid", models.JSONField(default=list)),
                ("author", models.CharField(max_length=200)),
                ("timestamp", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="replay",
            name="is_suite",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="replayedturn",
            name="calls",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="replayedturn",
            name="pin_checks",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="replayedturn",
            name="proof",
            field=models.CharField(
                choices=[("fixed", "Fixed"), ("unsure", "Unsure"), ("not-reproduced", "Not Reproduced")],
                default="",
                max_length=14,
            ),
        ),
        migrations.RunPython(keep_replies_as_a_call),
        migrations.RemoveField(
            model_name="replayedturn",
            name="passes_anyway",
        ),
        migrations.RemoveField(
            model_name="replayedturn",
            name="replies",
        ),
        migrations.RemoveField(
            model_name="replayedturn",
            name="reruns",
        ),
    ]
