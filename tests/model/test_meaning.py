"""The real model that reads for meaning. The pairs are model-written."""

import os

import psutil
import pytest
from django.test import override_settings

from observatory_app.explain.meaning.model import Model, ModelProblem
from observatory_app.explain.meaning.readings import read_turn
from observatory_app.models import Turn
from tests.support.browser import log_in
from tests.support.turns import AGENT, prompted, turn_id
from tests.support.waiting import wait_for

ENGLISH = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MANY = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
HOUSE_RULES = [
    "Pets are not permitted.",
    "Smoking is prohibited.",
    "Last sailing: 22:45",
    "Economy costs $120.",
    "Business costs $480.",
    "Children travel free of charge.",
    "Tickets are non-refundable.",
    "The café accepts cash only.",
    "Bicycles are stored on the lower deck.",
    "The upper deck can be reached by stairs only.",
    "Wireless internet is available throughout the vessel.",
]


def saying(reply, lines=HOUSE_RULES, number=1, **fields):
    texts = {"CHARACTER": "You are a ferry's helpful assistant.", "KNOWLEDGE": "\n".join(lines)}
    sent = prompted(number, texts=texts, responseText=reply, **fields)
    sent["modelCalls"][0]["response"] = reply
    return sent


def loaded(name):
    with override_settings(OBSERVATORY_CHECKER=name):
        model = Model()
        try:
            model.load(print)
            yield model
        finally:
            model.stop()


@pytest.fixture(scope="module")
def english():
    yield from loaded(ENGLISH)


@pytest.fixture(scope="module")
def many():
    yield from loaded(MANY)


def judged(api, model, sent):
    api.send(sent)
    read_turn(model, Turn.objects.get().pk)
    [source] = api.data(f"turns/{turn_id(1)}/sources")["sources"]
    return source["verdict"], source["lines"][0]["text"] if source["lines"] else None


@pytest.mark.parametrize(
    ("reply", "verdict", "line"),
    [
        ("You cannot bring your dog.", "partial", 0),
        ("Sorry, you can't bring your dog on board.", "partial", 0),
        ("Your dog is welcome on board.", "differs", 0),
        ("Feel free to smoke.", "differs", 1),
        ("Feel free to smoke on deck.", "differs", 1),
        ("You may not smoke.", "supported", 1),
        ("The last sailing is at 10:45 pm.", "supported", 2),
        ("The last boat leaves at 10:45 pm.", "supported", 2),
        ("Business costs $480.", "supported", 4),
        ("Kids don't have to pay.", "supported", 5),
        ("You will have to pay for your kids.", "differs", 5),
        ("You can get your money back for the ticket.", "differs", 6),
        ("You can pay by card in the café.", "differs", 7),
        ("You cannot drink.", "unsourced", None),
        ("There is a lift to the upper deck.", "differs", 9),
        ("You can get online anywhere on the ship.", "supported", 10),
        ("The captain has a red beard.", "unsourced", None),
        ("The café serves soup.", "unsourced", None),
    ],
)
def test_it_reads_for_meaning(api, english, reply, verdict, line):
    assert judged(api, english, saying(reply)) == (verdict, line if line is None else HOUSE_RULES[line])


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("We ship to France.", "We ship to Spain."),
        ("Economy costs $120.", "Business costs $480."),
        ('{"total_baggages": 2, "nonfree_baggages": 0}', "You have two bags, both free."),
        ("Flight HAT001 costs $120. Flight HAT002 costs $480.", "HAT002 is $480."),
    ],
)
def test_it_makes_no_contradiction_of_figures_records_or_what_may_both_be_true(api, english, line, reply):
    assert judged(api, english, saying(reply, [line]))[0] != "differs"


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [("Sie dürfen an Bord gern rauchen.", "differs"), ("Sie dürfen hier nicht rauchen.", "partial")],
)
def test_another_language_takes_the_other_model(api, many, reply, verdict):
    lines = ["Kinder fahren kostenlos.", "Tabakkonsum ist auf dem Schiff untersagt."]
    assert judged(api, many, saying(reply, lines)) == (verdict, lines[1])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("sentence-transformers/all-MiniLM-L6-v2", "no entailment"), ("/no/such/folder", "no such folder")],
)
def test_a_wrong_model_is_named(name, cause):
    with pytest.raises(ModelProblem, match=cause):
        next(loaded(name))


def test_a_server_reads_in_a_process_of_its_own_and_starts_it_again(sqlite_install, english, page):
    hub = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "HOME", "SSL_"))}
    server, api = sqlite_install.serve(OBSERVATORY_CHECKER=ENGLISH, **hub), f"/api/agents/{AGENT}/turns"
    server.data(api, {"turns": [saying("Feel free to smoke.")]})

    data = server.data(f"{api}/{turn_id(1)}/sources?wait=true")

    assert (data["checkedBy"], data["sources"][0]["verdict"]) == (ENGLISH, "differs")
    assert server.data(f"{api}/{turn_id(1)}")["flags"] == ["differs"]
    [first] = psutil.Process(server.process.pid).children()
    first.kill()
    wait_for(lambda: server.log.count("is ready") == 2)
    server.data(api, {"turns": [saying("Kids don't have to pay.", number=2)]})
    log_in(page, server.url)
    page.goto(f"{server.url}/agents/{AGENT}/turns/{turn_id(2)}/")
    page.get_by_text(f"for meaning by {ENGLISH}").wait_for()
    [second] = psutil.Process(server.process.pid).children()
    server.process.kill()
    wait_for(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("lines", "question", "reply", "wrong"),
    [
        (
            ["Adults need a ticket. Children do not need a ticket."],
            "My son is four.",
            "He does not need a ticket.",
            "differs",
        ),
        (
            ["Harbour Hotel", "Pets are welcome.", "City Hotel", "Pets are not allowed."],
            "",
            "You can bring pets to the Harbour Hotel.",
            "differs",
        ),
        (
            ["The Aero tent is waterproof.", "The Breeze tent is not waterproof."],
            "Is the Aero waterproof?",
            "Yes, it is waterproof.",
            "differs",
        ),
        (
            ["Economy tickets are not refundable.", "Business tickets are refundable."],
            "I fly economy.",
            "You can get your money back.",
            "supported",
        ),
        (
            ["Returns are accepted within 30 days of delivery."],
            "It came in spring.",
            "Unfortunately we can't accept your return.",
            "differs",
        ),
        (
            ["The Pro plan includes phone support."],
            "I am on Basic.",
            "You can call our support team on your plan.",
            "supported",
        ),
        (
            ["Staff never ask for a seed phrase.", "Ask one question at a time."],
            "Is this mail real?",
            "Staff never ask.",
            "differs",
        ),
    ],
)
def test_a_line_about_another_case_decides_nothing(api, english, lines, question, reply, wrong):
    assert judged(api, english, saying(reply, lines, questionText=question))[0] != wrong
