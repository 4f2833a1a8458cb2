"""Adds the audit log's names and counts, literal search text, the indexes for sorting, and forms already sent."""

from typing import Any

from django.db import migrations, models


def complete_audit_records(apps: Any, schema_editor: Any) -> None:
    """Fills the new columns from what the old records hold. Their exports were not counted."""
    records = apps.get_model("observatory_app", "AuditRecord").objects
    for agent_id, name in apps.get_model("observatory_app", "Agent").objects.values_list("uuid", "name"):
        records.filter(agent_uuid=agent_id).update(agent_name=name)
    for record in records.exclude(action="export"):
        if "turns" in record.details:
            record.rows, record.unit = record.details["turns"], "turn"
        else:
            record.rows, record.unit = record.details.get("entries"), "provider entry"
        record.action = "delete" if "agents" in record.details else record.action
        record.save()


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0010_traces"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("received_at", models.BigIntegerField(db_index=True)),
                ("led_to", models.TextField(default="")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="auditrecord",
            name="agent_name",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="auditrecord",
            name="rows",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="auditrecord",
            name="unit",
            field=models.CharField(default="", max_length=30),
        ),
        migrations.AddField(
            model_name="searchtext",
            name="literal",
            field=models.TextField(null=True),
        ),
        migrations.AlterField(
            model_name="auditrecord",
            name="action",
            field=models.CharField(
                choices=[
                    ("erase", "Erased a user"),
                    ("clear", "Cleared the entries"),
                    ("export", "Exported"),
                    ("delete", "Deleted the agent"),
                    ("limit", "Changed the limits"),
                    ("make_key", "Made a key"),
                    ("change_key", "Changed a key"),
                    ("revoke_key", "Revoked a key"),
                    ("mask", "Masked stored turns"),
                    ("damage", "Deleted damaged turns"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="auditrecord",
            name="actor",
            field=models.TextField(verbose_name="who"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                models.F("agent"),
                models.F("prompt_tokens"),
                models.F("timestamp"),
                models.F("id"),
                models.F("stored_status"),
                name="turn_by_tokens",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                models.F("agent"),
                models.Func(
                    models.F("duration_ms"),
                    output_field=models.BigIntegerField(),
                    template="CAST(COALESCE(%(expressions)s * 1000 + 1, 0) AS BIGINT)",
                ),
                models.F("timestamp"),
                models.F("id"),
                models.F("stored_status"),
                name="turn_by_time_taken",
            ),
        ),
        migrations.RunPython(complete_audit_records, migrations.RunPython.noop),
    ]
