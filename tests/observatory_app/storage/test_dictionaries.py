"""Turns share a compression dictionary, yet each stays whole, and no word outlasts its turn."""

import random

import pytest
import zstandard
from django.db import IntegrityError, connection, transaction

from observatory_app.models import Agent, Dictionary, Turn, TurnBody
from observatory_app.storage import dictionaries
from observatory_app.storage.packing import unpack_call_texts
from observatory_app.text import times
from observatory_app.upkeep.pruning import delete_agent, prune_agent
from tests.support.api import data_of
from tests.support.turns import AGENT, ANA, BEN, OTHER_AGENT, START, prompted, turn_id

RULES = random.Random(0).randbytes(2000).hex()
CONFESSION = "My passport number is Q7XK42"


def ruled(number, note="Nothing new.", **fields):
    return prompted(number, texts={"RULES": RULES, "NOTE": note}, **{"entityId": BEN, "entityName": "Ben", **fields})


def prompt_of(turn):
    return turn["modelCalls"][0]["prompt"]


def dictionary_texts():
    return b"".join(zstandard.decompress(each.packed) for each in Dictionary.objects.all()).decode()


def test_text_that_recurs_in_turns_sent_one_by_one_is_stored_once(api):
    for number in range(5):
        api.send(ruled(number))

    assert Dictionary.objects.count() == 1
    assert max(len(body.call_texts) for body in TurnBody.objects.all()) < 100
    assert prompt_of(api.turn(4)) == prompt_of(ruled(4))


def test_agents_share_nothing(api):
    api.send(ruled(1))
    api.of(OTHER_AGENT).send(ruled(2, agentId=OTHER_AGENT))

    delete_agent(Agent.objects.get(uuid=AGENT))

    assert Dictionary.objects.get().agent.uuid == Turn.objects.get().agent.uuid
    assert prompt_of(api.of(OTHER_AGENT).turn(2)) == prompt_of(ruled(2))


def test_a_dictionary_gives_way_when_it_is_full_or_a_finished_turn_is_much_longer(api, monkeypatch):
    monkeypatch.setattr(dictionaries, "TURNS_PER_DICTIONARY", 3)
    long = RULES[::-1]

    for each in (ruled(1), ruled(2), ruled(3), ruled(4), ruled(5, long, status="running"), ruled(6, long)):
        api.send(each)

    sources = Dictionary.objects.order_by("pk").values_list("source__interaction_id", flat=True)
    assert list(map(str, sources)) == [turn_id(1), turn_id(4), turn_id(6)]


@pytest.mark.parametrize("way", ["erased", "scrubbed", "expired", "rewritten"])
def test_words_leave_the_dictionary_with_their_turn(api, settings, way):
    ana = {"entityId": ANA, "entityName": "Ana", "questionText": CONFESSION}
    api.send(ruled(1, CONFESSION, **({} if way == "scrubbed" else ana)))
    api.send(ruled(2, timestamp=times.now()), prompted(3, timestamp=START, **ana))
    assert CONFESSION in dictionary_texts()

    if way == "rewritten":
        api.send(ruled(1, entityId=ANA))
    elif way == "expired":
        settings.OBSERVATORY_MAX_AGE_DAYS = 1
        prune_agent(Agent.objects.get())
    else:
        data_of(api.delete(f"entities/{ANA}"))

    assert CONFESSION not in dictionary_texts()
    assert prompt_of(api.turn(2)) == prompt_of(ruled(2))
    assert api.turn(2)["providerEntries"][0]["output"]["text"] == RULES


def test_the_database_refuses_to_drop_a_turn_and_keep_its_dictionary(api):
    api.send(ruled(1))

    with pytest.raises(IntegrityError), transaction.atomic():
        Turn.objects.all().delete()
        connection.check_constraints()


@pytest.mark.release
@pytest.mark.parametrize("seed", range(3))
def test_every_prompt_survives_any_order_of_writes_and_removals(api, settings, monkeypatch, seed):
    monkeypatch.setattr(dictionaries, "TURNS_PER_DICTIONARY", 4)
    settings.OBSERVATORY_MAX_ENTRIES, settings.OBSERVATORY_MAX_AGE_DAYS = 7, 1
    rng, kept = random.Random(seed), {}

    for _ in range(25):
        batch = {
            number: ruled(number, rng.randbytes(rng.choice([10, 3000])).hex(), timestamp=times.now())
            for number in rng.sample(range(15), rng.randint(1, 4))
        }
        if rng.random() < 0.5:
            next(iter(batch.values()))["timestamp"] = START
        api.send(*batch.values())
        kept = {number: each for number, each in (kept | batch).items() if each["timestamp"] != START}

        for dictionary in Dictionary.objects.all():
            assert zstandard.decompress(dictionary.packed) == unpack_call_texts(dictionary.source.body)
    assert {n: prompt_of(api.turn(n)) for n in api.numbers()} == {n: prompt_of(each) for n, each in kept.items()}
    connection.check_constraints()
