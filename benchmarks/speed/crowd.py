"""Fifty agents send single full turns, with the default pruning, while an operator browses."""

import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from uuid import UUID

from benchmarks.speed import turns
from benchmarks.speed.growth import reads
from benchmarks.speed.measuring import Client, Request, p95, print_heading, print_row
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store, as_request

_AGENTS = 50
_STORED = 10_000
_SECONDS = 30


def browse_beside_agents(postgres: str, scale: Scale, *, seconds_between_turns: float) -> None:
    stored, seconds = scale.of(_STORED, least=100), max(scale.repeats(_SECONDS), 2 * seconds_between_turns)
    print_heading(f"{_AGENTS} agents, each a turn every {seconds_between_turns:g} s", "Idle", "Under load")
    each_sends = int(seconds / seconds_between_turns)
    sample = list(turns.full(each_sends))
    requests = [
        [as_request([turn | {"agentId": str(UUID(int=agent + 1))}]) for turn in sample] for agent in range(_AGENTS)
    ]
    with Store(postgres) as store:
        store.env["OBSERVATORY_MAX_ENTRIES"] = "1000"
        store.run("import_turns", "-", lines=turns.small(stored))
        store.settle()
        with store.serve() as server, ThreadPoolExecutor(_AGENTS) as pool:
            operator = store.client(server)
            paths = [each[0] for each in reads(operator, stored).values()]
            for first, *_ in requests:
                operator.send(first)
            for path in paths:
                operator.send(Request(path))
            idle = _browse(operator, paths, seconds / 2)
            began = time.monotonic()
            agents = [pool.submit(_send, store.client(server), each[1:], seconds_between_turns) for each in requests]
            loaded = _browse(operator, paths, seconds - seconds_between_turns)
            outcomes = sum((agent.result() for agent in agents), Counter[str]())
            rate = outcomes["stored"] / (time.monotonic() - began)
    print_row("Read p95", p95(idle), p95(loaded), "ms")
    print(f"\n{outcomes['stored']:,} turns stored, {rate:.0f} a second; {outcomes['failed']} errors.", flush=True)


def _browse(operator: Client, paths: list[str], seconds: float) -> list[float]:
    samples: list[float] = []
    ends = time.monotonic() + seconds
    for path in itertools.takewhile(lambda _: time.monotonic() < ends or len(samples) < 2, itertools.cycle(paths)):
        samples.append(operator.milliseconds(Request(path)))
        time.sleep(0.05)
    return samples


def _send(client: Client, requests: list[Request], gap: float) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    began = time.monotonic()
    for number, request in enumerate(requests):
        time.sleep(max(began + (number + random.random()) * gap - time.monotonic(), 0))
        try:
            client.send(request)
            outcomes["stored"] += 1
        except (OSError, HTTPException, RuntimeError):
            outcomes["failed"] += 1
    return outcomes
