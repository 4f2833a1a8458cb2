import pytest

from tests.observatory_site.pages.support import HOME, Page, listed, visit
from tests.support.pages import every_page
from tests.support.turns import ENHANCED, START, entry, prompted, turn

TURNS = f"{HOME}/turns/"


def test_every_page_applies_a_filter_or_refuses_it_by_name(api, admin_client):
    api.send(prompted(1), prompted(2))

    for path in (each for each in every_page() if not each.startswith("/admin/")):
        answer = admin_client.get(f"{path}{'&' if '?' in path else '?'}tag=x")
        if path.partition("?")[0] == TURNS:
            assert "No turn matches." in Page(answer)
        else:
            assert "This page cannot be filtered by “tag”." in Page(answer, 400), path
    assert admin_client.get(f"{HOME}/users/?period=7d").status_code == 400
    assert admin_client.get(f"{HOME}/cost/?tag=").status_code == 200


def test_a_second_value_is_applied_or_refused(api, admin_client):
    thumb_down = [{"name": "feedback", "value": False}]
    api.send(turn(1, scores=thumb_down), turn(2, providerEntries=[entry("FAQ", error="down")]), turn(3))

    assert listed(visit(admin_client, TURNS, flag=["bad-score", "provider-error"])) == [2, 1]
    assert listed(visit(admin_client, TURNS, q="answer", words='"question 2"')) == [2]
    for name, values in (("tag", ["a", "b"]), ("since", [START, START + 1])):
        assert f"{name} must be given only once" in Page(admin_client.get(TURNS, {name: values}), 400)


def test_a_search_of_prompts_says_that_it_has_one_order(api, admin_client):
    api.send(prompted(1))

    assert "always lists the newest first" in visit(admin_client, TURNS, context="atlases", order="took")


@pytest.mark.parametrize("path", ["", "turns/", "providers/", "compare/", "cost/", "enhanced/"])
def test_the_one_control_keeps_its_preset_until_from_replaces_it(api, admin_client, path):
    api.send(prompted(1))
    address = f"{HOME}/{path}"
    page = visit(admin_client, address, period="7d")

    assert page.html.count('aria-label="Period"') == page.html.count('name="since"') == 1
    assert admin_client.get(address, page.forms[""]).url == f"{address}?period=7d"
    assert admin_client.get(address, page.forms[""] | {"since": START}).url == f"{address}?since={START}"


def test_another_period_keeps_the_rest_of_the_address_but_not_the_page(api, admin_client):
    api.send(prompted(1))

    page = visit(admin_client, f"{HOME}/providers/", order="name", page="2")

    assert page.links["7 days"] == "?order=name&period=7d"
    assert page.forms[""]["order"] == "name" and "page" not in page.forms[""]


def test_enhanced_entries_keep_to_the_period(api, admin_client):
    api.send(*(turn(number, providerEntries=[entry("MOOD", enhanced=ENHANCED)]) for number in (1, 2)))

    page = visit(admin_client, visit(admin_client, f"{HOME}/providers/", since=START + 2000).links["Enhanced entries"])

    assert "Question 2?" in page and "Question 1?" not in page
    assert "From must be before Until." in visit(admin_client, f"{HOME}/enhanced/", since=START, until=START)
