"""An endpoint's answer, and what it means when it is not what was asked for."""

import re
from typing import Any, NamedTuple

from observatory_app.prove.llm.errors import ModelError

_TOO_LONG = re.compile(
    r"context[ _](size|length|window)|prompt is too long|too many (input )?tokens|token count .{0,20}exceeds", re.I
)
_WINDOW = re.compile(r'(?:"n_ctx":\s*|maximum context length is )(\d{1,9})')
_BAD_KEY = re.compile(r"api[ _-]?key[ _](is )?(not valid|invalid|expired)|(valid|incorrect)[ _]api[ _-]?key", re.I)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|credits?|balance|funds)|credit balance|billing_hard_limit", re.I)
_FILTERED = re.compile(r"moderation|flagged|content[ _](filter|policy|management policy)", re.I)
_OUT_OF_TOKENS = re.compile(r"(max_tokens|output limit).{0,60}reached", re.I)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown|a valid) model|model.{0,200}(not found|not exist)", re.I)


class Answer(NamedTuple):
    status: int
    body: Any
    text: str
    retry_after: float = 0
    # These say, in our own words, how the request that it answers differs from the one that was to be sent.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, status: int, body: Any, text: str, retry_after: float) -> "Answer":
        """A gateway that has already sent 200 puts the model's failure, with its real status, in the body."""
        if status == 200 and isinstance(body, dict) and body.get("error") and not body.get("choices"):
            code = body["error"].get("code") if isinstance(body["error"], dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
        return cls(status, body, text, retry_after)

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or (self.status in (400, 422, 500) and bool(_TOO_LONG.search(self.text)))

    @property
    def is_out_of_credit(self) -> bool:
        return self.status == 402 or (self.status >= 400 and bool(_NO_CREDIT.search(self.text)))

    @property
    def is_filtered(self) -> bool:
        return self.status in (400, 403) and bool(_FILTERED.search(self.text))

    @property
    def is_about_request(self) -> bool:
        """If so, the endpoint may take the same prompt in a request of another form."""
        is_lasting = self.is_too_long or self.is_filtered or self.is_out_of_credit or self.is_out_of_tokens
        return self.status in (400, 422) and not is_lasting

    @property
    def is_out_of_tokens(self) -> bool:
        return self.status == 400 and bool(_OUT_OF_TOKENS.search(self.text))

    @property
    def field_at_fault(self) -> str:
        match self.body:
            case {"error": {"param": str(name)}}:
                return name
        return ""

    @property
    def prompt_tokens(self) -> int | None:
        return self._count("usage", "prompt_tokens")

    @property
    def reasoning_tokens(self) -> int | None:
        return self._count("usage", "completion_tokens_details", "reasoning_tokens")

    def refusal(self) -> ModelError:
        said = f"The model's endpoint answered {self.status}"
        if self.is_too_long:
            window = _WINDOW.search(self.text)
            size = f" of {int(window[1]):,} tokens" if window else ""
            advice = "Give it a larger one (llama-server's -c), or use another model."
            return ModelError("CONTEXT_TOO_LONG", f"The prompt does not fit the model's context{size}. {advice}")
        if self.is_out_of_credit:
            return ModelError("NO_CREDIT", f"{said}: the account has no credit or quota left. Top it up.")
        if self.is_filtered:
            return ModelError("PROMPT_REFUSED", f"{said}: its moderation refused the prompt.")
        if self.status in (401, 403) or (self.status == 400 and _BAD_KEY.search(self.text)):
            return ModelError("KEY_REFUSED", f"{said}: it refused the key. Check OBSERVATORY_MODEL_KEY.")
        if self.status == 407:
            return ModelError("UNREACHABLE", "The proxy answered 407: it wants a login. Check HTTPS_PROXY.")
        if self.status == 429:
            return ModelError("RATE_LIMITED", f"{said}: its rate limit is used up. Try again later.")
        if self.status in (502, 504):
            return ModelError("ENDPOINT_FAILED", f"{said}: it is a proxy or gateway, and the model behind it failed.")
        if self.status >= 500:
            return ModelError("ENDPOINT_FAILED", f"{said}: it failed or is overloaded. Try again later.")
        if self.status < 400:
            advice = "Redirects are not followed: put the final address in OBSERVATORY_MODEL_URL."
            return ModelError("REFUSED", f"{said}. {advice}")
        if _NO_MODEL.search(self.text):
            return ModelError("REFUSED", f"{said}: it has no model of that name. Check OBSERVATORY_MODEL.")
        if self.status in (404, 405):
            advice = "OBSERVATORY_MODEL_URL must be what stands before /chat/completions, often ending in /v1."
            return ModelError("REFUSED", f"{said}. {advice}")
        return ModelError("REFUSED", f"{said}: it does not accept this request's messages, tools or settings.")

    def _count(self, *path: str) -> int | None:
        found = self.body
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, int) and found > 0 else None
