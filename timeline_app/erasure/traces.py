"""Finds one user's id, names and messages in other users' turns."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from observatory_app.ids import ID_PATTERN
from observatory_app.text.edits import Edit, edit_value, in_order
from observatory_app.text.patterns import matcher_for

ERASED = "[erased]"
# These lengths are in UTF-8 bytes. Anything shorter, such as "Will" or "thanks", is too common to identify a user.
LONG_NAME = 5
LONG_MESSAGE = 16
_NEARBY_LINES = 6
_PHRASES_PER_TEST = 200
_TESTED_CHARS = 16


class Traces:
    """The id, names and messages by which one user can be recognised.

    `shared` holds the names and messages that someone else has too.
    Like short ones, they are erased only where they appear beside the user's id.
    """

    def __init__(self, entity_id: UUID, *, names: set[str], messages: set[str], shared: set[str]) -> None:
        self._entity_id = str(entity_id)
        self._id = re.compile(self._entity_id, re.IGNORECASE)
        # elizaOS writes history as "[id] Name: message". Matching that also finds messages whose turns we never held.
        self._history_line = re.compile(rf"\[{entity_id}\] +((?:(?!\[{ID_PATTERN}\]|\\n)[^\r\n])+)", re.IGNORECASE)
        self._words = {spelling for phrase in names | messages for spelling in _spellings(phrase)}
        distinctive = {name for name in names if len(name.encode()) >= LONG_NAME}
        distinctive |= {message for message in messages if len(message.encode()) >= LONG_MESSAGE}
        phrases = sorted({spelling for phrase in distinctive - shared for spelling in _spellings(phrase)})
        groups = [phrases[at : at + _PHRASES_PER_TEST] for at in range(0, len(phrases), _PHRASES_PER_TEST)]
        self._quick_tests = [(matcher_for(map(_prefix_pattern, group)), group) for group in groups]
        self._may_hold_id = matcher_for([f"(?i){entity_id}"])

    def edits(self, text: str) -> list[Edit]:
        spans = [
            span for may_hold, group in self._quick_tests if may_hold(text) for span in _whole_word_spans(group, text)
        ]
        if self._may_hold_id(text):
            spans += [found.span() for found in self._id.finditer(text)]
            spans += [found.span(1) for found in self._history_line.finditer(text)]
            spans += self._beside_id(text)
        return in_order(Edit(start, end, ERASED) for start, end in spans if text[start:end] != ERASED)

    def scrub_own_objects(self, value: Any) -> Any:
        """Scrubs the objects in an output's values or data that carry the user's id.

        Everything in such an object counts as beside the id, so short and shared words are erased there too.
        """
        if isinstance(value, list):
            return [self.scrub_own_objects(item) for item in value]
        if not isinstance(value, dict):
            return value
        if not any(str(value.get(key)).lower() == self._entity_id for key in ("id", "entityId", "userId")):
            return {key: self.scrub_own_objects(item) for key, item in value.items()}
        # The embedding is dropped because it is the user's message in another form.
        return self._scrub_strings({**value, "embedding": None} if "embedding" in value else value)

    def _scrub_strings(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub_strings(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrub_strings(item) for item in value]
        if isinstance(value, str) and self._id.fullmatch(value):
            return ERASED
        return edit_value(
            value, lambda text: in_order(Edit(*span, ERASED) for span in _whole_word_spans(self._words, text))
        )

    def _beside_id(self, text: str) -> Iterator[tuple[int, int]]:
        lines = text.split("\n")
        starts = [0]
        for line in lines:
            starts.append(starts[-1] + len(line) + 1)
        for at, line in enumerate(lines):
            if not self._may_hold_id(line):
                continue
            yield from ((starts[at] + start, starts[at] + end) for start, end in _whole_word_spans(self._words, line))
            # elizaOS also writes a name alone on the line above its id, and a message alone some lines below.
            for near in range(max(at - 1, 0), min(at + _NEARBY_LINES, len(lines))):
                if near > at and not lines[near].strip():
                    break
                if (alone := lines[near].strip(' \r"')) in self._words:
                    start = starts[near] + lines[near].index(alone)
                    yield start, start + len(alone)


def _spellings(phrase: str) -> set[str]:
    return {phrase, json.dumps(phrase)[1:-1], json.dumps(phrase, ensure_ascii=False)[1:-1]}


def _whole_word_spans(phrases: Iterable[str], text: str) -> Iterator[tuple[int, int]]:
    for phrase in phrases:
        start = text.find(phrase)
        while start >= 0:
            end = start + len(phrase)
            after_escape = text[max(start - 2, 0) : start] == "\\n"
            if (after_escape or not _splits_word(text, start)) and not _splits_word(text, end):
                yield start, end
            start = text.find(phrase, end)


def _splits_word(text: str, at: int) -> bool:
    """Tells whether the offset is inside a word.

    Scripts from Thai (U+0E00) on never count, because they are written without spaces or join particles to a name.
    """
    return 0 < at < len(text) and all(char.isalnum() and char < "\u0e00" for char in text[at - 1 : at + 1])


def _prefix_pattern(phrase: str) -> str:
    return "".join(f"\\x{{{ord(char):x}}}" for char in phrase[:_TESTED_CHARS])
