"""The worker of real servers."""

import pytest

from tests.observatory_app.prove.measuring.support import ROUTE, wifi_turn
from tests.support.turns import AGENT, OTHER_AGENT, turn
from tests.support.waiting import wait_for

MEASUREMENT = f"/api/agents/{AGENT}/{ROUTE}"
AGE_THE_OTHER_AGENT = f"""
Agent.objects.filter(uuid="{OTHER_AGENT}").update(max_age_days=1)
Job.objects.filter(task="prune").update(due_at=0)
"""
JOB = "print(*Job.objects.filter(task='measure').values_list('lease', 'due_at').get())"


@pytest.mark.release
def test_a_long_model_job_keeps_its_lease_and_holds_up_no_pruning(install, stand_in):
    install.load([wifi_turn(), turn(agentId=OTHER_AGENT, timestamp=10**12)])
    stand_in.after(0, "hang")
    server = install.serve(OBSERVATORY_MODEL_URL=stand_in.url)
    server.data(MEASUREMENT, {})
    wait_for(lambda: stand_in.prompts)
    lease, due_at = install.run("shell", "-v0", "-c", JOB).stdout.split()

    install.run("shell", "-c", AGE_THE_OTHER_AGENT)

    wait_for(lambda: server.data(f"/api/agents/{OTHER_AGENT}/turns")["count"] == 0)
    wait_for(lambda: due_at not in install.run("shell", "-v0", "-c", JOB).stdout)
    assert lease in install.run("shell", "-v0", "-c", JOB).stdout
    assert (server.data(MEASUREMENT)["state"], len(stand_in.prompts)) == ("running", 1)
