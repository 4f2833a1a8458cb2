import re

from observatory_site.pages.explain import conversations
from tests.observatory_site.pages.support import HOME, reader_client, turn_path, visit
from tests.support.turns import ANA, BEN, LOBBY, PRIVATE, START, prompted, turn

USERS = f"{HOME}/users/"
ANAS_PAGE = f"{USERS}{ANA}/"
ERASE_ANA = f"{ANAS_PAGE}erase/"


def test_users_are_listed_a_page_at_a_time(api, admin_client, monkeypatch):
    monkeypatch.setattr(conversations, "_ROWS_A_PAGE", 1)
    api.send(turn(1), turn(2, entityId=BEN, entityName=None))

    first = visit(admin_client, USERS)
    second = visit(admin_client, USERS + first.links["Next"])

    assert first.links["user bbbbbbbb"] == f"{USERS}{BEN}/" and "1 to 1 of 2" in first
    assert second.links["Ana"] == ANAS_PAGE and second.links["Previous"] == "?page=1"
    assert "No user matches." in visit(admin_client, USERS, q="Carla")


def test_a_users_conversation_shows_each_turn_and_the_statistics(api, admin_client):
    api.send(
        prompted(1, actions=["REPLY", "SEARCH"], providers=["WALLET"], roomName="#lobby"),
        turn(2, responseText="", status="failed", error="No route", actions=[], roomId=None, roomName="a call"),
    )
    admin_client.post(f"{turn_path(1)}review/", {"rating": "bad"})

    page = visit(admin_client, ANAS_PAGE)

    assert "Ana 2 turns, from 2026-05-28 20:26:41 to 2026-05-28 20:26:42" in page
    assert "· #lobby rated bad Question 1? Answer 1. Thought 1. REPLY → SEARCH · Explain" in page
    assert "· a call ✕ failed Question 2? The turn failed before a reply. No route Thought 2. Explain" in page
    assert "Commonest action sequences REPLY → SEARCH 1" in page and "WALLET 1 0 CHARACTER 0 1" in page
    assert page.links["Erase this user…"] == ERASE_ANA
    assert "Erase this user" not in visit(reader_client(), ANAS_PAGE)


def test_a_room_without_a_name_goes_by_its_id_and_says_who_spoke(api, admin_client):
    api.send(turn(1, actions=[]))

    page = visit(admin_client, f"{HOME}/rooms/{LOBBY}/")

    assert "Room cccccccc 1 turn," in page and page.links["Ana"] == ANAS_PAGE
    assert "Commonest actions turns None." in page


def test_a_long_conversation_opens_on_its_latest_turns(api, admin_client, monkeypatch):
    monkeypatch.setattr(conversations, "_TURNS_A_PAGE", 5)
    api.send(*(turn(number) for number in range(1, 7)))

    latest = visit(admin_client, ANAS_PAGE)
    earlier = visit(admin_client, ANAS_PAGE + latest.links["Earlier turns"])

    assert "Question 1?" not in latest and latest.links["Jump to the latest"] == "#latest"
    assert "Question 1?" in earlier and earlier.links["Latest"] == f"{ANAS_PAGE}#latest"


def test_a_long_conversation_can_be_read_from_its_first_turn_on(api, admin_client, monkeypatch):
    monkeypatch.setattr(conversations, "_TURNS_A_PAGE", 2)
    api.send(*(turn(number, timestamp=START) for number in range(1, 6)))

    def follow(page, link):
        return visit(admin_client, ANAS_PAGE + page.links[link])

    first = follow(visit(admin_client, ANAS_PAGE), "First")
    second = follow(first, "Later turns")
    third = follow(second, "Later turns")

    shown = [re.findall(r"Question (\d)", page.text) for page in (first, second, third, follow(third, "Earlier turns"))]
    assert shown == [["1", "2"], ["3", "4"], ["5"], ["3", "4"]]
    assert not {"First", "Earlier turns"} & first.links.keys() and not {"Later turns", "Latest"} & third.links.keys()
    assert "No more turns." in visit(admin_client, ANAS_PAGE, cursor="MS4x")


def test_a_cut_message_can_be_opened_in_the_conversation(api, admin_client):
    long = {name: "word " * 700 + f"end of {name}" for name in ("questionText", "thought", "responseText", "error")}
    api.send(turn(1, **long), turn(2, responseText="", error=long["error"]))

    page = visit(admin_client, ANAS_PAGE)

    assert page.text.count("Show all 3,5") == 4 and all(f"end of {name}" in page for name in long)


def test_a_user_is_found_by_the_senders_own_id(api, admin_client):
    api.send(turn(1, entityId="U-17"), turn(2, entityId=BEN, entityName="Ben"))

    found = visit(admin_client, USERS, q="U-17")

    assert "Ana" in found.links and "Ben" not in found.links


def test_a_chat_agents_conversation_claims_and_repeats_nothing_needless(api, admin_client):
    nobody = {"entityId": None, "entityName": None, "thought": None}
    reply = "- **Fare:** <b>9</b>, or 2 ** 3"
    api.send(turn(1, **nobody, responseText=reply, actions=[*["find"] * 3, "book"]), turn(2, **nobody, responseText=""))

    page = visit(admin_client, f"{HOME}/rooms/{LOBBY}/")

    assert "<b>9</b>, or 2 ** 3 find ×3 → book · Explain" in page
    assert '<span class="bold">Fare:</span>' in page.html and "Requested" not in page
    assert "Question 2? No reply was recorded." in page and "find ×3 → book 1" in page


def test_rooms_and_users_of_one_name_are_told_apart_wherever_they_are_named(api, admin_client):
    twin = LOBBY[:-4] + "0a0b"
    api.send(turn(1, roomName="general"), turn(2, roomId=twin, roomName="general", entityId=BEN, entityName="Ana"))
    api.send(turn(3, roomId=PRIVATE, roomName="billing"))

    for path in (f"{HOME}/rooms/", f"{HOME}/turns/", f"{HOME}/compare/?by=room"):
        page = visit(admin_client, path)
        assert f"general (…{LOBBY[-8:]})" in page and f"general (…{twin[-8:]})" in page and "billing (" not in page
    assert f"Ana (…{BEN[-8:]}) in general (…{twin[-8:]})" in visit(admin_client, turn_path(2))
    assert f"<h1>general (…{twin[-8:]})</h1>" in visit(admin_client, f"{HOME}/rooms/{twin}/").html
