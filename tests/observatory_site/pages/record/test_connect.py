import html
import json
import re
import subprocess
from urllib.parse import urlsplit

import pytest

from observatory_app.models import ApiKey, Turn
from observatory_app.text.ids import parse_sender_id
from tests.observatory_site.pages.support import Page, visit
from tests.support.turns import OTHER_AGENT, turn, turn_id

WAITING = "Waiting for a new agent's first turn"
FIRST_TURN = f"/agents/{OTHER_AGENT}/turns/{turn_id(7)}/"


def poll(client, page):
    return Page(client.get(re.search(r'data-poll="([^"]*)"', page.html)[1]))


def connect_wren(api):
    api.of(OTHER_AGENT).send(*(turn(number, agentId=None, agentName="<b>Wren</b>") for number in (7, 8)))


def test_every_way_has_the_key_and_the_public_address(db, admin_client, settings):
    settings.OBSERVATORY_PUBLIC_URL = urlsplit("https://watch.example")
    page = Page(admin_client.post("/connect/", follow=True))
    key = re.search(r"obs_\w+", page.text)[0]

    ways = page.html.split('<details class="way"')[1:]

    assert len(ways) == 16 and "your-key" not in page
    assert [way for way in ways if key not in way or "https://watch.example" not in way] == []


def test_it_waits_past_a_known_agents_turns_for_a_new_agents_first(api, admin_client):
    api.send(turn(1))
    page = visit(admin_client, "/connect/")
    api.send(turn(2))
    assert WAITING in page and WAITING in poll(admin_client, page)

    connect_wren(api)

    arrived = poll(admin_client, page)
    assert arrived.text == "<b>Wren</b> is connected. Open its first turn"
    assert arrived.links["Open its first turn"] == FIRST_TURN
    assert WAITING in visit(admin_client, "/connect/")


def test_a_reload_keeps_the_key_and_the_link(api, admin_client):
    api.send(turn(1))
    address = visit(admin_client, "/").links["Connect an agent"]
    form = Page(admin_client.get(address)).forms["/connect/"]
    key = re.search(r"obs_\w+", admin_client.post("/connect/", form, follow=True).text)[0]
    connect_wren(api)

    before_key, with_key = Page(admin_client.get(address)), Page(admin_client.post("/connect/", form, follow=True))

    assert before_key.links["Open its first turn"] == with_key.links["Open its first turn"] == FIRST_TURN
    assert key in with_key and ApiKey.objects.filter(name__startswith="Made by").count() == 1


def test_the_snippets_name_an_agent_that_is_new_and_keep_to_it(api, admin_client):
    api.of(parse_sender_id("my-agent")).send(turn(1, agentId=None))
    address = visit(admin_client, "/").links["Connect an agent"]
    api.of(parse_sender_id("my-agent-2")).send(turn(2, agentId=None))

    assert "OTEL_SERVICE_NAME=my-agent-2 " in Page(admin_client.get(address))
    assert "OTEL_SERVICE_NAME=my-agent-3 " in visit(admin_client, "/connect/")


@pytest.mark.parametrize("after", ["", "x", "9" * 40, "9" * 5000, "\0"], ids=range(5))
def test_an_odd_address_only_starts_the_wait_again(api, admin_client, after):
    api.send(turn(1))

    assert WAITING in visit(admin_client, "/connect/", after=after)


def test_each_run_of_the_curl_snippet_sends_a_turn_of_its_own(api, admin_client):
    snippet = html.unescape(
        re.search(r'id="first-turn"[^>]*>(.*?)</pre>', visit(admin_client, "/connect/").html, re.S)[1]
    )
    script = f'curl() {{ printf %s "$5"; }}\n{snippet}'

    for _ in range(2):
        body = subprocess.run(["sh", "-ec", script], check=True, capture_output=True).stdout
        api.of(parse_sender_id("my-agent")).send(*json.loads(body)["turns"])

    assert Turn.objects.count() == 2
