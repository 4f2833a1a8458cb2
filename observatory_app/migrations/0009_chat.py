from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0008_erasure"),
    ]

    operations = [
        migrations.AddField(
            model_name="tally",
            name="partly_used",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="turn",
            name="metadata",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="turnbody",
            name="outline_format",
            field=models.PositiveSmallIntegerField(null=True),
        ),
    ]
