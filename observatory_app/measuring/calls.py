"""Makes a measurement's model calls and remembers the results, so that a stopped run resumes where it was."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from observatory_app.llm.chats import Chat
from observatory_app.llm.endpoint import Endpoint
from observatory_app.measuring.subject import Subject


class Calls:
    def __init__(
        self, endpoint: Endpoint, subject: Subject, finished: dict[str, Any], on_call: Callable[["Calls"], None]
    ) -> None:
        self._endpoint, self._subject, self._on_call = endpoint, subject, on_call
        self.finished = finished
        self.used: set[str] = set()
        self.notes: set[str] = set()
        self.scored_tokens = 0

    def score(self, chat: Chat) -> float:
        """Returns the log-probability of the subject's text after this request, in nats."""
        _, lead, text = self._subject.target
        score = self._once("score", chat, lambda: self._endpoint.score(chat, text, lead=lead)._asdict())
        self.scored_tokens = score["tokens"]
        if not score["is_whole"]:
            self.notes.add(
                f"Only {score['tokens']} tokens were scored: a long text is cut, "
                "and a character of several tokens counts by its last."
            )
        return float(score["log_probability"])

    def write(self, chat: Chat, *, sample: int, most_tokens: int) -> str:
        written = self._once(sample, chat, lambda: self._endpoint.write(chat, most_tokens)._asdict())
        return str(written["text"])

    def _once(self, kind: str | int, chat: Chat, call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        key = hashlib.sha256(json.dumps([kind, chat]).encode()).hexdigest()[:24]
        self.used.add(key)
        if key not in self.finished:
            self.finished[key] = call()
            self._on_call(self)
        result: dict[str, Any] = self.finished[key]
        read, sent = result["prompt_tokens"], chat.tokens
        if read and sent > 1000 and read < sent / 2:
            self.notes.add("The endpoint read far fewer tokens than it was sent. If it cuts prompts, this is wrong.")
        return result
