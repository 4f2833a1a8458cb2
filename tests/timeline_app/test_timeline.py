import pytest

from tests.support.api import error_of
from tests.support.turns import AGENT, ANA, BEN, LOBBY, PRIVATE, START, turn, turn_id
from timeline_app.service import get_timeline_entries

BASE = "plugins/timeline/timeline"


def test_an_entry_has_the_specs_shape(api):
    api.send(turn(providers=["KNOWLEDGE"], tags=["vip"]), turn(2, entityId=None), turn(3, entityId=BEN))

    entry = {
        "id": turn_id(1),
        "entityId": ANA,
        "agentId": AGENT,
        "roomId": LOBBY,
        "timestamp": START + 1000,
        "thought": "Thought 1.",
        "actions": ["REPLY"],
        "providers": ["KNOWLEDGE"],
        "questionText": "Question 1?",
        "responseText": "Answer 1.",
        "status": "responded",
        "tags": ["vip"],
    }
    assert api.data(f"{BASE}/entity/{ANA.upper()}/") == {
        "entityId": ANA,
        "count": 1,
        "entries": [entry],
        "nextCursor": None,
    }
    assert get_timeline_entries(AGENT, ANA, 50) == [entry]
    assert [each["id"] for each in api.data(f"{BASE}/recent")["entries"]] == [turn_id(3), turn_id(1)]


@pytest.mark.parametrize(("path", "default", "most"), [(f"entity/{ANA}", 50, 1000), ("recent", 20, 100)])
def test_limits(api, path, default, most):
    api.send(*(turn(number) for number in range(60)))

    assert api.data(f"{BASE}/{path}")["count"] == default
    assert api.data(f"{BASE}/{path}", limit=most)["count"] == 60
    for bad in (0, most + 1, "ten", "1.5", "²"):
        error = error_of(api.get(f"{BASE}/{path}", limit=bad), 400)
        assert (error["code"], f"between 1 and {most}" in error["message"]) == ("INVALID_LIMIT", True)


def test_stats_count_turns_and_break_ties_by_name(api):
    api.send(turn(1, actions=["Z", "Z", *"KJIHGFEDCBA"], providers=["WALLET"]), turn(5, actions=["Z"]))

    stats = api.data(f"{BASE}/entity/{ANA}/stats")["stats"]

    assert (stats["totalEntries"], stats["timeRange"]) == (2, {"start": START + 1000, "end": START + 5000})
    assert stats["mostCommonActions"] == [
        {"action": "Z", "count": 2},
        *({"action": a, "count": 1} for a in "ABCDEFGHI"),
    ]
    assert stats["mostCommonProviders"] == [{"provider": "WALLET", "count": 1}]


def test_an_unknown_user_has_empty_stats(api):
    empty = {
        "totalEntries": 0,
        "timeRange": {"start": 0, "end": 0},
        "mostCommonActions": [],
        "mostCommonProviders": [],
    }

    assert api.data(f"{BASE}/entity/{ANA}/stats") == {"entityId": ANA, "stats": empty}


def test_the_context_holds_the_last_ten_answered_turns(api):
    api.send(*(turn(number) for number in range(1, 13)), turn(13, status="silent"))

    context = api.data(f"{BASE}/entity/{ANA}/context", roomId=LOBBY)

    assert [each["id"] for each in context["data"]["entries"]] == [turn_id(n) for n in range(12, 2, -1)]
    assert "Your thinking: Thought 12." in context["text"]
    assert "Interactions: 13" in context["text"]


def test_the_context_of_a_room_leaks_nothing_from_another(api):
    api.send(turn(1), turn(2, roomId=PRIVATE, questionText="my diagnosis", actions=["CONFIDE"]))
    path = f"{BASE}/entity/{ANA}/context"

    in_public = api.get(path, roomId=LOBBY).content.decode()

    assert not any(private in in_public for private in ("diagnosis", "CONFIDE", str(START + 2000)))
    assert "diagnosis" in api.data(path, allRooms="true")["text"]
    assert error_of(api.get(path), 400)["code"] == error_of(api.get(path, allRooms="false"), 400)["code"]
