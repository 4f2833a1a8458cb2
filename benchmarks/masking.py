"""Counts the lines that masking changes in files that hold no real secrets. See docs/performance.md."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scratch import scratch_store

_SUFFIXES = {".py", ".js", ".mjs", ".ts", ".php", ".go", ".rs", ".sh", ".md", ".yml", ".yaml", ".toml", ".conf", ".log"}
# A longer line is minified code or data, which nobody reads.
_LONGEST_LINE = 500


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.masking", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="Folders of source code, or logs")
    parser.add_argument("--show", action="store_true", help="Print each changed line as it was and as it becomes")
    options = parser.parse_args()
    with scratch_store():
        from observatory_app.text.masking import mask_text

        for path in options.paths:
            total = changed = 0
            for lines in _files(path):
                masked = mask_text("\n".join(lines)).split("\n")
                kept, original = set(masked), set(lines)
                gone = [line for line in lines if line not in kept]
                total, changed = total + len(lines), changed + len(gone)
                if options.show and gone:
                    print(*(f"- {line.strip()}" for line in dict.fromkeys(gone)), sep="\n")
                    print(*(f"+ {line.strip()}" for line in dict.fromkeys(masked) if line not in original), sep="\n")
            print(f"{path.name}: {changed:,} of {total:,} lines changed")


def _files(path: Path) -> Iterator[list[str]]:
    found = (each for each in sorted(path.rglob("*")) if each.suffix in _SUFFIXES and each.is_file())
    for file in [path] if path.is_file() else found:
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
        yield [line for line in lines if line.strip() and len(line) <= _LONGEST_LINE]


main()
