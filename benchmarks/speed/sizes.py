"""Input that is odd in size, at one, three and ten times, on a server whose memory is capped.

The times are the server's CPU time, which other work on the machine disturbs less than it does the clock.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from uuid import UUID, uuid4

from benchmarks.speed.measuring import Client, Request, Server
from benchmarks.speed.stores import Store, as_request, batches
from benchmarks.speed.turns import Turn

TIMES = (1, 3, 10)
_CAP_BYTES = 3 * 2**30

# It prepares an agent for input of some size, and returns the request to time.
Case = Callable[[Client, str, float], Request]


def _turn(agent: str, **fields: object) -> Turn:
    return {"agentId": agent, "interactionId": str(uuid4()), **fields}


def _entry(name: str, text: str = "", **output: object) -> Turn:
    return {"providerName": name, "output": {"text": text, **output}}


def _empty_entries(client: Client, agent: str, size: float) -> Request:
    entries = b"{}," * int(10**6 * size)
    body = b'{"turns":[{"interactionId":"%s","providerEntries":[%s{}]}]}' % (agent.encode(), entries)
    return Request(f"/api/agents/{agent}/turns", body, statuses=(400, 413))


def _token_starts(client: Client, agent: str, size: float) -> Request:
    return as_request([_turn(agent, questionText="eyJ-" * int(25_000 * size) + " password: Tr0ub4dor&3")])


def _token_rows(client: Client, agent: str, size: float) -> Request:
    rows = [{"token": uuid4().hex[:20], "note": f"Row {number} of many"} for number in range(int(3000 * size))]
    return as_request([_turn(agent, providerEntries=[_entry("A", data={"rows": rows})])])


def _alike_keys(client: Client, agent: str, size: float) -> Request:
    keys = {f"ghp_{uuid4().hex}": number for number in range(int(3000 * size))}
    return as_request([_turn(agent, providerEntries=[_entry("A", data=keys)])])


def _digit_table(client: Client, agent: str, size: float) -> Request:
    rows = (" ".join(str(row * column % 10) for column in range(100)) for row in range(int(3000 * size)))
    table = "\n".join(rows)
    turn = _turn(agent, responseText=table, providerEntries=[_entry("TABLE", table)], modelCalls=[{"prompt": table}])
    client.send(as_request([turn]))
    return Request(f"/agents/{agent}/turns/{turn['interactionId']}/")


def _many_names(client: Client, agent: str, size: float) -> Request:
    def named(first: int) -> Turn:
        names = [f"NAME_{number}" for number in range(first, first + 25)]
        return _turn(agent, entityId=agent, roomId=agent, actions=names, providerEntries=list(map(_entry, names)))

    for batch in batches(map(named, range(0, int(10_000 * size) + 25, 25)), 100):
        client.send(as_request(batch))
    return as_request([named(0)])


def _many_names_page(client: Client, agent: str, size: float) -> Request:
    _many_names(client, agent, size)
    return Request(f"/agents/{agent}/providers/")


def _erasure(client: Client, agent: str, size: float) -> Request:
    users = [(str(UUID(int=UUID(agent).int ^ number)), name) for number, name in enumerate(("Rosalind", "Kenji"))]
    history, turns = [], []
    for number in range(int(200 * size)):
        (user, name), question = users[number % 2], f"What about order {uuid4().hex[:8]}, please?"
        history.append(f"[{user}] {name}: {question}")
        text = "\n".join(history[-20:])
        parts = {"providerEntries": [_entry("HISTORY", text)], "modelCalls": [{"prompt": text}]}
        said = {"entityId": user, "entityName": name, "questionText": question, "timestamp": 10**12 + number}
        turns.append(_turn(agent, roomId=agent, **said, **parts))
    for batch in batches(turns, 100):
        client.send(as_request(batch))
    return replace(Request(f"/api/agents/{agent}/entities/{users[0][0]}"), method="DELETE")


CASES: dict[str, Case] = {
    "A million empty entries": _empty_entries,
    "100 KB of `eyJ-`, then a password": _token_starts,
    "3,000 rows under the key `token`": _token_rows,
    "3,000 keys that mask alike": _alike_keys,
    "The page of a turn with a 600 KB table of digits": _digit_table,
    "A write after 10,000 provider and action names": _many_names,
    "The Providers page after those": _many_names_page,
    "Erasing one of two users in 200 turns": _erasure,
}


def measure_sizes(postgres: str, scale: float) -> None:
    print("\n| Input | Once | Three times | Ten times | Peak memory |\n|---|--:|--:|--:|--:|")
    for name, case in CASES.items():
        with Store(postgres) as store, store.serve() as server:
            server.cap_memory(_CAP_BYTES)
            client, agents = store.client(server), [str(uuid4()) for _ in TIMES]
            client.send(as_request([_turn(str(uuid4()))]))
            requests = (case(client, agent, scale * times) for agent, times in zip(agents, TIMES, strict=True))
            seconds = [_cpu_seconds(store, server, client, request) for request in requests]
            _print_row(name, seconds, server.peak_memory_bytes() / 1e6)
    seconds, peak = [], 0.0
    for times in TIMES:
        with Store(postgres) as store:
            store.run("prune")
            agent, began = str(uuid4()), _commands_cpu_seconds()
            turns = (
                _turn(agent, modelCalls=[{"system": f"Rule {n}. " * 30_000}]) for n in range(int(100 * scale * times))
            )
            peak = max(peak, store.run("import_turns", "-", lines=turns))
            seconds.append(_commands_cpu_seconds() - began)
    _print_row("Importing 100 turns with 300 KB in `system`", seconds, peak)


def _cpu_seconds(store: Store, server: Server, client: Client, request: Request) -> float:
    before = server.cpu_seconds() + store.database_cpu_seconds()
    client.send(request)
    return server.cpu_seconds() + store.database_cpu_seconds() - before


def _commands_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def _print_row(name: str, seconds: list[float], megabytes: float) -> None:
    print(f"| {name} | {' | '.join(f'{each:.2f} s' for each in seconds)} | {megabytes:.0f} MB |", flush=True)
