import shutil
import time
from types import SimpleNamespace
from urllib.parse import quote
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.observatory_site.pages.support import HOME, visit
from tests.support.pages import every_page
from tests.support.turns import ANA, BEN, ENHANCED, LOBBY, PRIVATE, entry, prompted, turn, turn_id

TAG = "<img src=x onerror=alert(1)>"


def enhanced_turn(number, **fields):
    sent = prompted(number, **fields)
    sent["providerEntries"][1]["enhanced"] = ENHANCED
    return sent


def test_no_pages_query_count_grows_with_its_rows(api, admin_client):
    def query_counts():
        counts = {}
        for path in every_page():
            # A first visit may queue background work.
            admin_client.get(path)
            with CaptureQueriesContext(connection) as queries:
                assert admin_client.get(path).status_code == 200, path
            counts[path] = len(queries)
        return counts

    api.send(enhanced_turn(1), enhanced_turn(2), enhanced_turn(3, status="failed"))
    few = query_counts()
    api.send(*(enhanced_turn(n, entityId=str(uuid4())) for n in range(4, 20)))
    api.send(*(enhanced_turn(n, roomId=str(uuid4()), status="silent") for n in range(20, 40)))
    for _ in range(5):
        api.of(uuid4()).send(enhanced_turn(1, agentId=None))

    assert query_counts() == few


def test_markup_in_any_field_is_shown_as_text(api, admin_client):
    enhanced = {
        "description": TAG,
        "influences": [{"aspect": "tone", "description": TAG, "strength": 1}],
        "education": {"framework": TAG, "concepts": [{"name": TAG, "explanation": TAG, "quote": TAG}]},
        "metrics": [
            {"name": TAG, "value": TAG},
            {"name": TAG, "value": 10**400, "explanation": TAG},
            {"name": TAG, "value": 1},
        ],
        "counterfactual": TAG,
    }
    texts = ("agentName", "entityName", "roomName", "source", "error", "thought", "responseText")
    fields = dict.fromkeys(texts, TAG) | {name: [TAG] for name in ("actions", "executedActions", "providers", "tags")}
    for number in (1, 2):
        said = f"{TAG} {number}"
        call = {"model": TAG, "system": TAG, "prompt": said, "response": TAG, "error": TAG}
        entries = [entry(TAG, said, values={TAG: TAG}, error=TAG, enhanced=enhanced)]
        api.send(turn(number, **fields, providerEntries=entries, modelCalls=[call]))
    admin_client.post(f"{HOME}/turns/{turn_id(2)}/review/", {"rating": "bad", "note": f"</textarea>{TAG}"})

    for path in [
        *every_page(provider=quote(TAG)),
        f"{HOME}/turns/?q={quote(TAG)}&since={quote(TAG)}",
        f"{HOME}/turns/?q=onerror",
    ]:
        response = admin_client.get(path)
        assert response.status_code == 200, path
        assert "<img src=x" not in response.text, path


def test_a_bare_turn_opens_on_every_page(api, admin_client):
    bare = {
        "interactionId": turn_id(2),
        "entityId": ANA,
        "roomId": LOBBY,
        "providerEntries": [{"providerName": "../x\n"}],
    }
    api.send({"interactionId": turn_id(1), "modelCalls": [{}, {}]}, bare)

    for path in [*every_page(provider="..%2Fx%0A"), f"{HOME}/turns/{turn_id(1)}/"]:
        assert admin_client.get(path).status_code == 200, path


def test_old_data_opens_with_its_turns_and_a_period_narrows_them(api, admin_client):
    api.send(prompted(1), prompted(2, timestamp=int(time.time() * 1000)))
    admin_client.cookies["observatory_zone"] = "Asia/Tokyo"

    def turns(**period):
        return admin_client.get(f"{HOME}/providers/", period, follow=True).context["report"]["turns"]

    assert (turns(), turns(period="24h")) == (2, 1)
    assert (turns(until="2026-05-29T05:26"), turns(until="2026-05-29T05:27")) == (0, 1)
    assert "2026-05-29 05:26:41" in admin_client.get(f"{HOME}/turns/").text
    for path in ("", "turns/", "providers/"):
        assert "From must be a date" in visit(admin_client, f"{HOME}/{path}", since="soon", until="9e99")
        assert "must be" not in visit(
            admin_client, f"{HOME}/{path}", since="0001-01-01T00:00", until="9999-12-31T23:59"
        )


def test_the_start_page_shows_failures_drops_and_a_filling_disk(api, admin_client, monkeypatch):
    api.send(turn(1, status="failed"), turn(2, status="running"), turn(3), dropped=7)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))

    response = admin_client.get("/")

    [row] = response.context["rows"]
    assert (row.turns, row.failures, row.agent.dropped_turns) == (3, 2, 7)
    assert ("The disk is filling up" in response.text) == (connection.vendor == "sqlite")


def test_the_turn_page_puts_the_main_call_first_and_names_what_was_left_out(api, admin_client):
    sent = prompted()
    sent["modelCalls"] = [
        {"purpose": "decide", "prompt": "Only the decision saw this."},
        {**sent["modelCalls"][0], "purpose": "reply"},
    ]
    sent["providerEntries"] += [
        entry("EMPTY"),
        entry("EARLY", "Only the decision saw this."),
        entry("UNUSED", "Nobody saw this at all."),
        entry("BROKEN", error="boom"),
    ]
    api.send(sent)

    context = admin_client.get(f"{HOME}/turns/{turn_id(1).upper()}/").context

    assert (context["main"].number, [step.number for step in context["steps"]]) == (2, [1, 2])
    assert {share.name for share in context["main"].shares} == {"CHARACTER", "KNOWLEDGE", ""}
    reasons = [(row.name, row.state) for row in context["outputs"] if row.state != "used"]
    assert reasons == [("BROKEN", "failed"), ("UNUSED", "not-found"), ("EARLY", "elsewhere"), ("EMPTY", "empty")]


def test_claims_are_comparable_between_rooms(api, admin_client):
    def claiming(number, room, strength):
        enhanced = {**ENHANCED, "influences": [{"aspect": "tone", "strength": strength}]}
        return turn(number, roomId=room, providerEntries=[entry("MOOD", enhanced=enhanced)])

    api.send(claiming(1, LOBBY, 0.2), claiming(2, LOBBY, 0.4), claiming(3, PRIVATE, 0.9))
    api.delete("plugins/observatory/entries")

    context = admin_client.get(f"{HOME}/provider/", {"name": "MOOD"}).context

    means = {room.key: room.means[0] for room in context["rooms"]}
    assert means == pytest.approx({"": 0.5, LOBBY: 0.3, PRIVATE: 0.9})
    assert [metric.last.value for metric in context["metrics"]] == [-3]
    assert len(admin_client.get(f"{HOME}/enhanced/", {"aspect": "tone"}).context["found"].rows) == 3


def test_users_are_listed_by_name_and_activity_with_their_stats(api, admin_client):
    api.send(prompted(1, actions=["REPLY", "SEARCH"], providers=["WALLET"]), turn(2, entityName="Änne"))
    api.send(turn(3, entityId=BEN, entityName="Ben"), turn(0, entityName="An older name"))

    def names(**query):
        return [row.name for row in admin_client.get(f"{HOME}/users/", query).context["listed"]]

    assert (names(), names(order="turns"), names(q="äNN")) == (["Ben", "Änne"], ["Änne", "Ben"], ["Änne"])
    context = admin_client.get(f"{HOME}/users/{ANA}/").context
    assert [(row.name, row.turns) for row in context["sequences"]] == [("REPLY", 2), ("REPLY → SEARCH", 1)]
    asked_and_ran = {row.name: [row.requested.turns, row.ran.turns] for row in context["providers"]}
    assert asked_and_ran == {"WALLET": [1, 0], "CHARACTER": [0, 1], "KNOWLEDGE": [0, 1]}
