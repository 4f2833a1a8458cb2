"""Measures how often a reply gets the right line and verdict, and how long that takes. See docs/performance.md."""

import argparse
from pathlib import Path

from django.conf import settings

from benchmarks.scratch import scratch_store


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="Marked or labelled answers, chat logs, or exported turns")
    parser.add_argument("--flags", action="store_true", help="List each flag of the turns, with its evidence")
    parser.add_argument("--checker", metavar="MODEL", help="Measure each file with this model too")
    options = parser.parse_args()
    with scratch_store():
        from benchmarks.sources.files import measure_file
        from benchmarks.sources.long_turn import measure_long_turn
        from benchmarks.sources.meaning import memory_of_checker
        from observatory_app.explain.meaning.model import Model

        settings.OBSERVATORY_CHECKER = options.checker or "rules"
        if model := Model() if options.checker else None:
            model.load(print)
        for file in options.files:
            for judge in dict.fromkeys([None, model]):
                title = f"{file.name}, by {judge.name if judge else 'the rules'}"
                print(title, *measure_file(file, judge, lists_flags=options.flags), sep="\n  ", flush=True)
        if model:
            print(memory_of_checker())
            model.stop()
        print(measure_long_turn())


main()
