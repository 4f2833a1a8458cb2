import re

from tests.observatory_app.notice.test_comparisons import released
from tests.observatory_site.pages.support import HOME, Page, listed, visit
from tests.support.jobs import work_off
from tests.support.replies import replying
from tests.support.turns import LOBBY, PRIVATE, entry, prompted

COMPARE = f"{HOME}/compare/"


def test_the_page_opens_on_the_last_two_releases_and_leads_to_their_turns(api, admin_client):
    api.send(prompted(0, metadata={"release": "0.9"}), *released())

    page = visit(admin_client, visit(admin_client, f"{HOME}/").links["Compare releases or models"])

    assert "Compared with 1.3, 1.4 fails more often (50% against 0%)" in page
    assert "Failed or timed out higher 0% 0% to 11% 50% 33% to 67%" in page
    assert "RULES Refunds take five days. Refunds are never given." in page
    assert len(listed(visit(admin_client, page.links["50%"]))) == 15
    by_model = visit(admin_client, COMPARE, by="model", a="tiny", b="huge")
    assert "huge has no turns" in by_model and "One of them has no prompt." in by_model
    assert len(listed(visit(admin_client, by_model.links["61"]))) == 50


def test_the_switch_narrows_a_comparison_unless_it_is_of_environments(api, admin_client):
    places = [("live", "paid"), ("live", "free"), ("staging", "free")]
    api.send(*(prompted(at, metadata={"environment": name, "plan": plan}) for at, (name, plan) in enumerate(places)))
    admin_client.post(f"{HOME}/environment/", {"chosen": "environment=live"})

    page = visit(admin_client, COMPARE)
    assert "Send a turn's release as metadata.release." in page
    assert "free has 1 turn in" in visit(admin_client, COMPARE + page.links["plan"])
    assert "live has 2 turns in 1 conversation, and staging has 1" in visit(
        admin_client, COMPARE + page.links["environment"]
    )
    assert "by must be model, room or metadata.KEY" in Page(admin_client.get(COMPARE, {"by": "user"}), 400)


def test_no_environment_is_a_side_and_a_tool_step_leads_to_its_turns(api, admin_client):
    api.send(prompted(1, metadata={"environment": "live"}), prompted(2))
    api.send(prompted(3, providerEntries=[entry("search", kind="tool")]))
    by, sentence = "metadata.environment", "no environment has 2 turns in 1 conversation, and live has 1 turn"

    page = visit(admin_client, COMPARE, by=by)

    assert sentence in page and sentence in visit(admin_client, COMPARE, by=by, b="live")
    assert len(listed(visit(admin_client, page.links["2"]))) == 2
    assert len(listed(visit(admin_client, page.links["50%"]))) == 1
    assert sentence in api.data("compare", by=by, a="", b="live")["summary"]
    assert api.get("compare", by=by, b="live").status_code == 400


def test_two_rooms_are_compared(api, admin_client):
    texts, rooms = {"PETS": "Dogs are welcome here.", "CARS": "Parking costs 6 euros."}, {"a": LOBBY, "b": PRIVATE}
    api.send(replying(1, texts["PETS"], texts), replying(2, texts["CARS"], texts, roomId=PRIVATE, roomName="Yard"))
    address = f"{COMPARE}?by=room&a={LOBBY}&b={PRIVATE}"
    assert "Choose two" in visit(admin_client, visit(admin_client, f"{HOME}/providers/").links["Compare two rooms"])
    assert "0 of 1; 0 of 1." in visit(admin_client, address)
    work_off()

    page = visit(admin_client, COMPARE, by="room", **rooms)

    assert "Yard 1 reply sampled, with 1 sourced sentence" in page
    assert re.search(r"PETS \d+% 100% \d+% 0%", page.text) and re.search(r"CARS \d+% 0% \d+% 100%", page.text)
    assert admin_client.get(address, headers={"X-Results-Only": "1"}).text == ""
    assert "period must be" in visit(admin_client, COMPARE, period="x")


def test_an_estimated_cost_and_sampled_times_are_called_so(api, admin_client, monkeypatch):
    call = {"prompt": "Hello.", "response": "Hi.", "model": "gpt-4o"}
    api.send(*(prompted(n, metadata={"release": f"1.{n % 2}"}) | {"modelCalls": [call]} for n in range(4)))
    monkeypatch.setattr("observatory_site.pages.notice.cost.TIMED_BY_USER", 1)

    assert "Some of it is estimated." in visit(admin_client, COMPARE)
    assert "from a sample of about 1 turns" in visit(admin_client, f"{HOME}/cost/", by="user")
