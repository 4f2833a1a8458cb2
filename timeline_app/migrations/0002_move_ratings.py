"""Hands the ratings, and the permissions that operators hold on them, to observatory_app."""

from typing import Any

from django.db import migrations

COPY_RATINGS = """
    INSERT INTO observatory_app_rating (turn_id, value, note, author, "timestamp")
    SELECT turn_id, rating, note, author, "timestamp" FROM timeline_app_review
"""


def move_permissions(apps: Any, schema_editor: Any) -> None:
    """The permission rows stay, under their new model, so whoever held one still holds it."""
    models = apps.get_model("contenttypes", "ContentType").objects
    reviews = models.filter(app_label="timeline_app", model="review")
    if reviews.exists():
        # Migrating observatory_app alone has already made a second set of them.
        models.filter(app_label="observatory_app", model="rating").delete()
    for permission in apps.get_model("auth", "Permission").objects.filter(content_type__in=reviews):
        permission.name = permission.name.replace("review", "rating")
        permission.save()
    reviews.update(app_label="observatory_app", model="rating")


class Migration(migrations.Migration):
    dependencies = [
        ("timeline_app", "0001_initial"),
        ("observatory_app", "0005_rating"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.RunSQL(COPY_RATINGS),
        migrations.RunPython(move_permissions),
        migrations.DeleteModel(name="Review"),
    ]
