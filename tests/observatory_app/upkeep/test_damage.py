"""Damage to one turn's bytes stays with that turn."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from observatory_app.models import Agent, Dictionary, Turn, TurnBody, TurnOutputs
from tests.observatory_site.pages.support import turn_path, visit
from tests.support.api import data_of, error_of, streamed
from tests.support.jobs import work_off
from tests.support.pages import every_page
from tests.support.turns import AGENT, ANA, BEN, START, prompted, turn_id

RULES = "Speak softly in the library. " * 50
REPORT = "plugins/observatory/providers"


def sent(number):
    texts = {"RULES": RULES, "KNOWLEDGE": f"Shelf {number} holds the atlases."}
    return prompted(number, texts=texts, **({"entityId": BEN, "entityName": "Ben"} if number > 1 else {}))


def cut_short(rows, field):
    rows.update(**{field: bytes(rows.values_list(field, flat=True).get())[:-9]})


HARMS = {
    "outline": lambda turn: cut_short(TurnBody.objects.filter(turn=turn), "outline"),
    "prompts": lambda turn: cut_short(TurnBody.objects.filter(turn=turn), "call_texts"),
    "outputs": lambda turn: cut_short(TurnOutputs.objects.filter(turn=turn), "packed"),
    "no body": lambda turn: TurnBody.objects.filter(turn=turn).delete(),
}


@pytest.fixture(params=HARMS)
def damaged(request, api):
    """Turn 2 of three is damaged. It returns the providers' report from before."""
    api.send(sent(1), sent(2), sent(3))
    api.data(REPORT)
    work_off()
    report = api.data(REPORT)
    HARMS[request.param](Turn.objects.get(interaction_id=turn_id(2)))
    return report


def verify(*options):
    out = io.StringIO()
    try:
        call_command("verify", *options, stdout=out)
    except CommandError as error:
        return f"{out.getvalue()}FAILED: {error}"
    return out.getvalue()


def test_it_is_read_and_exported_as_damaged_and_no_page_fails(damaged, api, admin_client):
    exported = [json.loads(line) for line in streamed(api.get("export")).splitlines()]

    assert [each.get("damaged") for each in exported] == [False, True, False]
    assert (api.turn(2)["damaged"], api.turn(2)["questionText"]) == (True, "Question 2?")
    assert [streamed(api.get("export", **{"as": form})).count("\n") for form in ("csv", "chat")] == [4, 3]
    paths = [path for path in every_page() if "entries/0" not in path] + [f"/agents/{AGENT}/?since={START + 1}"]
    assert [path for path in paths if admin_client.get(path).status_code != 200] == []
    assert "This turn is damaged" in admin_client.get(f"/agents/{AGENT}/turns/{turn_id(2)}/").text
    assert api.data("plugins/observatory/entries")["count"] == 4


def test_it_is_compared_only_while_its_prompt_can_be_read(damaged, api, admin_client, request):
    pages = [visit(admin_client, f"{turn_path(number)}diff/") for number in (2, 3)]
    answers = [api.get(f"turns/{turn_id(number)}/diff") for number in (2, 3)]

    if request.node.callspec.id == "outputs":
        assert all("KNOWLEDGE changed" in page for page in pages)
        assert [data_of(each)["providers"][0]["change"] for each in answers] == ["changed"] * 2
    else:
        assert "This turn is damaged" in pages[0] and "The other turn is damaged" in pages[1]
        assert not any("KNOWLEDGE" in page for page in pages)
        assert [error_of(each, 409)["code"] for each in answers] == ["DAMAGED_TURN"] * 2


def test_sending_it_again_makes_it_whole(damaged, api):
    api.send({"interactionId": turn_id(2), "tags": ["still damaged"]})
    assert api.turn(2)["damaged"]

    api.send(sent(2))
    work_off()
    call_command("analyze", stdout=io.StringIO())

    assert api.turn(2)["modelCalls"][0]["prompt"] == sent(2)["modelCalls"][0]["prompt"]
    assert (api.data(REPORT), verify()) == (damaged, "No turn is damaged.\n")


def test_its_export_does_not_spoil_a_whole_copy(damaged, api):
    exported = api.turn(2)
    api.send(sent(2))

    assert api.send(exported)["warnings"][0]["field"] == "damaged"
    assert api.turn(2)["modelCalls"][0]["prompt"] == sent(2)["modelCalls"][0]["prompt"]


def test_verify_names_it_and_can_delete_it(damaged, api):
    assert f"turn {turn_id(2)} is damaged" in (report := verify()) and "FAILED: 1 " in report

    verify("--delete")

    assert api.numbers() == [3, 1]
    assert {row["turns"] for row in api.data(REPORT)["providers"]} == {2}


def test_an_operator_deletes_it_on_its_page_and_cannot_delete_a_whole_turn_so(damaged, api, admin_client):
    for number in (2, 2, 3):
        admin_client.post(f"/agents/{AGENT}/turns/{turn_id(number)}/delete/")

    assert api.numbers() == [3, 1]


def test_pruning_erasure_masking_and_rebuilding_get_past_it(damaged, api, settings):
    for command in ("mask", "rebuild"):
        call_command(command, stdout=io.StringIO())
    settings.OBSERVATORY_MAX_ENTRIES = 3
    api.send()
    assert Agent.objects.get().entry_count == 3
    assert data_of(api.delete(f"entities/{ANA}"))["turns"] == 1
    assert (api.turn(2)["damaged"], api.turn(3)["damaged"]) == (True, False)

    settings.OBSERVATORY_MAX_AGE_DAYS = 1
    api.send()
    work_off()

    assert not any(api.data(REPORT).values())


def test_a_damaged_dictionary_costs_its_own_turns_and_no_later_one(api):
    api.send(sent(1), sent(2))
    cut_short(Dictionary.objects.all(), "packed")

    api.send(sent(3))
    api.send(sent(1))

    assert [api.turn(number).get("damaged") for number in (1, 2, 3)] == [False, True, False]
