from tests.support.api import error_of
from tests.support.turns import PRIVATE, prompted, turn_id

BEFORE = {
    "SAME": "Nothing ever changes here.",
    "SHUFFLED": "Actions: REPLY, SEARCH, IGNORE\n- one\n- two\n- three",
    "EDITED": "# Prices\ntea: 1, cake: 2, pie: 3\nOpen daily",
    "GONE": "This was here only before.",
}
AFTER = {
    "NEW": "This is here only afterwards.",
    "SAME": BEFORE["SAME"],
    "SHUFFLED": "Actions: IGNORE, REPLY, SEARCH\n- three\n- one\n- two",
    "EDITED": "Open daily\n# Prices\ntea: 2, cake: 1, pie: 3",
}


def changes(diff):
    return {each["providerName"]: each["change"] for each in diff["providers"]}


def test_it_compares_with_the_rooms_previous_turn_even_once_pruned(api):
    api.send(prompted(1, texts=BEFORE), prompted(2, roomId=PRIVATE), prompted(3, texts=AFTER))
    api.delete("plugins/observatory/entries")

    diff = api.data(f"turns/{turn_id(3)}/diff")

    assert diff["against"] == turn_id(1)
    assert changes(diff) == {
        "EDITED": "changed",
        "NEW": "added",
        "GONE": "removed",
        "SHUFFLED": "reordered",
        "SAME": "same",
    }
    edited = {(line["change"], line["text"]) for line in diff["providers"][0]["lines"]}
    assert edited == {
        ("moved", "Open daily"),
        ("same", "# Prices"),
        ("removed", "tea: 1, cake: 2, pie: 3"),
        ("added", "tea: 2, cake: 1, pie: 3"),
    }


def test_any_other_turn_can_be_named(api):
    api.send(prompted(1), prompted(2, roomId=PRIVATE))
    path = f"turns/{turn_id(1)}/diff"

    assert changes(api.data(path, against=turn_id(2))) == {"KNOWLEDGE": "changed", "CHARACTER": "same"}
    assert (api.data(path)["against"], set(changes(api.data(path)).values())) == (None, {"added"})
    assert error_of(api.get(path, against=turn_id(9)), 404)["code"] == "NOT_FOUND"
    assert error_of(api.get(path, against="a sender's id"), 404)["code"] == "NOT_FOUND"
