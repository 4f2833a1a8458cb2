"""Turns as the clients send them, into the last release and this one: first as running, and then whole."""

from benchmarks.releases import RELEASES, installed
from benchmarks.speed.scale import Scale
from benchmarks.speed.sides import confirm_work, cpu_seconds, our_stores, print_heading, print_row, serving
from benchmarks.speed.stores import Store, as_request
from benchmarks.speed.turns import Turn

_KNOWN_AT_THE_START = {
    *("interactionId", "agentId", "agentName", "entityId", "entityName", "roomId", "roomName"),
    *("source", "timestamp", "questionText"),
}


def compare_with_last_release(name: str, turns: list[Turn], scale: Scale) -> None:
    print_heading(f"{len(turns):,} {name} turns, each as running and then whole", f"Release {RELEASES[-1]}")
    requests = (as_request([copy]) for turn in turns for copy in (_as_running(turn), turn))
    pruning = {"OBSERVATORY_MAX_ENTRIES": "1000"}
    with Store(command=[str(installed(RELEASES[-1]).command)]) as earlier, our_stores(**pruning) as stores:
        earlier.env |= pruning
        with serving([earlier, *stores]) as sides:
            spent = cpu_seconds(sides, ((each, each) for each in requests), scale)
            confirm_work(stores[1], len(turns), scale)
    print_row("CPU a turn", [1000 * each / len(turns) for each in spent], "ms")


def _as_running(turn: Turn) -> Turn:
    return {name: value for name, value in turn.items() if name in _KNOWN_AT_THE_START} | {"status": "running"}
