"""A rebuild adds the values in tool calls' arguments to the search index."""

from typing import Any

from django.db import migrations
from django.db.models import F


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    # The next generation is skipped, because an unfinished rebuild may have counted turns into it.
    agents = apps.get_model("observatory_app", "Agent").objects
    agents.update(needs_rebuild=True, rebuilt_to=[0, 0], generation=F("generation") + 1)


class Migration(migrations.Migration):
    dependencies = [("observatory_app", "0024_turn_activity")]

    operations = [migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop)]
