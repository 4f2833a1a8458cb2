import pytest

from observatory_app.models import Turn
from observatory_app.ratings import save_rating
from observatory_app.search import prompts
from observatory_app.storage import shortlists
from tests.support.api import error_of
from tests.support.turns import BEN, PRIVATE, START, prompted, turn, turn_id


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [3, 2, 1]),
        ({"entityId": BEN}, [2]),
        ({"roomId": PRIVATE}, [2]),
        ({"status": "failed"}, [3]),
        ({"action": "SEARCH"}, [3, 2]),
        ({"action": "search"}, []),
        ({"providerName": "KNOWLEDGE"}, [1]),
        ({"providerName": "KNOW"}, []),
        ({"tag": "50%"}, [2]),
        ({"rating": "bad"}, [1]),
        ({"rating": "none"}, [3, 2]),
        ({"since": START + 2000, "until": START + 3000}, [2]),
        ({"since": "2026-05-28T22:26:43 02:00"}, [3]),
        ({"q": "thought 2", "entityId": BEN}, [2]),
        ({"context": "PATIENT librarian"}, [1]),
    ],
)
def test_filters(api, filters, expected):
    api.send(
        prompted(1),
        turn(2, entityId=BEN, roomId=PRIVATE, actions=["SEARCH"], tags=["50%"]),
        turn(3, status="failed", executedActions=["SEARCH"]),
    )
    save_rating(Turn.objects.get(interaction_id=turn_id(1)), rating="bad", note="", author="admin")

    assert api.numbers(**filters) == expected


@pytest.mark.parametrize(
    ("filters", "code"),
    [
        ({"status": "done"}, "INVALID_STATUS"),
        ({"roomId": "lobby"}, "INVALID_ROOM_ID"),
        ({"since": "yesterday"}, "INVALID_SINCE"),
        ({"until": "1780000000"}, "INVALID_UNTIL"),
        ({"cursor": "???"}, "INVALID_CURSOR"),
    ],
)
def test_a_bad_filter_is_named(api, filters, code):
    assert error_of(api.get("turns", **filters), 400)["code"] == code


def test_paging_is_stable_through_ties_and_new_turns(api):
    api.send(*(turn(number, timestamp=START) for number in range(1, 6)))
    first = api.data("turns", limit=2)
    api.send(turn(9))

    assert "modelCalls" not in first["turns"][0]
    assert api.numbers(cursor=first["nextCursor"]) == [3, 2, 1]
    assert api.data("turns", limit=3, cursor=first["nextCursor"])["nextCursor"] is None


def test_a_common_word_is_found_as_a_rare_one_is(api, monkeypatch):
    monkeypatch.setattr(shortlists, "FEW", 2)
    api.send(*(turn(number) for number in range(1, 5)), turn(5, responseText="Nope"))

    assert api.numbers(q="ANSWER") == [4, 3, 2, 1]


def test_a_prompt_scan_says_how_far_it_got_and_goes_on(api, monkeypatch):
    monkeypatch.setattr(prompts, "TURNS_PER_REQUEST", 2)
    api.send(*(prompted(number) for number in range(1, 4)))

    first = api.data("turns", context="Shelf 1")
    rest = api.data("turns", context="Shelf 1", cursor=first["nextCursor"])

    assert (first["count"], first["scanned"], first["scannedBackTo"]) == (0, 2, START + 2000)
    assert (rest["count"], rest["nextCursor"]) == (1, None)
