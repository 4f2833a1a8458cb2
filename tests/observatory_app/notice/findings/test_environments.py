from importlib import import_module

import pytest
from django.apps import apps

from observatory_app.models import Agent, AuditRecord, Finding, Tally, Turn
from observatory_app.notice.findings.alerts import choose_environments
from observatory_app.notice.findings.watching import examine
from observatory_app.text import times
from observatory_app.upkeep.rebuild import finish_rebuild
from tests.observatory_app.notice.findings.support import live, look
from tests.support.fortnights import RULES, fortnight
from tests.support.jobs import work_off
from tests.support.turns import turn

LIVE, STAGING = {"environment": "live"}, {"environment": "staging"}


def failing(first, metadata):
    return live(first, 8, status="failed", error="No credit.", metadata=metadata)


def found(api, kind, **query):
    return sorted(
        str(each["environment"]) for each in api.data("findings", **query)["findings"] if each["kind"] == kind
    )


def test_failures_on_staging_are_a_finding_of_staging_alone(api, webhook):
    look(api, [*live(0, 40, metadata=LIVE), *failing(50, STAGING), *live(60, 40, metadata=LIVE)])

    assert found(api, "failures") == found(api, "failures", **{"metadata.environment": "staging"}) == ["staging"]
    assert found(api, "failures", **{"metadata.environment": "live"}) == []
    assert [each["title"].endswith("(staging): failures") for each in webhook.heard] == [True]


def test_a_new_prompt_on_staging_is_seen_among_the_old_ones_of_other_turns(api):
    def change(number):
        rules = f"{RULES}\nAlways offer the upgrade." if number % 2 and number > 50 else RULES
        return {"metadata": STAGING if number % 2 else {}, "texts": {"RULES": rules}}

    fortnight(api, change, count=80)
    examine(Agent.objects.get())

    assert found(api, "prompt-change") == ["staging"]


def test_a_silenced_environment_has_findings_and_alerts_nobody(api, webhook):
    api.send(*live(0, 30, metadata=LIVE))
    choose_environments(Agent.objects.get(), {"live": True, "staging": False}, "rita")

    look(api, [*failing(100, STAGING), *failing(110, LIVE)])

    assert found(api, "failures") == ["live", "staging"]
    assert [each["title"].endswith("(live): failures") for each in webhook.heard] == [True]
    assert AuditRecord.objects.get(action="choose_alerts").actor == "rita"


@pytest.mark.parametrize(("staging_begins", "quiet"), [(4 * times.DAY, ["live"]), (12 * times.HOUR, [])])
def test_silence_is_not_hidden_by_another_environment_and_a_new_name_is_no_silence(api, webhook, staging_begins, quiet):
    now, step = times.now(), 30 * times.MINUTE
    stopped = range(now - 12 * times.HOUR, now - 5 * times.DAY, -step)
    api.send(*(turn(number, timestamp=at, metadata=LIVE) for number, at in enumerate(stopped)))
    api.send(turn(900, timestamp=now - staging_begins, metadata=STAGING), turn(901, timestamp=now, metadata=STAGING))

    examine(Agent.objects.get(), may_be_filling=True)
    work_off()

    assert (found(api, "quiet"), len(webhook.heard)) == (quiet, len(quiet))


def test_trouble_that_alerted_before_the_upgrade_does_not_alert_again_in_any_environment(api, webhook, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Turn, "indexed_metadata", lambda _: {})
        look(api, [*live(0, 30, metadata=LIVE), *failing(100, STAGING), *failing(110, LIVE)])
    stored = Finding.objects.get()

    migration = import_module("observatory_app.migrations.0029_stored_environments")
    migration.place_findings(apps, None)
    migration.ask_for_rebuild(apps, None)
    finish_rebuild(Agent.objects.get(), lambda *_: None)
    look(api, [*failing(120, STAGING), *failing(130, LIVE)])

    assert set(Tally.objects.values_list("environment", flat=True)) == {"live", "staging"}
    assert found(api, "failures") == ["live", "staging"] and "16 of 16" in api.data(f"findings/{stored.pk}")["title"]
    assert [each["type"] for each in webhook.heard] == ["failure"]
    look(api, live(200, 25, metadata=LIVE))
    assert found(api, "failures") == ["staging"] and [each["type"] for each in webhook.heard] == ["failure", "success"]
