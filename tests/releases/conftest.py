"""Each release, installed from the git history as its users installed it. It is kept in .cache for the next run."""

import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pytest
from filelock import FileLock

from tests.clients.programs import run
from tests.support.processes import PROJECT, require

RELEASES = ["0edb2f6"]


class Release(NamedTuple):
    source: Path
    python: Path
    command: Path


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    folder = PROJECT / ".cache" / f"release-{request.param}-python{sys.version_info.minor}"
    folder.mkdir(parents=True, exist_ok=True)
    source, programs = folder / "source", folder / "venv" / "bin"
    with FileLock(folder / "lock"):
        if not (folder / "installed").exists():
            _check_out(request.param, source)
            run(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
            wanted = ["--constraint", "constraints.txt", ".[postgres]", "./clients/python"]
            run(programs / "pip", "install", "--quiet", *wanted, cwd=source)
            (folder / "installed").touch()
    return Release(source, programs / "python", programs / "observatory")


def _check_out(commit, target):
    archive = subprocess.run([require("git"), "archive", commit], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {commit} in the git history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(target, filter="data")
