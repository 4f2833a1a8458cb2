"""Ranks what a file's failures share, counts false patterns, and times the answer. See docs/performance.md."""

import argparse
from pathlib import Path

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.patterns", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="Chat logs with an outcome")
    parser.add_argument("--score", default="solved", help="The field that holds it (default: %(default)s)")
    parser.add_argument("--shuffles", type=int, default=100, help="Runs with random outcomes (default: %(default)s)")
    parser.add_argument("--turns", type=int, default=0, help="Also time it on a store of so many short turns")
    parser.add_argument("--full", type=int, default=0, help="And on so many turns of a real elizaOS agent's size")
    options = parser.parse_args()
    with scratch_store():
        from benchmarks.patterns.measuring import measure_file, measure_speed
        from benchmarks.speed.turns import full, small

        reports = [measure_file(options.file, options.score, options.shuffles)] if options.file else []
        reports += [measure_speed(make, n) for make, n in ((small, options.turns), (full, options.full)) if n]
        for report in reports:
            for line in report:
                print(line, flush=True)


main()
