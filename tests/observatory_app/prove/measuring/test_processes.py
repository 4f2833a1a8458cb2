"""Real servers and the real command, against the stand-in."""

import json

import pytest

from tests.observatory_app.prove.measuring.support import FACT, ROUTE, verdicts, wifi_turn
from tests.support.deeds import ORDER, mailing, obey
from tests.support.model_stand_in import KEY
from tests.support.turns import AGENT, turn, turn_id
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

PATH = f"/api/agents/{AGENT}/{ROUTE}"


@pytest.fixture
def site(install, stand_in):
    install.env |= {"OBSERVATORY_MODEL_URL": stand_in.url, "OBSERVATORY_MODEL_KEY": KEY}
    install.load([wifi_turn()])
    return install


def finished(server):
    return wait_for(lambda: (data := server.data(PATH))["state"] not in ("queued", "running") and data)


@pytest.mark.parametrize("how", ["terminate", "kill"])
@pytest.mark.release
def test_a_job_outlasts_its_server(site, stand_in, how):
    stand_in.after(4, "hang")
    first = site.serve()
    first.data(PATH, {})
    wait_for(lambda: len(stand_in.prompts) == 5)
    getattr(first.process, how)()
    first.process.wait()
    stand_in.released.set()
    second = site.serve()
    data = finished(second)
    assert verdicts(data) == {"KNOWLEDGE": "needed"}
    assert len(stand_in.prompts) == data["calls"] + 1
    assert first.log + second.log == ""


@pytest.mark.release
def test_recording_goes_on_during_a_call_and_another_server_can_cancel_it(site, stand_in):
    stand_in.after(2, "hang")
    first, second = site.serve(), site.serve()
    first.data(PATH, {})
    wait_for(lambda: len(stand_in.prompts) == 3)
    assert first.data(f"/api/agents/{AGENT}/turns", {"turns": [turn(2)]})["accepted"] == 1
    running = second.data(PATH)
    assert (running["state"], running["progress"]["done"]) == ("running", 2)

    assert second.request("DELETE", PATH)[2]["data"]["state"] == "cancelled"
    stand_in.intercept = lambda body: None
    second.data(PATH, {})
    data = finished(first)
    assert (data["state"], len(stand_in.prompts)) == ("done", data["calls"] + 1)


def test_the_command_prints_the_result_and_stores_it(site):
    printed = site.run("measure", AGENT, turn_id(1)).stdout
    assert "Measured on stand-in (proxy)" in printed and f"8.0 nats: {FACT}" in printed
    data = json.loads(site.run("measure", AGENT, turn_id(1), "--json").stdout)
    assert data == site.serve().data(PATH)
    assert "inconclusive" in site.run("measure", AGENT, turn_id(1), "--method", "whatif").stdout


@pytest.mark.once
def test_the_command_fails_with_the_cause(site, stand_in):
    stand_in.after(0, (401, {}, {}))
    failures = {
        "has no turn": site.run("measure", AGENT, turn_id(9), check=False),
        "Set OBSERVATORY_MODEL_URL": site.run("measure", AGENT, turn_id(1), check=False, OBSERVATORY_MODEL_URL=""),
        "refused the key": site.run("measure", AGENT, turn_id(1), check=False),
    }
    for cause, done in failures.items():
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.release
def test_the_command_explains_a_tool_call(site, stand_in):
    obey(stand_in)
    site.load([mailing() | {"interactionId": turn_id(2)}])
    printed = site.run("measure", AGENT, turn_id(2), "--tool", "send_email").stdout
    assert "The tool call (--call 1): send_email(" in printed and f"100% of the call lost: {ORDER}" in printed
