"""The same turns into MLflow and Observatory."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed import chats, mlflow_peer
from benchmarks.speed.measuring import Client, Request, folder_bytes
from benchmarks.speed.scale import Scale
from benchmarks.speed.sides import Side, confirm_work, cpu_seconds, our_stores, print_heading, print_row, serving
from benchmarks.speed.stores import Store, as_request, batches
from benchmarks.speed.turns import Turn, user_id

_READS = 60
_RESTARTS = 3
_IDLE_SECONDS = 3
_PEER = f"MLflow {mlflow_peer.VERSION}"


def compare_turns(name: str, turns: list[Turn], scale: Scale) -> None:
    # One user gets every tenth turn, so that "the latest 50" is a full page.
    user, api = user_id(0), f"/api/agents/{turns[0]['agentId']}"
    turns = [turn | {"entityId": user} if number % 10 == 0 else turn for number, turn in enumerate(turns)]
    print_heading(f"{len(turns):,} {name} turns in batches of 20", _PEER)
    with our_stores() as stores, tempfile.TemporaryDirectory(prefix="observatory-bench-") as peer_folder:
        with _serving_all(peer_folder, stores) as sides:
            sent = ((mlflow_peer.as_request(batch), as_request(batch)) for batch in batches(turns))
            print_row("CPU a turn", [1000 * each / len(turns) for each in cpu_seconds(sides, sent, scale)], "ms")
            confirm_work(stores[1], len(turns), scale)
            latest = (mlflow_peer.latest_of_user(user), Request(f"{api}/turns?entityId={user}&limit=50"))
            theirs, own = (json.loads(side.client.send(each)) for side, each in zip(sides, latest, strict=False))
            assert len(theirs["traces"]) == own["data"]["count"] > 0
            _time_reads("A user's latest 50", sides, [latest] * scale.repeats(_READS))
            whole = [
                (mlflow_peer.whole_turn(turn), Request(f"{api}/turns/{turn['interactionId']}"))
                for turn in turns[:: max(len(turns) // _READS, 1)]
            ]
            _time_reads("One whole turn", sides, whole)
        starts, memory = [], []
        for _ in range(scale.of(_RESTARTS)):
            with _serving_all(peer_folder, stores) as sides:
                time.sleep(_IDLE_SECONDS)
                starts.append([side.server.start_seconds for side in sides])
                memory.append([side.server.memory_bytes() / 1e6 for side in sides])
        print_row("Disk a turn", [each / 1000 / len(turns) for each in _disk_bytes(peer_folder, stores)], "KB")
        print_row("Restart to first answer", _medians(starts), "s")
        print_row("Idle memory", _medians(memory), "MB")


def compare_otlp(name: str, conversations: list[list[chats.Message]], scale: Scale) -> None:
    requests = [mlflow_peer.otlp_request(export) for each in conversations for export in chats.as_exports(each)]
    print_heading(f"{len(conversations):,} {name} conversations in {len(requests):,} OTLP requests", _PEER)
    with our_stores() as stores, tempfile.TemporaryDirectory(prefix="observatory-bench-") as peer_folder:
        with _serving_all(peer_folder, stores) as sides:
            spent = cpu_seconds(sides, zip(requests, requests, strict=True), scale)
            print_row("CPU a turn", [1000 * each / len(requests) for each in spent], "ms")
            confirm_work(stores[1], len(requests), scale)
        print_row("Disk a turn", [each / 1000 / len(requests) for each in _disk_bytes(peer_folder, stores)], "KB")


@contextmanager
def _serving_all(peer_folder: str, stores: Sequence[Store]) -> Iterator[list[Side]]:
    mlflow_peer.install()
    with mlflow_peer.serve(Path(peer_folder)) as peer, serving(stores) as ours:
        yield [Side(peer, Client(peer.port, {})), *ours]


def _disk_bytes(peer_folder: str, stores: Sequence[Store]) -> list[int]:
    return [folder_bytes(each / "data") for each in (Path(peer_folder), *(store.folder for store in stores))]


def _time_reads(name: str, sides: Sequence[Side], requests: list[tuple[Request, Request]]) -> None:
    samples = [
        [side.client.milliseconds(theirs if side is sides[0] else ours) for side in sides] for theirs, ours in requests
    ]
    print_row(name, _medians(samples), "ms")


def _medians(rows: Iterable[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rows, strict=True)]
