import html
import re

import pytest

from observatory_app.text import times
from observatory_site.pages.explain import steps
from observatory_site.pages.explain import turn as turn_views
from tests.observatory_site.pages.support import HOME, Page, reader_client, turn_path, visit
from tests.support.turns import ANA, ENHANCED, START, entry, prompted, turn

TURN = turn_path(1)
FACT = "The atlases stand behind the spiral staircase"


def test_the_heading_says_who_where_and_when_and_leads_to_the_neighbours(api, admin_client):
    api.send(turn(1), turn(2, source="discord", tags=["late night"]), turn(3))

    page = visit(admin_client, turn_path(2))

    assert "Ana in room cccccccc ✓ responded 2026-05-28 20:26:42 · discord late night" in page
    assert page.links["late night"] == f"{HOME}/turns/?tag=late%20night"
    assert (page.links["← Previous in room"], page.links["Next →"]) == (turn_path(1), turn_path(3))
    assert "Prompt tokens 0, estimated" in page and "there is no prompt or output to trace it to" in page


@pytest.mark.parametrize(
    ("status", "badge", "reason"),
    [
        ("silent", "– silent", "The agent chose not to answer. Its thought gives the reason."),
        ("failed", "✕ failed", "The turn failed before a reply."),
        ("timeout", "! timeout", "The turn ran out of time."),
        ("running", "… running", "The agent is still working on it."),
        ("unknown", "? unknown", "No reply was recorded."),
    ],
)
def test_a_turn_without_a_reply_says_why(api, admin_client, status, badge, reason):
    api.send(prompted(1, responseText="", status=status, timestamp=times.now()))

    page = visit(admin_client, TURN)

    assert badge in page and f"No reply {reason} Actions chosen" in page and "main call" in page
    assert f"What went into the {'decision' if status == 'silent' else 'prompt'}" in page


def test_the_blocks_of_a_prompt_add_up_to_exactly_the_prompt(api, admin_client):
    sent = prompted(1, texts={"KNOWLEDGE": f"{FACT}.", "TIME": "It is <noon>."}, responseText=FACT)
    prompt = sent["modelCalls"][0]["prompt"] = f"\n\n  <a> <b>\r\n{sent['modelCalls'][0]['prompt']}\n\n "
    api.send(sent)

    blocks = re.findall(r'data-name="\w+">(.*?)</div>', visit(admin_client, TURN).html, re.DOTALL)

    assert html.unescape(re.sub(r"</?mark[^>]*>", "", "".join(blocks))) == prompt


def test_each_model_call_shows_its_cost_and_its_outcome(api, admin_client):
    sent = prompted(1, error="The planner broke.", durationMs=2000, providers=["KNOWLEDGE"])
    usage = {"inputTokens": 1200, "outputTokens": 3}
    sent["modelCalls"] = [
        {"purpose": "decide", "prompt": "Answer?"},
        {"purpose": "plan", "prompt": "Plan.", "error": "Rate limited", "durationMs": 500},
        {**sent["modelCalls"][0], "purpose": "reply", "system": "Be brief.", "durationMs": 1000, "usage": usage},
    ]
    api.send(sent)

    page = visit(admin_client, TURN)

    assert "The planner broke." in page and "Took 2.0 s; the model 1.5 s" in page
    assert "Call 3: reply tiny · 1.0 s · 1,200 tokens in, 3 out, as reported" in page
    assert "System prompt Be brief. Prompt" in page and "Raw response Said." in page
    assert "Call 1: decide about 2 tokens" in page and "Raw response None was recorded." in page
    assert "Call 2: plan ✕ failed 500 ms" in page and "Raw response Rate limited" in page


def test_a_huge_prompt_is_shortened_and_offered_whole(api, admin_client, monkeypatch):
    monkeypatch.setattr(turn_views, "_PROMPT_CHARS", 1000)
    api.send(turn(1, modelCalls=[{"prompt": "word " * 1000}]))

    page = visit(admin_client, TURN)

    assert "Long parts are shortened here." in page
    assert "No provider's text is in this prompt." in page
    assert admin_client.get(page.links["Plain text"]).text == "word " * 1000


def test_without_a_model_call_the_providers_outputs_stand_in_for_the_prompt(api, admin_client):
    api.send(turn(1, providerEntries=[entry("KNOWLEDGE", FACT)], responseText=FACT), turn(2))

    page = visit(admin_client, TURN)

    assert "What the providers said Provider Tokens Best line for KNOWLEDGE ≈ 12 tokens 1 sentence" in page
    assert "so these are outputs and not parts of a prompt." in page
    assert "No provider's text was recorded." in visit(admin_client, turn_path(2))


def test_an_enhancers_claims_are_shown_beside_the_sources(api, admin_client):
    claims = [{"aspect": "tone", "strength": 0.7}, {"aspect": "memory", "strength": 0.2}]
    sent = prompted(1)
    sent["providerEntries"][0]["enhanced"] = {**ENHANCED, "influences": claims}
    api.send(sent)

    page = visit(admin_client, TURN)

    assert "CHARACTER 37% ≈ 7 tokens – tone 70%, memory 20% KNOWLEDGE 37% ≈ 7 tokens – –" in page
    assert "Claimed is what the provider's enhancer says." in page
    assert "What enhancers say CHARACTER Cheerful mood" in page


def test_providers_that_were_left_out_are_listed_with_the_reason(api, admin_client):
    sent = prompted(1)
    sent["modelCalls"] = [
        {"purpose": "decide", "prompt": "Only the decision saw this."},
        {**sent["modelCalls"][0], "purpose": "reply"},
    ]
    sent["providerEntries"] += [
        entry("KNOWLEDGE", "A second output."),
        entry("BLANK"),
        entry("EARLY", "Only the decision saw this."),
        entry("SPARE", "Nobody saw this."),
        entry("BROKEN", error="boom", runs=2, durationMs=30),
    ]
    api.send(sent)

    page = visit(admin_client, TURN)

    assert "was not found in any prompt BROKEN ✕ failed boom SPARE not found in a prompt Call" in page
    assert "Outputs of 6 providers BROKEN ✕ failed boom ≈ 0 tokens · 2 runs · 30 ms" in page
    assert "EARLY only in another prompt" in page and "BLANK empty" in page
    assert "≈ 4 tokens · 1 run · – · not found in a prompt" in page and "Provider runs 8; slowest: BROKEN" in page


def test_an_entry_shows_its_whole_output_until_it_is_pruned(api, admin_client):
    spare = entry("SPARE", "Nobody saw this.", values={"a": 1}, data={"b": 2}, durationMs=30, error="boom")
    api.send(prompted(1, providerEntries=[{**spare, "enhanced": ENHANCED}]))
    path = visit(admin_client, TURN).links["Open this entry"]

    page = visit(admin_client, path)
    assert "SPARE Back to the turn Cheerful mood" in page
    assert "16 characters, about 4 tokens, 1 run in 30 ms not found in a prompt ✕ failed boom" in page
    assert 'Nobody saw this. Values { "a": 1 } Data { "b": 2 }' in page

    api.delete("plugins/observatory/entries")
    pruned = visit(admin_client, path)
    assert "output pruned" in pruned and "Nobody saw this." not in pruned
    assert "30 ms · not found in a prompt · pruned" in visit(admin_client, TURN)


def test_a_rating_can_be_given_read_and_removed(api, admin_client):
    api.send(turn(1))
    reader = reader_client()
    assert "Not rated." in visit(reader, TURN)

    rated = Page(admin_client.post(f"{TURN}review/", {"rating": "bad", "note": "\nToo curt."}, follow=True))
    assert "Rated bad." in rated and "rated bad by admin, " in rated and "Remove rating" in rated
    assert ">\n\nToo curt.</textarea>" in rated.html
    as_read = visit(reader, TURN)
    assert "Too curt." in as_read and "Remove rating" not in as_read and "In the admin" not in as_read

    removed = Page(admin_client.post(f"{TURN}review/", {"rating": "none"}, follow=True))
    assert "The rating is removed." in removed and "rated bad" not in removed


def test_an_unfinished_turns_pages_poll_until_it_ends(api, admin_client):
    api.send(turn(1, status="running", timestamp=times.now()), turn(2, status="running"))
    poll = f'data-poll="{TURN}running/"'

    assert poll in visit(admin_client, TURN).html and poll in visit(admin_client, f"{HOME}/users/{ANA}/").html
    assert "has not finished" in visit(admin_client, f"{TURN}running/")
    assert "data-poll" not in visit(admin_client, turn_path(2)).html
    api.send(turn(1, status="responded"))
    assert visit(admin_client, f"{TURN}running/").html == "" and "data-poll" not in visit(admin_client, TURN).html


def test_the_page_says_when_it_shows_only_some_enhancers_cards(api, admin_client):
    api.send(turn(1, providerEntries=[entry(f"MOOD{number}", enhanced=ENHANCED) for number in range(51)]))

    assert "These are the first 50 of 51." in visit(admin_client, TURN)


def test_an_output_that_was_cut_short_reads_as_partly_used(api, admin_client):
    text = " ".join(f"Rule {number} is about the ferry's deck." for number in range(40))
    api.send(turn(providerEntries=[entry("RULES", text)], modelCalls=[{"prompt": f"{text[:600]}\nAnswer."}]))

    assert "RULES partly used" in visit(admin_client, TURN) and "partly used" in visit(
        admin_client, f"{TURN}entries/0/"
    )
    assert "1 partly used" in visit(admin_client, f"{HOME}/providers/")


def test_a_chat_call_is_shown_as_its_messages_and_a_turn_as_its_steps(api, admin_client, monkeypatch):
    asked = [{"id": name, "name": name, "arguments": {"id": 7}} for name in ("look_up", "refund")]
    before = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello <b>", "name": "ana"},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": "Where is 7?"},
    ]
    results = [
        {"type": "tool_result", "tool_use_id": "look_up", "content": "In Leeds"},
        {"type": "tool_result", "tool_use_id": "refund", "content": "Too late", "is_error": True},
    ]
    after = [*before, {"role": "assistant", "toolCalls": asked}, {"role": "user", "content": results}]
    usage = {"inputTokens": 90, "cachedTokens": 64, "outputTokens": 5}
    calls = [
        {"messages": before, "toolCalls": asked, "usage": usage, "timestamp": START + 1200},
        {"messages": after, "tools": [{"name": "look_up"}], "response": "Leeds.", "usage": usage},
    ]
    api.send(turn(responseText="Leeds.", modelCalls=calls, metadata={"release": 1.4, "otel.missing": "attributes"}))

    page = visit(admin_client, TURN)

    assert "System prompt system Be brief. 1 tool definition" in page
    assert "2 earlier messages user ana Hello <b> assistant Hi. user Where is 7? assistant look_up" in page
    assert "Call 1: plan 90 tokens in (64 cached), 5 out, as reported asks for look_up(" in page
    assert (
        'Tool look_up gives In Leeds Arguments { "id": 7 } Result In Leeds' in page
        and "Tool refund ✕ failed Too late" in page
    )
    assert "tool ✕ error Too late" in page and "Prompt tokens 180, as reported" in page
    assert page.links["1.4"] == f"{HOME}/turns/?metadata.release=1.4" and "The sender dropped attributes" in page
    monkeypatch.setattr(steps, "_INLINE_CHARS", 10)
    assert "Call 1: plan 90 tokens in" in visit(admin_client, visit(admin_client, TURN).links["Open this call"])


def test_a_retriever_that_ran_without_a_call_is_a_step(api, admin_client):
    api.send(turn(providerEntries=[entry("docs", "A page.", kind="retriever", durationMs=12)]))

    assert "Steps Retriever docs 12 ms gives A page." in visit(admin_client, TURN)


def test_a_calls_own_page_names_its_model_time_cost_and_tokens(api, admin_client):
    usage = {"inputTokens": 900, "outputTokens": 40}
    api.send(turn(modelCalls=[{"prompt": "Hi", "model": "tiny", "durationMs": 1400, "costUsd": 0.25, "usage": usage}]))

    assert "tiny · 1.4 s · $0.25 · 900 tokens in, 40 out" in visit(admin_client, f"{turn_path()}calls/1/")
