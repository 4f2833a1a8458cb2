import json

import pytest

from observatory_app.storage import shortlists
from observatory_site.demo import install_demo
from observatory_site.demo.ferry_script import WRONG_ANSWER
from observatory_site.demo.ids import DEMO_AGENT_ID
from tests.observatory_site.pages.support import HOME, Page, listed, visit
from tests.support.api import streamed
from tests.support.turns import BEN, OTHER_AGENT, prompted, turn, turn_id

TURNS = f"{HOME}/turns/"


@pytest.mark.release
@pytest.mark.parametrize("words", ["last ferry time", "leaves at 22:45. ", '"skerry island leaves" FERRY?'])
def test_the_demos_wrong_answer_is_found(db, admin_client, words):
    install_demo()

    page = visit(admin_client, "/search/", q=words, agent=DEMO_AGENT_ID)

    assert WRONG_ANSWER in visit(admin_client, "/search/", q=words)
    assert WRONG_ANSWER in page and "Closest" not in page
    assert f"/agents/{DEMO_AGENT_ID}/export/" in page.html


def test_every_word_is_marked_where_it_stands(api, admin_client):
    api.send(turn(1, questionText="Is Zoë's <boat> at the\n quay?", responseText="x " * 200 + "The QUAY is shut."))

    html = visit(admin_client, TURNS, q="quay at the zoe").html

    assert "Is <mark>Zoë</mark>&#x27;s &lt;boat&gt; <mark>at the quay</mark>?" in html
    assert "x <mark>The QUAY</mark> is shut." in html and "…" in html


def test_an_export_holds_what_the_page_lists(api, admin_client):
    api.send(turn(1, responseText="Red\nsails"), turn(2, responseText="Sails, red", status="failed"), turn(3))
    api.send(turn(4, responseText="red sails", status="silent"))

    page = visit(admin_client, TURNS, q="sails red ", status=["responded", "failed"], order="took")
    exported = streamed(admin_client.get(page.links["JSONL, whole, to import again"]))

    assert listed(page) == [2, 1]
    assert [json.loads(line)["interactionId"] for line in exported.splitlines()] == [turn_id(1), turn_id(2)]


@pytest.mark.parametrize("few", [1000, 1])
def test_without_a_full_match_the_closest_are_offered_as_such(api, admin_client, monkeypatch, few):
    monkeypatch.setattr(shortlists, "FEW", few)
    api.send(turn(1, responseText="The last ferry goes."), *(turn(n, responseText="A ferry.") for n in range(2, 40)))
    api.send(turn(40, responseText="The last ferry hour.", entityId=BEN))

    page = visit(admin_client, TURNS, q="last ferry hour tonight", until=turn(40)["timestamp"])

    assert "No turn has all these words." in page and "Closest matches Each has only some of the words." in page
    assert "The last ferry goes. without: hour, tonight" in page and listed(page)[0] == 1 and 40 not in listed(page)
    assert "Export" not in page and 'id="count"' not in page.html
    assert "Closest" not in visit(admin_client, TURNS, q="zeppelin tonight")


def test_a_passage_is_found_in_prompts_across_line_breaks(api, admin_client):
    api.send(prompted(1), prompted(2))

    for text in ("librarian. Shelf 2 ", '"LIBRARIAN.  shelf 2"'):
        assert listed(visit(admin_client, TURNS, context=text)) == [2]


def test_the_start_page_searches_every_agent(api, admin_client):
    api.send(turn(1, agentName="Juniper", responseText="A green scarf"), turn(2))
    api.of(OTHER_AGENT).send(turn(3, agentId=None, agentName="Maple", responseText="The scarf is green"))

    page = visit(admin_client, "/search/", q="green scarf")

    assert listed(page) == [3, 1] and "Maple: Ana" in page and "Juniper: Ana" in page
    assert f"/agents/{OTHER_AGENT}/turns/{turn_id(3)}/" in page.links.values()
    assert listed(visit(admin_client, "/search/", q="green scarf", agent=OTHER_AGENT)) == [3]
    assert "Closest matches" in visit(admin_client, "/search/", q="blue scarf")


def test_an_overlong_search_is_refused_by_name(api, admin_client):
    api.send(turn(1))
    api.of(OTHER_AGENT).send(turn(2, agentId=None))
    query, problem = {"q": "word " * 201}, "The search must have at most 1,000 characters"

    for path in (TURNS, "/search/", "/admin/observatory_app/turn/"):
        assert problem in visit(admin_client, path, **query)
    assert problem in Page(admin_client.get(f"{HOME}/users/", query), status=400)


@pytest.mark.parametrize("words", ["zoe", "muller", "MÜLLER zoe ", "Zoe\u0308"])
def test_users_and_rooms_are_found_without_their_accents(api, admin_client, words):
    api.send(turn(1, entityName="Zoë Müller", roomName="Chat with Zoë Müller"), turn(2, entityId=BEN, roomId=BEN))

    for kind in ("users", "rooms"):
        [found] = admin_client.get(f"{HOME}/{kind}/", {"q": words}).context["listed"]
        assert "Zoë Müller" in found.name


@pytest.mark.parametrize("address", ["turns/?stauts=failed", "cost/?user=ana", "review/?status=failed"])
def test_a_page_refuses_a_filter_that_it_does_not_know(api, admin_client, address):
    api.send(turn(1))

    assert admin_client.get(f"{TURNS.removesuffix('turns/')}{address}").status_code == 400
    assert admin_client.get(f"{TURNS}?utm_source=chat").status_code == 200
