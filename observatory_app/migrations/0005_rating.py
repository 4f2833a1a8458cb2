import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("observatory_app", "0004_dictionary"), ("timeline_app", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rating",
                        serialize=False,
                        to="observatory_app.turn",
                    ),
                ),
                ("value", models.CharField(choices=[("good", "Good"), ("bad", "Bad")], db_index=True, max_length=4)),
                ("note", models.TextField(blank=True)),
                ("author", models.CharField(max_length=200)),
                ("timestamp", models.BigIntegerField()),
            ],
            options={
                "permissions": [
                    ("add_review", "Can add rating"),
                    ("change_review", "Can change rating"),
                    ("delete_review", "Can delete rating"),
                    ("view_review", "Can view rating"),
                ],
                "default_permissions": (),
            },
        ),
    ]
