import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0007_named_tallies"),
        ("timeline_app", "0002_move_ratings"),
    ]

    operations = [
        migrations.AlterModelManagers(
            name="activity",
            managers=[
                ("all_generations", django.db.models.manager.Manager()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="activity",
            name="activity_identity",
        ),
        migrations.AddField(
            model_name="activity",
            name="generation",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddConstraint(
            model_name="activity",
            constraint=models.UniqueConstraint(fields=("agent", "kind", "key", "generation"), name="activity_identity"),
        ),
    ]
