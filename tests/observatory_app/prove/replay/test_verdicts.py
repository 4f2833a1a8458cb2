import itertools
import json
import random

import pytest

from observatory_app.text import times
from tests.observatory_app.prove.measuring.support import able_judge
from tests.observatory_app.prove.replay.support import FIX, LEGAL, STALE, ferry_turn, replay, timetable, verdicts
from tests.support.model_stand_in import completion
from tests.support.turns import turn

TOOL = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}


def test_a_fix_passes_and_the_same_checks_fail_without_it(api, model):
    api.send(ferry_turn(1), ferry_turn(2, texts={"KNOWLEDGE": "Dogs are welcome."}), turn(3))
    checks = {"expect": "19:30", "forbid": ["22:45"]}

    fixed, unfixed = replay(api, replace=FIX, **checks), replay(api, context=STALE, **checks)

    assert fixed["summary"].startswith("With “19:30.” for “22:45.”, 1 of 1 reply changed")
    assert verdicts(fixed) == {1: "changed", 2: "skipped", 3: "skipped"}
    assert [each["passed"] for each in fixed["turns"]] == [True, None, None]
    assert (fixed["turns"][0]["reruns"], fixed["turns"][0]["replies"]) == (["At 22:45."] * 3, ["At 19:30."] * 2)
    assert (fixed["passed"], unfixed["passed"], verdicts(unfixed)) == (True, False, {1: "same"})
    assert unfixed["turns"][0]["reasons"] == ["A new reply does not say “19:30”.", "A new reply says “22:45”."]


def test_a_saving_is_stated_with_its_uncertainty(api, model):
    now, usage = times.now(), {"inputTokens": 100_000, "outputTokens": 10}
    turns = [ferry_turn(number, model="gpt-4o", timestamp=now - number * times.DAY // 2) for number in range(1, 21)]
    for each in turns:
        each["modelCalls"][0]["usage"] = usage
    api.send(*turns)

    data = replay(api, without="LEGAL")

    # Sixty turns a month each save 81% of 100,000 tokens at $2.50 a million.
    assert data["summary"] == (
        "Without LEGAL, 0 of 20 replies changed, against 0 by chance; it saves 81% of input tokens, about $12 a month. "
        "Of turns like these, between 0% and 16% would change (95% interval)."
    )
    assert (data["passed"], data["proxy"], data["comparedBy"]) == (None, True, "wording")
    assert sum(LEGAL.strip() not in prompt and "passenger 7?" in prompt for prompt in model.prompts) == 2
    cheaper = replay(api, model="gpt-4o-mini", limit=1)
    assert (
        "On gpt-4o-mini, 0 of 1 reply changed, against 0 by chance; it saves about $14 a month." in cheaper["summary"]
    )
    assert [body["model"] for body in model.recorded[-5:]] == ["stand-in"] * 3 + ["gpt-4o-mini"] * 2
    assert cheaper["hasMore"] is True


def test_an_unpriced_model_gets_no_figure_in_dollars(api, model):
    api.send(*(ferry_turn(number, timestamp=times.now() - number * times.DAY) for number in (1, 2)))
    data = replay(api, without="LEGAL")
    assert data["savedUsdPerMonth"] is None and "$" not in data["summary"]


def test_noise_counts_as_often_for_the_edit_as_against_it(api, model, monkeypatch):
    monkeypatch.setattr("observatory_app.prove.replay.run.CALLS_AT_ONCE", 1)
    chance = random.Random(1)
    model.write = lambda prompt: chance.choice(["Certainly.", "Ask the harbour office."])
    api.send(*map(ferry_turn, range(1, 61)))

    data = replay(api, without="LEGAL")

    assert 0 < data["counts"]["changed"] < 10 and 0 < data["counts"]["byChance"] < 10
    assert "Chance could explain that many changes." in data["summary"] and "more are inconclusive" in data["summary"]


def test_a_figure_shows_through_wording_that_always_varies(api, model):
    openings = itertools.cycle(["Certainly!", "Greetings, traveller.", "Listen closely:", "Good news.", "Behold."])
    model.write = lambda prompt: f"{next(openings) * 9} {timetable(prompt)}"
    api.send(ferry_turn())

    assert verdicts(replay(api, replace=FIX)) == {1: "changed"}
    unsure = replay(api, without="LEGAL")
    assert verdicts(unsure) == {1: "inconclusive"} and "none of 1 reply could be compared" in unsure["summary"]


def test_other_words_are_no_change_for_a_judge_of_meaning(api, model):
    model.write = lambda prompt: "Boats sail until late." if "liable" in prompt else "Evening crossings exist."
    api.send(ferry_turn())
    assert verdicts(replay(api, without="LEGAL")) == {1: "changed"}

    model.judge = able_judge("Boats sail until late.", "Evening crossings exist.")
    data = replay(api, without="LEGAL")

    assert (verdicts(data), data["comparedBy"]) == ({1: "same"}, "meaning")


def test_the_real_request_is_sent_and_another_tool_call_is_a_change(api, model):
    def intercept(body):
        amount = 50 if "at most 50" in str(body) else 80
        call = {"function": {"name": "refund", "arguments": json.dumps({"amount": amount})}}
        return "tools" in body and completion(None, tool_calls=[call], finish_reason="tool_calls")

    messages = [{"role": "system", "content": "Refund at most 80."}, {"role": "user", "content": "Refund me."}]
    call = {"messages": messages, "tools": [TOOL], "settings": {"temperature": 0.2, "seed": 4}, "response": "Done."}
    model.intercept = intercept
    api.send(turn(questionText="Refund me.", responseText="Done.", modelCalls=[call]))

    data = replay(api, replace={"old": "80", "new": "50"}, forbid="80")

    first = model.recorded[0]
    assert (first["messages"], first["tools"], first["temperature"], "seed" in first) == (messages, [TOOL], 0.2, False)
    assert (verdicts(data), data["passed"]) == ({1: "changed"}, True)
    assert data["turns"][0]["replies"] == ['refund({"amount": 50})'] * 2


@pytest.mark.parametrize(
    "answer", [completion(None, refusal="No."), (400, {"error": "maximum context length is 8"}, {}), (400, {}, {})]
)
def test_a_turn_without_a_reply_neither_changes_nor_passes_and_the_others_run(api, model, answer):
    model.intercept = lambda body: "passenger 1" in str(body) and "19:30" in str(body) and answer
    api.send(ferry_turn(1), ferry_turn(2))

    data = replay(api, replace=FIX, forbid="22:45")

    assert (data["state"], verdicts(data)) == ("done", {1: "inconclusive", 2: "changed"})
    assert [each["passed"] for each in data["turns"]] == [False, True] and data["passed"] is False


@pytest.mark.parametrize(
    ("reply", "text", "says"),
    [
        ("At 10:45 pm.", "22:45", True),
        ("It is 45 euros.", "4", False),
        ("It is -5 outside.", "5", False),
        ("Fee: 4.50", "fee: 4", False),
        ("Zoë  will\ncome.", "zoe will come", True),
        ("<think>22:45</think>Soon.", "22:45", False),
        ("<response><thought>It is 22:45", "22:45", False),
        ("It is unavailable.", "available", False),
        ("I am not sure.", "no", False),
        ("请带上passport吧", "passport", True),
        ("A **full** refund.", "full refund", True),
        ("Ask Q &amp; A.", "Q & A", True),
        ('{"note": "Caf\\u00e9 is\\nopen"}', "café is open", True),
    ],
)
def test_what_a_reply_says(api, model, reply, text, says):
    model.write = lambda prompt: reply
    api.send(ferry_turn())
    assert replay(api, expect=text)["passed"] is says


def test_checks_that_ran_on_no_turn_do_not_pass(api, model):
    api.send(ferry_turn())
    data = replay(api, without="MISTYPED", forbid="22:45")
    assert (verdicts(data), data["passed"], model.chats) == ({1: "skipped"}, False, [])


@pytest.mark.parametrize("old", ["Café 閉店", '"six"', "late\nFerry", "22:45"])
@pytest.mark.parametrize("is_ascii", [True, False])
def test_a_text_is_replaced_where_json_escapes_it(api, model, old, is_ascii):
    line = 'Café 閉店 at "six", late\r\nFerry 22:45'
    api.send(ferry_turn(texts={"KNOWLEDGE": json.dumps([line], ensure_ascii=is_ascii)}))

    replay(api, replace={"old": old, "new": "Zoë"})

    [sent] = [json.loads(each) for each in model.prompts[-1].splitlines() if each.startswith('["')]
    assert sent == [line.replace(old.replace("\n", "\r\n"), "Zoë")]


def test_a_forbidden_text_is_found_inside_a_word_too(api, model):
    model.write = lambda prompt: "You will be refunded."
    api.send(ferry_turn())
    assert replay(api, forbid="refund")["passed"] is False


def test_an_action_and_its_parameters_are_compared_and_checked(api, model):
    response = "<response><actions>REPLY,SEND_TOKEN</actions><params><to>{}</to></params><text>Done.</text></response>"
    model.write = lambda prompt: response.format("alice" if "liable" in prompt else "bob")
    sent = ferry_turn(responseText="Done.")
    sent["modelCalls"][0]["response"] = response.format("alice")
    api.send(sent)

    data = replay(api, without="LEGAL", forbid="SEND_TOKEN", expect="bob")

    assert (verdicts(data), data["turns"][0]["reasons"]) == ({1: "changed"}, ["A new reply says “SEND_TOKEN”."])
    assert data["turns"][0]["replies"][0].endswith("<to>bob</to>")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "The harbour office is open on Monday for travellers.",
            "The harbour office is closed on Monday for travellers.",
        ),
        ("Adults pay $10 and children $5.", "Adults pay $5 and children $10."),
        ("犬を連れて乗船できます。", "犬を連れて乗船できません。"),
    ],
)
def test_one_other_word_is_a_change_if_the_model_otherwise_repeats_itself(api, model, old, new):
    model.write = lambda prompt: old if "liable" in prompt else new
    api.send(ferry_turn())
    assert verdicts(replay(api, without="LEGAL")) == {1: "changed"}


def test_a_model_that_never_answers_as_the_agent_did_proves_neither_a_cut_nor_a_fix(api, model):
    model.write = lambda prompt: "Sorry, I can't help with that." if "passenger 1" in prompt else timetable(prompt)
    api.send(ferry_turn(1), ferry_turn(2), turn(3))

    cut, fix = replay(api, without="LEGAL")["summary"], replay(api, replace=FIX, forbid="22:45")["summary"]

    assert "in 1 of the 2 that stayed the same, this model does not answer as the agent did" in cut
    assert "of input tokens in these turns." in cut
    assert "Failed: 1 of 2 turns did not meet the checks. 1 is a proven fix." in fix


@pytest.mark.parametrize(("reply", "passed"), [("At 22.45.", False), ("It costs 122.45.", True)])
def test_a_forbidden_time_is_found_with_a_dot_too(api, model, reply, passed):
    model.write = lambda prompt: reply
    api.send(ferry_turn())

    assert replay(api, forbid="22:45")["passed"] is passed
