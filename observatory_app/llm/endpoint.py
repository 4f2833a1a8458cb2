"""Asks a model to score a given text, or to write one."""

from typing import Any, NamedTuple

from observatory_app.llm.answers import Answer
from observatory_app.llm.chats import Chat
from observatory_app.llm.errors import ModelError
from observatory_app.llm.grammar import force, text_logprobs
from observatory_app.llm.transport import Transport
from observatory_app.text.json_text import storable

_THINKING_TOKENS = 4096
_WRITTEN_CHARS = 20_000
_PROBE = "Violet anchors hum."
_BUSY = (429, 503)
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Score(NamedTuple):
    log_probability: float
    tokens: int
    # This is true if every token of the text was scored.
    is_whole: bool
    prompt_tokens: int | None


class Written(NamedTuple):
    text: str
    prompt_tokens: int | None


class Endpoint:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._base = transport.config.url.path.rstrip("/")
        self._is_llama = False
        self._tokens: dict[str, list[Any]] = {}
        self._limit_name, self._spare_tokens = "max_tokens", 0
        self.model = transport.config.model

    def identify(self) -> str:
        """Returns the model's name.

        A llama.cpp server with one model runs it whatever we ask for, so the name that it reports wins.
        """
        answer = self._transport.send(f"{self._base}/models", retry_on=_BUSY)
        try:
            names = [storable(each["id"])[:200] for each in answer.body["data"]]
        except _MALFORMED:
            names = []
        if len(names) == 1:
            self._is_llama = answer.body["data"][0].get("owned_by") == "llamacpp"
            self.model = self.model or names[0]
            return names[0] if self._is_llama else self.model
        if names and not self.model:
            raise ModelError("REFUSED", "The endpoint has several models. Name one in OBSERVATORY_MODEL.")
        return self.model or "an unnamed model"

    def require_scoring(self) -> None:
        """Scores a test sentence and raises if that fails, because endpoints silently ignore options they lack."""
        # An endpoint that reports probabilities after applying the grammar gives 1 for every token, which is useless.
        if self.score(Chat.of("Say hello."), _PROBE).log_probability > -0.01:
            raise _cannot_score()

    def can_score(self) -> bool:
        try:
            self.require_scoring()
        except ModelError as error:
            if error.code in ("CANNOT_SCORE", "REFUSED", "BAD_ANSWER"):
                return False
            raise
        return True

    def score(self, chat: Chat, text: str, *, lead: str = "") -> Score:
        """Forces the model to say `lead` and then `text`, and returns how likely it found `text`."""
        tokens = self._tokenize(lead + text)
        try:
            forced = force(tokens, lead_tokens=len(self._tokenize(lead)) if lead else 0)
        except _MALFORMED:
            raise _cannot_score() from None
        answer = self._chat(
            chat.with_tools_as_text(),
            grammar=forced.grammar,
            max_tokens=forced.most_tokens,
            logprobs=True,
            top_logprobs=1,
            temperature=0,
            # Reusing the cache beyond a removed span would keep that span's trace in the tokens after it.
            n_cache_reuse=0,
            reasoning_format="none",
            chat_template_kwargs={"enable_thinking": False},
        )
        if answer.status != 200:
            raise answer.refusal()
        try:
            returned = answer.body["choices"][0]["logprobs"]["content"]
            scored = text_logprobs(returned, text, lead=lead, is_cut=forced.is_cut)
        except _MALFORMED:
            raise _cannot_score() from None
        return Score(sum(scored), len(scored), len(returned) >= len(tokens), _prompt_tokens(answer))

    def write(self, chat: Chat, most_tokens: int) -> Written:
        answer = self._chat(chat, **{self._limit_name: most_tokens + self._spare_tokens})
        if answer.status == 400 and self._limit_name == "max_tokens" and "max_completion_tokens" in answer.text:
            self._limit_name = "max_completion_tokens"
            return self.write(chat, most_tokens)
        if answer.status != 200:
            raise answer.refusal()
        try:
            choice = answer.body["choices"][0]
            text = storable((choice["message"].get("content") or "")[:_WRITTEN_CHARS])
        except _MALFORMED:
            raise ModelError("BAD_ANSWER", "The endpoint's answer is not a chat completion.") from None
        is_still_thinking = not text.strip() or ("<think>" in text and "</think>" not in text)
        if is_still_thinking and choice.get("finish_reason") == "length" and not self._spare_tokens:
            self._spare_tokens = _THINKING_TOKENS
            return self.write(chat, most_tokens)
        key = self._transport.config.key
        return Written(text.replace(key, "[masked]") if len(key) >= 8 else text, _prompt_tokens(answer))

    def _chat(self, chat: Chat, **options: Any) -> Answer:
        body = {
            "messages": chat.messages,
            **({"tools": chat.tools} if chat.tools else {}),
            **self._model_field(),
            **options,
        }
        return self._transport.send(f"{self._base}/chat/completions", body)

    def _tokenize(self, text: str) -> list[Any]:
        if text not in self._tokens:
            body = {
                "content": text,
                "add_special": False,
                "parse_special": False,
                "with_pieces": True,
                **self._model_field(),
            }
            path = f"{self._base.removesuffix('/v1')}/tokenize"
            # Gateways answer an unknown path with all sorts of errors; only a busy one is worth waiting for.
            answer = self._transport.send(path, body, retry_on=_BUSY)
            if answer.status in _BUSY or (self._is_llama and answer.status == 401):
                raise answer.refusal()
            tokens = answer.body.get("tokens") if isinstance(answer.body, dict) else None
            if not (tokens and isinstance(tokens, list)):
                raise _cannot_score()
            self._tokens[text] = tokens
        return self._tokens[text]

    def _model_field(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}


def _cannot_score() -> ModelError:
    advice = "That takes llama.cpp's server; the what-if works with any endpoint."
    return ModelError("CANNOT_SCORE", f"The endpoint did not score the text that it was given. {advice}")


def _prompt_tokens(answer: Answer) -> int | None:
    usage = answer.body.get("usage")
    count = usage.get("prompt_tokens") if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else None
