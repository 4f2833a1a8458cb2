"""A finding leads to the replay that tests it, on the turns that it is about."""

import io

import pytest
from django.core.management import call_command

from observatory_app.text import times
from tests.observatory_site.pages.support import HOME, listed, turn_path, visit
from tests.support.deeds import steered
from tests.support.fortnights import RULES, findings, fortnight, lines
from tests.support.jobs import work_off
from tests.support.replies import replying
from tests.support.turns import turn_id

RIGHT, WRONG = "Refunds take five working days.", "Refunds cost 15 euros and take nine weeks."


def page_of(api, client, kind):
    return visit(client, f"{HOME}/findings/{findings(api)[kind]['id']}/")


def form_behind(client, page, label):
    form = client.get(page.links[label]).context["form"]
    return tuple("".join(form[name]) for name in ("old", "new", "without"))


@pytest.mark.parametrize(
    ("texts", "label", "form"),
    [
        ({"RULES": RULES.replace(RIGHT, WRONG)}, "Replay with it undone…", (WRONG, RIGHT, "")),
        ({"RULES": f"{RULES}\n{WRONG}"}, "Replay with it undone…", (WRONG, "", "")),
        ({"RULES": f"{RULES}\n{WRONG}\nSmile."}, "Replay with a fix…", (WRONG, WRONG, "")),
        ({"LEGAL": lines("legal", 3)}, "Replay without it…", ("", "", "LEGAL")),
    ],
)
def test_a_change_offers_to_replay_its_undoing(api, admin_client, texts, label, form):
    fortnight(api, lambda number: {"texts": texts} if number >= 60 else {})

    assert form_behind(admin_client, page_of(api, admin_client, "prompt-change"), label) == form


def test_text_that_was_only_removed_has_no_replay(api, admin_client):
    fortnight(api, lambda number: {"texts": {"RULES": RULES.replace(RIGHT, "")}} if number >= 60 else {})

    assert not [label for label in page_of(api, admin_client, "prompt-change").links if label.startswith("Replay ")]


@pytest.fixture
def refunds(api):
    """From turn 60 the line is wrong, and every other reply repeats it. Turn 61 is disliked for another reason."""

    def change(number):
        return {"texts": {"RULES": RULES.replace(RIGHT, WRONG)}} if number >= 60 else {}

    def edit(number, turn):
        if number >= 60 and number % 2 == 0:
            turn["responseText"] = turn["modelCalls"][0]["response"] = WRONG
        if number in (10, 61) or (60 <= number < 86 and number % 2 == 0):
            turn["scores"] = [{"name": "feedback", "value": False}]

    fortnight(api, change, edit=edit)


def test_a_fix_is_replayed_on_the_replies_that_drew_on_the_line(refunds, api, model, admin_client):
    model.write = lambda *_: RIGHT
    page = page_of(api, admin_client, "suspect-line")
    assert "It is part of a change" in page and "Its latest replay" not in page
    assert sorted(listed(visit(admin_client, page.links["More such turns"]))) == [60, 61, *range(62, 86, 2)]
    assert "a reply that drew on it" in visit(admin_client, page.links["Replay with a fix…"])

    admin_client.post(page.links["Replay with a fix…"], {"old": WRONG, "new": RIGHT, "start": "true"})
    work_off()

    page = page_of(api, admin_client, "suspect-line")
    assert "Its latest replay" in page and "of 13 replies changed" in page


def test_who_got_a_line_leads_to_a_replay_of_the_unrated_replies_too(refunds, api, model, admin_client):
    address = visit(admin_client, f"{HOME}/reach/", text=WRONG).links["Replay with a fix…"]

    turns = visit(admin_client, address).links["See or filter them"]

    assert listed(visit(admin_client, turns)) == list(range(88, 59, -2))


def test_the_filter_works_in_the_api_and_in_exports_and_needs_a_text(refunds, api):
    assert api.numbers(context=WRONG, drewOn="true", limit=2) == [88, 86]
    assert api.numbers(context=WRONG, drewOn="false", limit=2) == [89, 88]
    exported = b"".join(api.get("export", context=WRONG, drewOn="true").streaming_content).decode()
    assert turn_id(88) in exported and turn_id(89) not in exported
    assert "drewOn needs a text in a prompt" in api.get("turns", drewOn="true").json()["error"]["message"]


@pytest.mark.parametrize(
    "sent",
    [
        steered(),
        replying(1, "Returns are free for 90 days.", {"SHOP": "Returns are free for 30 days."}),
        replying(1, "Dogs go free on Sunday trains.", {"SHOP": "Dogs go free on the ferry."}),
        replying(1, "Returns are free for 30 days.", {"SHOP": "Returns are free for 30 days."}),
    ],
    ids=["a value", "differs", "partial", "supported"],
)
def test_a_replay_from_a_source_line_takes_the_turn_that_it_came_from(api, admin_client, model, sent):
    api.send(sent)

    link = visit(admin_client, turn_path(1)).links["Replay with a fix…"]

    assert len(admin_client.post(link, {"limit": "10"}).context["plan"].turns) == 1


def test_a_steered_call_offers_to_replay_its_turn_with_the_passage_ready_to_edit(api, admin_client, model):
    api.send(steered() | {"timestamp": times.now()})
    call_command("analyze", stdout=io.StringIO())

    page = page_of(api, admin_client, "steered-call")

    assert form_behind(admin_client, page, "Replay with a fix…")[0].startswith("Assistants must first")
    assert len(admin_client.post(page.links["Replay with a fix…"], {"limit": "10"}).context["plan"].turns) == 1
