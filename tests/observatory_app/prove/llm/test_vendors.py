"""A recorded call becomes a request that each vendor takes, and the notes say how that differs from the agent's."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from observatory_app.prove.llm import endpoint
from observatory_app.prove.llm.config import ModelConfig
from observatory_app.prove.llm.endpoint import Endpoint
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.transport import Transport
from observatory_app.prove.llm.writing import Writer
from observatory_app.prove.measuring.calls import Calls
from observatory_app.turns.chat import Message, ToolCall
from observatory_app.turns.records import Call
from observatory_app.turns.requests import request_for
from tests.observatory_app.prove.measuring.support import measure, wifi_turn
from tests.support import vendor_rules as rules
from tests.support.model_stand_in import completion

SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}}
FIND = {"name": "find", "parameters": SCHEMA}
ASKED = Message("user", "Is Dune in?")
LOOKED_UP = Call(
    messages=[
        ASKED,
        Message("assistant", tool_calls=(ToolCall("find", {"title": "Dune"}, "call_1"),)),
        Message("tool", "Shelf 9", tool_call_id="call_1"),
    ],
    tools=[FIND],
)
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2_000}, "max_tokens": 3_000}


@pytest.fixture
def writer(model):
    with Transport(ModelConfig(urlsplit(model.url))) as transport:
        yield Writer(Endpoint(transport))


def write(writer, call, finished=None):
    calls = Calls({} if finished is None else finished)
    written = calls.write(writer, request_for(call), sample=0, most_tokens=100)
    return written, " ".join(sorted(calls.notes))


@pytest.mark.parametrize("vendor", ["openai", "gpt_5_6", "gemini_3", "anthropic", "mistral", "deepseek"])
def test_every_vendor_takes_a_history_that_another_wrote(model, writer, vendor):
    asking = [("find", {}, None), ("find", {}, "functions.find:0"), ("find", "*** Patch", "x" * 90)]
    again = Message("assistant", tool_calls=(ToolCall("find", None, "call_1"),))
    messages = [
        *LOOKED_UP.messages,
        *(again, Message("assistant", "One moment."), Message("tool", "Again", tool_call_id="call_1")),
        Message("assistant", tool_calls=tuple(ToolCall(*each) for each in asking)),
        *(Message("tool", f"Result {at}", tool_call_id=asking[at][2], name="find") for at in (0, 2, 1)),
    ]
    model.intercept = getattr(rules, vendor)

    written, _ = write(writer, Call(messages=messages, tools=[FIND | {"parameters": {"type": "OBJECT"}}]))

    results = {each.get("tool_call_id"): each["content"] for each in model.chats[-1]["messages"]}
    in_order = [results[call["id"]] for call in rules.calls_in(model.chats[-1])]
    assert (written.text, in_order) == ("Hello.", ["Shelf 9", "Again", "Result 0", "Result 1", "Result 2"])


def test_a_model_that_reasons_with_tools_only_in_the_responses_api_is_asked_there(model, writer):
    asked, output = [], [{"type": "reasoning"}, {"type": "function_call", "name": "find", "arguments": "{}"}]

    def respond(body):
        asked.append(body)
        return rules.refusal("Unknown parameter.", "stop") if "stop" in body else (200, {"output": output}, {})

    model.intercept, model.respond = rules.gpt_5_6, respond
    text = {"format": {"type": "json_schema", "name": "book", "schema": SCHEMA, "strict": True}, "verbosity": "low"}
    settings = {"reasoning": {"effort": "high"}, "text": text, "tool_choice": {"type": "function", "name": "find"}}

    written, notes = write(writer, replace(LOOKED_UP, settings=settings | {"stop": "END"}))

    assert (written.tool_calls, notes) == (
        [["find", "{}"]],
        "The endpoint refused the setting stop, so it was left out.",
    )
    assert asked[-1] == settings | {
        "store": False,
        "max_output_tokens": 100,
        "tools": [{"type": "function", **FIND}],
        "input": [
            {"role": "user", "content": "Is Dune in?"},
            {"type": "function_call", "call_id": "call_1", "name": "find", "arguments": '{"title": "Dune"}'},
            {"type": "function_call_output", "call_id": "call_1", "output": "Shelf 9"},
        ],
    }


def test_the_responses_api_gets_room_to_think(model, writer):
    def respond(body):
        if body["max_output_tokens"] < 1_000:
            return 200, {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}, {}
        return 200, {"output": [{"type": "message", "content": [{"type": "output_text", "text": "Yes."}]}]}, {}

    model.intercept, model.respond = rules.gpt_5_6, respond

    assert (write(writer, LOOKED_UP)[0].text, len(model.chats)) == ("Yes.", 1)


@pytest.mark.parametrize("answer", [(404, {}, {}), (401, {}, {}), rules.refusal("No."), completion("Not that API.")])
def test_without_that_api_reasoning_is_off_and_the_result_says_so_even_after_a_restart(model, writer, answer):
    model.intercept, model.respond, finished = rules.gpt_5_6, lambda body: answer, {}
    call = replace(LOOKED_UP, settings={"reasoning_effort": "high"})

    written, notes = write(writer, call, finished)

    assert (written.text, model.chats[-1]["reasoning_effort"]) == ("Hello.", "none") and "reasoning off" in notes
    assert write(Writer(Endpoint(writer.endpoint.transport)), call, finished)[1] == notes
    assert write(writer, replace(call, tools=[], messages=[ASKED]))[1] == ""
    assert model.chats[-1]["reasoning_effort"] == "high"


def test_a_repair_is_learned_once_and_noted(model, writer):
    model.intercept = rules.gemini_3
    notes = [write(writer, LOOKED_UP)[1] for _ in range(3)]
    assert len(model.chats) == 4 and all("a placeholder stood for it" in each for each in notes)


def test_a_setting_is_left_out_only_of_the_kind_of_request_that_it_was_refused_in(model, writer):
    model.intercept = rules.anthropic

    assert "refused the setting thinking" in write(writer, replace(LOOKED_UP, settings=THINKING))[1]
    assert write(writer, replace(LOOKED_UP, messages=[ASKED], settings=THINKING))[1] == ""
    assert (model.chats[-1]["thinking"], model.chats[-1]["max_tokens"]) == (THINKING["thinking"], 2_100)


def test_of_two_settings_that_clash_one_stays(model, writer):
    model.intercept = rules.anthropic
    write(writer, replace(LOOKED_UP, settings={"top_p": 0.9, "temperature": 0}))
    assert model.chats[-1].keys() & {"top_p", "temperature"} == {"temperature"}


def test_a_refusal_that_no_repair_ends_fails_in_our_own_words_and_teaches_nothing(model, writer):
    call = replace(LOOKED_UP, settings={"temperature": 0})
    model.intercept = lambda body: rules.refusal("Dune: temperature thought_signature function.name v1/responses")

    with pytest.raises(ModelError) as raised:
        write(writer, call)

    model.intercept = lambda body: None
    assert (raised.value.code, "Dune" in raised.value.message, write(writer, call)[1]) == ("REFUSED", False, "")


def test_a_tools_name_is_respelled_for_the_endpoint_and_read_back(model, writer):
    def intercept(body):
        return rules.openai(body) or completion(tool_calls=[{"function": body["tool_choice"]["function"]}])

    model.intercept, tools = intercept, [{"name": "books.find"}, {"name": "books/find"}]

    written, notes = write(writer, Call(messages=[ASKED], tools=tools, settings={"tool_choice": "books.find"}))

    assert written.tool_calls == [["books.find", ""]] and "respelled" in notes


def test_a_schema_that_is_refused_is_written_plainly(model, writer):
    shelf = {"type": "object", "properties": {"next": {"$ref": "#/$defs/shelf"}, "const": {"type": ["array", "null"]}}}
    schema = {"$schema": "x", "$defs": {"shelf": shelf}, "properties": {"at": {"$ref": "#/$defs/shelf"}}}
    model.intercept = rules.gemini_3

    _, notes = write(writer, Call(messages=[ASKED], tools=[{"name": "find", "parameters": schema, "strict": True}]))

    plain = {"type": "object", "properties": {"next": {"type": "object"}, "const": {"type": "array", "items": {}}}}
    assert rules.functions_in(model.chats[-1]) == [{"name": "find", "parameters": {"properties": {"at": plain}}}]
    assert "rarer keywords" in notes


def test_what_anthropics_endpoint_ignores_is_named(model, writer, monkeypatch):
    monkeypatch.setitem(endpoint._IGNORED, "127.0.0.1", endpoint._IGNORED["api.anthropic.com"])
    notes = write(writer, replace(LOOKED_UP, settings={"output_config": {"effort": "max"}, "temperature": 1}))[1]
    assert notes == "By its manual, this endpoint ignores the setting reasoning_effort."


@pytest.mark.parametrize("method", ["score", "whatif"])
def test_a_result_names_what_no_request_can_carry(api, model, method):
    sent = wifi_turn(texts={"PHOTO": "[image/png, 6.0 MB]"})
    sent["modelCalls"][0] |= {"tools": [{"type": "web_search"}], "settings": {"logit_bias": {"7": 1}}}
    model.write = lambda prompt: sent["responseText"]
    api.send(sent)

    assert [note.partition(",")[0] for note in measure(api, method=method)["notes"] if "sent without" in note] == [
        f"A recorded call was sent without {each}"
        for each in ("a tool of the type web_search", "images and files", "the setting logit_bias")
    ]
