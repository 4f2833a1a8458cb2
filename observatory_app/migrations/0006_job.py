"""Replaces the queue of django-tasks-db with our own table, and queues again what was waiting in it."""

from typing import Any

from django.db import migrations, models


def queue_measurements(apps: Any, schema_editor: Any) -> None:
    waiting = apps.get_model("observatory_app", "Measurement").objects.filter(state__in=["queued", "running"])
    for turn_id, run_id in waiting.order_by("beat_at").values_list("turn", "run_id"):
        apps.get_model("observatory_app", "Job").objects.create(
            task="measure", key=str(run_id), arguments={"turn_id": turn_id, "run_id": str(run_id)}, due_at=0
        )


def remove_old_queue(apps: Any, schema_editor: Any) -> None:
    apps.get_model("contenttypes", "ContentType").objects.filter(app_label="django_tasks_database").delete()
    schema_editor.execute("DROP TABLE IF EXISTS django_tasks_database_dbtaskresult")
    schema_editor.execute("DELETE FROM django_migrations WHERE app = 'django_tasks_database'")


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0005_rating"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.CharField(max_length=50)),
                ("key", models.CharField(max_length=100)),
                ("arguments", models.JSONField(default=dict)),
                ("due_at", models.BigIntegerField(db_index=True)),
                ("lease", models.UUIDField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("task", "key"), name="job_identity")],
            },
        ),
        migrations.RunPython(queue_measurements),
        migrations.RunPython(remove_old_queue),
        migrations.RemoveField(model_name="measurement", name="beat_at"),
    ]
