import io

import pytest
from django.core.management import call_command

from observatory_app.explain.sources import reach
from observatory_app.explain.sources.reach_jobs import KEPT_FOR, KEPT_PER_AGENT, start_reach
from observatory_app.jobs.queue import start_schedules
from observatory_app.models import Agent, Reach, ReachedUser
from observatory_app.text import times
from tests.support.api import error_of
from tests.support.jobs import work_off
from tests.support.replies import CLEO, STALE, echoes, replying
from tests.support.turns import ANA, BEN, PRIVATE, START

FERRY = "The last ferry to Skerry Island leaves at 22:45."


@pytest.fixture
def agent(api):
    api.send(
        *echoes(),
        replying(4, "Dogs go free.", {"KNOWLEDGE": f"Dogs go free.\n{STALE}"}),
        replying(5, "The last sailing is at 22:45.", {"A": "Be kind."}, roomId=PRIVATE, entityId="stranger"),
    )
    return Agent.objects.get()


def test_it_counts_who_saw_a_line_and_who_was_told_it_by_any_way(api, agent):
    found = api.data("reach", text=STALE.upper())

    assert [found[name] for name in ("turns", "repeated", "echoed", "nextCursor")] == [2, 3, 2, None]
    assert (found["firstSeen"], found["lastSeen"]) == (START + 1000, START + 4000)
    users = {user["entityId"]: (user["entityName"], user["turns"], user["repeated"]) for user in found["users"]}
    assert users == {ANA: ("Ana", 2, 1), BEN: ("Ben", 0, 1), CLEO: ("=Cleo", 0, 1)}


@pytest.mark.parametrize(
    ("text", "prompt", "turns"),
    [
        ("Fee: 4", "Fee: 45", 0),
        ("Fee: 4", "Fee: 4.50", 0),
        ("Fee: 4", "Fee:\n4.", 1),
        ("12 euros", "112 euros", 0),
        ('Say "hé" twice', '{"a": "x\\nSay \\"h\\u00e9\\" twice"}', 1),
        ("18欧元", "票价是18欧元整", 1),
    ],
)
def test_a_text_is_found_whole_and_however_it_is_escaped(api, text, prompt, turns):
    api.send(replying(1, "Fine.", {"A": prompt}))

    assert api.data("reach", text=text)["turns"] == turns


@pytest.mark.parametrize("text", ["", " \n", "a" * 2001])
def test_a_bad_text_is_refused(api, text):
    assert error_of(api.get("reach", text=text), 400)["code"] == "INVALID_TEXT"


def test_the_parts_add_up_to_the_whole(api, agent, monkeypatch):
    monkeypatch.setattr(reach, "TURNS_PER_PART", 2)
    parts = [api.data("reach", text=STALE)]
    while parts[-1]["nextCursor"]:
        parts.append(api.data("reach", text=STALE, cursor=parts[-1]["nextCursor"]))

    assert [(part["scanned"], part["turns"], part["repeated"]) for part in parts] == [(2, 1, 0), (2, 0, 2), (1, 1, 1)]


def test_the_background_reads_to_the_end_and_keeps_each_users_latest_telling(agent, monkeypatch):
    monkeypatch.setattr(reach, "TURNS_PER_PART", 2)
    begun = start_reach(agent, STALE)
    assert not begun.is_done and start_reach(agent, STALE) == begun

    work_off()

    ana = ReachedUser.objects.get(entity_id=ANA)
    assert Reach.objects.values_list("read", "is_done").get() == (5, True)
    assert (ana.turns, ana.repeated, ana.turn.timestamp, ana.last_seen) == (2, 1, START + 1000, START + 4000)


def test_a_kept_list_goes_at_erasure_at_masking_after_a_day_and_when_there_are_too_many(api, agent):
    def expire():
        Reach.objects.update(started_at=times.now() - KEPT_FOR - 1)
        start_schedules()
        work_off()

    for end in (lambda: api.delete(f"entities/{BEN}"), lambda: call_command("mask", stdout=io.StringIO()), expire):
        start_reach(agent, STALE)
        end()
        assert (Reach.objects.count(), ReachedUser.objects.count()) == (0, 0)
    for number in range(KEPT_PER_AGENT + 1):
        start_reach(agent, f"word {number}")
    assert Reach.objects.count() == KEPT_PER_AGENT


@pytest.mark.parametrize(
    ("line", "reply", "is_told"),
    [
        (FERRY, "The last ferry to Skerry Island leaves at 19:30.", False),
        (FERRY, "I am not sure when the last ferry leaves.", False),
        (FERRY, "You can still catch a boat home at 22:45.", True),
        ("Returns take 30 days.", "Das dauert bis zu 30 Tagen.", True),
        ("Dogs are welcome in the cafe.", "Children are welcome in the cafe.", False),
        (FERRY, "El último barco sale a las 10:45 pm.", True),
        ("Dogs are welcome in the cafe.", "Dogs are not welcome in the cafe.", False),
        ("Dogs are welcome in the cafe.", "Yes, dogs are very welcome in our cafe.", True),
        ('"flight": "QZ101", "price": 152', "QZ101 costs $152.", True),
        ('"flight": "QZ101", "price": 152', "QZ202 costs $152.", False),
    ],
)
def test_a_reply_counts_only_if_it_passed_on_what_the_line_says(api, line, reply, is_told):
    flights = '[{"flight": "QZ101", "price": 152}, {"flight": "QZ202", "price": 152}]'
    api.send(replying(1, reply, {"A": f"{FERRY}\nDogs are welcome in the cafe.\nReturns take 30 days.", "B": flights}))

    assert api.data("reach", text=line)["repeated"] == is_told
