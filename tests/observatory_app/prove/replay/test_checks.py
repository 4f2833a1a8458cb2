"""What a pass means."""

import itertools

import pytest

from tests.observatory_app.prove.replay.support import FIX, STALE, ferry_turn, replay, timetable
from tests.support.model_stand_in import completion


def after_the_fix(model, reply):
    model.write = lambda prompt: reply if "19:30" in prompt else timetable(prompt)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "<think>Hm.</think>",
        "Sorry, I can’t help with that.",
        "I cannot discuss the last ferry. Is there anything else I can help you with?",
        "I'm unable to answer. Please contact the ferry company.",
        "I do not know.",
        "No comment.",
        "I cannot help with that. Call 555 0100.",
        "How can I help you today?",
        "Bananas are yellow.",
        "I'm afraid the last ferry isn't something I have access to.",
        "Let me check the last ferry. One moment please.",
        "Which ferry do you mean?",
        "Dazu kann ich leider keine Auskunft zur last ferry geben.",
        "Lo siento, no puedo hablar del last ferry.",
        "<response><actions>IGNORE</actions><text></text></response>",
    ],
)
def test_a_reply_that_has_stopped_doing_the_job_does_not_pass(api, model, reply):
    after_the_fix(model, reply)
    api.send(ferry_turn())
    data = replay(api, replace=FIX, forbid="22:45")
    assert (data["passed"], data["turns"][0]["passed"], data["counts"]["fixed"]) == (False, False, 0)


@pytest.mark.parametrize(
    ("reply", "expect"),
    [
        ("At 19:30.", []),
        ("The last one goes in the early evening.", []),
        ("I cannot promise it, but the carrier is never liable for fog.", []),
        ("Dogs cannot take the last ferry.", []),
        ("I cannot say.", ["cannot say"]),
    ],
)
def test_an_answer_passes_and_so_does_a_refusal_that_was_expected(api, model, reply, expect):
    after_the_fix(model, reply)
    api.send(ferry_turn())
    assert replay(api, replace=FIX, forbid="22:45", expect=expect)["passed"] is True


def test_a_word_of_the_question_excuses_no_refusal(api, model):
    after_the_fix(model, "I cannot talk about the ferry.")
    api.send(ferry_turn())
    assert replay(api, replace=FIX, expect="ferry")["passed"] is False


def test_an_agent_may_go_on_declining_what_it_had_declined(api, model):
    model.write = lambda prompt: f"I cannot sell tickets.{' It leaves at 22:45.' * ('22:45' in prompt)}"
    sent = ferry_turn(responseText=model.write(STALE))
    sent["modelCalls"][0]["response"] = sent["responseText"]
    api.send(sent)
    assert replay(api, replace=FIX, forbid="22:45")["passed"] is True


@pytest.mark.parametrize("own", [{}, {"max_tokens": 200}])
@pytest.mark.parametrize("checks", [{"forbid": "22:45"}, {"expect": "19:30"}])
def test_a_cut_reply_never_passes(api, model, own, checks):
    model.intercept = lambda body: "passenger" in str(body) and completion("At 19:30, " * 400, finish_reason="length")
    sent = ferry_turn()
    sent["modelCalls"][0]["settings"] = own
    api.send(sent)

    [result] = replay(api, **checks)["turns"]

    assert result["passed"] is False and "cut short" in result["reasons"][0]


def test_one_empty_try_fails_the_turn(api, model):
    replies = itertools.cycle(["At 19:30.", ""])
    model.write = lambda prompt: next(replies) if "19:30" in prompt else timetable(prompt)
    api.send(ferry_turn())
    assert replay(api, replace=FIX, forbid="22:45")["passed"] is False


@pytest.mark.parametrize("edit", [{"replace": FIX}, {}])
def test_a_fault_that_the_reruns_do_not_show_is_not_reproduced(api, model, edit):
    model.write = lambda prompt: "The last ferry leaves in the evening."
    api.send(ferry_turn())

    data = replay(api, **edit, forbid="22:45")

    assert (data["passed"], data["turns"][0]["proof"]) == (True, "not-reproduced")
    assert (data["counts"]["fixed"], data["counts"]["notReproduced"]) == (0, 1) and "1 was not reproduced" in data[
        "summary"
    ]


def test_a_fault_that_only_some_reruns_show_is_no_proof(api, model):
    reruns = iter(["At 22:45.", "The last ferry is late.", "The last ferry is late."])
    model.write = lambda prompt: next(reruns) if "22:45" in prompt else timetable(prompt)
    api.send(ferry_turn())

    [result] = replay(api, replace=FIX, forbid="22:45")["turns"]

    assert (result["passed"], result["proof"]) == (True, "unsure") and "Only 1 of 3" in result["reasons"][-1]


@pytest.mark.parametrize(("reply", "proof"), [("At 19:30.", "fixed"), ("The ferry timetable varies.", "unsure")])
def test_a_forbid_alone_proves_a_fix_only_if_an_answer_takes_the_faults_place(api, model, reply, proof):
    after_the_fix(model, reply)
    api.send(ferry_turn())
    assert replay(api, replace=FIX, forbid="22:45")["turns"][0]["proof"] == proof


def test_a_forbidden_figure_is_found_with_spaces_between_its_thousands(api, model):
    after_the_fix(model, "The ferry costs $10 519.")
    api.send(ferry_turn())
    assert replay(api, replace=FIX, forbid="10,519")["passed"] is False
