"""The subject of a measurement: a turn's main prompt, the spans that can be left out, and the text to explain."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from observatory_app.llm.errors import ModelError
from observatory_app.measuring.responses import Target, find_target
from observatory_app.turns.records import Call, TurnRecord

Span = tuple[int, int]


@dataclass(frozen=True)
class Subject:
    system: str
    prompt: str
    question: str
    target: Target
    # The spans are grouped by provider, in the order in which they appear in the prompt.
    spans: dict[str, list[Span]]

    @property
    def fingerprint(self) -> str:
        parts = [self.system, self.prompt, self.target, self.spans]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def without(self, names: Iterable[str], also: Iterable[Span] = ()) -> str:
        """Returns the prompt without these providers and spans. A span of whole lines loses its line break too."""
        pieces, at = [], 0
        for start, end in sorted([*also, *(span for name in names for span in self.spans[name])]):
            pieces.append(self.prompt[at:start])
            fills_lines = (start == 0 or self.prompt[start - 1] == "\n") and self.prompt.startswith("\n", end)
            at = end + fills_lines
        return "".join([*pieces, self.prompt[at:]])

    def only(self, name: str) -> str:
        return self.without(other for other in self.spans if other != name)


def subject_of(record: TurnRecord) -> Subject:
    call, turn = record.main_call, record.turn
    if call is None:
        raise _unmeasurable("No model call that produced its reply or decision is on record.")
    is_decision = call.purpose == "decide" or (call.purpose == "plan" and not turn.response_text)
    target = find_target(call.response, reply=turn.response_text, is_decision=is_decision)
    if not target.text:
        raise _unmeasurable("Its main call has no response to explain.")
    spans = _removable_spans(call, turn.question_text.strip())
    if not spans:
        raise _unmeasurable("No provider's text, other than the question, is in its main prompt.")
    return Subject(call.system, call.prompt, turn.question_text, target, spans)


def _unmeasurable(reason: str) -> ModelError:
    return ModelError("NOT_MEASURABLE", f"This turn cannot be measured. {reason}")


def _removable_spans(call: Call, question: str) -> dict[str, list[Span]]:
    kept_start, kept_end = _question_span(call.prompt, question)
    spans: dict[str, list[Span]] = {}
    for name, start, end, _ in call.sections:
        for first, last in ((start, min(end, kept_start)), (max(start, kept_end), end)):
            if call.prompt[first:last].strip():
                spans.setdefault(name, []).append((first, last))
    return spans


def _question_span(prompt: str, question: str) -> Span:
    """Returns the span of the lines where the question last appears.

    They stay in every prompt, because otherwise the provider that carries the question would explain every reply.
    """
    lines = prompt + "\n"
    # A short question, such as "hi", also appears inside other words, but the real message ends its line.
    at = lines.rfind(f"{question}\n") if question else -1
    if at < 0 and len(question) >= 12:
        at = lines.rfind(question)
    if at < 0:
        return 0, 0
    return prompt.rfind("\n", 0, at) + 1, lines.index("\n", at + len(question)) + 1
