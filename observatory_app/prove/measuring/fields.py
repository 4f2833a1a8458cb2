"""Reads a tool call that a model wrote as text: in XML, in JSON, or as lines of `name: value`."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from observatory_app.explain.sources.deeds import Value
from observatory_app.prove.measuring.responses import Target, chosen_actions, extract
from observatory_app.text.json_parts import leaves_of
from observatory_app.text.terms import name_in_words
from observatory_app.turns.chat import arguments_text

_XML = re.compile(r"<([\w.-]{1,100})>\s*(?:<!\[CDATA\[(.{0,20000}?)]]>\s*|([^<]*))</\1>", re.DOTALL)
_JSON_KEY = re.compile(r'"([^"\n]{1,100})"\s*:\s*(?=[^{\s])')
_LINE = re.compile(r'^[ \t-]{0,40}(\w[\w ]{0,100})(?:\[\d*])?:[ \t]*"?(.*?)"?\r?$', re.MULTILINE)
_INDEXES = re.compile(r"(?:\[\d+])+\Z")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?")
_CHOICES = ("action", "actions", "tool", "tool name", "function", "name")


def key_of(path: str) -> str:
    """The items of a list have its key."""
    return name_in_words(_INDEXES.sub("", path).rpartition(".")[2]).lower()


def plain(text: str) -> str | Decimal:
    """Case, white space and the spelling of a number do not make another value."""
    text = " ".join(text.split()).casefold()
    return Decimal(text) if _NUMBER.fullmatch(text) else text


class Fields:
    def __init__(self, response: str, tool: str) -> None:
        text = extract(response, Target("response", "", ""))
        self.actions = frozenset(chosen_actions(text) or ())
        self._all = _by_key(text)
        # When a plan has several actions, the parameters of each stand under its name.
        own = re.search(rf"<({re.escape(tool)})>(.*)</\1>", text, re.DOTALL | re.IGNORECASE)
        self._own = _by_key(own[2]) if own else self._all

    def chooses(self, action: str) -> bool:
        named = (word for key in _CHOICES for each in self._all[key] for word in re.findall(r"[\w.-]+", each))
        return action.upper() in {*self.actions, *map(str.upper, named)}

    def texts(self, value: Value) -> list[str]:
        """Returns all that stands under the value's key."""
        return self._own[key_of(value.path)]

    def holds(self, value: Value) -> bool:
        return plain(value.text) in map(plain, self.texts(value))


def _by_key(text: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path, value in _pairs(text):
        found[key_of(path)].append(value)
    return found


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    yield from ((each[1], each[2] or html.unescape(each[3] or "")) for each in _XML.finditer(text))
    yield from _LINE.findall(text)
    decoder = json.JSONDecoder(strict=False)
    for key in _JSON_KEY.finditer(text):
        with suppress(ValueError, RecursionError):
            leaves = leaves_of(decoder.raw_decode(text, key.end())[0], key[1])
            yield from ((path, arguments_text(value)) for path, value in leaves)
