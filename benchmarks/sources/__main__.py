"""Measures how often a reply is traced to the right line, and how long that takes. See docs/sources.md."""

import argparse
import os
import tempfile
from pathlib import Path

import django


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sources", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="Answers with marked spans, chat logs, or exported turns")
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "observatory_site.settings", "OBSERVATORY_DATA_DIR": folder}
        os.environ |= {"DATABASE_URL": "", "OBSERVATORY_MAX_AGE_DAYS": "0"}
        django.setup()

        from benchmarks.sources.files import measure_file

        for file in files:
            print(file.name, *measure_file(file), sep="\n  ")


main()
