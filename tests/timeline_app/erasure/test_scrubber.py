"""Whose words they are follows from who said them, in which room, and when. Ana is the one who is erased."""

import html
import json
import time

import pytest

from tests.support.api import data_of, streamed
from tests.support.pages import every_page
from tests.support.turns import ANA, BEN, PRIVATE, entry, prompted, turn, turn_id

HOURS = "What are your opening hours?"
SUMMER = "Summer hours are 8 to 8"


def hers(number, question="Hello there", name="Rosalind", **fields):
    return turn(number, entityName=name, questionText=question, **fields)


def his(number, text, **fields):
    return prompted(number, texts={"A": text}, **{"entityId": BEN, "entityName": "Kenji", **fields})


def erase(api, query=""):
    return data_of(api.delete(f"entities/{ANA}{query}"))


def text_of(api, number):
    stored = api.turn(number)
    text = stored["providerEntries"][0]["output"]["text"]
    assert text in stored["modelCalls"][0]["prompt"]
    return text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Rosalind: I am pregnant\nKenji: hi", "#: #\nKenji: hi"),
        ("12:30 (just now) **Rosalind**: a message we never held", "12:30 (just now) **#**: #"),
        ("Marlow: Morning.\nunknown: hi Marlow\nunknown: bye", "Marlow: Morning.\nunknown: #\nunknown: bye"),
        ("user: hi Marlow\nKenji: hi Marlow", "user: #\nKenji: hi Marlow"),
        ("congrats @rosalind! ROSALIND you rock", "congrats @#! # you rock"),
        ('"Rosalind" aka "Rosalind"; Priya and Rosalind are here', '"#" aka "#"; Priya and # are here'),
        ("She told me that I am pregnant with twins, wow", "She told me that #, wow"),
        (r'{"log": "Kenji: hi\nRosalind: I am pregnant\nKenji: oh"}', r'{"log": "Kenji: hi\n#: #\nKenji: oh"}'),
        ("Rosalinda and the rosalindine dye", "Rosalinda and the rosalindine dye"),
    ],
)
def test_in_her_room_her_name_and_her_messages_go(api, before, after):
    api.send(hers(1, "I am pregnant"), hers(2, "hi Marlow"), hers(3, "I am pregnant with twins"), his(4, before))

    erase(api)

    assert text_of(api, 4) == after.replace("#", "[erased]")


def test_a_short_message_goes_from_values_that_have_neither_her_id_nor_her_name(api):
    recent = entry("A", values={"recent": "unknown: morning Marlow\nMarlow: Good morning."})
    api.send(hers(1, "morning Marlow"), his(2, "", providerEntries=[recent]))

    erase(api)

    assert api.turn(2)["providerEntries"][0]["output"]["values"] == {
        "recent": "unknown: [erased]\nMarlow: Good morning."
    }


def test_a_name_of_three_letters_goes_also_from_before_she_spoke_where_her_id_is(api, admin_client):
    roster = f'"Wen" aka "Wen"\nID: {ANA}\n\nPriya and Wen are active here'
    api.send(his(1, roster), hers(2, name="Wen"), his(3, "Priya and Wen are active here"))

    erased = erase(api)

    assert "Wen" not in streamed(api.get("export"))
    assert api.numbers(q="Wen") == api.numbers(words="wen") == api.numbers(context="Wen") == []
    pages = every_page(turn=turn_id(3), user=BEN, provider="A")
    assert [path for path in pages if "Wen" in admin_client.get(path).text] == []
    assert (erased["scrubbedTurns"], erased["leftovers"]["name"]) == (2, {"turns": 0, "examples": []})


@pytest.mark.parametrize("order", [(1, 2), (2, 1)], ids=["after her", "before her"])
def test_the_same_question_from_someone_else_stays(api, order):
    history = f"Kenji: {HOURS}\nuser: {HOURS}"
    api.send(hers(order[0], HOURS), his(order[1], history, questionText=HOURS), his(3, f"Rosalind: {HOURS}\n{history}"))

    erase(api)

    assert (api.turn(order[1])["questionText"], text_of(api, order[1])) == (HOURS, history)
    assert text_of(api, 3) == f"[erased]: [erased]\n{history}"


def test_a_name_that_is_a_word_stays_in_other_rooms_before_she_came_and_in_lines_older_than_she_is(api):
    api.send(
        his(1, f"{SUMMER}\nWe sail all summer long", questionText="Summer timetable?"),
        hers(2, name="Summer"),
        his(3, "Summer: closed on Mondays\nAsk about Summer fares", roomId=PRIVATE),
        his(4, f"- {SUMMER}\nA lovely summer day\nthanks Summer!"),
    )

    left = erase(api)["leftovers"]["name"]

    assert api.turn(1)["questionText"] == "Summer timetable?"
    assert text_of(api, 3) == "Summer: closed on Mondays\nAsk about Summer fares"
    assert text_of(api, 4) == f"- {SUMMER}\nA lovely summer day\nthanks [erased]!"
    assert [each["interactionId"] for each in left["examples"]] == [turn_id(1), turn_id(3), turn_id(4)]


def test_the_operator_can_have_the_name_erased_from_all_rooms(api):
    api.send(his(1, "Ask Rosalind about it", roomId=PRIVATE), hers(2))

    assert erase(api, "?allRooms=true")["leftovers"]["name"]["turns"] == 0
    assert text_of(api, 1) == "Ask [erased] about it"


def test_her_lines_go_from_the_history_of_a_room_that_she_was_never_in(api):
    api.send(hers(1, "hi Marlow"), his(2, "unknown: hi Marlow\nRosalind: hi Marlow", roomId=PRIVATE))

    erase(api)

    assert text_of(api, 2) == "unknown: [erased]\n[erased]: [erased]"


def test_what_she_quoted_stays_with_its_author(api):
    fact, reply = "Returns are free for thirty days.", "The last ferry leaves at 22:45."
    later = f"{fact}\nMarlow: {reply}\nRosalind: {reply}"
    api.send(his(1, fact), hers(2, responseText=reply), hers(3, reply), hers(4, f"{fact}\nReally?"), his(5, later))

    erase(api)

    assert (text_of(api, 1), text_of(api, 5)) == (fact, f"{fact}\nMarlow: {reply}\n[erased]: [erased]")


def test_a_name_that_is_an_action_a_number_or_the_agents_own_harms_nothing_else(api):
    api.send(hers(1, name="Reply"), hers(2, name="42"), hers(3, name="Marlow", agentName="Marlow"))
    api.send(his(4, "Marlow: shelf 42"))

    erase(api)

    assert (api.turn(4)["actions"], text_of(api, 4)) == (["REPLY"], "Marlow: shelf 42")


@pytest.mark.parametrize("was_running", [False, True])
def test_a_turn_that_was_under_way_is_scrubbed_as_it_arrives(api, was_running):
    now = int(time.time() * 1000)
    late = his(2, f"[{ANA}] Rosalind: I am pregnant\n[{BEN}] Kenji: hi", timestamp=now - 1000)
    late["providerEntries"].append(entry("B", "Rosalind is here", values={"recent": "unknown: I am pregnant"}))
    api.send(hers(1, "I am pregnant"), *[late | {"status": "running"}] * was_running)
    erase(api)

    api.send(late | {"status": "responded"})

    stored = json.dumps(api.turn(2))
    assert [word for word in (ANA, "Rosalind", "pregnant", "Kenji: hi") if word in stored] == ["Kenji: hi"]


def test_once_she_has_come_back_she_is_recorded_in_other_turns_again(api):
    now = int(time.time() * 1000)
    api.send(hers(1))
    erase(api)

    api.send(hers(2, timestamp=now + 5000))
    api.send(his(3, f"[{ANA}] Rosalind: Hello there", timestamp=now + 6000))

    assert "Rosalind" in text_of(api, 3)


def test_a_message_escaped_for_html_goes_and_one_cut_short_is_counted_as_left(api):
    said = "I'm pregnant and haven't told my boss about it"
    api.send(hers(1, said), his(2, f"<m>{html.escape(said)}</m>"), his(3, f"{said[:40]}…"))

    assert erase(api)["leftovers"]["messages"]["turns"] == 1
    assert text_of(api, 2) == "<m>[erased]</m>"
