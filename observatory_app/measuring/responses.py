"""Finds the reply, or the decision, inside a model's raw response: XML, JSON or plain text."""

import json
import re
from typing import Literal, NamedTuple

Part = Literal["reply", "decision", "response"]

_FIELDS = {"reply": "text|message|reply|answer", "decision": "actions?|decision"}
_THOUGHTS = "thought|thinking|think|reasoning"
_JSON_STRING = r'(?:[^"\\]|\\.)*'
_XML_THOUGHT = re.compile(rf"<({_THOUGHTS})>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_JSON_THOUGHT = re.compile(rf'("(?:{_THOUGHTS})"\s*:\s*"){_JSON_STRING}"')
_BARE_DECISION = re.compile(r"\b(RESPOND|IGNORE|STOP)\b")


class Target(NamedTuple):
    """The part of a response to explain. The model is made to say `lead` first, but only `text` is scored."""

    part: Part
    lead: str
    text: str


def find_target(response: str, *, reply: str, is_decision: bool) -> Target:
    # Thoughts are emptied because one often repeats a provider's fact, and would hide the loss of that provider.
    response = _without_thoughts(response).strip()
    part: Part = "decision" if is_decision else "reply"
    span, sent = _field(response, part), None if is_decision else _place_of(reply.strip(), response)
    # What looks like a field may be markup that the reply itself quotes.
    if sent and (span is None or (sent[0] <= span[0] and span[1] <= sent[1])):
        span = sent
    if span is None:
        return Target("response", "", response)
    return Target(part, response[: span[0]], response[span[0] : span[1]])


def extract(response: str, like: Target) -> str:
    """Returns the part of a new response that matches `like`, or all of it if the model did not keep the format."""
    response = _without_thoughts(response).strip()
    span = _field(response, like.part) if like.lead or like.part == "decision" else None
    if span is None:
        return response
    return readable(Target(like.part, response[: span[0]], response[span[0] : span[1]]))


def readable(target: Target) -> str:
    """Returns the target's text with its JSON escapes decoded."""
    if not target.lead.endswith('"'):
        return target.text
    try:
        return str(json.loads(f'"{target.text}"', strict=False)).encode(errors="replace").decode()
    except ValueError:
        return target.text


def _without_thoughts(response: str) -> str:
    return _JSON_THOUGHT.sub(r'\1"', _XML_THOUGHT.sub(r"<\1></\1>", response))


def _field(response: str, part: Part) -> tuple[int, int] | None:
    names = _FIELDS[part]
    # The closing mark is optional: a generated response may have been cut at its token limit.
    found = re.search(rf"<(?P<tag>{names})>(?P<value>.*?)(?:</(?P=tag)>|\Z)", response, re.DOTALL) or re.search(
        rf'"(?:{names})"\s*:\s*(?:\[\s*)?"(?P<value>{_JSON_STRING})', response
    )
    if found and (value := found["value"].strip()):
        start = response.index(value, found.start("value"))
        return start, start + len(value)
    bare = _BARE_DECISION.search(response) if part == "decision" else None
    return bare.span() if bare else None


def _place_of(reply: str, response: str) -> tuple[int, int] | None:
    for form in (reply, json.dumps(reply, ensure_ascii=False)[1:-1], json.dumps(reply)[1:-1]):
        if form and (start := response.rfind(form)) >= 0:
            return start, start + len(form)
    return None
