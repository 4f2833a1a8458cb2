import pytest

from observatory_app.jobs.queue import start_schedules
from observatory_app.models import Finding
from observatory_app.text import times
from tests.observatory_app.notice.findings.support import SECRET, WRONG, live, look, misled, outage, thumbs_down
from tests.observatory_site.pages.support import HOME, Page, reader_client, visit
from tests.support.api import error_of
from tests.support.fortnights import RULES, findings, fortnight, lines, steady
from tests.support.jobs import work_off
from tests.support.turns import BEN, entry, turn


def test_a_muted_finding_stays_muted_and_silent(api, webhook, admin_client):
    look(api, [*live(0, 60), *outage()])
    address = f"{HOME}/findings/{findings(api)['failures']['id']}/"
    assert reader_client().post(f"{address}mute/", {"muted": "true"}).status_code == 403

    assert "muted" in Page(admin_client.post(f"{address}mute/", {"muted": "true"}, follow=True))
    look(api, live(200, 20))
    look(api, outage(300))

    assert (findings(api), list(findings(api, "muted")), len(webhook.heard)) == ({}, ["failures"], 1)


def test_a_finding_goes_with_its_turns_and_never_stored_their_words(api):
    api.send(*live(0, 60), *outage())
    assert findings(api)["failures"]["text"] == SECRET
    assert SECRET not in str(list(Finding.objects.values()))

    api.delete(f"entities/{BEN}")

    assert api.data("findings")["findings"] == [] and findings(api, "resolved") == {} and not Finding.objects.exists()


def test_the_schedule_finds_things_by_itself_and_the_list_is_paged(api):
    fortnight(api, lambda number: {"status": "failed", "texts": {"RULES": "New."}} if number >= 80 else {})
    start_schedules()
    work_off()

    first = api.data("findings", limit=1)
    second = api.data("findings", limit=1, cursor=first["nextCursor"])

    assert [each["findings"][0]["kind"] for each in (first, second)] == ["failures", "prompt-change"]
    assert error_of(api.get("findings", state="odd"), 400)["code"] == "INVALID_STATE"


def listed(api, state="open"):
    return api.data("findings", state=state)["findings"]


def test_a_return_is_a_new_finding_and_the_first_keeps_its_figures(api, admin_client):
    look(api, [*live(0, 60), *outage()])
    look(api, live(200, 20))
    [first] = listed(api, "resolved")
    look(api, outage(300))

    [second] = listed(api)
    assert listed(api, "resolved") == [first] and first["title"].startswith("8 of 8 turns failed")
    assert second["previousId"] == first["id"] and second["title"].startswith("8 of 8 turns failed")
    assert api.data(f"findings/{first['id']}") == first
    assert "came back" in (page := visit(admin_client, f"{HOME}/findings/{second['id']}/")) and "The last time" in page
    assert "The earlier rate is back." in visit(admin_client, f"{HOME}/findings/{first['id']}/")


def test_an_operator_resolves_it_and_only_later_turns_bring_it_back(api, webhook, admin_client):
    look(api, [*live(0, 60), *outage()])
    [first] = listed(api)
    address = f"{HOME}/findings/{first['id']}/resolve/"
    assert reader_client().post(address).status_code == 403

    assert "Resolved by admin." in Page(admin_client.post(address, follow=True))
    assert findings(api) == {} and findings(api, "resolved")["failures"]["title"] == first["title"]
    look(api, outage(200))

    assert listed(api)[0]["previousId"] == first["id"]
    assert [each["message"].split(":")[0] for each in webhook.heard[1:]] == ["Resolved by an operator", "Back again"]


def test_the_api_resolves_once_and_names_what_it_cannot_find(api):
    look(api, [*live(0, 60), *outage()])
    route = f"findings/{listed(api)[0]['id']}/resolve"

    answers = [api.post(route, {}).json()["data"] for _ in range(2)]

    assert answers[0] == answers[1] and answers[0]["state"] == "resolved" and listed(api) == []
    assert error_of(api.post("findings/999/resolve", {}), 404) and error_of(api.of(BEN).post(route, {}), 404)
    assert "findingId" in error_of(api.get("findings/x"), 400)["message"]


@pytest.mark.parametrize("good_turns_between", [20, 0])
def test_a_muted_outage_does_not_hide_one_with_another_error(api, webhook, admin_client, good_turns_between):
    look(api, [*live(0, 60), *outage()])
    admin_client.post(f"{HOME}/findings/{listed(api)[0]['id']}/mute/", {"muted": "true"})

    look(api, [*live(200, good_turns_between), *outage(300, "The key was revoked")])
    look(api, outage(310, "The key was revoked"))

    assert [(each["text"], each["title"][:8]) for each in listed(api)] == [("The key was revoked", "16 of 16")]
    assert [each["text"] for each in listed(api, "muted")] == [SECRET] and len(webhook.heard) == 2


def test_an_outage_that_only_eases_stays_open(api):
    look(api, [*live(0, 60), *outage()])
    for first in range(200, 400, 20):
        look(api, [*live(first, 16), *live(first + 16, 4, status="failed", error=SECRET)])

    assert len(listed(api)) == 1 and listed(api, "resolved") == []


def test_a_failing_provider_that_is_removed_resolves_with_its_figures(api):
    fine, broken = ({"providerEntries": [entry("WEATHER", **more)]} for more in ({}, {"error": "Down."}))
    look(api, [*live(0, 60, **fine), *live(100, 30, **broken)])
    look(api, live(200, 5))
    [opened] = listed(api)

    look(api, live(210, 40))

    [closed] = listed(api, "resolved")
    assert (closed["title"], closed["ending"]) == (opened["title"], "The provider no longer runs.")


@pytest.fixture
def weeks(api, monkeypatch):
    """Sends the next 90 turns, which take a week, and returns the open findings at its end."""
    start, sent = times.now() - 10 * 7 * times.DAY, []

    def send(change=lambda number: {}, edit=lambda turn: None, *, bad=()):
        first, every = len(sent), 7 * times.DAY // 90
        now = start + (first + 90) * every
        monkeypatch.setattr(times, "now", lambda: now)
        sent.extend(steady(n, now, count=first + 90, every=every, **change(n)) for n in range(first, first + 90))
        for each in sent[first:]:
            edit(each)
        api.send(*sent[first:])
        thumbs_down(api, [first + number for number in bad])
        return findings(api)

    return send


@pytest.mark.release
def test_failures_that_last_keep_their_baseline_and_count_on(api, weeks):
    weeks()
    seen = [weeks(lambda n: {"status": "failed"} if n % 3 == 0 else {})["failures"] for _ in range(4)]

    assert len({(each["id"], each["since"]) for each in seen}) == 1
    assert seen[-1]["title"] == "120 of 360 turns failed or timed out (33%), against 0% before."
    assert weeks() == {} and listed(api, "resolved")[0]["title"].startswith("120 of 358")


@pytest.mark.release
def test_a_suspect_line_stays_open_in_every_prompt_and_resolves_when_it_has_gone(api, weeks):
    opened = weeks(misled, bad=range(8, 90, 9))["suspect-line"]

    for _ in range(3):
        still = weeks(lambda _: misled(8), bad=range(0, 90, 9))["suspect-line"]
        assert (still["id"], still["title"], still["text"]) == (opened["id"], opened["title"], WRONG)

    assert "suspect-line" in weeks(lambda _: {"texts": {"FAQ": WRONG}})
    assert "suspect-line" in weeks(edit=lambda turn: turn["providerEntries"].append(entry("KNOWLEDGE", error="Down.")))
    assert "suspect-line" not in weeks()
    assert findings(api, "resolved")["suspect-line"]["title"] == opened["title"]


@pytest.mark.release
def test_a_suspect_line_that_grows_rarer_stays_open(api, weeks):
    weeks(lambda number: misled(8 if number % 3 == 2 else 0), bad=range(2, 90, 3))

    for _ in range(2):
        assert "suspect-line" in weeks(lambda number: misled(8 if number % 90 == 30 else 0), bad=[30])


def priced(turn):
    turn["modelCalls"][0]["model"] = "gpt-4o"


def with_legal(count):
    return lambda _: {"texts": {"LEGAL": lines("legal", count)}}


@pytest.mark.release
def test_a_cost_jump_outlasts_the_fortnight_and_a_call_without_a_price(api, weeks):
    def partly_priced(turn):
        priced(turn)
        turn["modelCalls"].append({"model": "mine", "prompt": "Sum up.", "response": "Done."})

    weeks(edit=priced)
    opened = weeks(with_legal(20), priced)
    assert opened["dead-weight"]["partOf"] == opened["prompt-change"]["partOf"] == opened["cost-jump"]["id"]
    for edit in (priced, priced, partly_priced):
        assert weeks(with_legal(20), edit)["cost-jump"]["title"] == opened["cost-jump"]["title"]

    assert not {"cost-jump", "dead-weight"} & weeks(edit=priced).keys()
    assert findings(api, "resolved")["cost-jump"]["title"] == opened["cost-jump"]["title"]
    assert weeks(with_legal(20), priced)["cost-jump"]["previousId"] == opened["cost-jump"]["id"]


@pytest.mark.release
def test_resolving_a_cost_jump_accepts_that_cost_but_not_a_further_rise(api, weeks):
    weeks()
    api.post(f"findings/{weeks(with_legal(5))['cost-jump']['id']}/resolve", {})

    assert "cost-jump" not in weeks(with_legal(5)) and "cost-jump" in weeks(with_legal(20))


@pytest.mark.release
def test_a_change_keeps_the_figures_from_before_it(api, weeks):
    weeks(lambda n: {"status": "failed"} if n == 3 else {})
    for _ in range(2):
        weeks(lambda n: {"texts": {"RULES": RULES.replace("five", "ten")}} if n >= 130 else {})

    assert Finding.objects.get().details["compared"][2][1] == "1% (1 of 130)"


def history(now):
    return [steady(number, now, count=500, every=20 * times.MINUTE) for number in range(500)]


@pytest.mark.release
def test_history_posted_in_batches_leaves_no_silence(api, webhook):
    turns = history(times.now())
    api.send(*turns[:400])
    start_schedules()
    work_off()
    assert listed(api) == [] and "quiet" in findings(api)

    api.send(*turns[400:])

    assert findings(api) == findings(api, "resolved") == {} and webhook.heard == []


def test_a_silence_that_ends_has_its_true_length(api):
    api.send(*history(times.now() - 14 * times.HOUR))
    assert "quiet" in findings(api)

    look(api, [turn(900, timestamp=times.now() + 6 * times.MINUTE)])

    assert listed(api, "resolved")[0]["title"].startswith("No turn came for 14 hours, where earlier days had about 4")
