"""Finds the reply, or the decision, inside a model's raw response: XML, JSON or plain text."""

import json
import re
from typing import Literal, NamedTuple

from observatory_app.text.json_parts import spellings

Part = Literal["reply", "decision", "response", "sentence", "tool call"]

_FIELDS = {"reply": "text|message|reply|answer", "decision": "actions?|decision"}
_THOUGHTS = "thought|thinking|think|reasoning"
_JSON_STRING = r'(?:[^"\\]|\\.)*'
_XML_THOUGHT = re.compile(rf"<({_THOUGHTS})>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_UNFINISHED_THOUGHT = re.compile(rf"\A\s*(?:<response>\s*)?<(?:{_THOUGHTS})>[^<]*\Z")
_JSON_THOUGHT = re.compile(rf'("(?:{_THOUGHTS})"\s*:\s*"){_JSON_STRING}"')
_ACTIONS = re.compile(r'<actions>(?P<xml>.{0,4000}?)</actions>|"actions"\s*:\s*(?P<json>\[[^]]*]|"[^"]*")', re.DOTALL)
_PARAMS = re.compile(r"<params>(.{0,4000}?)</params>", re.DOTALL)
_IN_JSON_STRING = re.compile(rf'"\s*:\s*"{_JSON_STRING}\Z')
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


def sentence_of(whole: Target, sentence: str, *, earlier_copies: int) -> Target | None:
    """Returns the target that is one sentence of `whole`, with all before it as the lead."""
    for form in spellings(sentence):
        starts = [found.start() for found in re.finditer(re.escape(form), whole.text)]
        if starts:
            return Target("sentence", whole.lead + whole.text[: starts[min(earlier_copies, len(starts) - 1)]], form)
    return None


def extract(response: str, like: Target) -> str:
    """Returns the part of a new response that matches `like`, or all of it if the model did not keep the format."""
    response = _without_thoughts(_UNFINISHED_THOUGHT.sub("", response)).strip()
    is_in_a_field = like.part == "decision" or (like.part == "reply" and like.lead)
    span = _field(response, like.part) if is_in_a_field else None
    if span is None:
        return response
    return readable(Target(like.part, response[: span[0]], response[span[0] : span[1]]))


def chosen_actions(response: str) -> tuple[str, ...] | None:
    found = _ACTIONS.search(_without_thoughts(response))
    if found is None:
        return None
    listed = re.sub(r"(?s)<params>.*?</params>|<[^<>]*>", " ", found["xml"] or found["json"] or "")
    return tuple(sorted(set(re.findall(r"\w+", listed.upper()))))


def action_params(response: str) -> tuple[str, ...]:
    """Returns what elizaOS's actions were given, without the white space between tags."""
    found = (re.sub(r">\s+<", "><", each.strip()) for each in _PARAMS.findall(_without_thoughts(response)))
    return tuple(sorted(filter(None, found)))


def readable(target: Target) -> str:
    """Returns the target's text with its JSON escapes decoded."""
    is_in_json = target.lead.endswith('"') if target.part != "sentence" else _IN_JSON_STRING.search(target.lead)
    if not is_in_json:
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
    for form in spellings(reply):
        if form and (start := response.rfind(form)) >= 0:
            return start, start + len(form)
    return None
