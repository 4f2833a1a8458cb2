"""Agents' projects for the plugin's tests: a locked release of elizaOS, the packed plugin, and the tests themselves."""

import shutil

from tests.clients.programs import BIN, PLUGIN, run
from tests.support.processes import require


def pack_plugin(folder):
    require("node")
    npm = require("npm")
    # npm writes this file last, so an install that was made for the linter is not repeated.
    installed = PLUGIN / "node_modules" / ".package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < (PLUGIN / "package-lock.json").stat().st_mtime:
        run(npm, "ci", "--no-audit", "--no-fund", cwd=PLUGIN)
    run(npm, "pack", "--pack-destination", folder, cwd=PLUGIN)
    return next(folder.glob("*.tgz"))


def make_project(host, packed, project):
    shutil.copytree(PLUGIN / "test" / "hosts" / host, project, dirs_exist_ok=True)
    shutil.copytree(PLUGIN / "test", project / "test")
    # Bun installs these in a tenth of npm's time. No script is run, since plugin-ollama's would install Ollama.
    run(BIN / "bun", "install", "--frozen-lockfile", "--ignore-scripts", "--omit=optional", cwd=project)
    installed = project / "node_modules" / "eliza-plugin-observatory"
    installed.mkdir()
    run("tar", "-xzf", packed, "--strip-components=1", cwd=installed)
    return project
