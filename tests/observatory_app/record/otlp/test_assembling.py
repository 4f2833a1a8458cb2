"""Spans come in any order and more than once, and each turn comes out the same."""

import json
import random

import pytest

from observatory_app.models import Turn, WaitingSpans
from observatory_app.record.otlp import assembling
from observatory_app.text import limits, times
from tests.support.spans import (
    ASKING,
    OPENING,
    QUESTION,
    REPLY,
    SYSTEM,
    WHO,
    WITH_RESULT,
    chat,
    gist,
    log,
    span,
    tool,
    turns,
    wait,
)
from tests.support.turns import START, entry

WITH_TOOL = (QUESTION, REPLY, "responded", [100, 150])
PLAIN = (QUESTION, REPLY, "responded", [100])
ASK, ANSWER = chat(asks=ASKING), chat(WITH_RESULT, tokens=150)
AGENT_SPAN = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 250, **WHO}
TITLE = chat([{"role": "user", "content": "Write a title."}], "A book", tokens=7)
SEARCH = {"openinference.span.kind": "RETRIEVER", "input.value": QUESTION, "output.value": "Nothing."}

CASES = {
    "usage on the parent": (
        [span(1, ASK, parent=9), span(2, tool(), parent=9), span(3, ANSWER, parent=9), span(9, AGENT_SPAN, at=(0, 50))],
        [WITH_TOOL],
    ),
    "a trace for each call": ([span(1, ASK), span(3, ANSWER, trace=2)], [WITH_TOOL]),
    "a retriever in a trace of its own": ([span(1, SEARCH), span(2, chat(), trace=2)], [PLAIN]),
    "an instrumentor inside another": (
        [span(1, chat(), at=(0, 20), scope="outer"), span(2, chat(), parent=1, at=(1, 19))],
        [PLAIN],
    ),
    "an instrumentor beside another": (
        [
            span(1, ASK, parent=9, at=(0, 20), scope="framework"),
            span(2, ANSWER, parent=9, at=(30, 50), scope="framework"),
            span(9, AGENT_SPAN, at=(0, 60)),
            span(1, ASK, trace=2, at=(1, 19)),
            span(1, ANSWER, trace=3, at=(31, 49)),
        ],
        [WITH_TOOL],
    ),
    "a failure that only the inner span describes": (
        [
            span(1, {"openinference.span.kind": "LLM"}, at=(0, 20), error="Wrapped", scope="outer"),
            span(2, chat(reply=None, tokens=None), parent=1, at=(1, 19), error="Overloaded"),
        ],
        [(QUESTION, "", "failed", [None])],
    ),
    "a retry inside one outer span": (
        [
            span(1, chat(), at=(0, 40), scope="outer"),
            span(2, chat(reply=None, tokens=None), parent=1, error="Overloaded"),
            span(3, chat(), parent=1),
        ],
        [(QUESTION, REPLY, "responded", [None, 100])],
    ),
    "two samples at once": (
        [span(1, chat(), parent=9, at=(0, 20)), span(2, chat(), parent=9, at=(1, 19))],
        [(QUESTION, REPLY, "responded", [100, 100])],
    ),
    "the same question from two users at once": (
        [span(1, chat(**WHO), scope="one"), span(1, chat(**{"user.id": "ben"}), trace=2)],
        [PLAIN, PLAIN],
    ),
    "the same question twice": ([span(1, chat()), span(2, chat(), trace=2, scope="other")], [PLAIN, PLAIN]),
    "a root that never comes": ([span(1, chat(), parent=9)], [PLAIN]),
    "a failed query that the application got over": (
        [span(1, chat(), parent=9), span(2, {"db.system": "sqlite"}, parent=9, error="Locked"), span(9, at=(0, 50))],
        [PLAIN],
    ),
    "a request that failed after the reply": (
        [span(1, chat(), parent=9), span(9, at=(0, 50), error="500", parent=77, flags=0x300)],
        [(QUESTION, REPLY, "failed", [100])],
    ),
    "a title written after the reply": (
        [
            span(1, chat(), parent=9),
            span(2, TITLE, parent=9),
            span(9, AGENT_SPAN | {"final_result": REPLY}, at=(0, 50)),
        ],
        [(QUESTION, REPLY, "responded", [100, 7])],
    ),
    "an empty failed call": (
        [
            span(1, chat(None, tokens=None), parent=9, error="Request timed out."),
            span(9, AGENT_SPAN | {"pydantic_ai.all_messages": json.dumps(OPENING)}, at=(0, 50), error="Failed"),
        ],
        [(QUESTION, "", "timeout", [None])],
    ),
    "a tool call with nothing after it": ([span(1, ASK)], [(QUESTION, "", "unknown", [100])]),
    "content as log records": (
        [
            span(1, chat(None)),
            log(1, "gen_ai.user.message", {"content": "Hello."}, at=1),
            log(1, "gen_ai.assistant.message", {"content": "Hi."}, at=2),
            log(1, "gen_ai.user.message", {"content": QUESTION}, at=3),
            log(1, "gen_ai.choice", {"index": 0, "message": {"content": REPLY}}, at=4),
            log(1, "app.started", {"content": "Not about AI."}),
        ],
        [PLAIN],
    ),
    "content as one log record": (
        [span(1, chat(None)), log(1, "gen_ai.client.inference.operation.details", attributes=chat())],
        [PLAIN],
    ),
    "nothing of AI": ([span(1, {"http.route": "/healthz"}), span(2, {"db.system": "sqlite", **WHO}, trace=2)], []),
    "embeddings alone": (
        [span(1, {"openinference.span.kind": "EMBEDDING"}), span(2, {"gen_ai.operation.name": "embeddings"})],
        [],
    ),
}


@pytest.mark.release
@pytest.mark.parametrize("order", ["together", "forwards", "backwards", "shuffled and twice"])
@pytest.mark.parametrize("case", CASES)
def test_the_turns_do_not_depend_on_the_order(exporter, monkeypatch, case, order):
    spans, expected = CASES[case]
    if order == "together":
        for is_log in {"eventName" in each for each in spans}:
            exporter.send(*(each for each in spans if ("eventName" in each) == is_log))
    else:
        shuffled = random.Random(case).sample(spans * 2, 2 * len(spans))
        exporter.send_each({"forwards": spans, "backwards": spans[::-1]}.get(order, shuffled))
    wait(monkeypatch)

    assert [gist(turn) for turn in turns()] == expected


def test_a_turn_is_running_until_its_reply_or_its_root(exporter):
    exporter.send(span(1, ASK, parent=9, at=(times.now() - START, times.now() - START + 5)))
    assert Turn.objects.get().status == "running"

    exporter.send(span(9))
    assert Turn.objects.get().status == "silent"


def test_a_user_named_before_any_ai_span_is_kept_for_an_hour(exporter, monkeypatch):
    exporter.send(span(9, WHO), span(9, WHO, trace=2))
    exporter.send(span(1, chat(), parent=9))
    wait(monkeypatch, 2 * times.HOUR)

    assert [(turn["entityName"], turn["roomName"]) for turn in turns()] == [("ana", "desk-1")]
    assert not WaitingSpans.objects.exists()


def test_the_applications_session_goes_before_a_made_up_conversation(exporter):
    exporter.send_each([span(1, chat(**{"gen_ai.conversation.id": "run-5"}), parent=9), span(9, WHO)])

    assert [turn["roomName"] for turn in turns()] == ["desk-1"]


def test_a_late_span_keeps_what_the_application_posted_to_the_turn(exporter, api):
    exporter.send(span(1, chat(), parent=9))
    api.send({"interactionId": f"{1:032x}", "tags": ["mine"]})
    api.post("plugins/observatory/entries", {"interactionId": f"{1:032x}", **entry("PERSONA", SYSTEM)})

    exporter.send(span(9, WHO))

    [turn] = turns()
    assert (turn["tags"], [each["providerName"] for each in turn["providerEntries"]]) == (["mine"], ["PERSONA"])


@pytest.mark.release
def test_a_long_trace_sent_span_by_span_is_written_a_few_times_and_ends_whole(exporter, monkeypatch):
    written, turn_from = [], assembling.turn_from
    monkeypatch.setattr(assembling, "turn_from", lambda each: written.append(len(each.spans)) or turn_from(each))

    exporter.send_each(span(number, chat(reply=f"Step {number}."), parent=999) for number in range(1, 121))
    assert WaitingSpans.objects.exists()
    wait(monkeypatch)

    assert sum(written) < 7 * 120
    assert gist(turns()[0]) == (QUESTION, "Step 120.", "responded", [100] * 120)
    assert not WaitingSpans.objects.exists()


def test_past_the_limit_on_calls_the_last_one_stays_and_the_turn_says_so(exporter, monkeypatch):
    monkeypatch.setattr(limits, "TURN_CALLS", 3)

    exporter.send(*(span(number, chat(reply=f"Step {number}.", tokens=number), parent=99) for number in range(1, 10)))

    assert [(*gist(turn), turn["metadata"]) for turn in turns()] == [
        (QUESTION, "Step 9.", "responded", [1, 2, 9], {"otel.missing": "spans"})
    ]
