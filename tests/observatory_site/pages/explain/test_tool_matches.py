from uuid import uuid4

import pytest

from observatory_app.models import Agent
from tests.observatory_site.pages.support import HOME, listed, visit
from tests.support.turns import turn

TURNS = f"{HOME}/turns/"


@pytest.fixture(autouse=True)
def mailed(api):
    mail = {"name": "send_mail", "arguments": {"to": "kim@far.example", "body": "The <b>ferry</b> is late."}}
    call = {"messages": ["Hi"], "response": "Writing to the harbour.", "toolCalls": [mail]}
    api.send(turn(1, questionText="Is the ferry late?", modelCalls=[call]), turn(2))


def test_a_row_shows_each_text_that_matched(admin_client):
    page = visit(admin_client, TURNS, q="kim@far.example harbour")

    assert listed(page) == [1]
    assert "Passed to send_mail: kim@far.example" in page and "Beside a tool call: Writing to the harbour." in page


def test_a_value_is_marked_and_escaped(admin_client):
    html = admin_client.get(TURNS, {"q": "<b>ferry"}).content.decode()

    assert "The <mark>&lt;b&gt;ferry</mark>&lt;/b&gt; is late." in html


def test_a_row_that_shows_the_words_anyway_has_no_more(admin_client):
    assert "Passed to" not in visit(admin_client, TURNS, q="ferry")


def test_a_closest_match_shows_it_too(admin_client):
    page = visit(admin_client, TURNS, q="kim@far.example winter")

    assert "Passed to send_mail: kim@far.example" in page and "without: winter" in page


def test_the_search_of_every_agent_and_the_admin_find_it(api, admin_client):
    Agent.objects.create(uuid=uuid4())

    assert "Passed to send_mail: kim@far.example" in visit(admin_client, "/search/", q="kim@far")
    found = admin_client.get("/admin/observatory_app/turn/", {"q": "kim@far"}).context["cl"].result_list
    assert [each.question_text for each in found] == ["Is the ferry late?"]
