"""Each stored finding goes to the environment of its turns. A rebuild fills the turns' columns and their tallies."""

import json
import time
from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import F, Max


def place_findings(apps: Any, schema_editor: Any) -> None:
    findings, now = apps.get_model("observatory_app", "Finding").objects, round(time.time() * 1000)
    turns, watches = (apps.get_model("observatory_app", name).objects for name in ("Turn", "Watch"))
    for agent in set(findings.values_list("agent", flat=True)):
        if not turns.filter(agent=agent, metadata__has_key="environment").exists():
            continue
        for finding in findings.filter(agent=agent):
            _place(finding, now)
        # Trouble that has been closed may now be found once more in another environment, and must not alert there.
        closed_until = findings.filter(agent=agent, is_open=False).aggregate(at=Max("covers_until"))["at"] or 0
        watches.filter(agent=agent, imported_until__lt=closed_until).update(imported_until=closed_until)


def _place(finding: Any, now: int) -> None:
    shown = finding.evidence.order_by("position").values_list("turn__metadata", flat=True)
    values = (metadata.get("environment", "") for metadata in shown)
    names = Counter(value if isinstance(value, str) else json.dumps(value) for value in values)
    finding.environment = max(names, key=names.__getitem__, default="")[:200]
    if finding.is_open:
        finding.details["of all environments"] = {"until": now, "announced": finding.is_announced}
        if (counted := finding.details.get("counted")) and counted[0] <= finding.since:
            # This took out every environment's turns from just before the trouble. The next look counts its own.
            finding.details["counted"] = None
    finding.save(update_fields=["environment", "details"])


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    # The next generation is skipped, because an unfinished rebuild may have counted turns into it.
    agents = apps.get_model("observatory_app", "Agent").objects
    agents.update(needs_rebuild=True, rebuilt_to=[0, 0], generation=F("generation") + 1)
    # These jobs now name their turns. A page that still wants its sample asks again.
    apps.get_model("observatory_app", "Job").objects.filter(task="sample-sources").delete()


class Migration(migrations.Migration):
    dependencies = [("observatory_app", "0028_environments")]

    operations = [
        migrations.RunPython(place_findings, migrations.RunPython.noop),
        migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop),
    ]
