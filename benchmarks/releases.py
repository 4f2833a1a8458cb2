"""Installs a release from the git history, as its users installed it. It is kept in .cache for the next run."""

import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

RELEASES = ["0edb2f6", "30cbeea"]
_PROJECT = Path(__file__).parents[1]


class Release(NamedTuple):
    source: Path
    python: Path
    command: Path


def is_in_history(commit: str) -> bool:
    return not subprocess.run(["git", "cat-file", "-e", commit], cwd=_PROJECT, capture_output=True).returncode


def installed(commit: str) -> Release:
    folder = _PROJECT / ".cache" / f"release-{commit}-python{sys.version_info.minor}"
    folder.mkdir(parents=True, exist_ok=True)
    source, programs = folder / "source", folder / "venv" / "bin"
    with FileLock(folder / "lock"):
        if not (folder / "installed").exists():
            archive = subprocess.check_output(["git", "archive", commit], cwd=_PROJECT)
            with tarfile.open(fileobj=BytesIO(archive)) as files:
                files.extractall(source, filter="data")
            subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
            wanted = ["--constraint", "constraints.txt", ".[postgres]", "./clients/python"]
            subprocess.run([programs / "pip", "install", "--quiet", *wanted], cwd=source, check=True)
            (folder / "installed").touch()
    return Release(source, programs / "python", programs / "observatory")


if __name__ == "__main__":
    for each in filter(is_in_history, RELEASES):
        installed(each)
