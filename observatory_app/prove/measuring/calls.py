"""Makes model calls and remembers their results, so that a stopped run resumes where it was."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from observatory_app.prove.llm.scorers import Scorer
from observatory_app.prove.llm.writing import Writer, Written
from observatory_app.prove.measuring.responses import Target
from observatory_app.turns.requests import Chat


class Calls:
    def __init__(self, finished: dict[str, Any], on_call: Callable[["Calls"], None] = lambda _: None) -> None:
        self.finished, self._on_call = finished, on_call
        self.used: set[str] = set()
        self.notes: set[str] = set()

    def write(self, writer: Writer, chat: Chat, *, sample: int | str, most_tokens: int) -> Written:
        found = self.once([sample, most_tokens, chat], lambda: writer.write(chat, most_tokens)._asdict())
        written = Written(**found)
        self.notes.update(written.notes)
        self.note_left_out(chat)
        return written

    def note_left_out(self, chat: Chat) -> None:
        self.notes.update(f"A recorded call was sent without {each}." for each in chat.left_out)

    def once(self, request: object, call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        key = hashlib.sha256(json.dumps(request).encode()).hexdigest()[:24]
        self.used.add(key)
        if key not in self.finished:
            self.finished[key] = call()
            self._on_call(self)
        result: dict[str, Any] = self.finished[key]
        return result


class Scores:
    """The log-probabilities, in nats, of one text after different requests."""

    def __init__(self, calls: Calls, scorer: Scorer, target: Target) -> None:
        self._calls, self._scorer, self._target = calls, scorer, target
        self.tokens = 0

    def after(self, chat: Chat) -> float:
        _, lead, text = self._target
        score = self._calls.once([lead, text, chat], lambda: self._scorer.score(chat, text, lead=lead)._asdict())
        self.tokens = score["tokens"]
        self._calls.note_left_out(chat)
        if not score["is_whole"]:
            self._calls.notes.add(
                f"Only {score['tokens']} tokens were scored: a long text is cut, "
                "and a character of several tokens counts by its last."
            )
        return float(score["log_probability"])
