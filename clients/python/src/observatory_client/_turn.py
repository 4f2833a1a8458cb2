"""One incoming message and all that the agent did about it."""

import threading
import time
from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import Any, Literal, Self, get_args

from observatory_client._log import describe
from observatory_client._recorder import Recorder
from observatory_client._snapshot import as_text, snapshot, snapshot_dict

Purpose = Literal["reply", "plan", "decide", "other"]
# The server keeps no more than this of one turn.
_MAX_ENTRIES, _MAX_CALLS = 1000, 500


class _Block:
    """Works under `with` and `async with`, and never swallows an exception."""

    def __enter__(self) -> Self:
        self._begin()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(error)

    def _begin(self) -> None:
        self._started = time.perf_counter()

    def _end(self, error: BaseException | None) -> None:
        self._duration_ms: float | None = (time.perf_counter() - self._started) * 1000
        self._error: str | None = None if error is None else describe(error)


class ModelCall(_Block):
    """A model call, made by `Turn.model_call`. Set `response`, and the token counts if you have them."""

    def __init__(self, sent: dict[str, Any], response: object) -> None:
        self.response = response
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self._sent, self._duration_ms, self._error = sent, None, None

    def _to_wire(self) -> dict[str, Any]:
        usage = {"inputTokens": _count(self.input_tokens), "outputTokens": _count(self.output_tokens)}
        return self._sent | {
            "response": as_text(self.response),
            "usage": usage if any(count is not None for count in usage.values()) else None,
            "durationMs": self._duration_ms,
            "error": self._error,
        }


class Turn(_Block):
    """A turn, made by `Observatory.turn`. It is sent when its block ends."""

    def __init__(self, recorder: "Recorder[Turn]", turn_id: str, facts: dict[str, Any], tags: Iterable[str]) -> None:
        self.id = turn_id
        self.thought = ""
        self.actions: list[str] = []
        self.executed_actions: list[str] = []
        self.providers: list[str] = []
        self.tags = _names(tags)
        self._recorder, self._facts = recorder, facts
        self._lock = threading.Lock()
        self._entries: list[dict[str, Any]] = []
        self._calls: list[ModelCall] = []
        self._replies: list[str] = []
        self._duration_ms, self._error = None, None
        self._has_ended = self._timed_out = False

    def reply(self, text: str) -> None:
        """Records a message that was really sent. Several messages are joined into one reply."""
        if sent := as_text(text):
            self._replies.append(sent)

    def model_call(
        self,
        prompt: object,
        *,
        response: object = None,
        model: str | None = None,
        system: str | None = None,
        purpose: Purpose | None = None,
    ) -> ModelCall:
        """Records a model call. Used as a `with` block around the call, it also records its time and its exception."""
        if purpose is not None and purpose not in get_args(Purpose):
            self._recorder.log.once("purpose", f"purpose must be reply, plan, decide or other, not {purpose!r}.")
            purpose = None
        sent = {"prompt": _prompt_text(prompt), "model": as_text(model), "system": as_text(system), "purpose": purpose}
        call = ModelCall(sent, response)
        if len(self._calls) < _MAX_CALLS:
            self._calls.append(call)
        return call

    def note_provider(self, name: str, output: object, *, enhanced: Mapping[str, Any] | None = None) -> None:
        """Records a provider's output without the decorator."""
        with self._recorder.log.guard():
            self._add_entry(name, output, enhanced=enhanced)

    def _add_entry(
        self, name: str, output: object, *, enhanced: object = None, duration_ms: float = 0, error: str | None = None
    ) -> None:
        parts: Mapping[str, Any]
        if isinstance(output, Mapping) and output.keys() <= {"text", "values", "data"}:
            parts = output
        else:
            parts = {"text": output, "values": output if isinstance(output, Mapping) else None}
        entry = {
            "providerName": as_text(name) or "UNNAMED",
            "error": error,
            "output": {
                "text": as_text(parts.get("text")),
                "values": snapshot_dict(parts.get("values")),
                "data": snapshot_dict(parts.get("data")) if self._recorder.capture_data else None,
            },
        }
        added = entry | {"runs": 1, "durationMs": duration_ms, "enhanced": snapshot(enhanced)}
        with self._lock:
            same = next((other for other in self._entries if all(other[key] == entry[key] for key in entry)), None)
            if same:
                same.update(runs=same["runs"] + 1, durationMs=same["durationMs"] + duration_ms)
            elif len(self._entries) < _MAX_ENTRIES:
                self._entries.append(added)

    def _begin(self) -> None:
        super()._begin()
        self._timestamp = time.time_ns() // 1_000_000
        self._outer = self._recorder.current.get()
        self._recorder.current.set(self)
        with self._recorder.log.guard():
            self._recorder.begin(self)

    def _end(self, error: BaseException | None) -> None:
        # A streaming reply whose reader stops early has not failed.
        super()._end(None if isinstance(error, GeneratorExit) else error)
        self._timed_out, self._has_ended = isinstance(error, TimeoutError), True
        # A ContextVar token cannot be used here, because a generator may end in another context than it began in.
        if self._recorder.current.get() is self:
            self._recorder.current.set(self._outer)
        self._outer = None
        with self._recorder.log.guard():
            self._recorder.end(self)

    def _status(self) -> str:
        if not self._has_ended:
            return "running"
        if self._error:
            return "timeout" if self._timed_out else "failed"
        return "responded" if self._replies else "silent"

    def _to_wire(self) -> dict[str, Any]:
        with self._lock:
            entries = [dict(entry) for entry in self._entries]
        return self._facts | {
            "interactionId": self.id,
            "timestamp": self._timestamp,
            "status": self._status(),
            "durationMs": self._duration_ms,
            "error": self._error,
            "thought": as_text(self.thought),
            "responseText": "\n\n".join(self._replies),
            "actions": _names(self.actions),
            "executedActions": _names(self.executed_actions),
            "providers": _names(self.providers),
            "tags": _names(self.tags),
            "providerEntries": entries,
            "modelCalls": [call._to_wire() for call in self._calls],
        }


def _prompt_text(prompt: object) -> str:
    """Writes chat messages out as plain text, since the server cannot find a provider's text inside escaped JSON."""
    messages = snapshot(prompt)
    if not (isinstance(messages, list) and all(isinstance(each, dict) and "role" in each for each in messages)):
        return as_text(messages)
    return "\n\n".join(f"{message['role']}: {_message_text(message)}" for message in messages)


def _message_text(message: dict[str, Any]) -> str:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text", part) if isinstance(part, dict) else part for part in parts]
    rest = {key: value for key, value in message.items() if value and key not in ("role", "content")}
    return "\n".join(as_text(text) for text in [*texts, rest] if text)


def _names(value: object) -> list[str]:
    names = snapshot(value)
    return [as_text(name) for name in (names if isinstance(names, list) else [names]) if name]


def _count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value <= 10**12 else None
