"""Whose words they are follows from who said them, in which room, and when. Ana is the one who is erased."""

import html
import json
import time

import pytest

from tests.support.api import data_of, streamed
from tests.support.pages import every_page
from tests.support.turns import AGENT, ANA, BEN, PRIVATE, entry, prompted, turn, turn_id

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
        ("Rosalind: hi Marlow. Noah: mine came", "#: #. Noah: mine came"),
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


def test_a_message_goes_that_is_escaped_or_cut_short_but_not_another_that_begins_alike(api):
    said = "I'm pregnant and haven't told my manager about it"
    quotes = [f"<m>{html.escape(said)}</m>", f"{said[:40]}…", f'"{said[:36]}"', f"{said[:32]} mother"]
    api.send(hers(1, said), *(his(number, quote) for number, quote in enumerate(quotes, 2)))

    assert erase(api)["leftovers"]["messages"]["turns"] == 1
    assert [text_of(api, n) for n in (2, 3, 4, 5)] == ["<m>[erased]</m>", "[erased]…", '"[erased]"', quotes[3]]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "Priya Raman",
            "Sorry to hear that, Priya\nPoor Priya! thanks priya",
            "Sorry to hear that, #\nPoor #! thanks #",
        ),
        ("Priya Raman", "Dear Ms Raman, Priya Raman's parcel", "Dear Ms #, #'s parcel"),
        ("Priya Raman", "@PriyaRaman, priya.raman@mail.example", "@#, #@mail.example"),
        ("Priya Raman", "Priya: a message we never held", "#: #"),
        ("Priya Raman", "We met Anil Raman and Priyanka", None),
        ("Priya Raman", "Dear Priya Your order left. Help For Priya Today", "Dear # Your order left. Help For # Today"),
        ("Raman, Dr. Priya", "Priya saw Dr. Oz", "# saw Dr. Oz"),
        ("Will Green", "Will you wait? I will. Green tea is green. It is in Green Park", None),
        ("Will Green", "Thanks, Will. Will is right, Mr Green", "Thanks, #. # is right, Mr #"),
        ("Zoë van Dijk", "Zo&euml; took the van", "# took the van"),
        ("Иван Петров", "Спасибо, Иван!", "Спасибо, #!"),
    ],
)
def test_each_part_of_her_name_goes_where_it_means_her(api, name, before, after):
    api.send(hers(1, name=name), his(2, before))

    erase(api)

    assert text_of(api, 2) == (after or before).replace("#", "[erased]")


def test_her_first_name_goes_from_her_rooms_name_and_stays_in_a_namesakes_room(api, admin_client):
    kind = "Sorry to hear that, Priya"
    api.send(his(1, kind, entityName="Priya Shah", roomId=PRIVATE))
    api.send(his(2, "Hi", roomName="Help for Priya"), hers(3, name="Priya Raman", roomName="Help for Priya"))
    api.send(his(4, kind, roomName="Help for Priya"))

    erase(api)

    assert [text_of(api, 1), text_of(api, 4)] == [kind, "Sorry to hear that, [erased]"]
    assert "Priya" not in admin_client.get(f"/agents/{AGENT}/rooms/").text + api.turn(2)["roomName"]


def test_her_first_name_goes_before_a_capital_unless_that_makes_another_users_name(api):
    room = {"roomName": "Priya Support Ticket"}
    api.send(hers(1, name="Priya Raman", **room), his(2, "Priya Shah asked Priya Monday", **room))
    api.send(turn(3, entityId="shah", entityName="Priya Shah", roomId=PRIVATE))

    erase(api)

    assert (text_of(api, 2), api.turn(2)["roomName"]) == ("Priya Shah asked [erased] Monday", "[erased] Support Ticket")


def test_a_first_name_stays_that_another_user_of_the_room_has_even_if_they_speak_later(api):
    api.send(hers(1, name="Priya Raman"), his(2, "Priya Raman is here. Hi Priya!"))
    api.send(turn(3, entityId="shah", entityName="Priya Shah"))

    erase(api)

    assert (text_of(api, 2), api.turn(3)["entityName"]) == ("[erased] is here. Hi Priya!", "Priya Shah")


def test_what_others_say_to_her_stays_without_her_name(api):
    asked, answered = "Ines: did you get your parcel? Mine is lost", "Ines: yours left on Monday"
    api.send(hers(1, name="Ines"), his(2, asked, entityName="Olga", questionText=asked, responseText=answered))
    api.send(his(3, f"{asked}\n{answered}\nOlga: {asked}\nInes: never held", entityId="noah"))

    erase(api)

    asked, answered = (each.replace("Ines", "[erased]") for each in (asked, answered))
    assert (api.turn(2)["questionText"], api.turn(2)["responseText"]) == (asked, answered)
    assert text_of(api, 3) == f"{asked}\n{answered}\nOlga: {asked}\n[erased]: [erased]"


@pytest.mark.parametrize("question", ["Ines: ok", "> Ines: never held\nReally?", "Ines: never held\nKenji: oh"])
def test_a_question_that_quotes_her_loses_her_words(api, question):
    api.send(hers(1, "ok", name="Ines"), his(2, "A", questionText=question))

    erase(api)

    assert "[erased]: [erased]" in api.turn(2)["questionText"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ines: never held | Noah: mine is late", "#: # | Noah: mine is late"),
        ("Noah: hi | Ines: never held | Olga Berg: bye | Ines: ok", "Noah: hi | #: # | Olga Berg: bye | #: #"),
        ("Ines: never held; Kenji: hi. Ines: ok Assistant: Good", "#: #; Kenji: hi. #: # Assistant: Good"),
        ("Kenji: hi; Ines: never held; Kenji: oh", "Kenji: hi; #: #; Kenji: oh"),
        ("History: Ines: never held | Noah: hi", "History: #: # | Noah: hi"),
        ("Kenji: Ines: are you there? | Noah: hi", "Kenji: #: are you there? | Noah: hi"),
        ('["Ines: never held", "Noah: hi", "Ines: nor this"]', '["#: #", "Noah: hi", "#: #"]'),
        ("<li>Ines: never held</li><li>Noah: hi</li>", "<li>#: #</li><li>Noah: hi</li>"),
        ("Kenji: tell Ines: it came | Noah: hi", "Kenji: tell #: it came | Noah: hi"),
        ("Note for Ines: the door code changed", "Note for #: the door code changed"),
        ("user: ok | Noah: ok", "user: # | Noah: ok"),
        ("Ines: my list | eggs: 2 | Noah: hi", "#: # | Noah: hi"),
        ("Ines: never held, note: it hurts | a lot", "#: #"),
        ("| parcel | ok |", "| parcel | ok |"),
        (f"[{ANA}] Ines: never held | Noah: hi", "[#] # | Noah: hi"),
    ],
)
def test_in_a_history_on_one_line_only_her_speeches_go(api, before, after):
    api.send(hers(1, "ok", name="Ines"), hers(2, "my list | eggs: 2", name="Ines"), his(3, before))

    erase(api)

    assert text_of(api, 3) == after.replace("#", "[erased]")


def test_in_elizas_prompts_all_her_names_go_and_the_others_lines_stay(api):
    def prompt(her, name, handle, first, said):
        entities = [
            {"id": her, "name": name, "names": [name, handle], "data": json.dumps({"discord": {"userName": handle}})},
            {"id": BEN, "name": "Kenji Sato", "names": ["Kenji Sato"]},
        ]
        speech = f"{name}: {said}" if her == ANA else said
        return (
            f'# People in the Room\n"{name}" aka "{handle}"\nID: {her}\n\n"Kenji Sato"\nID: {BEN}\n\n'
            f"{json.dumps(entities, separators=(',', ':'))}\n\n"
            f"Name: {name} (@{handle} EntityID:{her})\nDate: just now\nText:\n{said}\n\n"
            f"03:48 (just now) [{her}] {speech}\n"
            f"03:49 (just now) [{AGENT}] Marlow: Sorry to hear that, {first}.\n"
            f"03:49 (just now) [{BEN}] Kenji Sato: {first}: are you all right? ping @{handle}"
        )

    sent = prompt(ANA, "Priya Raman", "stormcrow", "Priya", "I lost my job")
    api.send(his(1, sent, entityId=ANA, entityName="Priya Raman", questionText="I lost my job"))
    api.send(his(2, sent, entityName="Kenji Sato"))

    erase(api)

    assert text_of(api, 2) == prompt(*["[erased]"] * 5)


@pytest.mark.parametrize(
    ("name", "written"),
    [("Mary-Jane O'Neil", "Mary-Jane O’Neil"), ("José Müller", "Jose Muller"), ("José Müller", "jose.muller")],
)
def test_her_name_goes_however_it_is_typed(api, name, written):
    api.send(hers(1, name=name), his(2, f"Ask {written} today"))

    erase(api)

    assert text_of(api, 2) == "Ask [erased] today"
