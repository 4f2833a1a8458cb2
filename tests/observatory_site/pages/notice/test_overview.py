import re
from html import unescape

import pytest

from observatory_app.models import Agent
from observatory_app.text import times
from observatory_site.pages.notice import overview
from observatory_site.pages.upkeep.disk import DiskOutlook
from tests.observatory_site.pages.support import HOME, Page, listed, reader_client, visit
from tests.support.jobs import work_off
from tests.support.turns import ANA, OTHER_AGENT, prompted, turn, turn_id

MEGABYTE = 2**20


def test_a_wrong_password_is_explained(db, client):
    page = Page(client.post("/login/", {"username": "nobody", "password": "wrong"}))

    assert "Please enter a correct username and password." in page
    assert "To set a new one, run observatory changepassword admin." in page


def test_a_missing_page_leads_back_to_the_start(db, admin_client):
    page = Page(admin_client.get("/nowhere/"), status=404)

    assert "Not found There is no such page." in page
    assert page.links["Go to the start page"] == "/"


def test_the_api_docs_load_the_schema(db, client):
    assert 'data-schema="/api/schema"' in visit(client, "/api/docs").html


def test_an_empty_server_explains_how_to_connect_an_agent(db, admin_client):
    start = visit(admin_client, "/")
    with_key = Page(admin_client.post("/connect/", follow=True))

    assert "No agent has written yet. Connect one:" in start and "OBSERVATORY_API_KEY=your-key" in start
    assert "or one limited to an agent or scope" in start.links
    assert "Copy it now: only its hash is stored." in with_key and "export OBSERVATORY_API_KEY=obs_" in with_key


def test_a_reader_is_told_to_ask_for_a_key_and_gets_no_admin_links(db):
    page = visit(reader_client(), "/connect/")

    assert "Ask an administrator for a key; your account may not make one." in page
    assert "reader Log out" in page and "Admin" not in page.links


def test_the_start_page_lists_each_agents_turns_failures_and_drops(api, admin_client):
    api.send(turn(1, agentName="Juniper"), turn(2, status="failed", timestamp=times.now()), dropped=7)
    assert "every agent" not in visit(admin_client, "/")
    api.of(OTHER_AGENT).send(turn(3, agentId=None, agentName="Sample"))
    Agent.objects.filter(uuid=OTHER_AGENT).update(is_demo=True)

    page = visit(admin_client, "/")

    assert "Agent every agent Juniper Sample Search" in page
    assert "Sample demo data just now" in page and " 1 0 0 0 0 Juniper" in page
    assert " 2 1 1 ✕ 1 ! 7 " in page
    assert "Sample demo data Overview" in visit(admin_client, f"/agents/{OTHER_AGENT}/")


@pytest.mark.parametrize(
    ("disk", "words"),
    [
        (DiskOutlook(MEGABYTE), "The store takes 1.0 MB."),
        (DiskOutlook(MEGABYTE, 2048 * MEGABYTE), "The store takes 1.0 MB, and 2.0 GB is free."),
        (DiskOutlook(MEGABYTE, 5 * MEGABYTE), "The disk is filling up. 5.0 MB is free. Set an age limit"),
        (DiskOutlook(MEGABYTE, 2048 * MEGABYTE, 9), "2.0 GB is free, enough for about 9 days at the last day's rate."),
    ],
    ids=["unknown", "roomy", "small", "filling"],
)
def test_the_start_page_says_how_full_the_disk_is(api, admin_client, monkeypatch, disk, words):
    monkeypatch.setattr(overview, "disk_outlook", lambda **_: disk)
    api.send(turn(1))

    assert words in visit(admin_client, "/")


def test_the_overview_counts_turns_and_lists_failures_and_silences(api, admin_client):
    api.send(prompted(1), turn(2, status="failed", error="No route"), turn(3, status="silent", thought="Not for me."))

    page = visit(admin_client, f"{HOME}/")

    assert "Turns 3 Failed or timed out 1 Silent 1" in page
    assert "Question 2? ✕ failed 2026-05-28 20:26:42 · No route" in page
    assert "Question 3? – silent 2026-05-28 20:26:43 · Not for me." in page
    assert "CHARACTER 37% 7" in page
    assert 'class="solid"' in page.html and 'fill="url(#failed)"' in page.html


def test_a_period_without_turns_says_so(api, admin_client):
    api.send(prompted(1))

    page = visit(admin_client, f"{HOME}/", since="2026-06-01T00:00")

    assert "2026-06-01 to now" in page
    assert "Nothing in this period." in page and "No provider ran in this period." in page
    assert page.text.count("Recent ") == 0


def test_the_overview_says_what_is_kept_and_for_how_long(api, admin_client, settings):
    api.send(prompted(1))

    page = visit(admin_client, f"{HOME}/")
    assert "Turns, with their prompts 1, back to 2026-05-28 20:26:41. There is no age limit." in page
    assert "Provider entries 2, back to 2026-05-28 20:26:41. Past 1,000, the oldest lose their text" in page
    assert "Change the limits" in page.links

    settings.OBSERVATORY_MAX_AGE_DAYS, settings.OBSERVATORY_MAX_ENTRIES = 30, 0
    page = visit(admin_client, f"{HOME}/")
    assert "They go after 30 days, unless they are pinned." in page and "There is no limit." in page


def test_an_agent_whose_turns_are_all_gone_still_has_its_pages(api, admin_client):
    api.send(prompted(1))
    admin_client.post(f"{HOME}/users/{ANA}/erase/")
    work_off()

    overview_page = visit(admin_client, f"{HOME}/")

    assert "Turns, with their prompts 0. There is" in overview_page and "Provider entries 0. Past" in overview_page
    assert "No turns are kept." in visit(admin_client, f"{HOME}/turns/")
    assert "No user is on record." in visit(admin_client, f"{HOME}/users/")
    assert "No provider ran in this period." in visit(admin_client, f"{HOME}/providers/")
    assert "may have been pruned or erased" in Page(admin_client.get(f"{HOME}/turns/{turn_id(1)}/"), status=404)


def test_each_tile_and_chart_block_leads_to_the_turns_that_it_counts(api, admin_client):
    now = times.now()
    statuses = ["responded", "responded", "failed", "timeout", "silent", "silent", "silent"]
    api.send(*(prompted(n, status=s, timestamp=now - n * 2 * times.HOUR) for n, s in enumerate(statuses, 1)))
    api.send(turn(8, status="running", timestamp=now - 2 * times.HOUR), turn(9, status="failed"))

    html = visit(admin_client, f"{HOME}/", period="24h").html

    def behind(address):
        return listed(visit(admin_client, unescape(address)))

    tiles = dict(re.findall(r'<dt>([^<]*)</dt>\s*<dd[^>]*><a href="([^"]*)"', html))
    assert sorted(behind(tiles["Failed or timed out"])) == [3, 4, 8] and behind(tiles["Silent"]) == [5, 6, 7]
    assert len(behind(tiles["Turns"])) == 8 and behind(tiles["Prompt tokens a turn (estimate)"])[-1] == 8
    blocks = re.findall(r'<a href="([^"]*)" tabindex="-1">\s*<title>[^<]*: (\d+) \w+</title>', html)
    assert len(blocks) == 8 and all(len(behind(address)) == int(count) for address, count in blocks)
