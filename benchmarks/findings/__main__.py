"""Counts the planted problems that are found, and the findings on steady agents. See docs/findings.md."""

import argparse

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.findings", description=__doc__)
    parser.add_argument("--steady", type=int, default=50, help="Steady fortnights (default: %(default)s)")
    parser.add_argument("--planted", type=int, default=5, help="Fortnights for each problem (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with scratch_store():
        from benchmarks.findings.evaluation import planted_report, steady_report

        for line in (*planted_report(options.planted, options.seed), *steady_report(options.steady, options.seed)):
            print(line)


main()
