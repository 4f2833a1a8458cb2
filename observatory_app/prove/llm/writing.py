"""Has a model write a response, and tells a real one from a refusal, a failure or unfinished thinking."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from observatory_app.prove.llm.answers import Answer
from observatory_app.prove.llm.endpoint import Endpoint
from observatory_app.prove.llm.errors import MALFORMED, ModelError
from observatory_app.text.json_text import storable
from observatory_app.text.masking import mask_text
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.requests import Chat
from observatory_app.turns.settings import LIMIT, thinking_budget

FAULTS = {
    "refused": "the model refused to answer",
    "filtered": "the endpoint's moderation stopped the answer",
    "failed": "the model failed while it answered",
    "thinking": "the model was cut short at its token limit, perhaps while thinking",
    "empty": "the answer was empty",
}
_FAULT_BY_ENDING = {"content_filter": "filtered", "refusal": "refused", "error": "failed"}
_THINKING_TOKENS = (0, 4_096, 16_384)
_WRITTEN_CHARS = 20_000


class Written(NamedTuple):
    text: str = ""
    # Each is a tool's name and its arguments. No tool is ever run.
    tool_calls: list[list[str]] = []
    # This is one of FAULTS if there is no response. Such a sample is evidence of nothing.
    fault: str = ""
    is_cut: bool = False
    # These say how the request had to be changed for the endpoint.
    notes: Sequence[str] = ()


class Writer:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self._room = endpoint, 0

    def write(self, chat: Chat, most_tokens: int) -> Written:
        """Endpoints count thinking against the limit, so a model that turns out to think gets room for that."""
        most_tokens = min(most_tokens, chat.settings.get(LIMIT) or most_tokens)
        while True:
            # Anthropic refuses a limit that is not above the budget for thinking.
            room = max(_THINKING_TOKENS[self._room], thinking_budget(chat.settings))
            answer = self.endpoint.chat(chat, most_tokens=most_tokens + room)
            written = self._read(answer, most_tokens)
            if written.fault != "thinking" or self._room == len(_THINKING_TOKENS) - 1:
                return written._replace(notes=answer.notes)
            self._room += 1

    def greet(self) -> None:
        """Raises the cause if the model does not answer at all. It sends no recorded text."""
        self.write(Chat.of("Say hello."), 16)

    def _read(self, answer: Answer, most_tokens: int) -> Written:
        if answer.is_filtered:
            return Written(fault="filtered")
        if answer.is_out_of_tokens:
            return Written(fault="thinking")
        if answer.status != 200:
            raise answer.refusal()
        try:
            return self._read_choice(answer.body["choices"][0], most_tokens, bool(answer.reasoning_tokens))
        except MALFORMED:
            advice = "Check OBSERVATORY_MODEL_URL, and any proxy in between."
            raise ModelError("BAD_ANSWER", f"The endpoint's answer is not a chat completion. {advice}") from None

    def _read_choice(self, choice: dict[str, Any], most_tokens: int, has_thought: bool) -> Written:
        ending = choice.get("finish_reason") or ""
        if fault := "failed" if choice.get("error") else _FAULT_BY_ENDING.get(ending.partition(":")[0]):
            return Written(fault=fault)
        message = choice["message"] or {}
        if message.get("refusal"):
            return Written(fault="refused")
        # A chat template may open the thought itself, so only its closing tag is sure to be there.
        thought, _, text = _text_of(message.get("content")).rpartition("</think>")
        functions = (each["function"] for each in message.get("tool_calls") or ())
        calls = [[self._fit(each["name"]), self._fit(str(each.get("arguments") or ""))] for each in functions]
        if ending == "length":
            has_thought = has_thought or bool(thought or message.get("reasoning_content") or message.get("reasoning"))
            # Hidden thinking shows only in a text that is far shorter than the limit which cut it.
            if has_thought or calls or "<think>" in text or estimate_tokens(text.strip()) < most_tokens / 3:
                return Written(fault="thinking")
        if not (text.strip() or calls):
            return Written(fault="empty")
        return Written(self._fit(text), calls, is_cut=ending == "length")

    def _fit(self, text: str) -> str:
        key, text = self.endpoint.transport.config.key, storable(text[:_WRITTEN_CHARS])
        return mask_text(text.replace(key, "[masked]") if len(key) >= 8 else text)


def _text_of(content: Any) -> Any:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
