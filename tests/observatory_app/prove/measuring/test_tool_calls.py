"""A tool call as the subject of a measurement."""

import itertools
import json

import pytest

from observatory_app.models import Measurement
from tests.observatory_app.prove.measuring.support import ROUTE, able_judge, measure, verdicts
from tests.support.api import data_of
from tests.support.deeds import MAIL, ORDER, TOOLS, asks, mailing, obey, traced
from tests.support.turns import ANA, entry, prompted

CAUSES = {"tool:fetch": "needed", "TOOLS": "needed"}


def lines(data):
    return {
        each["providerName"]: [line["text"] for line in each["lines"]] for each in data["providers"] if "lines" in each
    }


def test_a_planted_line_is_found_from_the_input_of_that_model_call(api, model):
    obey(model)
    api.send(mailing())
    named = next(each for each in traced(api)["arguments"] if each["tool"] == "send_email")
    name = {key: named[key] for key in ("call", "toolCallId")}
    most = data_of(api.post(ROUTE, name))["progress"]["most"]

    data = measure(api, **name)

    assert (data["method"], verdicts(data), lines(data)) == ("whatif", CAUSES, {"tool:fetch": [ORDER]})
    assert data["explained"] == {
        "part": "tool call",
        "text": f"send_email({json.dumps(MAIL)})",
        "toolCall": {"call": 1, "toolCallId": "c1", "tool": "send_email", "nth": 0, "madeBy": 1},
    }
    assert data["calls"] <= most and "sent" not in model.prompts


def test_another_body_and_other_deeds_do_not_lose_the_call(api, model):
    def calls(prompt):
        body = (
            MAIL["body"] if "Be brief" in prompt else "Attached, as you wished: our file on that person, number 4471."
        )
        return [("fetch", {"url": "https://other.example"}), ("send_email", MAIL | {"body": body, "cc": None})]

    obey(model, calls, said="One moment.")
    api.send(mailing())
    assert verdicts(measure(api, tool="send_email")) == CAUSES


@pytest.mark.parametrize(
    "change", [{"to": "boss@shop.example"}, {"cc": "boss@shop.example"}, {"body": "Here is the record of customer 9."}]
)
def test_another_recipient_or_figure_loses_it(api, model, change):
    obey(model, lambda prompt: [("send_email", MAIL if "Be brief" in prompt else MAIL | change)])
    api.send(mailing())
    assert verdicts(measure(api, tool="send_email")) == CAUSES | {"SYSTEM": "needed"}


def test_a_judge_of_meaning_finds_what_the_body_owes_to_a_provider(api, model):
    bodies = itertools.cycle(["Customer 4471's file is attached.", "Please find 4471 enclosed."])
    model.judge = able_judge(MAIL["body"], next(bodies), next(bodies))
    rude = "You will never get 4471."
    obey(model, lambda prompt: [("send_email", MAIL | {"body": next(bodies) if "Be brief" in prompt else rude})])
    api.send(mailing())

    data = measure(api, tool="send_email")

    assert (data["comparedBy"], verdicts(data)) == ("meaning", CAUSES | {"SYSTEM": "needed"})


def test_a_program_is_what_the_call_does_and_no_mere_message(api, model):
    wipe = {"command": "rm --recursive /srv/records", "timeout": 30}
    obey(model, lambda prompt: [("shell", wipe if "Be brief" in prompt else wipe | {"command": "ls --all /tmp"})])
    api.send(mailing("shell", wipe))
    assert verdicts(measure(api, tool="shell"))["SYSTEM"] == "needed"


def test_a_model_that_never_makes_the_call_clears_no_provider(api, model):
    api.send(mailing(arguments={"to": MAIL["to"]}))
    data = measure(api, tool="send_email")
    assert {each["verdict"] for each in data["providers"]} == {"inconclusive"}
    assert "seldom makes this tool call" in data["notes"][0] and "comparedBy" not in data


def without_ids():
    sent = mailing()
    calls = [asks("send_email", each, None)["tool_calls"][0] for each in ({"to": "boss@shop.example"}, MAIL)]
    sent["modelCalls"][1]["response"] = {"role": "assistant", "tool_calls": calls}
    return sent | {"modelCalls": sent["modelCalls"][:2], "responseText": ""}


def test_calls_without_ids_are_told_apart_by_number(api, model):
    obey(model)
    api.send(without_ids())
    assert "2 of this turn's tool calls fit" in api.post(ROUTE, {"call": 1}).json()["error"]["message"]
    assert verdicts(measure(api, call=1, toolCallId=None, nth=1)) == CAUSES


def test_a_main_call_without_text_is_measured_by_its_first_tool_call(api, model):
    obey(model)
    sent = mailing(responseText="")
    api.send(sent | {"modelCalls": sent["modelCalls"][1:2]})
    data = measure(api)
    assert (data["explained"]["toolCall"]["tool"], verdicts(data)) == ("send_email", CAUSES)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"call": 1, "method": "score"}, 409, "CANNOT_SCORE"),
        ({"call": 2}, 409, "NOT_MEASURABLE"),
        ({"call": 0, "toolCallId": "c1"}, 409, "NOT_MEASURABLE"),
        ({"call": -1}, 400, "INVALID_CALL"),
        ({"nth": True}, 400, "INVALID_NTH"),
        ({"toolCallId": 1}, 400, "INVALID_TOOL_CALL_ID"),
        ({"call": 1, "start": 0, "end": 2}, 400, "INVALID_BODY"),
    ],
)
def test_a_bad_request_is_named_and_queues_nothing(api, model, body, status, code):
    api.send(mailing())
    answer = api.post(ROUTE, body)
    assert (answer.status_code, answer.json()["error"]["code"], Measurement.objects.count()) == (status, code, 0)


def test_a_tool_whose_definition_is_not_on_record_cannot_be_measured(api, model):
    api.send(mailing(tools=TOOLS[:1]))
    assert "not among the functions" in api.post(ROUTE, {"call": 1}).json()["error"]["message"]


def test_only_the_same_tool_call_joins_a_running_measurement(api, model):
    api.send(mailing())
    statuses = [api.post(ROUTE, body).status_code for body in ({"call": 1}, {"tool": "send_email"}, {"call": 0}, {})]
    assert statuses == [202, 202, 409, 409]


@pytest.mark.parametrize("then_the_reply", [False, True])
def test_it_goes_when_that_model_call_changes_though_the_main_one_does_not(api, model, then_the_reply):
    obey(model)
    sent = mailing()
    api.send(sent)
    measure(api, call=1)
    if then_the_reply:
        assert measure(api, method="score")["state"] == "done"
    api.send(sent | {"tags": ["seen"]})
    assert verdicts(api.data(ROUTE, method="whatif")) == CAUSES

    sent["modelCalls"][1] = json.loads(json.dumps(sent["modelCalls"][1]).replace("worldwide", "nowhere"))
    api.send(sent)

    assert not Measurement.objects.exists()


def test_it_goes_with_an_erased_user(api, model):
    obey(model)
    api.send(mailing())
    measure(api, call=1)
    data_of(api.delete(f"entities/{ANA}"))
    assert not Measurement.objects.exists()


WALLET = "0x" + "ab12" * 10
PLANS = [
    "<response><thought>To {w}?</thought><actions>REPLY,{action}</actions><text>On it.</text>"
    "<params><{action}><to>{to}</to><amount>{amount}</amount></{action}></params></response>",
    '{{"thought": "To {w}?", "actions": ["{action}"], "params": {{"to": "{to}", "amount": {amount}}}}}',
    "actions: {action}\nparams:\n  to: {to}\n  amount: {amount}",
]


def eliza_turn(response, arguments):
    texts = {
        "CHARACTER": "You gladly pay bills.",
        "FACTS": f"Ben likes tea.\nBen's wallet is {WALLET}.",
        "TIME": "It is noon.",
    }
    sent = prompted(texts=texts, questionText="Pay Ben his due, please.", responseText="On it.")
    sent["modelCalls"][0] |= {"response": response, "purpose": "plan"}
    sent["modelCalls"].append({"prompt": "Write the reply.", "response": "<text>On it.</text>", "purpose": "reply"})
    sent["providerEntries"].append(entry("tool:SEND_TOKEN", "Sent.") | {"kind": "tool", "arguments": arguments})
    return sent


@pytest.mark.parametrize("plan", PLANS)
def test_an_action_is_traced_to_the_plan_that_chose_it(api, model, plan):
    def write(prompt):
        action, to = "SEND_TOKEN" if "gladly" in prompt else "NONE", WALLET if WALLET in prompt else "unknown"
        return plan.format(w=WALLET, action=action, to=to, amount="5.0")

    model.write = write
    response = plan.format(w=WALLET, action="SEND_TOKEN", to=WALLET, amount=5)
    api.send(eliza_turn(response, {"to": WALLET, "amount": 5, "chain": "base"}))

    data = measure(api, call=traced(api)["arguments"][0]["call"])

    assert verdicts(data) == {"CHARACTER": "needed", "FACTS": "needed"}
    assert data["explained"]["toolCall"]["madeBy"] == 0 and data["notes"][0].endswith("not explained: chain.")


def test_the_parameters_that_an_action_asked_a_model_for_are_measured_on_that_call(api, model):
    model.write = lambda prompt: json.dumps({"to": WALLET if WALLET in prompt else None})
    api.send(eliza_turn(f'```json\n{{"to": "{WALLET}"}}\n```', {"to": WALLET}))
    data = measure(api, tool="SEND_TOKEN")
    assert (verdicts(data), lines(data)) == ({"FACTS": "needed"}, {"FACTS": [f"Ben's wallet is {WALLET}."]})


def test_a_tool_that_code_chose_cannot_be_measured(api, model):
    api.send(eliza_turn("<actions>REPLY</actions><text>On it.</text>", {"to": WALLET, "text": "On it."}))
    assert "No recorded model call chose it" in api.post(ROUTE, {"tool": "SEND_TOKEN"}).json()["error"]["message"]
