"""A small store against a large one. Both are served at once and asked in turn, so that both meet the same machine."""

import base64
import json

from benchmarks.speed import turns
from benchmarks.speed.measuring import Client, Request, p95, print_heading, print_row
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store, as_request, batches

API, PAGES = f"/api/agents/{turns.AGENT}", f"/agents/{turns.AGENT}"
_RECORDED = 600
_WARM_UP = 60
_SAMPLES = 60
# These walk every turn or its entry in an index, so they are asked only a few times.
_GROWING = {
    "Cost page by user, all time": [f"{PAGES}/cost/?by=user"],
    "Compare two releases": [f"{API}/compare?by=metadata.release&a=1.2&b=1.3"],
    "Compare two models": [f"{API}/compare?by=model&a=gpt-4o&b=gpt-4o-mini"],
    "Compare page": [f"{PAGES}/compare/"],
    "Unindexed metadata that no turn has": [f"{API}/turns?metadata.plan=0"],
}
_GROWING_SAMPLES = 5


def recording_and_transfer(postgres: str, scale: Scale) -> None:
    """The stores hold turns of 25 short entries; the turns whose CPU time is measured are full ones."""
    sizes = (scale.of(10_000), scale.of(100_000))
    print_heading("Recording, export and import", *(f"{size:,} turns" for size in sizes))
    with Store(postgres) as small, Store(postgres) as large:
        stores = (small, large)
        for store in stores:
            # Checking the imported turns in the background would count as the new turns' CPU time.
            store.env["OBSERVATORY_CHECKER"] = "off"
        first, second = (
            s.run("import_turns", "-", lines=turns.small(n, entries=25)) for s, n in zip(stores, sizes, strict=True)
        )
        print_row("Import, peak memory", first, second, "MB")
        for store in stores:
            store.settle()
        print_row("Export, peak memory", small.run("export_turns"), large.run("export_turns"), "MB")
        print_row("CPU a turn, pruning off", *_cpu_a_turn(stores, sizes[1], scale), "ms")
        for store in stores:
            store.env["OBSERVATORY_MAX_ENTRIES"] = "1000"
            store.run("prune")
        print_row("CPU a turn, default pruning", *_cpu_a_turn(stores, 2 * sizes[1], scale), "ms")


def _cpu_a_turn(stores: tuple[Store, Store], first_number: int, scale: Scale) -> tuple[float, float]:
    """With PostgreSQL's share."""
    with stores[0].serve() as one, stores[1].serve() as other:
        pairs = list(zip(stores, (one, other), strict=True))
        clients = [store.client(server) for store, server in pairs]
        spent, warm_up, recorded = [], scale.of(_WARM_UP), scale.of(_RECORDED, least=20)
        for count, first in ((warm_up, first_number), (recorded, first_number + warm_up)):
            for batch in batches(turns.full(count, first=first)):
                request = as_request(batch)
                for client in clients:
                    client.send(request)
            spent.append([server.cpu_seconds() + store.database_cpu_seconds() for store, server in pairs])
    return 1000 * (spent[1][0] - spent[0][0]) / recorded, 1000 * (spent[1][1] - spent[0][1]) / recorded


def reading(postgres: str, scale: Scale) -> None:
    sizes = (scale.of(10_000, least=100), scale.of(1_000_000, least=100))
    print_heading("Reading, p95", *(f"{size:,} turns" for size in sizes))
    with Store(postgres) as small, Store(postgres) as large:
        for store, size in zip((small, large), sizes, strict=True):
            store.run("import_turns", "-", lines=turns.deployed(size))
            store.run("analyze")
            store.settle()
        with small.serve() as one, large.serve() as other:
            compare_reads((small.client(one), large.client(other)), sizes, scale.repeats(_SAMPLES))


def compare_reads(clients: tuple[Client, Client], sizes: tuple[int, int], count: int) -> None:
    paths = [reads(client, size) | _GROWING for client, size in zip(clients, sizes, strict=True)]
    for name in paths[0]:
        samples: tuple[list[float], list[float]] = ([], [])
        for number in range(1 + (min(count, _GROWING_SAMPLES) if name in _GROWING else count)):
            for client, each, taken in zip(clients, paths, samples, strict=True):
                taken.append(client.milliseconds(Request(each[name][number % len(each[name])])))
        print_row(name, p95(samples[0][1:]), p95(samples[1][1:]), "ms")


def reads(client: Client, size: int) -> dict[str, list[str]]:
    """For each kind of read, the paths to take in turn."""
    timeline = f"{API}/plugins/timeline/timeline"
    users = [turns.user_id(number) for number in range(0, turns.USERS, 5)]
    deep = base64.urlsafe_b64encode(f"{turns.timestamp_of(size // 10, size)}.0".encode()).decode().rstrip("=")
    old_turns = json.loads(client.send(Request(f"{API}/turns?cursor={deep}")))["data"]["turns"]
    assert json.loads(client.send(Request(f"{API}/turns?q={turns.RARE}")))["data"]["count"] == 5
    return {
        "A user's timeline": [f"{timeline}/entity/{user}?limit=25" for user in users],
        "A user's stats": [f"{timeline}/entity/{user}/stats" for user in users],
        "Recent": [f"{timeline}/recent"],
        "A page 90% deep": [f"{API}/turns?cursor={deep}"],
        "Rare-word search": [f"{API}/turns?q={turns.RARE}"],
        "A rare action": [f"{API}/turns?action={turns.RARE}"],
        "A rare provider": [f"{API}/turns?providerName={turns.RARE}"],
        "A rare tag": [f"{API}/turns?tag={turns.RARE}"],
        "A rare flag": [f"{API}/turns?flag=tool-error"],
        "An old release, or one that no turn has": [f"{API}/turns?metadata.release={each}" for each in ("1.0", "0")],
        "Providers of a release": [f"{API}/plugins/observatory/providers?metadata.release=1.2"],
        "Overview of an environment": [f"{PAGES}/?metadata.environment={each}" for each in ("live", "staging")],
        "Provider report": [f"{API}/plugins/observatory/providers"],
        "Providers page": [f"{PAGES}/providers/"],
        "Start page": ["/"],
        "Agent overview": [f"{PAGES}/"],
        "Turns page": [f"{PAGES}/turns/"],
        "Users page": [f"{PAGES}/users/"],
        "Findings page": [f"{PAGES}/findings/"],
        "Cost page, last 24 hours": [f"{PAGES}/cost/?period=24h"],
        "Cost page, all time": [f"{PAGES}/cost/"],
        "Replays page": [f"{PAGES}/replays/"],
        "Turn page": [f"{PAGES}/turns/{turn['interactionId']}/" for turn in old_turns],
        "Admin: turns": ["/admin/observatory_app/turn/"],
        "Admin: a rare action": [f"/admin/observatory_app/turn/?action_name={turns.RARE}"],
        "Admin: a rare provider": [f"/admin/observatory_app/turn/?provider={turns.RARE}"],
        "Admin: a rare flag": ["/admin/observatory_app/turn/?flag=tool-error"],
        "Admin: provider entries": ["/admin/observatory_app/providerentry/"],
        "Admin: timeline entries": ["/admin/timeline_app/timelineentry/"],
        "Admin: agents": ["/admin/observatory_app/agent/"],
    }
