import io
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from django.core.management import call_command
from typing_extensions import is_typeddict

from observatory_app.api.examples import PATH_VALUES
from observatory_app.models import Agent, ReplayedTurn, Turn
from observatory_site.demo.ids import DEMO_AGENT_ID, demo_id
from tests.support.api import data_of
from tests.support.routes import routes
from tests.support.turns import AGENT, prompted

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_document_is_valid_and_has_every_route(db, client):
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())

    documented = client.get("/api/schema").json()["paths"]

    assert len(documented) == len([path for path in routes() if path.startswith("/api/agents")])


@pytest.mark.release
def test_schemathesis_finds_no_500_and_no_answer_that_the_document_denies(install, tmp_path):
    server = install.serve("--demo")
    # Real ids, so that the answers checked are full ones. DELETE gets made-up ids, and so spares the demo.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        include-method = ["GET", "POST"]
        [operations.parameters]
        "path.agentId" = "{DEMO_AGENT_ID}"
        "path.interactionId" = "{demo_id("turn 16")}"
        "path.entityId" = "{demo_id("Bruno")}"
        "path.name" = "LEARNING_STATE"
        """
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/schema", "--checks", CHECKS]
    options = ["--header", f"X-API-KEY: {server.key}", "--seed", "1", "--max-examples", "15", "--phases", "fuzzing"]

    done = subprocess.run(
        [*command, *options, "--suppress-health-check", "all"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "Traceback" not in server.log


def test_the_examples_record_a_turn_and_read_it_back(api, client):
    paths = client.get("/api/schema").json()["paths"]

    def tried(route, method):
        operation, path = paths[f"/api/agents/{{agentId}}/{route}"][method], f"/api/agents/{{agentId}}/{route}"
        for each in operation["parameters"]:
            if each["in"] == "path":
                path = path.replace(f"{{{each['name']}}}", each["examples"]["Example"]["value"])
        if method == "get":
            return data_of(api.client.get(path))
        [example] = operation["requestBody"]["content"]["application/json"]["examples"].values()
        return data_of(api.client.post(path, example["value"], content_type="application/json"))

    assert tried("turns", "post") == {"accepted": 1, "rejected": [], "warnings": []}
    assert tried("plugins/observatory/entries", "post")["providerName"] == "WEATHER"
    assert tried("turns/{interactionId}/sources", "get")["sources"][0]["lines"][0]["providerName"] == "HOURS"


def test_no_example_harms_a_real_agent_that_it_is_tried_on(api, client, model):
    api.send(prompted(1, agentName="Juniper"))
    real = Turn.objects.values().get()
    paths = client.get("/api/schema").json()["paths"]
    posted = {path: each["post"] for path, each in paths.items() if "requestBody" in each.get("post", {})}

    for path, operation in posted.items():
        if path.startswith("/api/agents"):
            [example] = operation["requestBody"]["content"]["application/json"]["examples"].values()
            address = path.format_map(PATH_VALUES | {"agentId": AGENT})
            assert api.client.post(address, example["value"], content_type="application/json").status_code < 500

    assert Agent.objects.get().name == "Juniper" and Turn.objects.values().get(pk=real["id"]) == real
    assert not ReplayedTurn.objects.filter(turn=real["id"]).exists()


def test_no_two_shapes_share_a_name(api):
    """The document would describe both by one of them."""
    api.client.get("/api/schema")
    modules = [each for name, each in sys.modules.items() if name.startswith(("observatory_app", "timeline_app"))]
    shapes = {each for module in modules for each in vars(module).values() if is_typeddict(each)}
    assert [name for name, count in Counter(each.__name__ for each in shapes).items() if count > 1] == []
