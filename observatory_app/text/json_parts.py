"""Cuts JSON into small records without parsing it, so that each is an exact piece of the text, cut short or not."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# Python's `str` of a dict has single quotes.
_TOKEN = re.compile(r""""[^"\\]*+(?:\\.[^"\\]*+)*+"?|'[^'\\]*+(?:\\.[^'\\]*+)*+'?|[{}\[\]:]|[^\s"'{}\[\]:,]+""")
_OPENING = re.compile(r"""[\[\s]{0,40}(?:\{\s*["'][^"'\n]{0,100}["']\s*:|\[\s*")""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_RECORD_CHARS = 400
_DEEPEST = 50


class Field(NamedTuple):
    path: str
    start: int
    end: int


@dataclass
class _Node:
    path: str
    # A member of an object starts at its key.
    start: int
    end: int
    opening: str = ""
    children: list["_Node"] = field(default_factory=list)

    def fields(self) -> Iterator[Field]:
        if not self.opening:
            yield Field(self.path, self.start, self.end)
        for child in self.children:
            yield from child.fields()


def is_json(text: str, start: int, end: int) -> bool:
    return _OPENING.match(text, start, end) is not None


def json_records(text: str, start: int, end: int) -> tuple[list[list[Field]], int]:
    """Returns the records of the value that begins at `start`, each as its fields, and where the value ends."""
    root = _tree(text, start, end)
    return [fields for fields in _records(root) if fields], root.end


def unescaped(text: str) -> str:
    """This is for comparing words, so half of an emoji may as well be a space."""
    return _ESCAPE.sub(
        lambda found: chr(int(found[1], 16)) if found[1] and found[1][0] not in "dD" else " ", text.replace("\\/", "/")
    )


def _tree(text: str, start: int, end: int) -> _Node:
    stack = [_Node("", start, end, "top")]
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text, start, end):
        parent, mark = stack[-1], token[0]
        if mark in ("}", "]"):
            stack.pop().end, key = token.end(), None
            if len(stack) <= 1:
                return stack[0].children[0] if stack else parent
        elif parent.opening == "{" and key is None:
            key = token
        elif mark != ":":
            step = "." + key[0].strip("\"'") if key else f"[{len(parent.children)}]" if len(stack) > 1 else ""
            is_open = mark in ("{", "[") and len(stack) < _DEEPEST
            node = _Node(
                (parent.path + step).lstrip("."),
                (key or token).start(),
                end if is_open else token.end(),
                mark * is_open,
            )
            parent.children.append(node)
            stack += [node] * is_open
            key = None
    return stack[0]


def _records(node: _Node) -> Iterator[list[Field]]:
    """Each object in a list is a record of its own. Other small neighbours stay together."""
    together: list[Field] = []
    for child in node.children:
        is_large = child.end - child.start > _RECORD_CHARS
        is_apart = child.opening and (is_large or node.opening != "{" or _lists_objects(child))
        if together and (is_apart or child.end - together[0].start > _RECORD_CHARS):
            yield together
            together = []
        if is_apart:
            yield from _records(child)
        else:
            together += child.fields()
    yield together


def _lists_objects(node: _Node) -> bool:
    return node.opening == "[" and any(child.opening for child in node.children)


def spellings(text: str) -> tuple[str, ...]:
    """Returns the text as it is, as JSON escapes it, and as JSON that is only ASCII does."""
    return text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]


def leaves_of(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the plain values of parsed JSON, each with a path such as `payments[0].id`."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from leaves_of(each, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from leaves_of(each, f"{path}[{at}]")
    else:
        yield path, value
