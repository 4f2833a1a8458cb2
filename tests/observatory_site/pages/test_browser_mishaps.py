"""In Chromium, these tests do things twice, late, in two tabs, or while the data changes."""

import re
import subprocess
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from observatory_app.text import times
from tests.support.browser import log_in, sign_in
from tests.support.installs import copy_of
from tests.support.processes import require
from tests.support.turns import ANA, prompted, turn, turn_id

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def server(sqlite_seed, tmp_path_factory):
    with copy_of(sqlite_seed, tmp_path_factory.mktemp("mishaps") / "data") as install:
        yield install.serve()


class Scene:
    """Each test has an agent of its own on the shared server, with one turn to begin with."""

    def __init__(self, server):
        self.server, self.agent = server, uuid4()
        self.url = f"{server.url}/agents/{self.agent}"
        self.turn_url = f"{self.url}/turns/{turn_id(1)}/"

    def send(self, *turns):
        self.server.data(f"/api/agents/{self.agent}/turns", {"turns": [each | {"agentId": None} for each in turns]})

    def rating(self):
        return self.server.data(f"/api/agents/{self.agent}/turns/{turn_id(1)}")["review"]


@pytest.fixture
def scene(server, page):
    made = Scene(server)
    made.send(prompted(1))
    log_in(page, server.url)
    return made


def expire_login(page):
    page.context.clear_cookies(name="observatory_session")


def count_keys(page, server):
    return page.request.get(f"{server.url}/admin/observatory_app/apikey/").text().count('class="action-select"')


@pytest.mark.parametrize("page", [{}, {"java_script_enabled": False}], ids=["script", "no script"], indirect=True)
@pytest.mark.parametrize("path", ["/connect/", "/admin/observatory_app/apikey/add/"])
def test_a_double_click_a_reload_and_back_make_one_key(page, scene, server, path):
    before = count_keys(page, server)
    page.goto(server.url + path)
    if "admin" in path:
        page.get_by_label("Name").fill("bot")

    page.locator("main button.primary, [name=_save]").dblclick(delay=5)
    key = page.locator("#new-key").text_content().strip()
    page.reload()
    page.goto(scene.url)
    page.go_back()

    assert page.locator("#new-key").text_content().strip() == key and count_keys(page, server) == before + 1
    assert server.request("GET", f"/api/agents/{scene.agent}/turns", **{"X-API-KEY": key})[0] == 200


def test_a_note_outlasts_an_expired_login(page, scene):
    page.goto(scene.turn_url)
    page.get_by_label("Note").fill("Two\nlines")
    expire_login(page)

    page.get_by_role("button", name="Bad").click()
    expect(page.get_by_role("alert")).to_contain_text("Your login has expired")
    sign_in(page)
    page.get_by_role("button", name="Send it now").click()

    expect(page.locator("#review")).to_contain_text("rated bad by admin")
    assert scene.rating()["note"] == "Two\nlines"


def test_skipping_or_leaving_does_not_drop_a_note(page, scene):
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    page.goto(f"{scene.turn_url}?review=true")
    page.get_by_label("Note").press_sequentially("No good")
    page.get_by_role("link", name="Overview").click(no_wait_after=True)
    page.get_by_label("Note").blur()

    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("Your note is not saved yet")
    page.keyboard.press("b")

    expect(page.get_by_text("Rated bad.")).to_be_visible()
    assert scene.rating()["note"] == "No good" and questions == ["beforeunload"]


def test_back_to_a_form_that_was_refused_shows_that_form(page, scene, server):
    page.goto(f"{server.url}/admin/auth/group/add/")
    page.get_by_label("Name").fill("Read-only")
    page.locator("[name=_save]").click()
    page.get_by_text("already exists").wait_for()
    page.get_by_role("link", name="Groups").click()

    page.go_back()

    expect(page.get_by_role("heading", name="Add group")).to_be_visible()


def test_an_export_after_the_login_expired_saves_no_file(page, scene):
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    page.goto(f"{scene.url}/turns/?status=responded")
    expire_login(page)

    page.get_by_text("Export", exact=True).click()
    page.get_by_role("link", name="CSV").click()
    expect(page.get_by_text("nothing was exported")).to_be_visible()
    sign_in(page)

    expect(page).to_have_url(f"{scene.url}/turns/?status=responded")
    assert downloads == []


def test_the_live_list_says_that_the_login_expired(page, scene):
    page.clock.install()
    page.goto(f"{scene.url}/turns/")
    expire_login(page)

    page.clock.run_for(6_000)
    expect(page.locator("#refresh-state")).to_contain_text("Your login has expired.")
    page.get_by_role("link", name="Log in again").click()
    sign_in(page)

    expect(page).to_have_url(f"{scene.url}/turns/")


def test_a_second_login_tab_just_goes_on(page, scene):
    page.context.clear_cookies()
    page.goto(scene.turn_url)
    log_in(page.context.new_page(), scene.server.url)

    sign_in(page)

    expect(page).to_have_url(scene.turn_url)


def test_an_older_tab_shows_the_newer_note_before_replacing_it(page, scene):
    newer = page.context.new_page()
    for tab in (page, newer):
        tab.goto(scene.turn_url)
    newer.get_by_label("Note").fill("Wrong shelf")
    newer.get_by_role("button", name="Bad").click()
    newer.get_by_text("Rated bad.").wait_for()

    page.get_by_role("button", name="Good").click()
    expect(page.get_by_label("Note")).to_have_value("Wrong shelf")
    assert scene.rating()["rating"] == "bad"
    page.get_by_role("button", name="Good").click()

    page.get_by_text("Rated good.").wait_for()
    assert scene.rating()["note"] == "Wrong shelf"


def test_back_does_not_show_an_erased_conversation(page, scene):
    page.goto(f"{scene.url}/turns/")
    page.get_by_role("link", name="Overview").click()
    assert scene.server.request("DELETE", f"/api/agents/{scene.agent}/entities/{ANA}")[0] == 200

    page.go_back()

    expect(page.get_by_text("No turns are kept.")).to_be_visible(timeout=3_000)


def test_after_back_the_filters_agree_with_the_list(page, scene):
    page.goto(f"{scene.url}/turns/?tag=")
    page.get_by_label("failed").check()
    page.get_by_role("searchbox").first.fill("nothing")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("No turn matches.").wait_for()

    page.go_back()

    expect(page.get_by_text("Question 1?")).to_be_visible()
    expect(page.get_by_label("failed")).not_to_be_checked()
    expect(page.get_by_role("searchbox").first).to_have_value("")


def test_the_live_list_goes_on_after_a_ctrl_click_and_keeps_the_selection(page, scene):
    page.clock.install()
    page.goto(f"{scene.url}/turns/")
    link = page.get_by_role("link", name="Question 1?")
    link.click(modifiers=["ControlOrMeta"])
    page.bring_to_front()
    page.get_by_text("Answer 1.").evaluate("node => getSelection().selectAllChildren(node)")

    scene.send(turn(2))
    page.clock.run_for(6_000)

    expect(page.locator(".exchange strong")).to_have_text(["Question 2?", "Question 1?"])
    expect(page.locator("#count")).to_have_text("2 turns")
    expect(link).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "Answer 1."


def test_a_running_turns_page_learns_that_it_finished_but_spares_a_note(page, scene):
    scene.send(*(turn(number, status="running", responseText="", timestamp=times.now()) for number in (2, 3)))

    page.goto(f"{scene.url}/turns/{turn_id(2)}/")
    scene.send(turn(2, status="responded"))
    expect(page.locator("#reply")).to_have_text("Answer 2.")

    page.goto(f"{scene.url}/turns/{turn_id(3)}/")
    page.get_by_label("Note").fill("Slow")
    scene.send(turn(3, status="responded"))
    expect(page.get_by_text("It has ended. Save your note")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("Slow")


@pytest.mark.parametrize("page", [{"timezone_id": "Europe/Berlin"}], indirect=True)
def test_an_address_from_berlin_lists_the_same_turns_in_new_york(page, scene, browser):
    page.goto(f"{scene.url}/turns/")
    page.get_by_text("Other", exact=True).click()
    page.get_by_label("From (Europe/Berlin)").fill("2026-05-28T22:00")
    page.get_by_label("Until (Europe/Berlin)").fill("2026-05-28T23:00")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**until=*")

    with browser.new_context(timezone_id="America/New_York") as new_york:
        abroad = new_york.new_page()
        abroad.goto(page.url)
        sign_in(abroad)

        expect(abroad.get_by_label("From (America/New_York)")).to_have_value("2026-05-28T16:00")
        expect(abroad.get_by_text("Question 1?")).to_be_visible()


def test_the_period_and_the_other_filters_are_sent_together(page, scene):
    page.goto(f"{scene.url}/turns/")
    search = page.get_by_label("Question, thought, reply, tool call or note")

    search.fill("question")
    page.get_by_role("link", name="7 days").click()
    expect(page).to_have_url(f"{scene.url}/turns/?q=question&period=7d")
    page.get_by_text("Other", exact=True).click()
    page.get_by_label("From (").fill("2026-05-01T00:00")
    page.keyboard.press("Escape")
    search.press("Enter")

    expect(page.get_by_text("Question 1?")).to_be_visible()
    assert "q=question" in page.url and "since=2026-05-01" in page.url and "period" not in page.url


def test_a_metadata_filter_outlasts_a_change_of_period(page, scene):
    page.goto(f"{scene.url}/turns/?metadata.solved=true")

    page.get_by_role("link", name="7 days").click()

    expect(page).to_have_url(re.compile(r"metadata=solved%3Dtrue.*period=7d|period=7d.*metadata=solved%3Dtrue"))


@pytest.mark.parametrize("path", ["turns/", "cost/"])
def test_from_and_until_show_their_calendar_buttons_at_every_width(page, scene, path):
    is_whole_and_on_top = """field => {
        const { right, top, height, width } = field.getBoundingClientRect();
        const free = field.cloneNode();
        document.body.append(free);
        const needed = free.offsetWidth;
        free.remove();
        return width >= needed && document.elementFromPoint(right - 18, top + height / 2) === field;
    }"""
    page.goto(f"{scene.url}/{path}")
    page.get_by_text("Other", exact=True).click()

    for width in (320, 390, 641, 768, 1280, 1920):
        page.set_viewport_size({"width": width, "height": 900})
        assert all(page.get_by_label(label).evaluate(is_whole_and_on_top) for label in ("From (", "Until (")), width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_click_on_a_charts_block_lists_its_turns(page, scene):
    scene.send(turn(2, status="failed"), turn(3, status="silent"))
    page.goto(f"{scene.url}/")

    page.locator('.chart a rect[fill="url(#failed)"]').click()

    expect(page.locator(".exchange strong")).to_have_text(["Question 2?"])
    expect(page.get_by_label("failed")).to_be_checked()


def test_a_cut_message_opens_in_place(page, scene):
    scene.send(turn(2, responseText="word " * 700 + "The very end."))
    page.goto(f"{scene.url}/users/{ANA}/")
    expect(page.get_by_text("The very end.")).to_be_hidden()

    page.get_by_text("Show all 3,513 characters").click()

    expect(page.get_by_text("The very end.")).to_be_visible()
    expect(page.locator(".excerpt")).to_be_hidden()


def test_the_pasted_settings_reach_a_program_started_from_that_shell(page, server):
    log_in(page, server.url)
    page.goto(f"{server.url}/connect/")
    snippet = page.locator("#eliza-variables").text_content()

    shell = subprocess.run([require("sh")], input=f"{snippet}\nenv", env={}, capture_output=True, text=True, check=True)

    assert f"OBSERVATORY_URL={server.url}\n" in shell.stdout and "OBSERVATORY_API_KEY=" in shell.stdout


def test_the_api_docs_example_can_be_posted_with_a_login(page, server):
    log_in(page, server.url)
    page.goto(f"{server.url}/api/docs")
    operation = page.locator("#operations-turns-recordTurns")

    operation.locator("button").first.click()
    operation.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/turns") as answer:
        operation.get_by_role("button", name="Execute").click()

    assert answer.value.json()["data"] == {"accepted": 1, "rejected": [], "warnings": []}


def test_a_limit_is_confirmed_and_a_key_revoked_in_the_admin(page, scene, server):
    scene.send(turn(2, agentName="Limited"))
    page.goto(f"{server.url}/admin/observatory_app/apikey/add/")
    page.get_by_label("Name").fill("its own")
    page.get_by_label("Agent:").select_option(label="Limited")
    page.get_by_label("Name").press("Enter")
    page.get_by_role("link", name="Back to the keys").click()
    page.get_by_role("link", name="its own").click()
    page.get_by_role("button", name="Revoke this key").click()
    expect(page.get_by_text("Revoked 1 key.")).to_be_visible()

    page.goto(f"{scene.url}/")
    page.get_by_role("link", name="Change the limits").click()
    page.get_by_label("Max age days").fill("20")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saving deletes 2 turns")).to_be_visible()
    page.get_by_role("button", name="Save and delete them").dblclick()
    page.get_by_text("was changed successfully").wait_for()

    page.goto(f"{server.url}/admin/observatory_app/auditrecord/?agent={scene.agent}")
    expect(page.locator("td.field-action")).to_have_text(["Changed the limits", "Revoked a key", "Made a key"])
