from observatory_app.search import prompts
from observatory_site.pages import turn_list
from tests.observatory_site.pages.support import HOME, Page, reader_client, turn_path, visit
from tests.support.turns import ENHANCED, entry, prompted, turn

TURNS = f"{HOME}/turns/"


def test_a_search_without_a_match_offers_to_look_in_the_prompts(api, admin_client):
    api.send(prompted(1), prompted(2))

    page = visit(admin_client, TURNS, q="Shelf 2 holds", status="responded")

    assert "No turn matches." in page
    link = page.links["Look for it in the prompts instead"]
    assert link == "?status=responded&context=Shelf+2+holds"
    in_prompts = visit(admin_client, TURNS + link)
    assert "Question 2?" in in_prompts and "Question 1?" not in in_prompts
    assert "Look for it" not in visit(admin_client, TURNS, q="nothing", context="atlases")


def test_a_menu_can_offer_a_name_that_is_also_a_method_of_dicts(api, admin_client):
    api.send(turn(1, actions=["items"], providerEntries=[entry("items", enhanced=ENHANCED)]))

    assert "Action any items Provider that ran any items" in visit(admin_client, TURNS, action="items")
    assert "Provider any items" in visit(admin_client, f"{HOME}/enhanced/")


def test_a_row_says_who_asked_where_and_how_it_ended(api, admin_client):
    api.send(
        turn(1, roomName="#lobby", durationMs=1500),
        turn(2, entityId=None, entityName=None, roomId=None, responseText="", status="failed", error="Out of tokens"),
    )
    admin_client.post(f"{turn_path(1)}review/", {"rating": "good"})

    page = visit(admin_client, TURNS)

    assert "Ana in #lobby Question 1? Answer 1. ✓ responded rated good REPLY 1.5 s" in page
    assert "Unknown user Question 2? Out of tokens Thought: Thought 2. ✕ failed" in page


def test_a_thought_is_shown_beside_a_reply_only_if_it_matches_the_search(api, admin_client):
    api.send(turn(1, thought="Perhaps the atlas."))

    assert "Thought: Perhaps the atlas." in visit(admin_client, TURNS, q="ATLAS")
    assert "Perhaps" not in visit(admin_client, TURNS, q="Answer")


def test_older_turns_are_on_the_next_page(api, admin_client, monkeypatch):
    monkeypatch.setattr(turn_list, "_PAGE", 1)
    api.send(turn(1), turn(2))

    first = visit(admin_client, TURNS)
    second = visit(admin_client, TURNS + first.links["Older"])

    assert "Question 2?" in first and "Newest" not in first.links
    assert "Question 1?" in second and "Older" not in second.links
    assert "Question 2?" in visit(admin_client, second.links["Newest"])


def test_a_search_of_prompts_says_how_far_back_it_read(api, admin_client, monkeypatch):
    monkeypatch.setattr(prompts, "TURNS_PER_REQUEST", 2)
    api.send(prompted(1), prompted(2), prompted(3))

    first = visit(admin_client, TURNS, context="Shelf 1")
    second = visit(admin_client, TURNS + first.links["Go on searching older turns"])

    assert "Read the prompts of 2 turns, back to 2026-05-28 20:26:42. There are older ones. No match so far." in first
    assert "Read the prompts of 1 turn, back to 2026-05-28 20:26:41. There are no older ones." in second
    assert "Question 1?" in second
    nothing_to_read = visit(admin_client, TURNS, context="Shelf", status="failed")
    assert "Read the prompts of 0 turns. There are no older ones. No turn matches." in nothing_to_read


def test_a_bad_filter_is_explained_instead_of_listing_turns(api, admin_client):
    api.send(turn(1))

    page = visit(admin_client, TURNS, q="Question", since="soon")

    assert "since must be" in page and "Question 1?" not in page
    assert page.links["Clear"] == TURNS


def test_a_refresh_gets_the_results_alone(api, admin_client):
    api.send(turn(1))

    results = Page(admin_client.get(TURNS, headers={"X-Results-Only": "1"}))

    assert results.text.startswith("Time and place") and "Question 1?" in results


def test_only_an_operator_who_may_export_is_offered_it(api, admin_client):
    api.send(turn(1))

    links = visit(admin_client, TURNS, status="responded").links

    assert links["CSV, for a spreadsheet"] == f"{HOME}/export/?status=responded&as=csv"
    assert "Export" not in visit(reader_client(), TURNS)
