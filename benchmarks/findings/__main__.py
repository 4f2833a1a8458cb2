"""Counts the planted problems that are found, false findings and false resolutions. See docs/performance.md."""

import argparse

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.findings", description=__doc__)
    parser.add_argument("--steady", type=int, default=50, help="Steady fortnights (default: %(default)s)")
    parser.add_argument("--planted", type=int, default=5, help="Fortnights for each problem (default: %(default)s)")
    parser.add_argument("--lasting", type=int, default=3, help="Long runs for each problem (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with scratch_store():
        from benchmarks.findings.evaluation import lasting_report, planted_report, steady_report

        reports = {planted_report: options.planted, steady_report: options.steady, lasting_report: options.lasting}
        for report, count in reports.items():
            for line in report(count, options.seed) if count else ():
                print(line, flush=True)


main()
