"""These tests do the operator's jobs in Chromium, against a real server."""

import csv
import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from observatory_site.demo.ferry_script import WRONG_ANSWER
from observatory_site.demo.ids import DEMO_AGENT_ID, demo_id
from tests.clients.programs import PYTHON_CLIENT, run
from tests.support.browser import log_in, serious_accessibility_findings
from tests.support.installs import copy_of
from tests.support.pages import every_page
from tests.support.processes import require
from tests.support.replies import replying
from tests.support.turns import AGENT, prompted, turn, turn_id

pytestmark = pytest.mark.once
DEMO = f"/agents/{DEMO_AGENT_ID}"
BIKES_AND_CARS = {"BIKES": "Bicycles travel free below.", "CARS": "Parking costs 6 euros a day."}
WRONG_TURN = f"{DEMO}/turns/{demo_id('turn 16')}/"


@pytest.fixture(scope="module")
def server(sqlite_seed, tmp_path_factory):
    with copy_of(sqlite_seed, tmp_path_factory.mktemp("browser") / "data") as install:
        yield install.serve("--demo")


def test_a_search_for_the_wrong_answer_leads_to_the_stale_passage_in_three_clicks(page, server):
    log_in(page, server.url)
    page.get_by_role("searchbox").fill("leaves at 22:45")

    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name=WRONG_ANSWER).click()
    page.get_by_role("link", name="Show in the prompt").click()

    passage = page.locator('[data-name="KNOWLEDGE"] mark:target')
    expect(passage).to_have_text(WRONG_ANSWER)
    expect(passage).to_be_in_viewport()
    page.locator(".left-out").get_by_role("link", name="NOTICES").click()
    expect(page.get_by_text("no sailings after 19:30")).to_be_visible()


def test_one_click_leads_from_an_echo_to_the_stale_line_and_one_more_to_everyone_told(page, server):
    log_in(page, server.url)
    page.goto(f"{server.url}{DEMO}/turns/{demo_id('turn 18')}/?start=0&end=3")

    page.locator(".sentence", has_text="22:45").click()
    expect(page.locator("#source .origin")).to_contain_text(WRONG_ANSWER)
    expect(page.locator("#source .origin")).to_be_in_viewport()
    expect(page.locator("#source")).to_contain_text("drew on it")
    page.get_by_role("link", name="Who got this line?").first.click()

    expect(page.get_by_role("link", name="Count again")).to_be_visible(timeout=60_000)
    told = page.locator("tbody tr", has_text="22:45").locator("th").all_inner_texts()
    assert {"Bruno", "Amara", "Dmitri"} < set(told) and "Mei" not in told
    assert serious_accessibility_findings(page) == []


def test_a_source_is_chosen_by_keyboard_or_by_selecting_words(page, server):
    server.data(
        f"/api/agents/{AGENT}/turns",
        {"turns": [replying(7, "😀😀 Bicycles travel free, and parking costs 6 euros. Otters nap.", BIKES_AND_CARS)]},
    )
    log_in(page, server.url)
    page.goto(f"{server.url}/agents/{AGENT}/turns/{turn_id(7)}/?start=3&end=11")

    page.get_by_role("link", name="Source: no source").press("Enter")
    expect(page.locator("#source")).to_contain_text("No recorded line says this.")
    page.evaluate(
        "const t = document.querySelector('.sentence').firstChild; getSelection().setBaseAndExtent(t, 31, t, 52)"
    )
    expect(page.locator("#source .chosen")).to_have_text("“parking costs 6 euros”")
    expect(page.locator("#source .found").first).to_contain_text("CARS")


def test_flagged_turns_are_reviewed_by_keyboard(page, server):
    log_in(page, server.url)
    page.goto(f"{server.url}{DEMO}/")
    page.get_by_role("link", name="Review next").click()
    page.wait_for_url("**/?review=true")
    first = page.url

    page.keyboard.press("g")
    expect(page.get_by_text("Rated good.")).to_be_visible()
    page.wait_for_load_state()
    second = page.url
    page.get_by_label("Note").press_sequentially("bang")
    page.get_by_label("Note").blur()
    page.keyboard.press("n")
    page.get_by_role("link", name="discard it and skip").click()

    page.wait_for_url(lambda url: url not in (first, second))
    assert second != first and server.data(f"/api{DEMO}/turns?rating=good")["count"] == 1


def test_rating_filtering_and_exporting_by_keyboard(page, server):
    log_in(page, server.url)
    page.goto(server.url + WRONG_TURN)

    page.get_by_label("Note").fill("Summer timetable")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#review")).to_contain_text("rated bad by admin")
    page.goto(f"{server.url}{DEMO}/turns/")
    page.get_by_text("More filters").press("Enter")
    page.get_by_label("Rating").select_option("bad")
    page.get_by_role("button", name="Search").press("Enter")
    expect(page).to_have_url(f"{server.url}{DEMO}/turns/?rating=bad")
    page.get_by_text("Export", exact=True).press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").press("Enter")

    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["responseText"], row["note"], row["reviewer"]) for row in csv.DictReader(file)]
    # The passengers' thumbs down count as bad too, and have no note.
    assert set(rows) - {(reply, "", "") for reply, _, _ in rows} == {(WRONG_ANSWER, "Summer timetable", "admin")}


def test_the_diff_tells_reordered_from_changed(page, server):
    log_in(page, server.url)
    page.goto(server.url + WRONG_TURN)

    page.get_by_role("link", name="Compare prompts").click()

    expect(page.locator('[data-change="reordered"] .provider')).to_have_text(["ACTIONS"])
    expect(page.locator(".diff .added", has_text="22:45")).to_be_visible()


@pytest.mark.parametrize("page", [{"timezone_id": "Pacific/Auckland"}], indirect=True)
def test_a_prompt_is_shown_exactly_and_times_are_the_viewers(page, sqlite_install):
    sent = prompted()
    prompt = sent["modelCalls"][0]["prompt"] = f"\n\n  <thought>\r\n{sent['modelCalls'][0]['prompt']}\n\n **b** "
    sqlite_install.load([sent])
    url = sqlite_install.serve().url
    log_in(page, url)

    page.goto(f"{url}/agents/{AGENT}/turns/{turn_id(1)}/")

    assert "".join(page.locator(".prompt > div").all_text_contents()) == prompt
    local = datetime.fromtimestamp(sent["timestamp"] / 1000, ZoneInfo("Pacific/Auckland"))
    expect(page.locator("time").first).to_have_text(f"{local:%Y-%m-%d %H:%M:%S}")


def test_the_list_refreshes_until_it_is_paused(page, sqlite_install):
    sqlite_install.load([turn(1)])
    server = sqlite_install.serve()
    log_in(page, server.url)
    page.clock.install()
    page.goto(f"{server.url}/agents/{AGENT}/turns/")

    page.get_by_role("button", name="Pause").click()
    server.data(f"/api/agents/{AGENT}/turns", {"turns": [turn(2)]})
    page.clock.run_for(20_000)
    page.wait_for_timeout(300)
    expect(page.get_by_text("Question 2?")).to_have_count(0)
    page.get_by_role("button", name="Resume").click()
    page.clock.run_for(6_000)

    expect(page.get_by_text("Question 2?")).to_be_visible()


def test_an_empty_server_gives_a_key_and_snippets_that_work_and_links_to_their_turns(page, sqlite_install):
    require("curl")
    url = sqlite_install.serve().url
    log_in(page, url)

    page.get_by_role("button", name="Make an API key").click()
    expect(page.locator("#new-key")).to_contain_text("obs_")
    subprocess.run(page.locator("#first-turn").text_content(), shell=True, check=True, capture_output=True)

    first_turn = page.get_by_role("link", name="Open its first turn")
    first_turn.wait_for()
    page.reload()
    first_turn.click()
    expect(page.locator("main")).to_contain_text("We open at nine sharp.")

    page.goto(url)
    page.get_by_role("link", name="Connect an agent").click()
    page.get_by_role("button", name="Make an API key").click()
    page.locator("#new-key").wait_for()
    variables, code = (page.locator(f"#python-{part}").text_content() for part in ("variables", "code"))
    pasted = f"{variables}\n'{sys.executable}' - <<'END'\n{code}\nEND"
    run("sh", "-ec", pasted, cwd=PYTHON_CLIENT / "src")

    expect(page.get_by_role("status")).to_contain_text("my-agent-2 is connected.", timeout=20_000)
    first_turn.click()
    expect(page.locator("main")).to_contain_text("The shop opens at nine sharp.")


def test_erasing_a_user_shows_samples_and_follows_the_job_to_its_end(page, sqlite_install):
    url = sqlite_install.serve("--demo").url
    log_in(page, url)
    page.goto(f"{url}{DEMO}/users/{demo_id('Dmitri')}/")

    page.get_by_role("link", name="Erase this user").click()
    expect(page.locator("#samples del").first).to_be_visible()
    foreseen = page.locator(".facts dd").all_inner_texts()
    page.get_by_role("button", name="Erase for good").dblclick()

    page.get_by_role("heading", name="The user is erased").wait_for()
    expect(page.locator(".facts dd")).to_have_text([each.partition(" of the")[0] for each in foreseen])
    expect(page.get_by_role("heading", name="Their id: 0 turns")).to_be_visible()
    page.get_by_role("link", name="Back to the users").click()
    expect(page.get_by_text("Dmitri")).to_have_count(0)


def test_an_outcome_is_chosen_by_its_button(page, server):
    log_in(page, server.url)
    page.goto(f"{server.url}{DEMO}/findings/patterns/?score=none")

    page.get_by_role("navigation", name="Outcome").get_by_role("link", name="Bad ratings").click()

    expect(page.get_by_role("heading", name="with bad ratings")).to_be_visible()


def test_the_api_docs_list_the_routes(page, server):
    page.goto(f"{server.url}/api/docs")

    page.locator("#operations-turns-recordTurns button").first.click()

    expect(page.get_by_text("Store a batch.")).to_be_visible()


PHONE_IN_THE_DARK = {"color_scheme": "dark", "viewport": {"width": 375, "height": 700}}


@pytest.mark.parametrize("page", [{}, PHONE_IN_THE_DARK], ids=["desk", "phone"], indirect=True)
def test_every_page_fits_and_has_no_serious_accessibility_finding(page, server):
    def keep_waiting(route):
        return route.fulfill(body="Tracing") if "x-results-only" in route.request.headers else route.continue_()

    # The Providers page reloads itself once its sample is traced, which would interrupt the check.
    page.route("**/providers/", keep_waiting)
    log_in(page, server.url)
    ids = {"turn": demo_id("turn 16"), "user": demo_id("Bruno"), "room": demo_id("#passengers")}

    for path in every_page(agent=DEMO_AGENT_ID, provider="LEARNING_STATE", **ids):
        assert page.goto(server.url + path).status == 200, path
        assert serious_accessibility_findings(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
