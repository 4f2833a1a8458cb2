import html
import re

import pytest

from observatory_app import times
from observatory_site.pages import turn as turn_views
from tests.observatory_site.pages.support import HOME, Page, reader_client, turn_path, visit
from tests.support.turns import ANA, ENHANCED, entry, prompted, turn

TURN = turn_path(1)
FACT = "The atlases stand behind the spiral staircase"


def test_the_heading_says_who_where_and_when_and_leads_to_the_neighbours(api, admin_client):
    api.send(turn(1), turn(2, source="discord", tags=["late night"]), turn(3))

    page = visit(admin_client, turn_path(2))

    assert "Ana in room cccccccc ✓ responded 2026-05-28 20:26:42 · discord late night" in page
    assert page.links["late night"] == f"{HOME}/turns/?tag=late%20night"
    assert (page.links["← Previous in room"], page.links["Next →"]) == (turn_path(1), turn_path(3))
    assert "Model calls 0, about 0 prompt tokens Provider runs 0 " in page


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


def test_a_passage_that_the_reply_shares_is_marked_in_the_reply_and_the_prompt(api, admin_client):
    api.send(prompted(1, texts={"KNOWLEDGE": f"Note: {FACT}, upstairs."}, responseText=f"<Yes>\r\n  {FACT}!"))

    page = visit(admin_client, TURN)

    assert f'id="reply">&lt;Yes&gt;&#13;\n  <mark title="Also in KNOWLEDGE">{FACT}</mark>!</div>' in page.html
    assert "What went into the reply" in page and f"Note: {FACT}, upstairs. Show in the prompt" in page
    assert f'<mark id="{page.links["Show in the prompt"][1:]}">{FACT}</mark>' in page.html


def test_the_blocks_of_a_prompt_add_up_to_exactly_the_prompt(api, admin_client):
    sent = prompted(1, texts={"KNOWLEDGE": f"{FACT}.", "TIME": "It is <noon>."}, responseText=FACT)
    prompt = sent["modelCalls"][0]["prompt"] = f"\n\n  <a> <b>\r\n{sent['modelCalls'][0]['prompt']}\n\n "
    api.send(sent)

    blocks = re.findall(r'data-name="\w+">(.*?)</div>', visit(admin_client, TURN).html, re.DOTALL)

    assert html.unescape(re.sub(r"</?mark[^>]*>", "", "".join(blocks))) == prompt


def test_each_model_call_shows_its_cost_and_its_outcome(api, admin_client):
    sent = prompted(1, error="The planner broke.")
    usage = {"inputTokens": 1200, "outputTokens": 3}
    sent["modelCalls"] = [
        {"purpose": "decide", "prompt": "Answer?"},
        {"purpose": "plan", "prompt": "Plan.", "error": "Rate limited", "durationMs": 500},
        {**sent["modelCalls"][0], "purpose": "reply", "system": "Be brief.", "durationMs": 1000, "usage": usage},
    ]
    api.send(sent)

    page = visit(admin_client, TURN)

    assert "The planner broke." in page and "Model calls 3 in 1.5 s, about" in page
    assert "Call 3 of 3: reply produced the reply tiny · 1.0 s · 1,200 tokens in, 3 out, as reported · Plain" in page
    assert "System prompt Be brief. Prompt" in page and "Raw response Said." in page
    assert "Call 1 of 3: decide about 2 tokens · Plain text" in page and "Raw response None was recorded." in page
    assert "Call 2 of 3: plan ✕ failed 500 ms" in page and "Raw response Rate limited" in page


def test_a_huge_prompt_is_shortened_and_offered_whole(api, admin_client, monkeypatch):
    monkeypatch.setattr(turn_views, "_MAIN_PROMPT_CHARS", 1000)
    api.send(turn(1, modelCalls=[{"prompt": "word " * 1000}]))

    page = visit(admin_client, TURN)

    assert "Prompt, shortened here from 5,000 characters; “Plain text” has it all" in page
    assert "No provider's text is in this prompt." in page
    assert admin_client.get(page.links["Plain text"]).text == "word " * 1000


def test_without_a_model_call_the_providers_outputs_stand_in_for_the_prompt(api, admin_client):
    api.send(turn(1, providerEntries=[entry("KNOWLEDGE", FACT)], responseText=FACT), turn(2))

    page = visit(admin_client, TURN)

    assert f"What the providers said Provider Tokens Text overlap KNOWLEDGE ≈ 12 tokens 100% {FACT} Text" in page
    assert "so these are outputs and not parts of a prompt." in page
    assert "No provider's text was recorded." in visit(admin_client, turn_path(2))


def test_an_enhancers_claims_are_shown_beside_the_overlap(api, admin_client):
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

    assert "Ran, but left out BROKEN ✕ failed boom SPARE never reached a prompt ≈ 4 tokens" in page
    assert "KNOWLEDGE 1 of its 2 entries unused ≈ 4 tokens EARLY only in another prompt BLANK empty" in page
    assert "Provider runs 8; slowest: BROKEN" in page
    assert "Every provider entry" in page and "BROKEN ≈ 0 tokens · 2 runs · 30 ms ✕ failed" in page
    assert "SPARE ≈ 4 tokens · 1 run · – unused" in page and "BLANK ≈ 0 tokens · 1 run · – empty" in page


def test_an_entry_shows_its_whole_output_until_it_is_pruned(api, admin_client):
    spare = entry("SPARE", "Nobody saw this.", values={"a": 1}, data={"b": 2}, durationMs=30, error="boom")
    api.send(prompted(1, providerEntries=[{**spare, "enhanced": ENHANCED}]))
    path = visit(admin_client, TURN).links["Open this entry"]

    page = visit(admin_client, path)
    assert "SPARE Back to the turn Cheerful mood" in page
    assert "16 characters, about 4 tokens, 1 run in 30 ms never reached a prompt ✕ failed boom" in page
    assert 'Nobody saw this. Values { "a": 1 } Data { "b": 2 }' in page

    api.delete("plugins/observatory/entries")
    pruned = visit(admin_client, path)
    assert "output pruned" in pruned and "Nobody saw this." not in pruned
    assert "✕ failed pruned" in visit(admin_client, TURN)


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
