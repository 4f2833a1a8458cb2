"""The same turns into MLflow and Observatory. Requests alternate, so that both meet the same machine."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.speed import mlflow_peer
from benchmarks.speed.measuring import Client, Request, folder_bytes, print_heading, print_row
from benchmarks.speed.stores import Store, as_request, batches
from benchmarks.speed.turns import Turn, user_id

_READS = 60
_RESTARTS = 3
_IDLE_SECONDS = 3


def compare(turns: list[Turn]) -> None:
    mlflow_peer.install()
    # One user gets every tenth turn, so that "the latest 50" is a full page.
    user, agent = user_id(0), turns[0]["agentId"]
    turns = [turn | {"entityId": user} if number % 10 == 0 else turn for number, turn in enumerate(turns)]
    print_heading(f"{len(turns):,} turns in batches of 20", f"MLflow {mlflow_peer.VERSION}", "Observatory")
    with Store() as store, tempfile.TemporaryDirectory(prefix="observatory-bench-") as peer_folder:
        folders = (Path(peer_folder) / "data", store.folder / "data")
        with mlflow_peer.serve(Path(peer_folder)) as peer, store.serve() as ours:
            servers, clients = (peer, ours), (Client(peer.port, {}), store.client(ours))
            before = [server.cpu_seconds() for server in servers]
            for batch in batches(turns):
                clients[0].send(mlflow_peer.as_request(batch))
                assert json.loads(clients[1].send(as_request(batch)))["data"]["accepted"] == len(batch)
            first, second = (1000 * (s.cpu_seconds() - b) / len(turns) for s, b in zip(servers, before, strict=True))
            print_row("Server CPU a turn", first, second, "ms", target=1 / 6)

            latest = (mlflow_peer.latest_of_user(user), Request(f"/api/agents/{agent}/turns?entityId={user}&limit=50"))
            theirs, own = (json.loads(client.send(each)) for client, each in zip(clients, latest, strict=True))
            assert len(theirs["traces"]) == own["data"]["count"] > 0
            _time_reads("A user's latest 50, median", clients, [latest] * _READS)
            whole = [
                (mlflow_peer.whole_turn(turn), Request(f"/api/agents/{agent}/turns/{turn['interactionId']}"))
                for turn in turns[:: max(len(turns) // _READS, 1)]
            ]
            _time_reads("One whole turn, median", clients, whole)

        starts, memory = [], []
        for _ in range(_RESTARTS):
            with mlflow_peer.serve(Path(peer_folder)) as peer, store.serve() as ours:
                time.sleep(_IDLE_SECONDS)
                starts.append((peer.start_seconds, ours.start_seconds))
                memory.append((peer.memory_bytes() / 1e6, ours.memory_bytes() / 1e6))
        first, second = (folder_bytes(folder) / 1000 / len(turns) for folder in folders)
        print_row("Disk a turn", first, second, "KB", target=1 / 12)
        print_row("Restart to first answer, median", *_medians(starts), "s", target=1 / 4)
        print_row("Idle memory", *_medians(memory), "MB", target=1 / 4)


def _time_reads(name: str, clients: tuple[Client, Client], requests: list[tuple[Request, Request]]) -> None:
    samples = [(clients[0].milliseconds(theirs), clients[1].milliseconds(ours)) for theirs, ours in requests]
    print_row(name, *_medians(samples), "ms", target=1 / 2)


def _medians(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(first for first, _ in pairs), statistics.median(second for _, second in pairs)
