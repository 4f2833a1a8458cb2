"""Evaluates sources and both ways of measuring on cases with a planted cause. See docs/performance.md."""

import argparse
import os
import sys

import django


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.influence", description=__doc__)
    parser.add_argument("step", choices=["tune", "report"], help="Each uses its own half of the cases")
    parser.add_argument("--url", default="http://127.0.0.1:8081/v1", help="A llama-server (default: %(default)s)")
    parser.add_argument("--long-whatif", action="store_true", help="Run the what-if on the long cases too; it is slow")
    parser.add_argument("--only", choices=["score", "whatif"], help="Report on this method alone")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Take every Nth case, for a quick look")
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()

    from benchmarks.influence.evaluation import evaluate
    from observatory_app.prove.llm.errors import ModelError

    try:
        print(
            evaluate(options.step, options.url, long_whatif=options.long_whatif, only=options.only, every=options.every)
        )
    except ModelError as error:
        sys.exit(error.message)


main()
