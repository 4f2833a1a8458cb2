import json

import pytest

from tests.support.api import error_of
from tests.support.replies import replying, sources
from tests.support.turns import entry, turn, turn_id


def best(api, number=1, **query):
    return [(each["lines"] or [{}])[0].get("text") for each in sources(api, number, **query)]


def test_each_sentence_has_its_place_and_its_line_or_none(api):
    reply = "😀 Dogs are welcome on a lead. Have a lovely trip!\nParking costs 6 euros a day."
    texts = {"PETS": "# Pets\nDogs are welcome on a lead, except in the cafe.", "CARS": "Parking: 6 euros per day"}
    api.send(replying(1, reply, texts))

    found, prompt = sources(api), api.turn()["modelCalls"][0]["prompt"]

    assert [reply[each["start"] : each["end"]] for each in found] == [each["text"] for each in found]
    assert [[line["providerName"] for line in each["lines"]] for each in found] == [["PETS"], [], ["CARS"]]
    assert all(prompt[line["start"] : line["end"]] == line["text"] for each in found for line in each["lines"])
    assert "origin" not in found[0]["lines"][0]


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("Your refund is $1,250.00.", "refund_amount: 1250"),
        ("You fly on 15 May.", "departure 2024-05-15"),
        ("成人往返票是18欧元。", "票价：成人往返票18欧元"),
        ("С собакой в кафе нельзя.", "В кафе с собакой нельзя, только на палубе"),
    ],
)
def test_figures_match_in_their_spellings_and_words_in_any_script(api, reply, line):
    api.send(replying(1, reply, {"A": f"Other matters are at the desk, 7 days a week.\n{line}"}))

    assert best(api) == [line] and sources(api)[0]["unsourced"] == []


def test_figures_codes_and_links_that_no_prompt_holds_are_unsourced(api):
    reply = "Booking QX7Z21 costs $340, not $120: see https://example.org/pay."
    api.send(replying(1, reply, {"FARES": "The fare is 120 dollars."}), turn(2, responseText=reply))

    assert sources(api)[0]["unsourced"] == ["QX7Z21", "340", "https://example.org/pay"]
    assert sources(api, 2)[0]["unsourced"] == []


def test_the_system_prompt_and_a_tools_record_and_field_are_found(api):
    result = json.dumps({"orders": [{"id": "A1", "carrier": "Pigeon"}, {"id": "B2", "tracking": "ZK48811"}]})
    asked = {"id": "c", "type": "function", "function": {"name": "orders", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]
    reply = "Tracking is ZK48811. Returns are free within thirty days."
    call = {"system": "Be brief.\nReturns are free within thirty days.", "messages": messages, "response": reply}
    api.send(turn(responseText=reply, modelCalls=[call]))

    tool, policy = (each["lines"][0] for each in sources(api))

    assert (tool["providerName"], tool["path"]) == ("tool:orders", "orders[1].tracking")
    assert tool["text"] == '"tracking": "ZK48811"'
    assert (policy["providerName"], policy["inSystem"]) == ("SYSTEM", True)


def test_a_call_after_the_reply_is_no_source(api):
    sent = replying(1, "Otters hold hands while sleeping.", {"A": "Be kind."})
    sent["modelCalls"] = [
        {**sent["modelCalls"][0], "purpose": "reply"},
        {"purpose": "other", "prompt": "Judge this: Otters hold hands while sleeping."},
    ]
    api.send(sent)

    assert best(api) == [None]


def test_without_a_prompt_the_outputs_stand_in(api):
    api.send(turn(responseText="The office opens at 08:00.", providerEntries=[entry("HOURS", "Office opens 08:00")]))

    assert best(api) == ["Office opens 08:00"]


def test_selected_words_lead_to_their_own_line(api):
    reply = "Bicycles travel free, and parking costs 6 euros."
    api.send(replying(1, reply, {"A": "Bicycles travel free below.", "B": "Parking costs 6 euros a day."}))

    assert best(api, start=0, end=20) == ["Bicycles travel free below."]
    assert best(api, start=reply.index("parking"), end=len(reply)) == ["Parking costs 6 euros a day."]


@pytest.mark.parametrize(
    "query", [{"start": 1}, {"start": -1, "end": 3}, {"start": 3, "end": 3}, {"start": 0, "end": 99}]
)
def test_a_bad_range_is_refused(api, query):
    api.send(turn())

    assert error_of(api.get(f"turns/{turn_id(1)}/sources", **query), 400)["code"] in ("INVALID_START", "INVALID_END")


def test_a_turn_without_a_reply_has_none_and_a_long_one_says_that_it_is_not_whole(api):
    api.send(turn(1, responseText=""), replying(2, "Yes indeed. " * 301, {"A": "Be kind."}))

    nothing = {"checkedBy": "rules", "sources": [], "arguments": [], "handovers": [], "complete": True}
    assert api.data(f"turns/{turn_id(1)}/sources") == nothing
    assert api.data(f"turns/{turn_id(2)}/sources")["complete"] is False


def test_a_figure_from_a_tool_outranks_the_same_words_around_another_figure(api):
    messages = [
        {"role": "assistant", "content": "The correct total, including any additional fees, is $1,047."},
        {"role": "user", "content": "Book it."},
        {"role": "tool", "name": "book", "content": "Error: payment does not add up, price is 1002 but 957 was paid"},
    ]
    reply = "The correct total, including any additional fees, is $1,002."
    api.send(turn(responseText=reply, modelCalls=[{"messages": messages}]))

    assert sources(api)[0]["lines"][0]["providerName"] == "tool:book"


@pytest.mark.parametrize(
    ("line", "reply", "unsourced"),
    [
        ("The fund holds $5 million.", "The fund holds $5 billion.", ["5 billion"]),
        ("The fund holds 5000000.", "The fund holds $5 million.", []),
        ('{"balance":2.125}', "Your balance is 2125 ETH.", ["2125"]),
        ("Es kostet 1.250 €", "It costs 1250 euros.", []),
        ('{"seats":[101,102,103]}', "Seats 101 and 103 are free.", []),
        ("7,250,300", "The price is 250 for 300 units.", []),
        ("Total: 1,250,000 visitors", "There were 250 visitors.", ["250"]),
        ("price: 1250.5", "Le prix est 1 250,50 €.", []),
        ("Fee 1,25,000", "It is 125000.", []),
        ("Phone +44 20 7946 0958", "Call +442079460958.", []),
        ('{"url":"https:\\/\\/ferry.example\\/t\\/991"}', "See https://ferry.example/t/991.", []),
        (
            "https://ferry.example/orders/44171",
            "See https://ferry.example/orders/4417.",
            ["https://ferry.example/orders/4417"],
        ),
        ("See ferry.com/help", "Use ferry-refunds.com/claim or ferry.com/help.", ["ferry-refunds.com/claim"]),
        ("A ticket costs 20 euros.", "A ticket costs 35 euros.", ["35"]),
        ("Abfahrt 2024-05-15", "Die Abfahrt ist am 15. Mai 2024.", []),
    ],
)
def test_a_figure_is_unsourced_and_flagged_only_if_no_spelling_of_it_is_there(api, line, reply, unsourced):
    api.send(replying(1, reply, {"A": line}))

    assert [each["unsourced"] for each in sources(api)] == [unsourced]
    assert api.turn()["flags"] == ["unsourced"] * bool(unsourced)
