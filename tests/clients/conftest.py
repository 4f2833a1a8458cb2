"""The clients, installed as a user would, and one real server for all their tests."""

import hashlib
import shutil
import sys
import uuid

import pytest

from tests.clients.programs import PLUGIN, PYTHON_CLIENT, run
from tests.clients.proxy import Proxy
from tests.support.processes import Install, require

sys.path.insert(0, str(PYTHON_CLIENT / "src"))


@pytest.fixture(scope="package")
def shared_install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("clients") / "data", OBSERVATORY_RATE_LIMIT="0") as install:
        yield install


@pytest.fixture(scope="package")
def server(shared_install):
    return shared_install.serve()


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as made:
        yield made


@pytest.fixture
def connect(server):
    """Makes Python clients, each for a new agent."""
    from observatory_client import Observatory

    made = []

    def make(**options):
        defaults = {"url": server.url, "api_key": server.key, "agent_id": uuid.uuid4(), "read_timeout": 30}
        made.append(Observatory("Wren", **defaults | options))
        return made[-1]

    yield make
    for observatory in made:
        observatory.close(timeout=0)


@pytest.fixture
def stored(server):
    """A client's turn as the server has it, after a flush."""

    def read(observatory, turn):
        assert observatory.flush(30)
        return server.data(f"/api/agents/{observatory.agent_id}/turns/{turn.id}")

    return read


@pytest.fixture(scope="package")
def eliza_project(tmp_path_factory):
    """A folder with the packed plugin installed, the locked elizaOS packages, and the plugin's tests."""
    require("node")
    npm, project = require("npm"), tmp_path_factory.mktemp("eliza-project")
    _install_locked_packages(npm)
    run(npm, "pack", "--pack-destination", project, cwd=PLUGIN)
    (project / "package.json").write_text('{"private": true, "type": "module"}')
    run(npm, "install", "--offline", "--legacy-peer-deps", "--no-audit", *project.glob("*.tgz"), cwd=project)
    for package in (PLUGIN / "node_modules").glob("[!.]*"):
        if package.name == "@elizaos":  # copied, since it imports plugins by name from where it really lies
            shutil.copytree(package, project / "node_modules" / package.name, symlinks=True)
        else:
            (project / "node_modules" / package.name).symlink_to(package)
    shutil.copytree(PLUGIN / "test", project / "test")
    return project


def _install_locked_packages(npm):
    stamp = PLUGIN / "node_modules" / ".installed"
    digest = hashlib.sha256((PLUGIN / "package-lock.json").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        run(npm, "ci", "--no-audit", "--no-fund", cwd=PLUGIN)
        stamp.write_text(digest)
