"""The subject of a measurement: a model call's prompt, the spans that can be left out, and what to explain."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import to_json

from observatory_app.explain.sources.deeds import deeds_of
from observatory_app.models import Turn
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.measuring.responses import Target, find_target, sentence_of
from observatory_app.prove.measuring.tool_calls import MadeCall, ToolCallName, find_tool_call, unmeasurable_call
from observatory_app.text.patterns import Span
from observatory_app.turns.chat import TOOLS, ToolCall, question_position, render_chat, render_tool_calls
from observatory_app.turns.records import Call, TurnRecord
from observatory_app.turns.requests import Chat, request_for


@dataclass(frozen=True)
class Subject:
    call: Call
    question: str
    # This is the whole reply, decision or tool call. The target is the same, or else one sentence of it.
    whole: Target
    target: Target
    # These are spans of `text`, grouped by provider in the order in which the model reads them.
    spans: dict[str, list[Span]]
    tool_call: MadeCall | None = None

    @cached_property
    def text(self) -> str:
        """The prompt and then the system prompt, so that one offset can point into either."""
        return f"{self.call.prompt}\n{self.call.system}"

    @property
    def system_start(self) -> int:
        return len(self.text) - len(self.call.system)

    @property
    def fingerprint(self) -> str:
        """Stored measurements hold this, so working it out differently would discard them."""
        in_prompt = [
            (span, name) for name, spans in self.spans.items() for span in spans if span[0] < self.system_start
        ]
        spans: dict[str, list[Span]] = {}
        for span, name in sorted(in_prompt):
            spans.setdefault(name, []).append(span)
        return hashlib.sha256(json.dumps([self.call.system, self.call.prompt, self.whole, spans]).encode()).hexdigest()

    def without(self, names: Iterable[str] = (), also: Iterable[Span] = ()) -> Chat:
        return request_without(self.call, self.spans, names, also)

    def only(self, name: str) -> Chat:
        return self.without(other for other in self.spans if other != name)


def subject_of(
    record: TurnRecord, sentence: Sequence[int] | None = None, tool_call: ToolCallName | None = None
) -> Subject:
    """`sentence` is the start and the end of a piece of the turn's reply, to explain that alone."""
    if tool_call:
        return _tool_call_subject(record, tool_call)
    call, turn = record.main_call, record.turn
    if call is None:
        raise _unmeasurable("No model call that produced its reply or decision is on record.")
    whole, at = target_of(call, turn), next(at for at, each in enumerate(record.calls) if each is call)
    if call.tool_calls and not (whole.text or sentence):
        return _tool_call_subject(record, ToolCallName(call=at, nth=0))
    if not whole.text:
        raise _unmeasurable("Its main call has no response to explain.")
    spans = removable_spans(call, turn.question_text.strip())
    if not spans:
        raise _unmeasurable("No provider's text, other than the question, is in its main prompt.")
    target = _sentence(whole, turn.response_text, *sentence) if sentence else whole
    return Subject(call, turn.question_text, whole, target, spans)


def _tool_call_subject(record: TurnRecord, name: ToolCallName) -> Subject:
    if record.damage:
        raise unmeasurable_call("The turn is damaged, and its prompts cannot be read.")
    made, question = find_tool_call(record, name), record.turn.question_text
    call = record.calls[made.at]
    spans = removable_spans(call, question.strip())
    if not (spans and call.has_prompt):
        raise unmeasurable_call("No provider's text, other than the question, is in the prompt that led to it.")
    target = Target("tool call", "", render_tool_calls([ToolCall(made.deed.tool, made.deed.arguments)]))
    return Subject(call, question, target, target, spans, made)


def fingerprint_of_calls(record: TurnRecord) -> str:
    """This covers all that a measurement of any of the turn's tool calls may have read or quoted."""
    digest = hashlib.sha256(to_json([record.turn.question_text, record.turn.response_text]))
    for call in record.calls:
        given = (call.system, call.plain_prompt, call.messages, call.tools, call.system_sections, call.sections)
        digest.update(to_json([given, call.response]))
    digest.update(
        to_json([(each.tool, each.arguments, each.tool_call_id, each.positions) for each in deeds_of(record)])
    )
    return digest.hexdigest()


def target_of(call: Call, turn: Turn) -> Target:
    is_decision = call.purpose == "decide" or (call.purpose == "plan" and not turn.response_text)
    return find_target(call.response, reply=turn.response_text, is_decision=is_decision)


def request_without(call: Call, spans: dict[str, list[Span]], names: Iterable[str], also: Iterable[Span] = ()) -> Chat:
    """The spans are in the prompt and the system prompt, joined as `Subject.text` joins them."""
    names, offset = list(names), len(call.prompt) + 1
    cuts = [*also, *(span for name in names for span in spans.get(name, ()))]
    return request_for(
        call,
        cut_system=[(start - offset, end - offset) for start, end in cuts if start >= offset],
        cut_prompt=[span for span in cuts if span[0] < offset],
        tools=TOOLS not in names,
    )


def _sentence(whole: Target, reply: str, start: int, end: int) -> Target:
    chosen = reply[start:end].strip()
    if chosen and (found := sentence_of(whole, chosen, earlier_copies=reply.count(chosen, 0, start))):
        return found
    raise ModelError("NOT_MEASURABLE", "These words cannot be measured, because the main call did not write them.")


def _unmeasurable(reason: str) -> ModelError:
    return ModelError("NOT_MEASURABLE", f"This turn cannot be measured. {reason}")


def removable_spans(call: Call, question: str) -> dict[str, list[Span]]:
    kept_start, kept_end = _question_span(call, question)
    spans: dict[str, list[Span]] = {TOOLS: []} if call.tools_tokens else {}
    prompt = call.prompt
    offset = len(prompt) + 1
    for name, start, end, _ in call.system_sections:
        spans.setdefault(name, []).append((offset + start, offset + end))
    for name, start, end, _ in call.sections:
        for first, last in ((start, min(end, kept_start)), (max(start, kept_end), end)):
            if prompt[first:last].strip():
                spans.setdefault(name, []).append((first, last))
    return spans


def _question_span(call: Call, question: str) -> Span:
    """Returns the span of the lines where the question last appears.

    They stay in every prompt, because otherwise the provider that carries the question would explain every reply.
    """
    prompt = call.prompt
    if call.messages:
        # An earlier message may hold the same words, or a later one quote them.
        last = question_position(call.messages)
        prompt = prompt[
            : next((part.end for part in render_chat(call.messages, call.tools)[1] if part.message == last), 0)
        ]
    lines = prompt + "\n"
    # A short question, such as "hi", also appears inside other words, but the real message ends its line.
    at = lines.rfind(f"{question}\n") if question else -1
    if at < 0 and len(question) >= 12:
        at = lines.rfind(question)
    if at < 0:
        return 0, 0
    return prompt.rfind("\n", 0, at) + 1, lines.index("\n", at + len(question)) + 1
