import re

import pytest

from observatory_app.models import Job
from observatory_app.text import times
from observatory_app.upkeep.prices import prices_changed
from observatory_site.demo import DEMO_AGENT_ID, install_demo
from observatory_site.demo.ferry_script import WRONG_ANSWER
from tests.observatory_app.record.test_pricing import called
from tests.observatory_site.pages.support import HOME, Page, reader_client, turn_path, visit
from tests.support.fortnights import findings, fortnight
from tests.support.replies import SAID, STALE, echoes, replying
from tests.support.turns import START, entry, turn, turn_id


@pytest.mark.slow
def test_the_demos_overview_names_the_change_the_line_and_the_provider_a_click_from_their_evidence(db, admin_client):
    install_demo()
    overview = visit(admin_client, f"/agents/{DEMO_AGENT_ID}/")

    def behind(words):
        return visit(
            admin_client, next(address for title, address in overview.links.items() if title.startswith(words))
        )

    change, line, provider = map(behind, ("LEGAL came into the prompt", "A line of KNOWLEDGE", "WEATHER failed"))
    assert "All findings (3 open)" in overview and overview.text.count("With the same cause") == 1
    assert "Part of Cost a turn rose" in change and "LEGAL takes" in behind("Cost a turn rose")
    assert f"/agents/{DEMO_AGENT_ID}/findings/" == visit(admin_client, "/").links["3"]
    assert "What changed LEGAL added" in change and re.search(
        r"Before After Prompt tokens a turn \d+ \d+ Cost a turn ≈ \$", change.text
    )
    assert f"The line {WRONG_ANSWER}" in line and "Users affected" in Page(
        admin_client.get(line.links["Who got this line?"], follow=True)
    )
    assert "The commonest error The forecast service answered 502" in provider and "WEATHER over time" in provider
    assert "provider error" in Page(admin_client.get(provider.links["More such turns"]))
    assert "LEGAL came into" in visit(admin_client, f"/agents/{DEMO_AGENT_ID}/findings/", state="changes")


def test_a_resolved_finding_has_its_dates_and_chart(api, admin_client):
    fortnight(api, lambda number: {"status": "failed"} if 50 <= number < 60 else {})
    found = findings(api, "resolved")["failures"]

    assert "No finding is open." in visit(admin_client, f"{HOME}/") and "Nobody is alerted" in visit(
        admin_client, f"{HOME}/findings/"
    )
    assert "resolved from" in visit(admin_client, f"{HOME}/findings/", state="resolved")
    assert (
        "During 10 of 10" in (page := visit(reader_client(), f"{HOME}/findings/{found['id']}/")) and "Mute" not in page
    )
    assert [admin_client.get(f"{HOME}/findings/{end}").status_code for end in ("?state=x", "99999/")] == [400, 404]


def test_the_cost_page_marks_estimates_and_names_what_has_no_price(api, admin_client):
    days = (called(10 + day, {"usage": None}, timestamp=START - day * times.DAY, entityId=None) for day in range(1, 33))
    api.send(called(1), called(2, {"model": "mine"}), called(3, {"model": None}), *days)

    page = visit(admin_client, f"{HOME}/cost/")

    assert "2 calls have no price, and are left out of the cost: no model named (1); mine (1)." in page
    assert "2026-05-28 over $3.00 3" in page and "2026-05-27 ≈ $0.0000" in page and "32 calls reported no usage" in page
    assert 'value="mine"' in admin_client.get(page.links["mine"]).text
    assert "2026-04-26" in Page(admin_client.get(f"{HOME}/cost/{page.links['Earlier days']}", follow=True))
    assert "mine unpriced 1" in visit(admin_client, f"{HOME}/cost/", by="model")
    assert "Ana over $3.00" in visit(admin_client, f"{HOME}/cost/", by="user")
    assert "Cost $3.00" in visit(admin_client, turn_path(1)) and "gpt-4o · ≈ $0.0000" in visit(
        admin_client, turn_path(11)
    )
    prices_changed(["mine"])
    assert Job.objects.exists() and "being priced again" in (
        empty := visit(admin_client, f"{HOME}/cost/", period="24h")
    )
    assert "Nothing in this period." in empty and admin_client.get(f"{HOME}/cost/?by=x").status_code == 400


def test_review_walks_the_flagged_unrated_turns(api, admin_client):
    api.send(turn(1, providerEntries=[entry("A", error="x")]), turn(2), turn(3))
    api.post(f"turns/{turn_id(3)}/scores", {"name": "feedback", "value": False, "comment": "<Wrong>", "author": "Ana"})

    third = visit(admin_client, visit(admin_client, f"{HOME}/").links["Review next (2 flagged)"])
    assert "⚑ bad score" in third and "feedback: false by Ana: <Wrong>" in third
    action = f"{turn_path(3)}review/"
    first = Page(admin_client.post(action, {**third.forms[action], "rating": "bad"}, follow=True))
    assert "Question 1?" in first and "Reviewing flagged turns." in first
    assert "That was the last. These are left." in Page(admin_client.get(first.links["Skip"], follow=True))
    assert "1 turn" in admin_client.get("/admin/observatory_app/turn/?flag=provider-error").text


def test_no_finding_is_not_claimed_for_turns_that_were_not_looked_through(api, admin_client):
    api.send(turn(1))
    assert "The turns have not been looked through yet." in visit(admin_client, f"{HOME}/findings/")
    findings(api)
    assert "No change is on record. Alerts" in visit(admin_client, f"{HOME}/findings/", state="changes")
    api.send(turn(2))
    assert "No finding is open. The newest turns have not" in visit(admin_client, f"{HOME}/")


def test_the_date_beside_a_reply_is_when_the_user_was_told(api, admin_client):
    api.send(echoes()[0], replying(2, "Hello.", {"KNOWLEDGE": STALE}, timestamp=START + times.DAY))

    assert f"Ana 1 2 {SAID[0]} 2026-05-28" in visit(admin_client, f"{HOME}/reach/", text=STALE)
