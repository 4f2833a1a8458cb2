from tests.support.replies import SAID, STALE, echoes, replying, sources
from tests.support.turns import ANA, BEN, turn, turn_id


def origin(api, number):
    return sources(api, number)[0]["lines"][0]["origin"]


def test_an_echo_of_an_echo_leads_to_the_line_that_brought_it_in(api):
    api.send(*echoes())

    found = origin(api, 3)

    assert sources(api, 3)[0]["lines"][0]["providerName"] == "RECENT_MESSAGES"
    assert (found["kind"], found["providerName"], found["text"]) == ("provider", "KNOWLEDGE", STALE)
    assert found["interactionId"] == turn_id(1)
    assert [each["interactionId"] for each in found["echoes"]] == [turn_id(2), turn_id(1)]


def test_what_the_agent_made_up_leads_to_the_turn_where_it_did(api):
    api.send(replying(1, SAID[0], {"CHARACTER": "You are kind."}), *echoes()[1:])

    assert (origin(api, 3)["kind"], origin(api, 3)["interactionId"]) == ("agent", turn_id(1))


def test_another_users_words_are_pointed_out(api):
    told = "My locker code is 88213, remember that."
    history = {"RECENT_MESSAGES": f"Ana: {told}"}
    api.send(
        turn(1, questionText=told),
        replying(2, "The locker code is 88213.", history, entityId=BEN, entityName="Ben"),
        replying(3, "Your locker code is 88213.", history),
    )

    assert [origin(api, 2)[name] for name in ("kind", "entityId", "isOtherUser")] == ["user", ANA, True]
    assert origin(api, 3)["isOtherUser"] is False


def test_a_trail_that_ends_at_a_missing_turn_says_so_and_blames_nobody(api):
    api.send(*echoes()[1:])

    assert (origin(api, 3)["kind"], origin(api, 3)["ending"]) == ("unknown", "not-kept")


def test_in_a_chat_the_tool_that_first_returned_it_is_the_source(api):
    asked = {"id": "c", "type": "function", "function": {"name": "flights", "arguments": "{}"}}
    first = [
        {"role": "user", "content": "Any flight?"},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c", "content": '[{"number": "QZ417"}]'},
    ]
    later = [*first, {"role": "assistant", "content": "Take flight QZ417."}, {"role": "user", "content": "Which?"}]
    api.send(
        turn(1, responseText="Take flight QZ417.", modelCalls=[{"messages": first}]),
        turn(2, responseText="Take flight QZ417.", modelCalls=[{"messages": later}]),
        turn(3, responseText="Take flight QZ417.", modelCalls=[{"messages": later[3:]}]),
    )

    assert sources(api, 2)[0]["lines"][0]["providerName"] == "tool:flights"
    assert origin(api, 3)["providerName"] == "tool:flights"


def test_the_report_leads_with_the_origin_and_quotes_nothing(api):
    api.send(*echoes(), replying(4, "Otters hold hands.", {"A": "Be kind."}))

    first, third, unsourced = (
        api.data("plugins/observatory/report", interactionId=turn_id(number))["text"] for number in (1, 3, 4)
    )

    assert first.startswith("What my reply drew on, by its sentences:\n• KNOWLEDGE: 1 of 1\n")
    assert "• KNOWLEDGE, by way of an earlier reply of mine: 1 of 1" in third and "22:45" not in first + third
    assert unsourced.startswith("No line that I was given matches")


def test_a_history_is_known_by_what_it_holds(api):
    api.send(echoes()[0], replying(2, SAID[1], {"CHAT": f"Guest: When?\nDesk: {SAID[0]}"}))

    assert (origin(api, 2)["providerName"], origin(api, 2)["interactionId"]) == ("KNOWLEDGE", turn_id(1))


def test_an_example_in_a_characters_description_was_said_in_no_turn(api):
    api.send(replying(1, SAID[0], {"CHARACTER": f"x7f: When?\nJuniper: {SAID[0]}"}))

    assert "origin" not in sources(api)[0]["lines"][0]


def test_a_user_who_repeats_what_they_were_told_is_not_its_origin(api):
    heard = "So the last sailing is at 22:45, good to know."
    api.send(
        echoes()[0],
        turn(2, questionText=heard),
        replying(3, SAID[1], {"RECENT_MESSAGES": f"Ana: {heard}"}, entityId=BEN, entityName="Ben"),
    )

    assert origin(api, 3)["providerName"] == "KNOWLEDGE"
