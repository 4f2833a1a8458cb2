import io
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command

from observatory_app.models import AuditRecord
from tests.observatory_site.pages.support import HOME, visit
from tests.support.api import streamed
from tests.support.turns import AGENT, ANA, OTHER_AGENT, prompted, turn

LOG = "/admin/observatory_app/auditrecord/"


@pytest.fixture(autouse=True)
def two_agents(api):
    api.send(prompted(1, agentName="Juniper"), prompted(2), turn(3, status="failed"))
    api.of(OTHER_AGENT).send(turn(4, agentId=None, agentName="Renée"))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (f"{HOME}/export/?as=csv", "Juniper 3 turns"),
        (f"{HOME}/export/?status=failed", "Juniper 1 turn"),
        (f"{HOME}/export/?as=chat&context=shelf+2", "Juniper 1 turn"),
        (f"/api/agents/{AGENT}/export?words=nothing", "Juniper 0 turns"),
        ("/admin/observatory_app/turn/export/csv", "Juniper (3), Renée (1) 4 turns"),
        ("/admin/timeline_app/timelineentry/export/jsonl?status=failed", "Juniper 1 timeline entry"),
        ("/admin/observatory_app/providerentry/export/csv", "Juniper 4 provider entries"),
        (f"/admin/observatory_app/providerentry/export/csv?agent={OTHER_AGENT}", "Renée 0 provider entries"),
    ],
)
def test_an_export_is_recorded_with_its_agent_and_rows(admin_client, path, line):
    streamed(admin_client.get(path))

    assert f"admin Exported {line} " in visit(admin_client, LOG)


def test_an_export_is_on_record_from_its_start_and_says_if_it_ended_early(admin_client):
    response = admin_client.get(f"{HOME}/export/")
    assert "Exported Juniper not counted" in visit(admin_client, LOG)

    next(response.streaming_content)
    response._resource_closers[0]()

    log = visit(admin_client, LOG)
    assert "Exported Juniper 1 turn" in log and "ended: early" in log


def test_clears_erasures_and_commands_are_recorded_alike(api, admin_client):
    api.delete("plugins/observatory/entries")
    call_command("export_turns", "--status", "failed,responded", stdout=io.StringIO())
    call_command("create_key", "bot", "--agent", OTHER_AGENT, stdout=io.StringIO())
    api.delete(f"entities/{ANA}")

    log = visit(admin_client, LOG)

    assert "Cleared the entries Juniper 4 provider entries" in log and "Erased a user Juniper 3 turns" in log
    assert "command line Exported Juniper (3), Renée (1) 4 turns" in log and "Made a key Renée 1 key" in log
    assert "1 result" in visit(admin_client, LOG, q="renee command")


def test_a_record_has_its_exact_time_and_plain_words(api, admin_client):
    api.delete(f"entities/{ANA}")
    AuditRecord.objects.update(created_at="2026-03-08T15:10:42Z")

    log = visit(admin_client, LOG)

    assert "2026-03-08 15:10:42" in log and "timeline entries: 3" in log


def test_the_upgrade_completes_older_records(admin_client):
    for agent, details in ((AGENT, {"entries": 7}), (ANA, {"agents": 1, "turns": 9})):
        AuditRecord.objects.create(actor="kim", action="clear", agent_uuid=agent, details=details)

    import_module("observatory_app.migrations.0011_audit_search_and_sorting").complete_audit_records(apps, None)

    log = visit(admin_client, LOG)
    assert "Cleared the entries Juniper 7 provider entries" in log and f"Deleted the agent {ANA} 9 turns" in log
