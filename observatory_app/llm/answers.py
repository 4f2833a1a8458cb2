"""An endpoint's answer, and the error that we report when it is a refusal."""

import re
from typing import Any, NamedTuple

from observatory_app.llm.errors import ModelError

_TOO_LONG = re.compile(
    r"context[ _](size|length|window)|prompt is too long|too many (input )?tokens|token count .{0,20}exceeds", re.I
)
_WINDOW = re.compile(r'(?:"n_ctx":\s*|maximum context length is )(\d{1,9})')


class Answer(NamedTuple):
    status: int
    body: Any
    text: str
    retry_after: float = 0

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or (self.status in (400, 422, 500) and bool(_TOO_LONG.search(self.text)))

    def refusal(self) -> ModelError:
        said = f"The model's endpoint answered {self.status}"
        if self.is_too_long:
            window = _WINDOW.search(self.text)
            size = f" of {int(window[1]):,} tokens" if window else ""
            advice = "Give it a larger one (llama-server's -c), or use another model."
            return ModelError("CONTEXT_TOO_LONG", f"The prompt does not fit the model's context{size}. {advice}")
        if self.status in (401, 403):
            return ModelError("KEY_REFUSED", f"{said}: it refused the key. Check OBSERVATORY_MODEL_KEY.")
        if self.status == 429:
            return ModelError("RATE_LIMITED", f"{said}: its rate limit or quota is used up. Try again later.")
        if self.status >= 500:
            return ModelError("ENDPOINT_FAILED", f"{said}: it failed or is overloaded. Try again later.")
        if self.status < 400:
            advice = "Redirects are not followed: put the final address in OBSERVATORY_MODEL_URL."
            return ModelError("REFUSED", f"{said}. {advice}")
        return ModelError("REFUSED", f"{said}. Check OBSERVATORY_MODEL, and that OBSERVATORY_MODEL_URL ends in /v1.")
