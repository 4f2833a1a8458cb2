"""Sends a coding agent's turn, whose every call holds the whole history, and then reads it in every way."""

import json
import random
import statistics
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from benchmarks.speed import turns
from benchmarks.speed.long_traces import span_request
from benchmarks.speed.measuring import Client, Request, Server
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store, as_request

_CALLS = (20, 200)
_RESULT_LINES = 60
_PAGE_VIEWS = 7
_LIVE_STEPS = 10
# A live agent pauses for longer than the server waits for more spans, so each step has the turn written again.
_PAUSE_SECONDS = 3
# The last spans go into the turn once the trace has gone quiet, and writing a long turn takes a while.
_SETTLING_SECONDS = 8
_SECONDS_BETWEEN_WRITES = 0.05
_REPLY = "I changed the limit to 4417 in 12 files."

Json = dict[str, Any]


class _Figures(NamedTuple):
    peak_mb: float
    step_kb: float
    step_ms: float
    other_write_ms: float


def measure_long_turns(postgres: str, scale: Scale) -> None:
    counts = sorted({scale.of(count, least=2) for count in _CALLS})
    columns = [_measure(postgres, count, scale.repeats(_LIVE_STEPS)) for count in counts]
    names = (
        "Server's peak memory, MB",
        "One more step as sent, KB",
        "Its CPU time, ms",
        "Another agent's write, p99, ms",
    )
    print(f"\n| Calls in the turn | {' | '.join(map(str, counts))} |\n|---|{'--:|' * len(counts)}")
    for name, row in zip(names, zip(*columns, strict=True), strict=True):
        print(f"| {name} | {' | '.join(f'{value:,.0f}' for value in row)} |", flush=True)


def _measure(postgres: str, count: int, live_steps: int) -> _Figures:
    agent, trace, history = uuid4(), uuid4(), _history(count + 2 * live_steps)
    with Store(postgres) as store, store.serve() as server:
        client, steps = store.client(server), _steps(agent, trace, history)
        client.send(as_request([_by_rest(agent, key := uuid4(), history[: 2 * count])]))
        _read(client, agent, key, count)
        for _ in range(count):
            client.send(next(steps))
        time.sleep(_SETTLING_SECONDS)
        _read(client, agent, trace, count)
        before = _cpu_seconds(store, server)
        sizes = [_send_and_pause(client, next(steps)) for _ in range(live_steps)]
        spent = _cpu_seconds(store, server) - before
        with _OtherAgent(store.client(server)) as other:
            for _ in range(live_steps):
                _send_and_pause(client, next(steps))
        slowest = statistics.quantiles(other.milliseconds, n=100, method="inclusive")[-1]
        return _Figures(
            server.peak_memory_bytes() / 1e6, statistics.mean(sizes) / 1e3, 1e3 * spent / live_steps, slowest
        )


class _OtherAgent(threading.Thread):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self.milliseconds: list[float] = []
        self._client, self._is_over = client, threading.Event()

    def __enter__(self) -> "_OtherAgent":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self.join()

    def run(self) -> None:
        for turn in turns.small(10**6):
            self.milliseconds.append(self._client.milliseconds(as_request([turn])))
            if self._is_over.wait(_SECONDS_BETWEEN_WRITES):
                return


def _cpu_seconds(store: Store, server: Server) -> float:
    return server.cpu_seconds() + store.database_cpu_seconds()


def _send_and_pause(client: Client, step: Request) -> int:
    client.send(step)
    time.sleep(_PAUSE_SECONDS)
    return len(step.body or b"")


def _read(client: Client, agent: UUID, key: UUID, count: int) -> None:
    api = f"/api/agents/{agent}"
    if (stored := len(json.loads(client.send(Request(f"{api}/turns/{key}")))["data"]["modelCalls"])) != count:
        raise RuntimeError(f"The turn holds {stored} of its {count} calls.")
    for path in (*[f"/agents/{agent}/turns/{key}/"] * _PAGE_VIEWS, f"{api}/turns/{key}/sources", f"{api}/export"):
        client.send(Request(path))


def _history(count: int) -> list[Json]:
    """Each result is about 2.7 KB."""
    chance, messages = random.Random(count), [dict[str, Any](role="user", content="Raise the limit everywhere.")]
    for number in range(count):
        asked = {"id": f"call-{number}", "name": "read_file", "arguments": {"path": f"src/part{number}.py"}}
        lines = (
            f"limit_{chance.randrange(10**6):06} = scale(reading_{at:02}, {chance.random():.10f})"
            for at in range(_RESULT_LINES)
        )
        messages.append({"role": "assistant", "content": f"Now part {number}.", "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": asked["id"], "content": "\n".join(lines)})
    return messages


def _by_rest(agent: UUID, key: UUID, history: list[Json]) -> Json:
    calls = [
        {"model": "gpt-4o", "messages": [{"shared": [0, at]}], "response": history[at + 1]}
        for at in range(0, len(history), 2)
    ]
    calls[-1]["response"] = _REPLY
    ids = {"agentId": str(agent), "interactionId": str(key)}
    return ids | {"responseText": _REPLY, "shared": history, "modelCalls": calls}


def _steps(agent: UUID, trace: UUID, history: list[Json]) -> Iterator[Request]:
    """A step is a model call and the run of the tool that it asked for."""
    for at in range(0, len(history) - 1, 2):
        call = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.input.messages": json.dumps(history[: at + 1]),
            "gen_ai.output.messages": json.dumps([history[at + 1]]),
        }
        run = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "read_file",
            "gen_ai.tool.call.id": history[at + 2]["tool_call_id"],
            "gen_ai.tool.call.result": history[at + 2]["content"],
        }
        yield span_request(agent, trace, {at: call, at + 1: run})
