from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("observatory_app", "0007_named_tallies"),
    ]

    operations = [
        migrations.AlterField(
            model_name="erasure",
            name="erased_at",
            field=models.BigIntegerField(db_index=True),
        ),
    ]
