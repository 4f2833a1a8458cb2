"""The values in a turn's tool calls are searched, and are masked and erased there too."""

import io
import json
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command

from observatory_app.models import Agent, SearchText, Turn
from observatory_app.record.ratings import save_rating
from observatory_app.text import limits
from observatory_app.upkeep.rebuild import finish_rebuild
from tests.support.api import data_of
from tests.support.turns import ANA, BEN, turn

PAYMENT = {"payments": [{"card": "card_7334", "amount": 1250.5}], "seats": 86421, "fee": 0.00002, "insured": True}


def asking(number, arguments, **fields):
    call = {"messages": ["Hi"], "toolCalls": [{"name": "book", "arguments": arguments}]}
    return turn(number, modelCalls=[call], **fields)


def running(number, arguments, **fields):
    step = {"providerName": "tool:book", "kind": "tool", "arguments": arguments, "output": {"text": "Confirmed."}}
    return turn(number, providerEntries=[step], **fields)


def as_text(number, arguments, **fields):
    return running(number, json.dumps(arguments), **fields)


WAYS = pytest.mark.parametrize("calling", [asking, running, as_text])


@WAYS
def test_each_text_and_number_is_found_but_no_name_or_result(api, calling):
    api.send(calling(1, PAYMENT | {"city": "Zürich 東京"}), turn(2))

    for value in ("CARD_7334", "1250.5", "86421", "0.00002", "zürich", "東京"):
        assert api.numbers(q=value) == [1], value
    assert api.numbers(words="zurich 7334 answer") == [1]
    for other in ("payments", "true", "confirmed"):
        assert api.numbers(q=other) == [], other


def test_arguments_that_are_no_json_are_found_as_text(api):
    api.send(asking(1, '{"card": "card_7334'), running(2, "ferries to Hydra"))

    assert (api.numbers(q="card_7334"), api.numbers(q="hydra")) == ([1], [2])


def test_a_call_in_the_history_belongs_to_its_own_turn(api):
    def exchange(card):
        asked = {"role": "assistant", "toolCalls": [{"id": card, "name": "pay", "arguments": {"card": card}}]}
        return [{"role": "user", "content": "Pay."}, asked, {"role": "tool", "toolCallId": card, "content": "Paid."}]

    histories = [exchange("card_1111"), exchange("card_1111") + exchange("card_2222")]
    api.send(*(turn(number, modelCalls=[{"messages": each}]) for number, each in enumerate(histories, 1)))

    assert (api.numbers(q="card_1111"), api.numbers(q="card_2222")) == ([1], [2])


def test_the_limit_cuts_the_longest_values(api, monkeypatch):
    monkeypatch.setattr(limits, "SEARCHED_ARGUMENT_CHARS", 100)
    api.send(asking(1, {"file": "unread " * 99, "body": f"opening {'so on ' * 20} ending", "to": ["kim@x.org"] * 50}))

    assert [api.numbers(q=text) for text in ("kim@x.org", "opening", "ending", "unread")] == [[1], [1], [], []]


@WAYS
def test_a_value_is_still_found_once_the_turn_is_rated(api, calling):
    api.send(calling(1, PAYMENT))

    save_rating(Turn.objects.get(), rating="bad", note="Wrong card.", author="kim")

    assert api.numbers(words="card_7334 wrong") == [1]


def test_the_upgrade_indexes_stored_turns(api):
    api.send(asking(1, PAYMENT), running(2, PAYMENT))
    SearchText.objects.update(folded="answer", literal=None)

    import_module("observatory_app.migrations.0025_searched_arguments").ask_for_rebuild(apps, None)
    finish_rebuild(Agent.objects.get(needs_rebuild=True), lambda *_: None)

    assert api.numbers(q="card_7334") == [2, 1]


@WAYS
def test_the_index_holds_no_secret_and_nothing_of_an_erased_user(api, calling):
    arguments = {"password": "tR7-plum-9921x", "note": "Use sk-proj-" + "a1b2" * 12, "for": "Zébulon", "seat": "14C"}
    api.send(calling(1, PAYMENT, entityName="Zébulon"), calling(2, arguments, entityId=BEN, entityName="Ben"))
    assert [api.numbers(words=text) for text in ("zebulon", "plum-9921", "a1b2a1b2")] == [[2], [], []]

    data_of(api.delete(f"entities/{ANA}"))

    assert [api.numbers(words=text) for text in ("zebulon", "card_7334", "14C")] == [[], [], [2]]


def test_masking_stored_turns_takes_a_value_out_of_the_index(api, settings):
    api.send(asking(1, PAYMENT))
    settings.OBSERVATORY_MASK_KEYS = ("card",)

    call_command("mask", stdout=io.StringIO(), stderr=io.StringIO())

    assert (api.numbers(q="card_7334"), api.numbers(q="86421")) == ([], [1])
