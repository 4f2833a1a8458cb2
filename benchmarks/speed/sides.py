"""A peer beside Observatory, with its checker off and as installed. Requests go to each in rotation."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from benchmarks.speed.measuring import Client, Request, Server
from benchmarks.speed.scale import Scale
from benchmarks.speed.stores import Store


class Side(NamedTuple):
    server: Server
    client: Client


@contextmanager
def our_stores(**settings: str) -> Iterator[tuple[Store, Store]]:
    """The first has its checker off."""
    with Store() as unchecked, Store() as installed:
        unchecked.env |= settings | {"OBSERVATORY_CHECKER": "off"}
        installed.env |= settings | {"OBSERVATORY_CHECKER": "rules"}
        yield unchecked, installed


@contextmanager
def serving(stores: Iterable[Store]) -> Iterator[list[Side]]:
    with ExitStack() as stack:
        servers = [(store, stack.enter_context(store.serve())) for store in stores]
        yield [Side(server, store.client(server)) for store, server in servers]


def cpu_seconds(sides: Sequence[Side], requests: Iterable[tuple[Request, Request]], scale: Scale) -> list[float]:
    """The first side gets the first request of each pair. It includes what each server then does in the background."""
    before = [side.server.cpu_seconds() for side in sides]
    for theirs, ours in requests:
        for side in sides:
            side.client.send(theirs if side is sides[0] else ours)
    time.sleep(scale.settling_seconds)
    for side in sides:
        side.client.reconnect()
    return [side.server.cpu_seconds() - start for side, start in zip(sides, before, strict=True)]


def confirm_work(store: Store, turns: int, scale: Scale) -> None:
    """A figure would be too good if turns were missing, or if the checker had not got through them."""
    with closing(sqlite3.connect(store.folder / "data" / "observatory.sqlite3")) as database:
        stored, checked = database.execute("SELECT COUNT(*), COUNT(checked_at) FROM observatory_app_turn").fetchone()
    if stored != turns or (checked != turns and not scale.is_trial):
        raise RuntimeError(f"Of {turns} turns, Observatory holds {stored} and has checked {checked}.")


def print_heading(title: str, peer: str) -> None:
    print(f"\n| {title} | {peer} | Checker off | As installed |\n|---|--:|--:|--:|", flush=True)


def print_row(name: str, values: Sequence[float], unit: str) -> None:
    """After each of our figures comes the peer's divided by it."""
    theirs, *ours = values
    shown = [f"{each:,.1f} {unit} ({theirs / each:.1f}×)" if each else f"0 {unit}" for each in ours]
    print(f"| {name} | {theirs:,.1f} {unit} | {' | '.join(shown)} |", flush=True)
