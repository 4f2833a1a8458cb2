"""One model at an endpoint: what it is called, and how a chat is sent to it."""

import json
from typing import Any, NamedTuple

from observatory_app.prove.llm.answers import Answer
from observatory_app.prove.llm.errors import MALFORMED, ModelError
from observatory_app.prove.llm.repairs import Body, Repair, repair_for, with_own_names
from observatory_app.prove.llm.responses_api import as_completion, as_responses_request
from observatory_app.prove.llm.transport import BUSY, TRANSIENT, Transport
from observatory_app.text.json_text import storable
from observatory_app.turns.requests import Chat
from observatory_app.turns.settings import LIMIT

_NEWER_LIMIT = "max_completion_tokens"
_PADDING = "This line only makes the prompt longer.\n" * 20
# No endpoint cuts a prompt to less than this many tokens.
_SMALLEST_CONTEXT = 500
_LACKS_ROUTE = (401, 403, 404, 405, 501)
# Other endpoints refuse a setting, or follow it as far as anyone can tell. This one's manual says that it does neither.
_IGNORED = {"api.anthropic.com": ("response_format", "reasoning_effort", "frequency_penalty", "presence_penalty")}


class _Way(NamedTuple):
    """How the endpoint takes one kind of request."""

    repairs: tuple[Repair, ...] = ()
    is_by_responses: bool = False


class Endpoint:
    def __init__(self, transport: Transport, model: str = "") -> None:
        self.transport, self.model = transport, model or transport.config.model
        self.is_llama = False
        self._ways: dict[int, _Way] = {}
        self._base = transport.config.url.path.rstrip("/")
        self._limit_name, self._longest_whole = LIMIT, 0

    def identify(self) -> str:
        """Returns the model's name.

        A llama.cpp server with one model runs it whatever we ask for, so the name that it reports wins.
        """
        answer = self.transport.send(f"{self._base}/models", retry_on=BUSY)
        try:
            names = [storable(each["id"])[:200] for each in answer.body["data"]]
        except MALFORMED:
            names = []
        if len(names) == 1:
            self.is_llama = answer.body["data"][0].get("owned_by") == "llamacpp"
            self.model = self.model or names[0]
            return names[0] if self.is_llama else self.model
        if names and not self.model:
            raise ModelError("REFUSED", "The endpoint has several models. Name one in OBSERVATORY_MODEL.")
        return self.model or "an unnamed model"

    def over(self, transport: Transport) -> "Endpoint":
        """Returns the same model on another connection, for another thread."""
        twin = Endpoint(transport, self.model)
        twin.is_llama, twin._limit_name = self.is_llama, self._limit_name
        return twin

    def ask_llama(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Asks one of llama.cpp's own routes. Another endpoint has none of them, and gives an empty result."""
        path = f"{self._base.removesuffix('/v1')}/{route}"
        answer = self.transport.send(path, body and body | self._model_field(), retry_on=BUSY)
        if answer.status in BUSY or (self.is_llama and answer.status == 401):
            raise answer.refusal()
        return answer.body if answer.status == 200 and isinstance(answer.body, dict) else {}

    def chat(self, chat: Chat, *, most_tokens: int, retry_on: tuple[int, ...] = TRANSIENT, **options: Any) -> Answer:
        """Returns the answer whatever its status, unless the endpoint has read only a part of the prompt."""
        answer = self._send(chat, most_tokens, retry_on, options)
        if self._may_be_cut(chat, read := answer.prompt_tokens or 0):
            if self._send(chat.with_padding(_PADDING), most_tokens, retry_on, options).prompt_tokens == read:
                raise ModelError(
                    "PROMPT_CUT",
                    f"The endpoint read only {read:,} tokens of the prompt, and dropped the rest without saying so. "
                    "Give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH).",
                )
            self._longest_whole = chat.tokens
        return answer

    def _may_be_cut(self, chat: Chat, read: int) -> bool:
        """Our count of tokens is rough, so this is only a suspicion. A longer prompt that counts the same proves it."""
        is_a_context_size = min(read % 512, -read % 512) <= 8
        is_unchecked = read >= _SMALLEST_CONTEXT and not self.is_llama and chat.tokens > self._longest_whole
        return is_unchecked and (is_a_context_size or read < 0.8 * chat.tokens)

    def _send(self, chat: Chat, most_tokens: int, retry_on: tuple[int, ...], options: dict[str, Any]) -> Answer:
        """A refusal may be for a setting's value, a tool or a history, so it is remembered only for alike requests."""
        settings = {name: value for name, value in chat.settings.items() if name != LIMIT}
        tools = {"tools": chat.tools} if chat.tools else {}
        kind = hash(json.dumps([settings, tools, list(options), any("tool_calls" in each for each in chat.messages)]))
        request = {"messages": chat.messages, **tools, **self._model_field(), **settings, **options}

        def attempt(way: _Way) -> Answer:
            body, notes = request | {self._limit_name: most_tokens}, []
            for change, note in way.repairs:
                before, body = body, change(body)
                notes += [note] if note and body != before else []
            answer = self._post(body, way, retry_on)
            if answer.status == 200:
                self._ways[kind] = way
                return with_own_names(answer, chat.tools)._replace(notes=(*notes, *self._ignored(body)))
            if answer.status in (400, 404) and "v1/responses" in answer.text and not (way.is_by_responses or options):
                other = attempt(way._replace(is_by_responses=True))
                if not (other.is_about_request or other.status in _LACKS_ROUTE):
                    return other
            if not answer.is_about_request:
                return answer
            if LIMIT in body and _NEWER_LIMIT in answer.text:
                self._limit_name = _NEWER_LIMIT
                return attempt(way)
            repair = repair_for(answer, body, list(settings), way.repairs)
            return attempt(way._replace(repairs=(*way.repairs, repair))) if repair else answer

        return attempt(self._ways.get(kind, _Way()))

    def _post(self, body: Body, way: _Way, retry_on: tuple[int, ...]) -> Answer:
        if not way.is_by_responses:
            return self.transport.send(f"{self._base}/chat/completions", body, retry_on=retry_on)
        request = as_responses_request(body)
        return as_completion(self.transport.send(f"{self._base}/responses", request, retry_on=retry_on))

    def _ignored(self, body: Body) -> list[str]:
        names = _IGNORED.get(self.transport.config.url.hostname or "", ())
        return [f"By its manual, this endpoint ignores the setting {name}." for name in names if name in body]

    def _model_field(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}
