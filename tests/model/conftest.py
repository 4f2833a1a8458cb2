"""A real llama-server with SmolLM2. `make test-model` sets it up and runs these tests."""

import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.processes import PROJECT, http
from tests.support.waiting import wait_for

FOLDER = PROJECT / ".cache" / "model"


@contextmanager
def llama_server(folder, *more_options, size="135M"):
    program, model = FOLDER / "llama" / "bin" / "llama-server", FOLDER / f"SmolLM2-{size}-Instruct.gguf"
    if not (program.exists() and model.exists()):
        pytest.skip(f"needs llama-server and SmolLM2: run scripts/setup-model {size}")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 4096 -t 1 -np 1 -fa on --cache-ram 0 --no-webui --offline".split()
    log = folder / "llama.log"
    with log.open("w") as output:
        process = subprocess.Popen([program, "-m", model, *options, *more_options], stdout=output, stderr=output)

    def is_ready():
        assert process.poll() is None, log.read_text()
        try:
            return http("GET", f"http://127.0.0.1:{port}/health")[0] == 200
        except OSError:
            return False

    try:
        wait_for(is_ready)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture(scope="session")
def tool_llama_url(tmp_path_factory):
    """The 360M model is the smallest that answers with `tool_calls`."""
    template = PROJECT / "scripts" / "smollm2-tools.jinja"
    with llama_server(tmp_path_factory.mktemp("tool-llama"), "--chat-template-file", template, size="360M") as url:
        yield url
