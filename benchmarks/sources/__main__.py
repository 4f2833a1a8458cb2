"""Measures how often a reply is traced to the right line, and how long that takes. See docs/sources.md."""

import argparse
from pathlib import Path

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="Answers with marked spans, chat logs, or exported turns")
    files = parser.parse_args().files
    with scratch_store():
        from benchmarks.sources.files import measure_file

        for file in files:
            print(file.name, *measure_file(file), sep="\n  ")


main()
