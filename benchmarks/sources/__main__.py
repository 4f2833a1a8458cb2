"""Measures how often a reply is traced to the right line and verdict, and how long that takes. See docs/sources.md."""

import argparse
from pathlib import Path

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="Marked or labelled answers, chat logs, or exported turns")
    parser.add_argument("--flags", action="store_true", help="List each flag of the turns, with its evidence")
    options = parser.parse_args()
    with scratch_store():
        from benchmarks.sources.files import measure_file
        from benchmarks.sources.long_turn import measure_long_turn

        for file in options.files:
            print(file.name, *measure_file(file, lists_flags=options.flags), sep="\n  ")
        print(measure_long_turn())


main()
