"""Prints the tables of docs/performance.md."""

import argparse
import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xopen import xopen

from benchmarks.speed import (
    as_clients,
    beside_mlflow,
    chats,
    crowd,
    growth,
    long_traces,
    long_turns,
    sizes,
    turns,
    upgrade,
    worst_texts,
)
from benchmarks.speed.scale import Scale

_PARTS = ("mlflow", "otlp", "clients", "recording", "reading", "crowd", "upgrade", "sizes", "traces", "long", "fuzz")
_SQLITE_ONLY = ("mlflow", "otlp", "clients")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", default=",".join(_PARTS), help="Of %(default)s")
    parser.add_argument("--turns", type=Path, help="JSON Lines of one agent's turns to run beside the made-up ones")
    parser.add_argument("--chats", type=Path, help="JSON Lines of chat logs to run beside the made-up ones")
    parser.add_argument("--scale", type=float, default=1, help="0.1 makes everything a tenth of its size")
    parser.add_argument("--gap", type=float, default=2, help="Seconds between one agent's turns in 'crowd'")
    options = parser.parse_args()
    chosen, scale, postgres = options.only.split(","), Scale(options.scale), os.environ.get("TEST_DATABASE_URL", "")
    if unknown := set(chosen) - set(_PARTS):
        parser.error(f"--only does not know {', '.join(unknown)}")
    turn_count, chat_count = scale.of(1_000, least=20), scale.of(100)

    def with_turns(compare: Callable[[str, Any, Scale], None]) -> None:
        compare("made-up", list(turns.full(turn_count)), scale)
        if options.turns:
            compare("given", _rows(options.turns, turn_count), scale)

    def with_chats(compare: Callable[[str, Any, Scale], None]) -> None:
        compare("made-up", list(chats.made_up(chat_count)), scale)
        if options.chats:
            compare("given", [row["messages"] for row in _rows(options.chats, chat_count)], scale)

    parts: dict[str, Callable[[], None]] = {
        "mlflow": lambda: with_turns(beside_mlflow.compare_turns),
        "otlp": lambda: with_chats(beside_mlflow.compare_otlp),
        "clients": lambda: with_turns(as_clients.compare_with_last_release),
        "recording": lambda: growth.recording_and_transfer(postgres, scale),
        "reading": lambda: growth.reading(postgres, scale),
        "crowd": lambda: crowd.browse_beside_agents(postgres, scale, seconds_between_turns=options.gap),
        "upgrade": lambda: upgrade.upgrade_and_erase(postgres, scale),
        "sizes": lambda: sizes.measure_sizes(postgres, scale.factor),
        "traces": lambda: long_traces.measure_long_traces(postgres, scale),
        "long": lambda: long_turns.measure_long_turns(postgres, scale),
        "fuzz": lambda: worst_texts.fuzz(scale.factor),
    }
    print(f"On {'PostgreSQL' if postgres else 'SQLite'}:")
    for name in chosen:
        if not (postgres and name in _SQLITE_ONLY):
            parts[name]()


def _rows(path: Path, count: int) -> list[Any]:
    with xopen(path, encoding="utf-8") as file:
        return [json.loads(line) for line in itertools.islice(file, count)]


main()
