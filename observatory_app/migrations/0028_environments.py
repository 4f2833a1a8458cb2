from django.db import migrations, models


def _add_to_turns(name: str) -> migrations.SeparateDatabaseAndState:
    """On SQLite, Django would copy every turn into a new table."""
    add = f"ALTER TABLE observatory_app_turn ADD COLUMN \"{name}\" varchar(200) NOT NULL DEFAULT ''"
    return migrations.SeparateDatabaseAndState(
        [migrations.RunSQL(add, f'ALTER TABLE observatory_app_turn DROP COLUMN "{name}"')],
        [migrations.AddField("turn", name, models.CharField(default="", max_length=200))],
    )


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0027_argument_samples"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="tally",
            name="tally_identity",
        ),
        migrations.AddField(
            model_name="agent",
            name="silenced_environments",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="finding",
            name="environment",
            field=models.CharField(default="", max_length=200),
        ),
        migrations.AddField(
            model_name="tally",
            name="environment",
            field=models.CharField(default="", max_length=200),
        ),
        migrations.AddField(
            model_name="tally",
            name="release",
            field=models.CharField(default="", max_length=200),
        ),
        _add_to_turns("environment"),
        _add_to_turns("release"),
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
                    ("replay", "Replayed turns"),
                    ("damage", "Deleted damaged turns"),
                    ("rename", "Renamed the agent"),
                    ("choose_alerts", "Chose which environments alert"),
                    ("make_operator", "Made an operator"),
                    ("change_operator", "Changed an operator"),
                    ("delete_operator", "Deleted an operator"),
                    ("make_group", "Made a group"),
                    ("change_group", "Changed a group"),
                    ("delete_group", "Deleted a group"),
                    ("make_price", "Made a price"),
                    ("change_price", "Changed a price"),
                    ("delete_price", "Deleted a price"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="tally",
            name="kind",
            field=models.CharField(
                choices=[
                    ("status", "Status"),
                    ("action", "Action"),
                    ("provider", "Provider"),
                    ("model", "Model"),
                    ("tag", "Tag"),
                    ("asked", "Asked"),
                    ("user", "User"),
                    ("room", "Room"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=["agent", "environment", "timestamp", "id", "stored_status"], name="turn_by_environment"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["agent", "release", "timestamp", "id"], name="turn_by_release"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("agent", "kind", "span", "start", "name", "generation", "environment", "release"),
                name="tally_identity",
            ),
        ),
    ]
