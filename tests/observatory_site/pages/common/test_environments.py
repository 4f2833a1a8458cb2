import pytest

from observatory_app.models import Agent
from observatory_app.text import times
from tests.observatory_app.notice.findings.support import live, look
from tests.observatory_site.pages.support import HOME, Page, listed, reader_client, visit
from tests.support.turns import ANA, BEN, LOBBY, PRIVATE, prompted

SWITCH, ALERTS = f"{HOME}/environment/", f"{HOME}/findings/alerts/"


@pytest.fixture
def two_environments(api):
    trial = {"entityId": BEN, "entityName": "Ben", "roomId": PRIVATE, "texts": {"TRIAL": "Try the new greeting."}}
    api.send(
        *(prompted(number, metadata={"environment": "live", "release": number}) for number in (1, 2, 3)),
        prompted(4, metadata={"environment": "staging"}, scores=[{"name": "feedback", "value": False}], **trial),
        prompted(5, metadata={"environment": "staging"}),
        prompted(6),
    )


def switch(client, chosen, **more):
    return client.post(SWITCH, {"chosen": chosen, "next": f"{HOME}/turns/", **more})


def test_an_agent_with_one_environment_has_no_switch(api, admin_client):
    api.send(prompted(metadata={"environment": "live"}))
    admin_client.cookies["observatory_environment"] = "environment%3Dgone"

    page = visit(admin_client, f"{HOME}/turns/")

    assert SWITCH not in page.forms and listed(page) == [1]
    assert ALERTS not in visit(admin_client, f"{HOME}/findings/").forms


def test_the_switch_narrows_every_page(two_environments, admin_client):
    assert switch(admin_client, "environment=live").cookies["observatory_environment"]["path"] == f"{HOME}/"

    def page(path):
        return visit(admin_client, f"{HOME}/{path}")

    assert listed(page("turns/")) == [3, 2, 1]
    assert "Turns 3" in page("") and "No flagged turn is left" in page("review/")
    assert "TRIAL" not in page("providers/") and "KNOWLEDGE" in page("providers/")
    assert "Ben" not in page("cost/?by=user") and "Ana" in page("cost/?by=user")
    assert f"{ANA} 3 " in page("users/") and BEN not in page("users/")
    assert f"{LOBBY} 3 " in page("rooms/") and PRIVATE not in page("rooms/")
    assert "3 turns, from" in page(f"rooms/{LOBBY}/") and "2 more turns are outside" in page(f"rooms/{LOBBY}/")
    assert "1 more turn is outside" in page(f"users/{BEN}/")
    reach = admin_client.get(f"{HOME}/reach/", {"text": "patient librarian"}).url
    assert "Turns that had it in a prompt 3" in visit(admin_client, reach)
    switch(admin_client, "environment=")
    assert listed(page("turns/")) == [6] and "Count again to follow it." in visit(admin_client, reach)
    switch(admin_client, "")
    assert len(listed(page("turns/"))) == 6


def test_the_switch_narrows_patterns_and_the_trend_of_scores(api, admin_client):
    for number in range(5):
        environment = "staging" if number < 2 else "live"
        api.send(prompted(number, roomId=f"room {number}", metadata={"environment": environment}))
        api.post(f"rooms/room {number}/scores", {"name": "solved", "value": environment == "live"})

    for environment, bad, total in (("staging", 2, 2), ("live", 0, 3)):
        switch(admin_client, f"environment={environment}")
        context = admin_client.get(f"{HOME}/findings/patterns/", {"score": "solved"}).context
        [trend] = admin_client.get(f"{HOME}/").context["trends"]
        found = api.data("patterns", score="solved", metadata=f"environment={environment}")
        assert (context["sample"].total, trend.scores, found["total"], found["bad"]) == (total, total, total, bad)


def test_an_address_overrides_the_switch_and_its_links_keep_its_metadata(two_environments, admin_client):
    switch(admin_client, "environment=staging")

    page = visit(admin_client, f"{HOME}/cost/", **{"metadata.environment": "live", "metadata.release": "2"})

    assert "Only turns with" in page and page.forms[SWITCH]["next"] == f"{HOME}/cost/?metadata=release%3D2"
    assert page.links["Cost by provider"].endswith("?metadata=environment%3Dlive&metadata=release%3D2")
    assert "Turns 1" in visit(admin_client, f"{HOME}/", metadata=["environment=live", "release=2"])
    assert "metadata must be KEY=value" in visit(admin_client, f"{HOME}/cost/", metadata="live")


def test_pages_take_any_other_key_too(api, admin_client):
    plans = ({"metadata": {"plan": "paid" if number % 2 else "free"}} for number in range(5))
    api.send(*(prompted(at, timestamp=times.now() - at * times.DAY, **plan) for at, plan in enumerate(plans)))

    assert "Turns 2" in visit(admin_client, f"{HOME}/", metadata="plan=paid")
    assert f"{ANA} 2 " in visit(admin_client, f"{HOME}/users/", metadata="plan=paid")


def test_the_switch_refuses_an_unknown_environment_and_stays_with_its_agent(two_environments, admin_client):
    assert "has no turns of that environment" in Page(switch(admin_client, "environment=moon"), 400)
    assert switch(admin_client, "", next="/admin/").url == f"{HOME}/"


def test_a_finding_leads_to_its_own_environment_and_operators_choose_which_alert(api, admin_client):
    failing = live(50, 8, status="failed", error="No credit.", metadata={"environment": "staging"})
    look(api, [*live(0, 3, status="failed", metadata={"environment": "live"}), *failing])
    [finding] = api.data("findings")["findings"]
    assert "failures staging" in visit(admin_client, f"{HOME}/findings/")
    switch(admin_client, "environment=live")

    assert "failures staging" not in visit(admin_client, f"{HOME}/findings/")
    links = visit(admin_client, f"{HOME}/findings/{finding['id']}/").links.values()
    to_turns = [each for each in links if each.startswith(f"{HOME}/turns/?")]
    assert to_turns and all("metadata=environment%3Dstaging" in each for each in to_turns)

    chosen = {"offered": ["live", "staging"], "alerts": ["live"]}
    assert reader_client().post(ALERTS, chosen).status_code == 403
    admin_client.post(ALERTS, chosen)
    assert Agent.objects.get().silenced_environments == ["staging"]


def test_links_and_the_review_keep_the_environment_of_the_address(two_environments, api, admin_client):
    api.send(prompted(7, metadata={"environment": "live"}, scores=[{"name": "feedback", "value": False}]))
    api.post(f"rooms/{PRIVATE}/scores", {"name": "solved", "value": False})
    kept = "metadata=environment%3Dstaging"

    def links(path):
        return visit(admin_client, f"{HOME}/{path}?metadata.environment=staging").links

    assert all(links(path)["What failures share"].endswith(kept) for path in ("rooms/", "findings/"))
    overview = links("")
    assert overview["All findings (0 open)"].endswith(kept) and links("turns/")["Review next"].endswith(kept)
    reviewed = visit(admin_client, overview["Review next (1 flagged)"])
    assert listed(visit(admin_client, reviewed.links["Skip"])) == [4]
    [action] = [each for each in reviewed.forms if each.endswith(f"/review/?{kept}")]
    rated = admin_client.post(action, {"rating": "bad", "then": "review"}, follow=True)
    assert "No flagged turn is left" in rated.text and rated.redirect_chain[-1][0].endswith(kept)
