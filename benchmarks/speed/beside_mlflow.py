"""The same turns into MLflow and Observatory. Requests alternate, so that both meet the same machine."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import chats, mlflow_peer
from benchmarks.speed.measuring import Client, Request, Server, folder_bytes, print_heading, print_row
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store, as_request, batches
from benchmarks.speed.turns import AGENT, Turn, user_id

_READS = 60
_RESTARTS = 3
_IDLE_SECONDS = 3
_PEER = f"MLflow {mlflow_peer.VERSION}"


class Side(NamedTuple):
    server: Server
    client: Client


def compare_turns(turns: list[Turn], scale: Scale) -> None:
    mlflow_peer.install()
    # One user gets every tenth turn, so that "the latest 50" is a full page.
    user, agent = user_id(0), turns[0]["agentId"]
    turns = [turn | {"entityId": user} if number % 10 == 0 else turn for number, turn in enumerate(turns)]
    print_heading(f"{len(turns):,} turns in batches of 20", _PEER, "Observatory")
    with Store() as store, tempfile.TemporaryDirectory(prefix="observatory-bench-") as peer_folder:
        with mlflow_peer.serve(Path(peer_folder)) as peer, store.serve() as ours:
            sides = (Side(peer, Client(peer.port, {})), Side(ours, store.client(ours)))
            sent = ((mlflow_peer.as_request(batch), as_request(batch)) for batch in batches(turns))
            first, second = (1000 * each / len(turns) for each in _cpu(sides, sent, scale))
            print_row("Server CPU a turn", first, second, "ms")
            _check_stored(sides[1].client, agent, len(turns))
            latest = (mlflow_peer.latest_of_user(user), Request(f"/api/agents/{agent}/turns?entityId={user}&limit=50"))
            theirs, own = (json.loads(side.client.send(each)) for side, each in zip(sides, latest, strict=True))
            assert len(theirs["traces"]) == own["data"]["count"] > 0
            _time_reads("A user's latest 50, median", sides, [latest] * scale.repeats(_READS))
            whole = [
                (mlflow_peer.whole_turn(turn), Request(f"/api/agents/{agent}/turns/{turn['interactionId']}"))
                for turn in turns[:: max(len(turns) // _READS, 1)]
            ]
            _time_reads("One whole turn, median", sides, whole)
        starts, memory = [], []
        for _ in range(scale.of(_RESTARTS)):
            with mlflow_peer.serve(Path(peer_folder)) as peer, store.serve() as ours:
                time.sleep(_IDLE_SECONDS)
                starts.append((peer.start_seconds, ours.start_seconds))
                memory.append((peer.memory_bytes() / 1e6, ours.memory_bytes() / 1e6))
        first, second = (folder_bytes(Path(each) / "data") / 1000 / len(turns) for each in (peer_folder, store.folder))
        print_row("Disk a turn", first, second, "KB")
        print_row("Restart to first answer, median", *_medians(starts), "s")
        print_row("Idle memory", *_medians(memory), "MB")


def compare_otlp(conversations: list[list[chats.Message]], scale: Scale) -> None:
    mlflow_peer.install()
    requests = [mlflow_peer.otlp_request(export) for each in conversations for export in chats.as_exports(each)]
    print_heading(f"{len(conversations):,} conversations in {len(requests):,} OTLP requests", _PEER, "Observatory")
    with Store() as store, tempfile.TemporaryDirectory(prefix="observatory-bench-") as peer_folder:
        with mlflow_peer.serve(Path(peer_folder)) as peer, store.serve() as ours:
            sides = (Side(peer, Client(peer.port, {})), Side(ours, store.client(ours)))
            print_row("Server CPU", *_cpu(sides, zip(requests, requests, strict=True), scale), "s")
            _check_stored(sides[1].client, AGENT, len(requests))
        first, second = (folder_bytes(Path(each) / "data") / 1e6 for each in (peer_folder, store.folder))
        print_row("Disk", first, second, "MB")


def _cpu(sides: tuple[Side, Side], requests: Iterable[tuple[Request, Request]], scale: Scale) -> tuple[float, float]:
    """Includes what each server does in the background afterwards."""
    before = [side.server.cpu_seconds() for side in sides]
    for pair in requests:
        for side, request in zip(sides, pair, strict=True):
            side.client.send(request)
    time.sleep(scale.settling_seconds)
    for side in sides:
        side.client.reconnect()
    return sides[0].server.cpu_seconds() - before[0], sides[1].server.cpu_seconds() - before[1]


def _check_stored(client: Client, agent: str, count: int) -> None:
    rows = json.loads(client.send(Request(f"/api/agents/{agent}/usage?by=day")))["data"]["rows"]
    if (stored := sum(row["turns"] for row in rows)) != count:
        raise RuntimeError(f"Observatory holds {stored} of the {count} turns.")


def _time_reads(name: str, sides: tuple[Side, Side], requests: list[tuple[Request, Request]]) -> None:
    samples = [(sides[0].client.milliseconds(theirs), sides[1].client.milliseconds(ours)) for theirs, ours in requests]
    print_row(name, *_medians(samples), "ms")


def _medians(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(first for first, _ in pairs), statistics.median(second for _, second in pairs)
