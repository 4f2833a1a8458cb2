import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from observatory_app.models import Job, Price, Replay
from observatory_app.record.pricing import own_prices
from observatory_app.text import times
from tests.observatory_app.prove.measuring.support import able_judge
from tests.observatory_app.prove.replay.support import FIX, STALE, ferry_turn, replay, timetable
from tests.observatory_site.pages.support import Page, reader_client, turn_path, visit
from tests.support.api import data_of
from tests.support.browser import log_in, serious_accessibility_findings
from tests.support.fortnights import findings, fortnight, lines
from tests.support.jobs import take_up, work_off
from tests.support.turns import AGENT

BASE = f"/agents/{AGENT}/"
NEW = f"{BASE}replays/new/"


def test_the_calls_the_money_and_the_destination_come_before_any_prompt_leaves(api, model, admin_client):
    api.send(ferry_turn(1), ferry_turn(2, texts={"KNOWLEDGE": "Dogs."}), ferry_turn(3))
    form = {**FIX, "limit": 2}

    shown = Page(admin_client.post(NEW, form))
    assert "Turns to run 1 Calls 5" in shown and "No known price" in shown and model.url in shown
    assert "1 more turn is skipped" in shown and "Older turns may match too" in shown
    Price.objects.create(model="stand-in", input=1_000, output=0)
    own_prices.cache_clear()
    shown = Page(admin_client.post(NEW, form))
    tokens, cost = re.search(r"about ([\d,]+) Cost, about \$([\d.]+)", shown.text).groups()
    assert float(cost) == pytest.approx(int(tokens.replace(",", "")) / 1_000, abs=0.05)
    assert (model.prompts, Replay.objects.count()) == ([], 0)


@pytest.mark.parametrize(
    ("query", "form", "problem"),
    [
        ("", {"old": "No such line", "new": "x"}, "None of the 1 turn would run"),
        ("", {"new": "x"}, "The replacement needs the text to replace"),
        ("", {"limit": "many"}, "The number of turns must be"),
        ("?rating=bad", {}, "No turn matches"),
        ("?rating=awful", {"start": "true"}, "rating must be one of"),
    ],
)
def test_what_cannot_run_is_explained(api, model, admin_client, query, form, problem):
    api.send(ferry_turn())
    assert problem in Page(admin_client.post(NEW + query, form)) and not Replay.objects.exists()


def test_a_model_that_is_missing_or_away_is_named(api, model, admin_client, settings):
    api.send(ferry_turn())
    path = f"{BASE}replays/{api.post('replays', {}).json()['data']['id']}/"
    model.stop()
    assert "Cannot reach the model" in Page(admin_client.post(NEW, {}))

    settings.OBSERVATORY_MODEL_URL = None

    assert "No model is set up" in visit(admin_client, NEW)
    assert "It runs once a model is set up again" in visit(admin_client, path)


def test_from_a_source_line_to_a_passed_check(api, model, admin_client):
    model.write, model.judge = timetable, able_judge()
    api.send(ferry_turn(1), ferry_turn(2, texts={"KNOWLEDGE": "Dogs."}))
    assert "No replay yet" in visit(admin_client, f"{BASE}replays/")
    address = visit(admin_client, turn_path(1)).links["Replay with a fix…"]
    assert admin_client.get(address).context["form"]["old"] == [STALE]

    path = admin_client.post(address, {**FIX, "expect": "19:30\r\n\r\n", "forbid": "22:45", "start": "true"}).url
    assert "Waiting for an earlier replay" in visit(admin_client, path)
    take_up("replay")
    Replay.objects.update(state="running")
    assert "whether the model can compare" in admin_client.get(path, headers={"X-Results-Only": "1"}).text
    Replay.objects.update(compared_by="meaning")
    assert "0 of 1 turn" in visit(admin_client, path)
    Job.objects.filter(task="replay").update(due_at=0)
    work_off()

    shown = visit(admin_client, path)
    assert "1 of 1 reply changed, against 0 by chance" in shown and "Passed: 1 of 1 turn met the checks." in shown
    assert "Run again, unchanged At 22:45. 3 times After the edit At 19:30. 2 times" in shown
    assert "checks passed" in visit(admin_client, f"{BASE}replays/")


def test_changed_turns_come_first_and_the_rest_is_accounted_for(api, model, admin_client):
    model.write = lambda prompt: timetable(prompt) if "passenger 1" in prompt else "<b>Soon.</b>"
    model.intercept = lambda body: "top_k" in body and (400, {"error": "No top_k"}, {})
    turns = [*map(ferry_turn, (1, 2, 3)), ferry_turn(4, texts={"KNOWLEDGE": "Dogs."})]
    turns[0]["modelCalls"][0]["settings"] = {"top_k": 3}
    api.send(*turns)
    path = f"{BASE}replays/{replay(api, replace=FIX)['id']}/"
    api.send(ferry_turn(3, texts={"LEGAL": "New terms."}))

    shown = visit(admin_client, path)

    assert re.findall(r"passenger (\d)\? (\w+)", shown.text) == [("1", "changed"), ("2", "same"), ("4", "skipped")]
    assert "All 4 · 1 skipped · 1 pruned, erased or changed since" in shown
    assert "<b>Soon.</b>" in shown and "refused the setting top_k" in shown


def test_a_form_that_changed_after_its_cost_was_shown_is_shown_again(api, model, admin_client):
    api.send(ferry_turn(1), ferry_turn(2))
    changed = {"limit": 1, "forbid": "22:45", "start": "true"}

    again = admin_client.post(NEW, changed | {"shown": admin_client.post(NEW, {"limit": 2}).context["shown"]})
    assert "nothing was sent" in Page(again) and not Replay.objects.exists()

    admin_client.post(NEW, changed | {"shown": again.context["shown"]})
    assert [(each.chosen, each.trial["forbid"]) for each in Replay.objects.all()] == [(1, ["22:45"])]


def test_it_can_be_cancelled_and_taken_up_again(api, model, admin_client, settings):
    api.send(ferry_turn())
    path = admin_client.post(NEW, {"start": "true"}).url

    admin_client.post(f"{path}cancel/")
    work_off()
    assert "was cancelled, with 1 turn left" in visit(admin_client, path) and model.chats == []
    assert "cancelled" in visit(admin_client, f"{BASE}replays/")
    settings.OBSERVATORY_MODEL = "another"
    assert "Another model has been set up" in admin_client.post(f"{path}resume/", follow=True).text
    settings.OBSERVATORY_MODEL = ""
    admin_client.post(f"{path}resume/")
    work_off()

    assert "With no edit, 1 of 1 reply differed from what was recorded" in visit(admin_client, path)


def test_a_reader_sees_results_but_starts_nothing(api, model):
    api.send(ferry_turn())
    path, reader = f"{BASE}replays/{replay(api)['id']}/", reader_client()

    assert reader.get(path).status_code == 200
    assert {reader.post(each).status_code for each in (NEW, f"{path}cancel/", f"{path}resume/")} == {403}
    assert not any("replays/new" in reader.get(each).text for each in (f"{BASE}turns/", turn_path(1), path))


def test_a_dead_weight_finding_starts_its_replay_and_shows_the_result(api, model, admin_client):
    fortnight(api, lambda _: {"texts": {"LEGAL": lines("legal", 20)}})
    path = f"{BASE}findings/{findings(api)['dead-weight']['id']}/"
    address = visit(admin_client, path).links["Replay without it…"]
    assert address == visit(admin_client, f"{BASE}provider/?name=LEGAL").links["Replay without it…"]

    admin_client.post(address, admin_client.get(address).context["form"] | {"limit": 3, "start": "true"})
    work_off()

    assert "Its latest replay Without LEGAL, 0 of 3 replies changed" in visit(admin_client, path)


@pytest.mark.once
@pytest.mark.parametrize("page", [{"color_scheme": "dark", "viewport": {"width": 375, "height": 740}}], indirect=True)
def test_replaying_in_a_browser(sqlite_install, stand_in, page):
    def check():
        assert serious_accessibility_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    stand_in.write = timetable
    stand_in.after(2, "hang")
    sqlite_install.load([ferry_turn(texts={"KNOWLEDGE": f"Timetable\n{STALE}"})])
    server = sqlite_install.serve(OBSERVATORY_MODEL_URL=stand_in.url)
    log_in(page, server.url)
    page.goto(f"{server.url}{BASE}turns/")
    page.get_by_role("link", name="Replay…").click()
    page.get_by_label("Replace this exact text").fill(f"Timetable\n{STALE}")
    page.get_by_label("With this").fill(FIX["new"])
    page.get_by_label("Must not say").fill("22:45")
    page.get_by_role("button", name="Show the calls").click()
    page.get_by_text("Where the prompts will be sent").wait_for()
    check()
    page.get_by_role("button", name="Send and replay").click()
    page.get_by_text("0 of 1 turn.").wait_for()
    check()
    stand_in.released.set()
    page.get_by_text("Passed: 1 of 1 turn").wait_for()
    check()


@pytest.mark.parametrize("lease", [None, uuid4()], ids=["stopped", "killed"])
def test_a_replay_that_no_server_works_on_is_waiting_and_not_running(api, model, admin_client, settings, lease):
    api.send(ferry_turn())
    path = f"replays/{data_of(api.post('replays', {'without': 'LEGAL'}))['id']}"
    Replay.objects.update(state="running")
    take_up("replay")
    assert api.data(path)["state"] == "running"

    Job.objects.filter(task="replay").update(lease=lease, due_at=times.now() - 1)
    settings.OBSERVATORY_MODEL_URL = None
    work_off()

    assert api.data(path)["state"] == "queued" and "running" not in visit(admin_client, f"{BASE}replays/")
    assert "Waiting, because this server has no model." in visit(admin_client, f"{BASE}{path}/")


def test_back_from_a_replay_leads_to_its_form_as_it_was_filled_in(sqlite_install, stand_in, page):
    sqlite_install.load([ferry_turn()])
    server = sqlite_install.serve(OBSERVATORY_MODEL_URL=stand_in.url)
    log_in(page, server.url)
    page.goto(server.url + NEW)
    page.get_by_label("Leave out a provider").select_option("LEGAL")
    page.get_by_label("Must say").fill("ferry")
    page.get_by_role("button", name="Show the calls").click()
    page.get_by_role("button", name="Send and replay").dblclick(delay=5)
    page.get_by_text("Failed: 1 of 1 turn").wait_for()

    page.go_back()

    expect(page.get_by_label("Leave out a provider")).to_have_value("LEGAL")
    expect(page.get_by_label("Must say")).to_have_value("ferry")
    page.goto(f"{server.url}{BASE}replays/")
    expect(page.get_by_role("link", name="Without LEGAL")).to_have_count(1)
