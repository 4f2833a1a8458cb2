"""Makes the model calls and entries of a make-believe agent that uses chat messages and tools."""

import json
import random
from dataclasses import dataclass, field
from typing import Any

from observatory_app.text.tokens import estimate_tokens

Json = dict[str, Any]


def definition(name: str, description: str, properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "parameters": parameters}


@dataclass
class Steps:
    """What has happened in one turn so far."""

    now: int
    chance: random.Random
    entries: list[Json] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)

    def take_time(self, duration: int) -> Json:
        self.now += duration
        return {"timestamp": self.now - duration, "durationMs": duration}


@dataclass
class ChatRun:
    """One agent's part in a turn. It adds its messages to the history that it is given."""

    steps: Steps
    system: str
    definitions: list[Json]
    history: list[Json] = field(default_factory=list)
    # Each of its steps has these fields, which say where it stands in the turn's tree.
    place: Json = field(default_factory=dict)

    def hear(self, question: str) -> None:
        self.history.append({"role": "user", "content": question})

    def use_tool(self, name: str, arguments: Json, result: Any) -> None:
        """A result that is text is an error."""
        call_id, failed = self.ask_for(name, arguments), isinstance(result, str)
        text = result if failed else json.dumps(result)
        self.add_entry(f"tool:{name}", text, kind="tool", toolCallId=call_id, error=text if failed else None)
        self.take_result(call_id, text)

    def ask_for(self, name: str, arguments: Json) -> str:
        call_id = f"call_{len(self.history)}_{len(self.steps.calls)}"
        self.say("", [{"id": call_id, "name": name, "arguments": arguments}])
        return call_id

    def take_result(self, call_id: str, text: str) -> None:
        self.history.append({"role": "tool", "tool_call_id": call_id, "content": text})

    def say(self, response: str, tool_calls: list[Json] | None = None) -> None:
        messages = [{"role": "system", "content": self.system}, *self.history]
        tokens_in = estimate_tokens(json.dumps([messages, self.definitions]))
        tokens_out = estimate_tokens(response or json.dumps(tool_calls))
        self.steps.calls.append(
            {
                "model": "scripted-demo",
                "messages": messages,
                "tools": self.definitions,
                "settings": {"temperature": 0.2},
                "response": response,
                "toolCalls": tool_calls or [],
                "usage": {"inputTokens": tokens_in, "outputTokens": tokens_out},
                "costUsd": (2 * tokens_in + 8 * tokens_out) / 10**6,
                **self.place,
                **self.steps.take_time(self.steps.chance.randint(450, 1300)),
            }
        )
        self.history.append({"role": "assistant", "content": response, "tool_calls": tool_calls or []})

    def add_entry(self, name: str, text: str, **fields: Any) -> None:
        took = self.steps.take_time(5000 if fields.get("error") else self.steps.chance.randint(30, 160))
        self.steps.entries.append({"providerName": name, "output": {"text": text}, **self.place, **took, **fields})
