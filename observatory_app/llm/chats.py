"""A request to a model, in the form of OpenAI's chat completions."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from observatory_app.text.tokens import estimate_tokens


class Chat(NamedTuple):
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]
    settings: Mapping[str, Any] = {}

    @classmethod
    def of(cls, prompt: str, *, system: str = "") -> "Chat":
        instructions = [{"role": "system", "content": system}] if system else []
        return cls([*instructions, {"role": "user", "content": prompt}], [])

    @property
    def tokens(self) -> int:
        """An estimate."""
        tools = json.dumps(self.tools, ensure_ascii=False) if self.tools else ""
        return estimate_tokens(tools) + sum(estimate_tokens(message["content"] or "") for message in self.messages)

    def with_tools_as_text(self) -> "Chat":
        """llama.cpp cannot follow a grammar of ours while it is offered tools, but must still read about them."""
        if not self.tools:
            return self
        listed = "\n".join(["# Tools", *(json.dumps(tool["function"], ensure_ascii=False) for tool in self.tools)])
        first, *rest = self.messages
        if first["role"] == "system":
            return Chat([first | {"content": f"{first['content']}\n\n{listed}"}, *rest], [])
        return Chat([{"role": "system", "content": listed}, *self.messages], [])

    def with_padding(self, padding: str) -> "Chat":
        """Lengthens the first message after the system prompt, which is what an endpoint that cuts drops first."""
        messages = list(self.messages)
        at = next((at for at, each in enumerate(messages) if each["role"] != "system"), 0)
        messages[at] = messages[at] | {"content": padding + (messages[at]["content"] or "")}
        return self._replace(messages=messages)
