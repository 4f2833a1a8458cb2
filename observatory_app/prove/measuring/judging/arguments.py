"""Decides how much of one recorded tool call a new reply keeps, whatever else it says or does."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from observatory_app.explain.sources.deeds import Value
from observatory_app.prove.measuring.fields import Fields, key_of, plain
from observatory_app.prove.measuring.judging.judge import Judge
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.measuring.judging.wording import figures_of, missing, share_kept
from observatory_app.prove.measuring.tool_calls import MadeCall

# An exact value must come back as it is. The words of a query or a program are what the call does, whereas a message
# only goes along with values that say what is done, such as its recipient. An aside is new in every call.
Kind = Literal["exact", "words", "message", "aside"]

_ASIDE = re.compile(r"\b(?:thoughts?|thinking|reasoning|idempotency|nonce)\b")
_MESSAGE = re.compile(
    r"\b(?:subject|title|body|text|html|message|msg|content|comment|notes?|memo|reason|summary|description)\Z"
)
# A call that has its other values, and says something else in its message, is still half of the recorded one.
_WITHOUT_MESSAGE = 0.5


class Arguments:
    """The values of a recorded tool call, by how each is compared."""

    def __init__(self, made: MadeCall) -> None:
        self.made = made
        values = _given(made.values)
        is_directed = any(_kind(each) == "exact" and not isinstance(each.value, bool) for each in values)
        self._values: dict[Kind, list[Value]] = {"exact": [], "words": [], "message": [], "aside": []}
        for value in values:
            kind = _kind(value)
            self._values["words" if kind == "message" and not is_directed else kind].append(value)
        self._words, self._message = (
            _joined(each.text for each in self._values[kind]) for kind in ("words", "message")
        )

    @property
    def free_texts(self) -> list[str]:
        """These are the texts that a judge compares."""
        return list(filter(None, [self._words, self._message]))

    def likeness(self, reply: Reply, judge: Judge) -> float:
        """Returns how much of the tool call the reply keeps, from 0 to 1."""
        recorded = _joined(self.free_texts)
        closest = max(self._repeats(reply), key=lambda each: share_kept(recorded, _joined(each), ""), default=None)
        if closest is None:
            return 0
        words, message = closest
        kept = judge.likeness(Reply(self._words), Reply(words)) if self._words else 1
        if not self._message:
            return kept
        return kept * (_WITHOUT_MESSAGE + (1 - _WITHOUT_MESSAGE) * self._message_kept(message, judge))

    def notes(self, reruns: list[Reply], judge: Judge) -> Iterator[str]:
        """Yields what the verdicts do not speak of."""
        if others := [each for each in _given(self.made.deed.values) if each not in self.made.values]:
            yield f"This model call did not write these arguments, so they are not explained: {_paths(others)}."
        paths = _paths(self._values["message"])
        messages = [message for reply in reruns for _, message in self._repeats(reply)]
        if paths and judge.way == "wording":
            yield f"Free text ({paths}) may be worded in any way. Only its figures, addresses and links are compared."
        if paths and messages and not any(self._message_kept(each, judge) for each in messages):
            yield f"Even with the unchanged prompt this model writes another {paths}, so that text is not explained."

    def _message_kept(self, message: str, judge: Judge) -> float:
        if not message:
            return 0
        if judge.way == "meaning":
            return judge.likeness(Reply(self._message), Reply(message))
        # Wording would take a paraphrase for a loss, and so blame a provider that has only shifted the words.
        return float(not missing(*(figures_of(each, judge.question) for each in (self._message, message))))

    def _repeats(self, reply: Reply) -> Iterator[tuple[str, str]]:
        """Yields the words and the message of each call of the tool that has the same exact values."""
        for texts in self._asked_for(reply) if self.made.actions is None else self._written(reply, self.made.actions):
            yield (
                _joined(texts.get(each.path, "") for each in self._values["words"]),
                _joined(texts.get(each.path, "") for each in self._values["message"]),
            )

    def _asked_for(self, reply: Reply) -> Iterator[dict[str, str]]:
        deed, exact = self.made.deed, {each.path: plain(each.text) for each in self._values["exact"]}
        free = {each.path for each in _given(self.made.values)} - set(exact)
        for spelled in reply.tool_calls:
            if spelled.startswith(f"{deed.tool}("):
                values = _given(deed._replace(arguments=_parsed(spelled[len(deed.tool) + 1 : -1])).values)
                texts = {each.path: each.text for each in values}
                added = {each.path for each in values if _kind(each) == "exact"} - free - set(exact)
                if not added and all(plain(texts.get(path, "")) == value for path, value in exact.items()):
                    yield texts

    def _written(self, reply: Reply, actions: frozenset[str]) -> Iterator[dict[str, str]]:
        fields = Fields(reply.text, self.made.deed.tool)
        if all(map(fields.chooses, actions)) and all(map(fields.holds, self._values["exact"])):
            yield {
                value.path: max(fields.texts(value), key=lambda each: share_kept(value.text, each, ""), default="")
                for value in (*self._values["words"], *self._values["message"])
            }


def _kind(value: Value) -> Kind:
    key = key_of(value.path)
    if _ASIDE.search(key):
        return "aside"
    if not isinstance(value.value, str) or value.is_id:
        return "exact"
    if _MESSAGE.search(key):
        return "message"
    return "words" if value.is_prose or value.is_own_words else "exact"


def _given(values: Iterable[Value]) -> list[Value]:
    """To leave an optional argument empty is the same as to leave it out."""
    return [each for each in values if each.text.strip()]


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))


def _paths(values: list[Value]) -> str:
    return ", ".join(each.path or "text" for each in values)
