import uuid

import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0008_erasure"),
        ("timeline_app", "0003_activity_generation"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasureRequest",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("entity_id", models.UUIDField(null=True, verbose_name="user id")),
                ("agent_uuid", models.UUIDField(null=True, verbose_name="agent id")),
                ("all_rooms", models.BooleanField(default=False)),
                ("actor", models.TextField()),
                ("progress", models.TextField(default="")),
                ("result", models.JSONField(null=True)),
                ("is_done", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="activity",
            name="is_full",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="RareCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("generation", models.PositiveIntegerField(default=0)),
                (
                    "kind",
                    models.CharField(choices=[("user", "User"), ("room", "Room"), ("member", "Member")], max_length=6),
                ),
                ("key", models.CharField(max_length=73)),
                ("group", models.CharField(max_length=10)),
                ("name", models.TextField()),
                ("turns", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="observatory_app.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("agent", "kind", "key", "group", "name", "generation"), name="rare_count_identity"
                    )
                ],
            },
            managers=[
                ("all_generations", django.db.models.manager.Manager()),
            ],
        ),
    ]
