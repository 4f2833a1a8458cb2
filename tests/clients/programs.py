"""Runs the programs that the clients' tests need."""

import os
import subprocess

from tests.support.processes import PROJECT

PYTHON_CLIENT = PROJECT / "clients" / "python"
PLUGIN = PROJECT / "clients" / "eliza"
BIN = PLUGIN / "node_modules" / ".bin"
QUIET = {"DO_NOT_TRACK": "1", "LOG_LEVEL": "fatal", "ELIZA_NO_AUTO_INSTALL": "true", "NO_COLOR": "1"}


def run(*command, cwd, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OBSERVATORY_")}
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=inherited | QUIET | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-20_000:]
    return done.stdout
