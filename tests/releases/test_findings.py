"""The findings that 30cbeea stored open whole, and are followed from there."""

import pytest

from observatory_app.text import times
from observatory_site.demo import DEMO_AGENT_ID
from tests.releases.test_stores import API, holds, shell
from tests.support.fortnights import steady
from tests.support.processes import Install
from tests.support.turns import entry

pytestmark = [
    pytest.mark.first_start,
    pytest.mark.slow,
    pytest.mark.parametrize("release", ["30cbeea"], indirect=True),
]

DEMO = f"/api/agents/{DEMO_AGENT_ID}/findings"


def troubled(number, now, *, is_over=False):
    """An outage has passed, one provider is slow and another is empty."""
    turn = steady(number, now, count=250, every=30 * times.MINUTE, status="failed" if 50 <= number < 60 else None)
    is_bad = number >= 200 and not is_over
    turn["providerEntries"] += [
        entry("WEATHER", "Calm.", durationMs=900 if is_bad else 40),
        entry("NEWS", "" if is_bad else "None today."),
    ]
    return turn


def test_stored_findings_keep_their_figures_and_close_on_evidence(release, install):
    last = times.now() - 20 * times.HOUR
    routes = [DEMO, f"{API}/findings", f"{API}/findings?state=resolved"]
    with Install(install.folder, command=[release.command], **install.env) as old:
        old.load([troubled(number, last) for number in range(250)])
        shell(old, "from observatory_site.demo import install_demo; install_demo()")
        old.run("analyze")
        before = old.serve()
        stored = {route: before.data(route)["findings"] for route in routes}
        before.stop()
    assert [len(each) for each in stored.values()] == [5, 3, 1]

    install.run("analyze")

    after = install.start().wait_until_ready()
    after.key = before.key
    for route, findings in stored.items():
        kept = [{name: each[name] for name in ("id", "state", "title", "since")} for each in findings]
        assert holds(now := after.data(route)["findings"], kept), (now, kept)
    assert [each["kind"] for each in after.data(DEMO)["findings"] if each["partOf"]] == ["prompt-change", "dead-weight"]
    after.data(f"{API}/turns", {"turns": [troubled(number, last, is_over=True) for number in range(250, 290)]})
    install.run("analyze")
    assert after.data(f"{API}/findings")["findings"] == [] and "Traceback" not in after.log


def test_stored_turns_and_findings_get_their_environments(release, install):
    now, count = times.now(), 120

    def sent(number):
        status = "failed" if number % 2 and number >= 90 else None
        metadata = {"environment": "staging" if number % 2 else "live", "release": number // 60}
        return steady(number, now, count=count, status=status, metadata=metadata)

    with Install(install.folder, command=[release.command], **install.env) as old:
        old.load([sent(number) for number in range(count)])
        old.run("analyze")
        before = old.serve()
        [stored] = before.data(f"{API}/findings")["findings"]
        before.stop()

    install.run("analyze")

    after = install.start().wait_until_ready()
    after.key = before.key
    kept = after.data(f"{API}/findings")["findings"]
    assert [(each["id"], each["environment"]) for each in kept] == [(stored["id"], "staging")]
    narrowed = "metadata.environment=staging&metadata.release=1"
    assert after.data(f"{API}/turns?{narrowed}")["count"] == 30
    assert after.data(f"{API}/plugins/observatory/providers?{narrowed}")["turns"] == 30
