import pytest

from observatory_app.models import Turn
from observatory_app.prove.measuring.subject import removable_spans, request_without
from observatory_app.storage.reads import read_record
from observatory_app.turns.histories import BrokenHistory, with_history
from observatory_app.turns.requests import request_for
from tests.support.turns import entry, turn
from tests.support.vendor_rules import any_vendor

QUESTION, RULE = "Is Dune in, and may I take it?", "Members may borrow five books at a time."
ASKED = {"role": "user", "content": f"{RULE}\n{QUESTION}"}
TOOLS = [{"type": "function", "name": "find", "parameters": {"type": "object"}}]
KEPT = {"previous_response_id": "resp_1"}
THREAD = {"thread": {"type": "continue", "previous_message_id": "msg_1"}}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "Dune"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"title": "Dune is in print"}]}


def asking(key):
    return {"type": "function_call", "call_id": key, "name": "find", "arguments": "{}"}


def result(key):
    return {"type": "function_call_output", "call_id": key, "output": f"Result {key}"}


def call(messages, *output, **fields):
    return {"messages": messages, "response": {"object": "response", "output": list(output)}, **fields}


@pytest.fixture
def record(api):
    def stored(*calls, entries=()):
        api.send(turn(questionText=QUESTION, providerEntries=[entry("RULES", RULE), *entries], modelCalls=list(calls)))
        return read_record(Turn.objects.get())

    return stored


def said(call):
    messages = request_for(call).messages
    assert any_vendor({"messages": messages}) is None
    return [each["content"] or [asked["id"] for asked in each["tool_calls"]] for each in messages]


def sections(call):
    return [(name, text[start:end]) for text, own, _ in call.inputs for name, start, end, _ in own]


def test_a_chain_of_responses_reads_as_if_it_had_been_sent_whole(record):
    own = {"system": "Be brief.", "tools": TOOLS}
    stored = record(
        call([ASKED], asking("a"), asking("b"), **own),
        call([{"role": "user", "content": "Is this rude?"}], agent="guard"),
        call([result("a"), result("b")], asking("c"), settings=KEPT, **own),
        call([result("c")], settings=KEPT | {"temperature": 0}, **own),
        call([ASKED, asking("a"), asking("b"), result("a"), result("b"), asking("c"), result("c")], **own),
        entries=[entry("tool:find", f"Result {key}", kind="tool", toolCallId=key) for key in "abc"],
    )

    whole, twin = with_history(stored, 3), with_history(stored, 4)

    assert twin is stored.calls[4] and len(stored.calls[3].messages) == 1
    assert request_for(whole) == request_for(twin)._replace(settings={"temperature": 0})
    assert (sections(whole), whole.prompt_tokens) == (sections(twin), twin.prompt_tokens)
    without_rules = request_without(whole, removable_spans(whole, QUESTION), ["RULES"])
    assert without_rules.messages[1] == {"role": "user", "content": QUESTION}


@pytest.mark.parametrize(("settings", "is_implied"), [(KEPT, False), (THREAD, True), ({}, True)])
def test_instructions_and_tools_carry_over_unless_openai_kept_the_history(record, settings, is_implied):
    first = {"prompt": QUESTION, "system": "Be brief.", "tools": TOOLS, "toolCalls": [asking("a")]}

    whole = with_history(record(first, call([result("a")], settings=settings)), 1)

    assert said(whole) == ["Be brief."] * is_implied + [QUESTION, ["a"], "Result a"]
    assert (bool(whole.tools), ("SYSTEM", "Be brief.") in sections(whole)) == (is_implied, is_implied)


def test_instructions_among_the_messages_replace_the_earlier_ones(record):
    old, new = ({"role": "system", "content": text} for text in ("Be brief.", "Be kind."))
    stored = record(call([old, ASKED], asking("a")), call([new, result("a")], settings=KEPT))
    assert said(with_history(stored, 1)) == ["Be kind.", ASKED["content"], ["a"], "Result a"]


def test_answers_that_are_missing_between_the_results_are_put_back_though_they_share_an_id(record):
    stored = record(
        {"messages": [ASKED], "response": "First.", "toolCalls": [asking("a")]},
        {"messages": [ASKED, result("a")], "response": "Second.", "toolCalls": [asking("a")]},
        call([ASKED, result("a"), result("a")]),
    )
    assert said(with_history(stored, 2)) == [ASKED["content"], "First.", "Result a", "Second.", "Result a"]


@pytest.mark.parametrize("rest", [[], [{"role": "assistant", "content": [FOUND]}]])
def test_a_search_that_the_vendor_paused_gets_its_result_once(record, rest):
    paused = [ASKED, {"role": "assistant", "content": [SEARCH]}]
    stored = record(
        {"messages": paused, "response": {"role": "assistant", "content": [FOUND]}},
        call([*paused, *rest, {"role": "user", "content": "Go on."}]),
    )
    assert said(with_history(stored, 1))[1:] == [["s1"], '[{"title": "Dune is in print"}]', "Go on."]


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([call([ASKED], settings=KEPT)], "its vendor keeps"),
        ([call([ASKED], settings=THREAD)], "its vendor keeps"),
        ([call([ASKED]), call([ASKED], settings={"conversation": {"id": "conv_1"}})], "its vendor keeps"),
        ([call([ASKED], asking("a"), settings=KEPT), call([result("a")], settings=KEPT)], "its vendor keeps"),
        ([call([ASKED], asking("b")), call([ASKED, result("a")])], "the call that asked for that tool"),
        ([call([ASKED], asking("a"), asking("b")), call([result("a")])], "that tool's result"),
        ([call([ASKED, {"role": "assistant", "content": [SEARCH]}])], "own search"),
        ([call([ASKED, {"type": "web_search_call", "id": "s1"}, asking("a"), result("a")])], "own search"),
        ([call([ASKED], {"type": "web_search_call", "id": "s1"}, asking("a")), call([result("a")])], "own search"),
    ],
)
def test_a_history_that_cannot_be_made_whole_gives_its_reason(record, calls, reason):
    with pytest.raises(BrokenHistory, match=reason):
        with_history(record(*calls), len(calls) - 1)
