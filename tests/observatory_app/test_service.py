import pytest

from observatory_app.service import ObservatoryService
from tests.support.api import data_of, error_of
from tests.support.turns import AGENT, ENHANCED, OTHER_AGENT, START, entry, turn, turn_id

ENTRIES = "plugins/observatory/entries"


@pytest.fixture
def service(db):
    service = ObservatoryService(AGENT)
    service.record_turns(
        [
            turn(2, providerEntries=[entry("TIME", "noon"), entry("a/b", "12345678")]),
            turn(1, providerEntries=[entry("TIME", "dawn"), entry("MOOD", "glad", enhanced=ENHANCED)]),
        ]
    )
    return service


def texts(entries):
    return [each["output"]["text"] for each in entries]


def test_the_getters_list_newest_first(service):
    assert texts(service.get_entries()) == ["12345678", "noon", "glad", "dawn"]
    assert texts(service.get_entries(1)) == ["12345678"]
    assert texts(service.get_entries_by_provider("TIME")) == ["noon", "dawn"]
    assert texts(service.get_entries_by_interaction(turn_id(1))) == ["glad", "dawn"]
    assert [each["enhanced"] for each in service.get_enhanced_entries()] == [ENHANCED]
    assert service.get_latest_entry("TIME")["output"]["text"] == "noon"
    assert service.get_latest_entry("NOPE") is None
    assert (service.get_total_tokens(), service.get_provider_count()) == (5, 3)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"providerName": "TIME"}, ["noon", "dawn"]),
        ({"interactionId": turn_id(2)}, ["12345678", "noon"]),
        ({"enhanced": "true"}, ["glad"]),
        ({"enhanced": "false", "until": START + 2000}, ["dawn"]),
        ({"aspect": "tone"}, ["glad"]),
        ({"aspect": "memory"}, []),
        ({"since": START + 2000}, ["12345678", "noon"]),
    ],
)
def test_the_route_filters(service, api, query, expected):
    assert texts(api.data(ENTRIES, **query)["entries"]) == expected


def test_the_route_pages_within_a_turn(service, api):
    first = api.data(ENTRIES, limit=3)
    second = api.data(ENTRIES, limit=3, cursor=first["nextCursor"])

    assert (first["count"], texts(second["entries"]), second["nextCursor"]) == (3, ["dawn"], None)


def test_latest_and_summary(service, api):
    assert api.data("plugins/observatory/providers/a/b/latest")["output"]["text"] == "12345678"
    assert error_of(api.get("plugins/observatory/providers/NOPE/latest"), 404)["code"] == "NOT_FOUND"
    summary = api.data("plugins/observatory/summary")
    assert [summary[n] for n in ("totalEntries", "enhancedEntries", "totalTokens", "providerCount")] == [
        4,
        1,
        5,
        3,
    ]
    assert summary["providers"][0] == {
        "providerName": "TIME",
        "entries": 2,
        "enhancedEntries": 0,
        "tokens": 2,
    }
    assert summary["aspects"] == [{"aspect": "tone", "entries": 1}]


def test_an_unknown_agent_is_empty(service, api):
    assert api.of(OTHER_AGENT).data(ENTRIES) == {"count": 0, "entries": [], "nextCursor": None}
    assert api.of(OTHER_AGENT).data("plugins/observatory/summary")["totalTokens"] == 0


def test_a_lone_entry_makes_its_turn_and_is_stored_once(api):
    lone = {**entry("TIME", "noon"), "interactionId": turn_id(1), "timestamp": START}

    answers = [api.post(ENTRIES, lone) for _ in range(2)]
    later = data_of(api.post(ENTRIES, {**lone, "output": {"text": "dusk"}, "timestamp": START + 5}))

    assert [answer.status_code for answer in answers] == [201, 201]
    assert answers[0].json() == answers[1].json()
    assert (later["timestamp"], api.turn()["timestamp"]) == (START + 5, START)
    assert texts(api.turn()["providerEntries"]) == ["noon", "dusk"]


def test_a_bad_lone_entry_names_its_field(api):
    assert "interactionId" in error_of(api.post(ENTRIES, entry("TIME")), 400)["message"]


def test_clear_empties_the_window_and_keeps_the_turns(service, api):
    assert data_of(api.delete(ENTRIES)) == {"deleted": 4}

    assert service.get_entries() == []
    assert [(e["pruned"], e.get("enhanced")) for e in api.turn(1)["providerEntries"]] == [
        (True, None),
        (True, ENHANCED),
    ]
