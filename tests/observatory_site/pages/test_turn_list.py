from tests.observatory_site.pages.support import HOME, visit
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
