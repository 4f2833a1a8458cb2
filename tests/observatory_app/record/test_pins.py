import csv
import json
import re

import pytest
from django.core.management import call_command

from observatory_app.models import Agent, ApiKey, Pin, Scope, Turn
from observatory_app.upkeep.pruning import prune_agent
from tests.support.api import Api, data_of, error_of
from tests.support.turns import AGENT, ANA, BEN, PRIVATE, turn, turn_id

PIN = f"turns/{turn_id(1)}/pin"
CHECKS = {"expect": ["19:30"], "forbid": ["22:45", "=cmd"]}


def exported(capsys, *options):
    capsys.readouterr()
    call_command("export_turns", "--agent", AGENT, *options)
    return capsys.readouterr().out


def test_a_pin_is_set_replaced_listed_and_removed(api):
    api.send(turn(1), turn(2))

    assert data_of(api.put(PIN, {}))["forbid"] == []
    pin = data_of(api.put(PIN, {"expect": "19:30", "forbid": CHECKS["forbid"]}))
    api.send(turn(1, tags=["again"]))

    assert CHECKS.items() <= pin.items() and api.data(f"turns/{turn_id(1)}")["pin"] == pin
    assert [each["pin"] for each in api.data("turns")["turns"]] == [None, pin]
    assert (api.numbers(pinned="true"), api.numbers(pinned="false")) == ([1], [2])
    assert [data_of(api.delete(PIN))["wasPinned"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ([], "INVALID_BODY"),
        ({"expects": "a"}, "INVALID_BODY"),
        ({"expect": " "}, "INVALID_EXPECT"),
        ({"forbid": [7]}, "INVALID_FORBID"),
        ({"forbid": ["a"] * 21}, "INVALID_FORBID"),
    ],
)
def test_bad_checks_are_named(api, body, code):
    api.send(turn(1))
    assert error_of(api.put(PIN, body), 400)["code"] == code and not Pin.objects.exists()


def test_it_takes_the_turn_and_the_scope_to_write(api):
    assert api.put(PIN, {}).status_code == 404
    api.send(turn(1))
    reader = Api(ApiKey.issue("reader", scopes=[Scope.READ]))
    assert (reader.put(PIN, {}).status_code, reader.delete(PIN).status_code) == (403, 403)


def test_it_outlasts_the_age_limit_but_not_erasure(api):
    api.send(turn(1), turn(2))
    api.put(PIN, CHECKS)
    Agent.objects.update(max_age_days=1)

    prune_agent(Agent.objects.get())
    assert api.numbers() == [1]
    data_of(api.delete(f"entities/{ANA}"))
    assert not (Turn.objects.exists() or Pin.objects.exists())


def test_its_checks_are_masked_and_lose_an_erased_users_words(api, settings):
    question, secret = "Is my sister Wilhelmina on the passenger list?", "sk-proj-" + "a1B2c3D4" * 6
    api.send(turn(1, entityId=BEN, entityName="Ben", roomId=PRIVATE), turn(0, questionText=question))
    api.put(PIN, {"expect": ["ticket ZX-991"], "forbid": [question, secret]})

    data_of(api.delete(f"entities/{ANA}"))
    settings.OBSERVATORY_MASK_PATTERNS = [re.compile(r"ZX-\d+")]
    call_command("mask")

    assert Pin.objects.values_list("expect", "forbid").get() == (["ticket [masked]"], ["[erased]", "[masked]"])


def test_it_travels_in_an_export_even_to_a_store_with_an_age_limit(api, tmp_path, capsys):
    api.send(turn(1), turn(2))
    pin = data_of(api.put(PIN, CHECKS))
    (file := tmp_path / "pins.jsonl").write_text(exported(capsys, "--pinned"))
    assert json.loads(next(csv.DictReader(exported(capsys, "--as", "csv").splitlines()))["pin"]) == pin
    api.delete(PIN)
    Agent.objects.update(max_age_days=1)
    prune_agent(Agent.objects.get())

    call_command("import_turns", str(file))

    assert [each["pin"] for each in api.data("turns")["turns"]] == [pin]
    assert capsys.readouterr() == ("Imported 1 turn.\n", "")


@pytest.mark.parametrize(
    ("pin", "cause"), [(7, "JSON object"), ({"expect": [1]}, "expect"), ({"timestamp": 10**12}, "newer")]
)
def test_an_imported_pin_that_is_bad_or_older_is_left_out_with_a_warning(api, tmp_path, capsys, pin, cause):
    api.send(turn(1))
    api.put(PIN, CHECKS)
    (file := tmp_path / "pins.jsonl").write_text(json.dumps(turn(1, agentId=AGENT, pin=pin)))

    call_command("import_turns", str(file))

    assert cause in capsys.readouterr().err and Pin.objects.get().expect == ["19:30"]
