"""Prints the tables of docs/performance.md."""

import argparse
import itertools
import json
import os
from pathlib import Path

from benchmarks.speed import beside_mlflow, crowd, growth, long_traces, sizes, turns, worst_texts

PARTS = ("mlflow", "recording", "reading", "crowd", "sizes", "traces", "fuzz")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", default=",".join(PARTS), help="Of %(default)s")
    parser.add_argument("--turns", type=Path, help="JSON Lines of one agent's turns for 'mlflow' (default: made up)")
    parser.add_argument("--scale", type=float, default=1, help="0.1 makes the large stores a tenth of their size")
    parser.add_argument("--gap", type=float, default=2, help="Seconds between one agent's turns in 'crowd'")
    options = parser.parse_args()
    parts = options.only.split(",")
    if unknown := set(parts) - set(PARTS):
        parser.error(f"--only does not know {', '.join(unknown)}")
    postgres = os.environ.get("TEST_DATABASE_URL", "")

    if "mlflow" in parts and not postgres:
        if options.turns:
            with options.turns.open(encoding="utf-8") as file:
                beside_mlflow.compare([json.loads(line) for line in itertools.islice(file, 1000)])
        else:
            beside_mlflow.compare(list(turns.full(1000)))
    print(f"\nOn {'PostgreSQL' if postgres else 'SQLite'}:")
    if "recording" in parts:
        growth.recording_and_transfer(postgres, (10_000, int(100_000 * options.scale)))
    if "reading" in parts:
        growth.reading(postgres, (10_000, int(1_000_000 * options.scale)))
    if "crowd" in parts:
        crowd.browse_beside_agents(postgres, seconds_between_turns=options.gap)
    if "sizes" in parts:
        sizes.measure_sizes(postgres, options.scale)
    if "traces" in parts:
        long_traces.measure_long_traces(postgres)
    if "fuzz" in parts:
        worst_texts.fuzz(options.scale)


main()
