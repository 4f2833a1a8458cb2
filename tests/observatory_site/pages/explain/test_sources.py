import html
import re

from observatory_app.explain.sources import origins, reach
from observatory_app.models import TurnBody
from observatory_app.upkeep.exports.spreadsheets import utc_time
from observatory_site.pages.notice import providers
from tests.observatory_site.pages.support import HOME, Page, reader_client, turn_path, visit
from tests.support.api import streamed
from tests.support.jobs import work_off
from tests.support.replies import SAID, STALE, echoes, replying
from tests.support.turns import BEN, LOBBY, START, turn

FRAGMENT = {"X-Results-Only": "1"}


def names(page):
    return re.findall(r'#source" data-name="(.*?)"', page.html)


def test_the_reply_is_shown_exactly_with_each_sentences_source(api, admin_client):
    reply = "<Yes>\r\n  Dogs go free! It is $99."
    api.send(replying(1, reply, {"PETS": "Note: dogs go free, always.", "B": "Dogs go free too."}))

    page = visit(admin_client, turn_path(1), start=reply.index("Dogs"), end=reply.index("!") + 1)

    assert html.unescape(re.sub("<.*?>", "", re.search('id="reply">(.*?)</div>', page.html, re.DOTALL)[1])) == reply
    assert names(page) == ["B", "no source"] and "Also in" in page
    address, _, anchor = page.links["Show in the prompt"].partition("#")
    assert f'<mark id="{anchor}">' in page.html and f'<mark id="{anchor}">' in admin_client.get(address).text
    chosen = visit(admin_client, f"{turn_path(1)}source/", start=reply.index("It"), end=len(reply))
    assert "Unsourced: 99. No prompt of this turn holds it." in chosen and "No recorded line says this." in chosen
    assert admin_client.get(turn_path(1), {"start": 5, "end": 1}).status_code == 400
    assert admin_client.get(f"{turn_path(1)}source/").url == turn_path(1)


def test_an_echo_shows_its_trail_and_leads_to_everyone_who_was_told(api, admin_client):
    api.send(*echoes(), replying(4, "Hello.", {"KNOWLEDGE": STALE}, entityId=None))

    page = visit(admin_client, turn_path(3))
    assert names(page) == ["KNOWLEDGE, repeated"] and "The agent said it to Ben at" in page
    assert f"It came from KNOWLEDGE in the turn at 2026-05-28 20:26:41: {STALE}" in page
    address = page.links["Who got this line?"]
    assert "2 turns had it in a prompt, and 3 replies drew on it." in Page(admin_client.get(address, headers=FRAGMENT))

    listed = Page(admin_client.get(address, follow=True))
    assert "Users affected 3" in listed and f"Ben 1 0 {SAID[1]}" in listed and "2 replies had it only" in listed
    assert "Turns without a user 0 1 No reply drew on it" in listed
    exported = streamed(admin_client.get(listed.links["Export as CSV"]))
    assert ",'=Cleo,0,1,1," in exported and f"{utc_time(START + 3000)},{SAID[2]}" in exported
    assert reader_client().get(listed.links["Export as CSV"]).status_code == 403


def test_each_way_that_a_trail_ends_is_put_in_words(api, admin_client, monkeypatch):
    def third():
        return visit(admin_client, turn_path(3))

    api.send(*echoes()[1:])
    assert "The trail ends: it was said earlier in this conversation, in no turn that was found" in third()
    api.send(turn(1, responseText=SAID[0]))
    assert "The trail ends, since its whole prompt is not on record, in the turn at" in third()
    api.send(replying(1, SAID[0], {"A": "Be kind."}))
    assert "The agent first said it, with no recorded line behind it" in third() and names(third()) == [
        "the agent itself"
    ]
    monkeypatch.setattr(origins, "_MOST_ECHOES", 1)
    assert "The trail is too long to follow here." in third()


def test_a_users_words_are_told_from_another_users(api, admin_client):
    told, reply = "My locker code is 88213.", "The locker code is 88213."
    own = turn(1, questionText=told, responseText=reply, modelCalls=[{"messages": [{"role": "user", "content": told}]}])
    api.send(own, replying(2, reply, {"RECENT_MESSAGES": f"Ana: {told}"}, entityId=BEN, entityName="Ben"))

    first, second = visit(admin_client, turn_path(1)), visit(admin_client, turn_path(2))

    assert names(first) == ["the question"] and "Ana said it in this turn." in first
    assert names(second) == ["another user"] and "another user's words Ana said it in the turn at" in second


def test_an_actions_text_a_json_field_and_an_overlong_reply_are_explained(api, admin_client):
    sent = replying(1, "The code is ZK48811.", {"ORDER": '{"tracking": "ZK48811"}'}, actions=["SEND"])
    api.send({**sent, "responseText": "The code is ZK48811. " + "Sent it. " * 300})

    assert "ORDER tracking Show" in (page := visit(admin_client, turn_path(1))) and "too long to be traced" in page
    assert "an action probably added it" in visit(admin_client, turn_path(1), start=21, end=29)


def test_a_long_count_shows_its_progress_and_is_not_exported_early(api, admin_client, monkeypatch):
    monkeypatch.setattr(reach, "TURNS_PER_PART", 1)
    api.send(*echoes())
    TurnBody.objects.filter(turn__entity_id=BEN).update(call_texts=b"x")
    glance = admin_client.get(f"{HOME}/reach/", {"text": "zebra"}, headers=FRAGMENT)
    assert "Among the newest 1 turn: 0 turns had it in a prompt" in Page(glance)
    address = admin_client.get(f"{HOME}/reach/", {"text": "zebra"}).url

    assert "Read 1 of 3 turns" in visit(admin_client, address)
    assert "Read 1 of 3" in admin_client.get(address, headers=FRAGMENT).text
    assert admin_client.get(f"{address}export/").status_code == 400
    work_off()
    assert admin_client.get(address, headers=FRAGMENT).text == ""
    assert "No turn that was read got this text." in (page := visit(admin_client, address))
    assert "1 damaged turn could not be read." in page
    assert admin_client.get(f"{HOME}/reach/").status_code == 400
    assert admin_client.get(f"{HOME}/reach/{LOBBY}/").status_code == 404


def test_the_providers_page_sets_sources_beside_tokens_and_is_paged(api, admin_client, monkeypatch):
    api.send(*echoes())
    assert "Tracing replies to their sources: 0 of 3." in visit(admin_client, f"{HOME}/providers/")
    assert "0 of 3" in admin_client.get(f"{HOME}/providers/", headers=FRAGMENT).text
    work_off()
    monkeypatch.setattr(providers, "_PROVIDERS_A_PAGE", 1)

    page = visit(admin_client, f"{HOME}/providers/", page=2)

    assert re.search(r"KNOWLEDGE unpriced \d+ \d+% 100%", page.text) and "Previous 2 to 2 of 3 Next" in page
    assert "sample of 3 replies, in which 3 of 3 sentences had one" in page and "without being quoted" in page
    assert admin_client.get(f"{HOME}/providers/", headers=FRAGMENT).text == ""
