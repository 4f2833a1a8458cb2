import pytest

from observatory_app.models import Turn
from observatory_app.notice.findings import history
from observatory_app.text import times
from tests.support.fortnights import RULES, TOPICS, findings, fortnight, lines, with_weather
from tests.support.turns import turn_id


def test_clocks_shuffling_retrieval_and_a_few_failures_are_no_finding(api):
    fortnight(api, lambda number: {"status": "failed"} if number % 31 == 7 else {})

    assert findings(api) == findings(api, "resolved") == {}


def test_failures_name_their_start_and_commonest_error(api):
    def change(number):
        error = f"Quota used up, request req_{number}abcdef" if number % 4 else "Odd one"
        return {"status": "failed", "error": error} if number >= 80 else {}

    turns = fortnight(api, change)

    found = findings(api)["failures"]
    assert found["title"].startswith("10 of 10 turns failed or timed out (100%), against 0% before.")
    assert (
        found["since"] == turns[80]["timestamp"]
        and "Quota used up" in found["text"]
        and found["text"] in found["title"]
    )


@pytest.mark.parametrize(("status", "words"), [("silent", "got no reply"), ("running", "failed or timed out")])
def test_silence_and_turns_that_never_end_are_failures_too(api, status, words):
    fortnight(api, lambda number: {"status": status, "responseText": ""} if number >= 60 else {})

    assert words in findings(api)["failures"]["title"]


def test_long_turns_that_still_send_steps_are_no_failures(api):
    fortnight(api, lambda number: {"status": "running", "responseText": ""} if number >= 60 else {})
    Turn.objects.filter(stored_status="running").update(active_at=times.now())

    assert "failures" not in findings(api)


@pytest.mark.parametrize(
    ("symptom", "words"),
    [
        ({"error": "timed out", "text": ""}, "WEATHER failed in 30 of 30 turns (100%), against 0% before."),
        ({"text": ""}, "WEATHER came back empty in 30 of 30 turns"),
        ({"text": "[]"}, "WEATHER came back empty in 30 of 30 turns"),
        ({"durationMs": 900}, "WEATHER takes about 900 ms a run, against 40 ms before."),
    ],
)
def test_a_provider_that_fails_is_empty_or_slows_down(api, symptom, words):
    turns = fortnight(api, edit=with_weather(**symptom))

    found = findings(api)
    assert list(found) == ["provider-errors"] and words in found["provider-errors"]["title"]
    assert found["provider-errors"]["since"] == turns[60]["timestamp"]


def test_a_changed_sentence_is_dated_to_its_first_turn_from_a_sample_and_logged_once(api, monkeypatch):
    monkeypatch.setattr(history, "SAMPLE_SIZE", 40)
    changed = {"texts": {"RULES": RULES.replace("five", "ten")}}
    turns = fortnight(api, lambda number: changed if number >= 131 else {}, count=250)

    found = findings(api)["prompt-change"]
    assert (found["providerName"], found["text"]) == ("RULES", "Refunds take ten working days.")
    assert (found["since"], found["interactionIds"]) == (turns[131]["timestamp"], [turn_id(131), turn_id(130)])
    monkeypatch.setattr(history, "SAMPLE_SIZE", 47)
    assert findings(api)["prompt-change"] == found and api.data("findings")["count"] == 1


@pytest.mark.parametrize(
    ("field", "value", "title"),
    [
        ("model", "huge", "The model changed from tiny to huge."),
        ("system", "Be curt.", "The system prompt changed, with 1 sentence added and 1 sentence removed."),
        ("tools", [{"name": "pay"}], "The tool definitions changed"),
    ],
)
def test_the_model_the_system_prompt_and_the_tools_are_watched(api, field, value, title):
    def edit(number, turn):
        turn["modelCalls"][0] |= {"system": "Be kind.", "tools": [{"name": "see"}]} | (
            {field: value} if number > 50 else {}
        )

    fortnight(api, edit=edit)

    assert findings(api)["prompt-change"]["title"].startswith(title)


def test_one_users_own_text_following_anothers_is_no_change(api):
    fortnight(api, lambda n: {"texts": {"PROFILE": f"Lives in town {n // 45}."}, "roomId": f"room {n // 45}"})

    assert findings(api) == {}


def test_changes_before_the_last_fortnight_are_in_the_log(api):
    fortnight(api, lambda number: {"texts": {"RULES": "Old rule."}} if number < 30 else {}, every=12 * times.HOUR)

    assert (
        "prompt-change" not in findings(api) and findings(api, "resolved")["prompt-change"]["providerName"] == "RULES"
    )


def test_of_a_passage_in_badly_scored_turns_the_line_that_they_drew_on_is_named(api):
    misled = {"texts": {"KNOWLEDGE": "From the old leaflet.\nThe last boat leaves at 22:45."}}
    turns = fortnight(api, lambda n: {**misled, "responseText": "At 22:45."} if n % 9 == 8 else {})
    for number in (3, *range(17, 90, 9)):
        api.post(f"turns/{turn_id(number)}/scores", {"name": "feedback", "value": False})

    found = findings(api)["suspect-line"]

    assert (found["text"], found["since"]) == ("The last boat leaves at 22:45.", turns[8]["timestamp"])
    assert (
        found["title"]
        == "A line of KNOWLEDGE was in 9 of 10 badly rated turns (90%), and in 1% of the rest, when it was found."
    )


def test_one_critic_or_one_days_ratings_make_no_suspect(api):
    fortnight(api, lambda number: {"texts": {"PROFILE": f"The customer is number {number % 7}."}})
    for number in (*range(0, 90, 7), *range(75, 90)):
        api.post(f"turns/{turn_id(number)}/scores", {"name": "feedback", "value": False})

    assert "suspect-line" not in findings(api)


def test_a_cost_jump_names_the_provider(api):
    turns = fortnight(api, lambda number: {"texts": {"LEGAL": lines("legal", 5)}} if number >= 60 else {})

    found = findings(api)

    assert found["cost-jump"]["title"].startswith("Prompt tokens a turn rose from")
    assert (found["cost-jump"]["providerName"], found["cost-jump"]["since"]) == ("LEGAL", turns[60]["timestamp"])
    assert found["prompt-change"]["title"].startswith("LEGAL came into the prompt; prompt tokens a turn went from")


def test_a_cost_jump_names_the_model(api):
    fortnight(api, edit=lambda n, turn: turn["modelCalls"][0].update(model="gpt-4o" if n >= 60 else "gpt-4o-mini"))

    assert "; gpt-4o now serves 100% of the turns, against 0%." in findings(api)["cost-jump"]["title"]


@pytest.mark.parametrize(("steady_lines", "is_found"), [(100, True), (30, False)])
def test_a_varying_provider_breaks_the_cache_only_if_enough_could_be_cached(api, steady_lines, is_found):
    def change(number):
        return {"texts": {"RULES": f"Request {number}.", "KNOWLEDGE": TOPICS[0] + lines("fare", steady_lines)}}

    fortnight(api, change, count=20, edit=lambda _, turn: turn["modelCalls"][0].update(model="gpt-4o"))

    found = findings(api).get("cache-breaker")
    assert bool(found) is is_found
    assert not found or (found["providerName"] == "RULES" and "% of the input's cost, about $1." in found["title"])


def test_the_saving_of_a_cache_is_that_of_the_call_that_wastes_most(api):
    def two_calls(_, turn):
        [call] = turn["modelCalls"]
        turn["modelCalls"] = [call | {"model": "gpt-4o", "purpose": "plan"}, call | {"model": "gpt-4o-mini"}]

    texts = {"KNOWLEDGE": TOPICS[0] + lines("fare", 100)}
    fortnight(api, lambda number: {"texts": {"RULES": f"Request {number}."} | texts}, count=20, edit=two_calls)

    assert findings(api)["cache-breaker"]["title"].endswith("in 1,000 calls of gpt-4o.")


def test_duplicate_text_and_dead_weight(api):
    passage = lines("legal", 4)
    fortnight(api, lambda _: {"texts": {"LEGAL": lines("legal", 20), "FAQ": f"Questions.\n{passage}"}})

    found = findings(api)

    assert found["duplicate-text"]["title"].startswith("FAQ and LEGAL put the same")
    assert found["duplicate-text"]["text"] in passage
    assert found["dead-weight"]["providerName"] == "LEGAL" and "none of 90 sampled" in found["dead-weight"]["title"]


@pytest.mark.release
@pytest.mark.parametrize(("hours", "is_found"), [(14, True), (2, False), (24 * 30, False)])
def test_silence_is_found_only_where_earlier_days_were_busy(api, hours, is_found):
    fortnight(api, count=250, every=30 * times.MINUTE, now=times.now() - hours * times.HOUR)

    assert ("quiet" in findings(api)) is is_found


def test_a_balance_that_moves_now_and_then_is_no_change(api):
    fortnight(api, lambda number: {"texts": {"WALLET": f"Your wallet.\nETH: 1.{number // 13}"}})

    assert findings(api) == {}


def test_a_change_between_long_conversations_is_found_and_is_not_blamed_for_their_lengths(api):
    def change(number):
        texts = {"RULES": RULES.replace("five", "ten"), "RECENT_MESSAGES": lines("chat", 9)} if number >= 50 else {}
        return {"texts": texts, "roomId": f"room {number // 10}"}

    fortnight(api, change)

    assert findings(api)["prompt-change"]["title"] == "RULES changed, with 1 sentence added and 1 sentence removed."


def test_a_question_that_everyone_asks_is_no_change_of_the_template(api):
    def edit(number, turn):
        turn["questionText"] = "hello" if number > 50 else TOPICS[number % 3][:9]
        turn["modelCalls"][0]["prompt"] += f"\nUser: {turn['questionText']}"

    fortnight(api, edit=edit)

    assert findings(api) == {}


def test_one_long_conversation_among_short_ones_is_no_change(api):
    def change(number):
        room = "long" if 40 <= number < 60 else f"room {number // 3}"
        return {"texts": {"PROFILE": f"Profile.\nLikes {'sailing' if room == 'long' else number}."}, "roomId": room}

    fortnight(api, change)

    assert findings(api) == findings(api, "resolved") == {}


@pytest.mark.parametrize(("rooms", "is_found"), [(1, False), (12, True)])
def test_silence_in_one_long_conversation_is_no_finding(api, rooms, is_found):
    def change(number):
        silent = {"status": "silent", "responseText": "", "roomId": f"silent {number % rooms}"}
        return silent if number >= 65 else {"roomId": f"room {number // 3}"}

    fortnight(api, change, every=times.MINUTE)

    assert ("failures" in findings(api)) is is_found
