"""A few new turns wait to be derived. Nothing that reads may be able to tell."""

import io

import pytest
from django.core.management import call_command
from django.db import OperationalError, transaction
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from observatory_app.models import Agent, Enhancement, ProviderEntry, SearchText, Tally, Turn
from observatory_app.record import recording
from observatory_app.record.ratings import save_rating
from observatory_app.service import ObservatoryService
from observatory_app.storage import catching_up, writes
from observatory_app.storage.catching_up import catch_up_all
from observatory_app.storage.locks import agent_transaction
from observatory_app.turns.totals import COUNTERS
from observatory_app.upkeep import rebuild
from tests.support.turns import AGENT, ANA, BEN, ENHANCED, LOBBY, OTHER_AGENT, entry, prompted, turn, turn_id
from timeline_app.models import Activity, TimelineEntry
from timeline_app.service import get_timeline_entries, get_timeline_stats


def running(number, **fields):
    return turn(number, status="running", responseText="", **fields)


def pending():
    return len(Agent.objects.get(uuid=AGENT).pending_turns)


def test_turns_wait_until_there_are_enough_of_them(api):
    for number in range(writes.MOST_PENDING - 1):
        api.send_unread(running(number))
        api.send_unread(prompted(number))
    assert (pending(), Turn.objects.count(), Tally.objects.count()) == (19, 19, 0)

    api.send_unread(prompted(99))

    assert (pending(), TimelineEntry.objects.count(), ProviderEntry.objects.count()) == (0, 20, 40)


def test_of_a_quiet_agent_only_a_running_turn_waits(api, monkeypatch, settings):
    settings.OBSERVATORY_MAX_ENTRIES = 1
    monkeypatch.setattr(recording, "BUSY_WITHIN_MS", 0)

    api.send_unread(running(1))
    assert pending() == 1
    api.send_unread(prompted(1))

    assert (pending(), TimelineEntry.objects.count(), ProviderEntry.objects.count()) == (0, 1, 1)


def test_a_large_turn_does_not_wait(api):
    api.send_unread(prompted(texts={"MANUAL": "A long manual. " * 40_000}))

    assert pending() == 0


@pytest.mark.parametrize(
    "path",
    [
        f"/api/agents/{AGENT}/turns?words=kumquat",
        f"/api/agents/{AGENT}/plugins/timeline/timeline/entity/{ANA}",
        f"/api/agents/{AGENT}/plugins/observatory/entries",
        f"/agents/{AGENT}/providers/",
        "/search/?q=kumquat",
        "/admin/observatory_app/providerentry/",
    ],
)
def test_a_read_sees_the_write_before_it(api, admin_client, path):
    api.send_unread(prompted(texts={"Kumquats": "They are sour."}, questionText="Kumquats, please?"))

    assert "Kumquats" in admin_client.get(path, follow=True).text


def test_python_sees_the_write_before_it(api):
    api.send_unread(prompted(1))
    assert ObservatoryService(AGENT).get_provider_count() == 2
    api.send_unread(prompted(2))
    assert len(get_timeline_entries(AGENT, ANA)) == 2
    api.send_unread(prompted(3))
    assert get_timeline_stats(AGENT, ANA)["totalEntries"] == 3


def test_the_offer_to_erase_knows_of_a_turn_just_sent_to_another_agent(api, admin_client):
    api.send(turn(1))
    api.of(OTHER_AGENT).send_unread(turn(2, agentId=OTHER_AGENT))

    assert "erase them from all" in admin_client.get(f"/agents/{AGENT}/users/{ANA}/erase/").text


def test_the_entry_limit_reads_as_exact(api, settings):
    settings.OBSERVATORY_MAX_ENTRIES = 3
    for number in (1, 2, 3):
        api.send_unread(prompted(number))

    assert api.data("plugins/observatory/summary")["totalEntries"] == 3
    pruned = [[each["pruned"] for each in api.turn(number)["providerEntries"]] for number in (1, 2, 3)]
    assert pruned == [[True, True], [True, False], [False, False]]


@pytest.mark.parametrize(("servers", "commands", "kept"), [(0, 1, 6), (3, 0, 3), (3, 1, 3)])
def test_a_command_with_other_settings_keeps_to_the_servers_limit(api, settings, servers, commands, kept):
    settings.OBSERVATORY_MAX_ENTRIES = servers
    api.send_unread(prompted(1), prompted(2), prompted(3))
    settings.OBSERVATORY_MAX_ENTRIES = commands

    call_command("export_turns", stdout=io.StringIO(), stderr=io.StringIO())

    assert ProviderEntry.objects.count() == kept


def test_a_store_that_takes_no_writes_is_still_read_and_catches_up_later(api, monkeypatch):
    def full_disk(_):
        raise OperationalError("database or disk is full")

    api.send_unread(turn(1))
    with monkeypatch.context() as patch:
        patch.setattr(catching_up, "derive_pending", full_disk)
        assert api.numbers() == [1]

    assert api.numbers(words="question") == [1]


def derived():
    columns = {
        Tally: ("kind", "name", "span", "start", "environment", *COUNTERS),
        Activity: ("kind", "key", "turns", "last_seen"),
        TimelineEntry: ("turn__interaction_id", "entity_id", "timestamp"),
        ProviderEntry: ("turn__interaction_id", "position"),
        Enhancement: ("turn__interaction_id", "position"),
        SearchText: ("turn__interaction_id", "folded"),
    }
    tables = [sorted(model.objects.values_list(*names)) for model, names in columns.items()]
    return tables, Agent.objects.get().entry_count


def take(api, step, number, send):
    stored = Turn.objects.filter(interaction_id=turn_id(number))
    if step == "start":
        send(running(number, entityId=BEN))
    elif step == "finish":
        send(prompted(number, roomId=LOBBY))
    elif step == "correct":
        send(turn(number, metadata={"environment": "live"}, providerEntries=[entry("MOOD", "Up", enhanced=ENHANCED)]))
    elif step == "rate" and stored:
        save_rating(stored.get(), rating="bad", note="Too curt", author="kim")
    elif step == "remove":
        with agent_transaction(Agent.objects.get().uuid) as agent:
            writes.remove_turns(agent, stored)
    elif step == "read":
        api.numbers()
    elif step == "begin rebuilding":
        rebuild.start_rebuild(agent := Agent.objects.get())
        rebuild._take_step(agent)


STEPS = ["start", "finish", "correct", "rate", "remove", "read", "begin rebuilding"]


@hypothesis_settings(
    derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(1, 3)), min_size=4, max_size=12))
def test_waiting_gives_the_same_tables_as_deriving_at_once(api, monkeypatch, steps):
    monkeypatch.setattr(rebuild, "TURNS_PER_STEP", 1)

    def tables_after(send):
        with transaction.atomic():
            send(turn(9))
            for step, number in steps:
                take(api, step, number, send)
            catch_up_all()
            tables = [derived()]
            rebuild.finish_rebuild(Agent.objects.get(), lambda *_: None)
            tables.append(derived())
            transaction.set_rollback(True)
        return tables

    assert tables_after(api.send_unread) == tables_after(api.send)
