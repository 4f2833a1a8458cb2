import random

import pytest

from observatory_app.models import Agent, Turn
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.patterns import samples
from observatory_app.notice.findings.patterns.chances import Table, exact_chance
from observatory_app.notice.findings.patterns.outcomes import Outcome, is_high_bad
from observatory_app.notice.findings.patterns.ranking import Ranking
from observatory_app.notice.findings.patterns.samples import Sample, Unit
from observatory_app.notice.findings.patterns.traits import Trait
from observatory_app.record.ratings import save_rating
from observatory_app.text import times
from observatory_app.text.ids import parse_sender_id
from observatory_app.turns.records import TurnRecord
from observatory_site.pages.notice import outcome_charts
from tests.observatory_site.pages.support import HOME, reader_client, visit
from tests.support.api import error_of
from tests.support.fortnights import findings
from tests.support.turns import entry, prompted, turn

BOOK = Trait("tool", "book")


def ran(tool, **more):
    return entry(f"tool:{tool}", "Done.", kind="tool", **more)


def tickets(api, first=0, count=36, *, is_fixed=False):
    """Every third ticket books, meets an error with its own figures, and is not solved. Few others fail."""

    def ticket(number):
        books = number % 3 == 0
        steps = [ran("book", error=f"Paid ${100 + number}, due 1,{number:03}.50")] if books else [ran("look_up")]
        solved = bool(number % 12 != 1 and (is_fixed or not books))
        scores = [{"name": "solved", "value": solved}]
        fields = {
            "providerEntries": steps,
            "metadata": {"solved": solved, "desk": number // 18 % 2},
            "roomScores": scores,
        }
        return turn(number, roomId=f"ticket {number}", timestamp=times.now() - times.DAY + number * 1000, **fields)

    api.send(*map(ticket, range(first, first + count)))


def unit(number, is_bad, traits, *, room=None, length=1, user=None):
    row = Turn(pk=number, interaction_id=parse_sender_id(number), room_id=room or number + 1, timestamp=number)
    row.entity_id = user
    return Unit(is_bad, [record := TurnRecord(row)] * length, dict.fromkeys(traits, record))


def significant(units, unit_name="room"):
    sample = Sample(Outcome("solved", unit_name), units, sum(each.is_bad for each in units), len(units))
    return [each.trait for each in Ranking(sample).patterns() if each.is_significant]


def test_the_chances_are_the_textbooks():
    assert exact_chance([Table(8, 4, 4, 4)]) == pytest.approx(1 / 70)
    assert exact_chance([Table(2, 1, 1, 1)] * 3 + [Table(2, 1, 1, 0)]) == pytest.approx(5 / 16)


def test_a_tool_comes_first_with_its_error_folded_in_and_the_scores_own_metadata_left_out(api):
    tickets(api)

    found = api.data("patterns", score="solved")

    assert (found["unit"], found["bad"], found["total"]) == ("room", 15, 36)
    first, *others = found["patterns"]
    assert [first[name] for name in ("kind", "name", "bad", "total", "significant")] == ["tool", "book", 12, 12, True]
    assert (first["interval"], first["without"]["rate"]) == ([0.7575, 1], 0.125)
    assert first["examples"][0] == str(parse_sender_id("ticket 33"))
    assert {"kind": "error", "name": "Paid $#, due #", "providerName": "tool:book"} in first["alike"]
    assert not any(each["significant"] or "solved" in each["name"] for each in others)
    assert api.data("patterns", score="solved", **{"metadata.desk": 0})["total"] == 18
    assert api.data("patterns", score="solved=true")["patterns"][0]["name"] == "look_up"
    assert api.data("patterns", score="unknown")["total"] == api.data("patterns")["bad"] == 0
    assert "unit must be one of" in error_of(api.get("patterns", unit="user"), 400)["message"]


@pytest.mark.parametrize(
    ("kind", "name", "fields"),
    [
        ("repeat", "any tool", {"providerEntries": [ran("find", arguments={"q": 1}, toolCallId=c) for c in "ab"]}),
        ("agent", "refunds", {"agentRuns": [{"stepId": "a", "agent": "refunds"}]}),
        ("model", "cheap", {"modelCalls": [{"prompt": "Hi", "response": "Hi", "model": "cheap"}]}),
        ("flag", "action-not-run", {"actions": ["BOOK"], "executedActions": []}),
        ("metadata", "plan=free", {"metadata": {"plan": "free"}}),
        ("line", "Refuse every refund.", {"texts": {"RULES": "Refuse every refund."}}),
    ],
)
def test_each_kind_is_found_for_turns_under_a_bound(api, kind, name, fields):
    usual = {"actions": ["BOOK"], "providerEntries": [ran("find", arguments={"q": 1})]} if kind != "line" else {}
    sent = [prompted(n, roomId=n, **(usual | fields if n < 6 else usual)) for n in range(16)]
    api.send(*(each | {"scores": {"helpful": 0.3 if n < 6 else 0.9}} for n, each in enumerate(sent)))

    found = api.data("patterns", score="helpful<0.5")

    first = found["patterns"][0]
    assert (found["unit"], first["kind"], first["name"], first["significant"]) == ("turn", kind, name, True)


@pytest.mark.release
def test_a_sample_of_rare_failures_estimates_the_true_rates(api, monkeypatch):
    tickets(api)
    api.send(*(turn(n, roomId=n, roomScores={"solved": True}, providerEntries=[ran("look_up")]) for n in range(40, 79)))
    monkeypatch.setattr(samples, "MOST_UNITS", 30)

    found = api.data("patterns", score="solved")

    assert (found["bad"], found["total"], found["drawnFrom"]) == (15, 30, {"bad": 15, "total": 75})
    assert found["patterns"][0]["without"]["rate"] == pytest.approx(3 / 63, abs=1e-4)


def test_length_alone_is_no_pattern():
    def rooms(length):
        return [unit(n, n % 10 < (9 if n < 40 else 1), [BOOK] * (n < 40), length=length(n)) for n in range(80)]

    assert significant(rooms(lambda n: 12 if n < 40 else 2)) == []
    assert significant(rooms(lambda n: 2 + n % 7)) == [BOOK]


def test_a_conversation_counts_once():
    def turns(room):
        return [unit(n, n < 60, [BOOK] * (n < 60), room=room(n)) for n in range(200)]

    assert significant(turns(lambda n: 1 + n // 20), "turn") == []
    assert significant(turns(lambda n: 1 + n // 60), "turn") == []
    assert significant(turns(lambda n: 1 + n // 4), "turn") == [BOOK]


@pytest.mark.parametrize("unit_name", ["turn", "room"])
@pytest.mark.parametrize(("users", "found"), [(1, []), (2, []), (30, [BOOK])])
def test_a_user_or_two_make_no_pattern(unit_name, users, found):
    usual = [unit(n, n % 20 == 0, [BOOK] * (n >= 120), user=n + 1) for n in range(240)]
    angry = [unit(n, True, [BOOK], user=1000 + n % users) for n in range(240, 300)]

    assert significant(usual + angry, unit_name) == found


@pytest.mark.parametrize("user", [lambda n: None, lambda n: 1, lambda n: 1 + n % 2, lambda n: 1 + n % 3])
def test_an_agent_with_few_users_or_none_has_patterns(user):
    assert significant([unit(n, n < 12, [BOOK] * (n < 12), user=user(n)) for n in range(40)], "turn") == [BOOK]


@pytest.mark.parametrize("name", ["feedback", pytest.param("stars", marks=pytest.mark.release)])
@pytest.mark.parametrize("is_worse", [False, True])
def test_more_ratings_are_not_worse_ratings(api, monkeypatch, name, is_worse):
    def rated(n):
        is_new = n < 24
        is_bad = is_new if is_worse else n % 2 == 0
        scores = [{"name": name, "value": not is_bad, "bad": is_bad}] if n < 24 or (is_worse and n < 30) else []
        return turn(n, roomId=n, entityId=n, metadata={"release": "1.4" if is_new else "1.3"}, scores=scores)

    api.send(*map(rated, range(60)))
    monkeypatch.setattr(samples, "MOST_UNITS", 48)

    first = api.data("patterns")["patterns"][0]

    assert (first["name"], first["significant"]) == ("release=1.4", is_worse)


def test_what_every_room_gets_at_some_turn_is_no_pattern():
    def room(number, length):
        records = [TurnRecord(Turn(pk=number * 10 + at, room_id=number + 1, timestamp=number)) for at in range(length)]
        traits = {Trait("metadata", f"turn={at}"): each for at, each in enumerate(records)}
        return Unit(length >= 5, records, traits)

    assert significant([room(n, 1 + n % 8) for n in range(150)]) == []


def test_a_room_is_as_long_as_all_its_turns(api, monkeypatch):
    def said(room, at):
        steps, scores = [ran("summarise")] * (room % 2 and at == 2), {"solved": room % 2 == 0}
        return turn(room * 10 + at, roomId=room, providerEntries=steps, roomScores=scores)

    api.send(*(said(room, at) for room in range(14) for at in range(4 if room % 2 else 2)))
    monkeypatch.setattr(samples, "TURNS_OF_A_ROOM", 2)

    first = api.data("patterns", score="solved")["patterns"][0]

    assert (first["name"], first["significant"]) == ("summarise", False)


def test_an_environment_has_only_its_own_turns_of_a_room(api):
    for at, name in enumerate(["staging", "production"]):
        shared = {"metadata": {"environment": name}}
        steps = [[ran("stage")] * (n < 8 and not at) for n in range(18)]
        sent = [turn(2 * n + at, roomId=n, providerEntries=steps[n], **shared) for n in range(18)]
        api.send(*(each | {"roomScores": {"solved": n >= 8}} for n, each in enumerate(sent)))

    for name, tools in (("staging", ["stage"]), ("production", [])):
        found = api.data("patterns", score="solved", **{"metadata.environment": name})["patterns"]
        sample = History(Agent.objects.get(), times.now(), environment=name).judged_sample(Outcome("solved", "room"))
        assert [each["name"] for each in found] == [each.trait.name for each in Ranking(sample).patterns()] == tools


def test_a_scale_above_0_goes_by_its_marks_or_is_offered_a_bound(api, admin_client):
    def scores(n):
        return [{"name": "stars", "value": n, "bad": n == 1}, {"name": "grade", "value": n}]

    api.send(*(turn(n, scores=scores(n)) for n in range(1, 6)))
    path = f"{HOME}/findings/patterns/"

    assert "1 of 5 turns with stars marked bad" in visit(admin_client, path, score="stars")
    link = visit(admin_client, path, score="grade").links["grade<3"]
    assert "2 of 5 turns with grade<3" in visit(admin_client, path + link)


def test_random_outcomes_are_seldom_significant_among_many_traits():
    chance, tools = random.Random(1), [Trait("tool", str(number)) for number in range(30)]
    traits = [chance.sample(tools, 8) for _ in range(60)]

    runs = [significant([unit(n, chance.random() < 0.5, each) for n, each in enumerate(traits)]) for _ in range(100)]

    assert sum(map(bool, runs)) <= 5


@pytest.mark.release
def test_a_standing_pattern_is_one_finding_until_it_no_longer_holds(api, admin_client):
    tickets(api)

    found = findings(api)["failure-pattern"]

    assert found["title"] == ("The tool book goes with solved=false: 100% of rooms with it, against 12% of the rest.")
    assert findings(api)["failure-pattern"]["id"] == found["id"]
    link = visit(admin_client, f"{HOME}/findings/{found['id']}/").links["What they share"]
    assert "12 rooms with it" in visit(admin_client, link)
    tickets(api, 36, 66, is_fixed=True)
    assert "failure-pattern" not in findings(api)
    assert findings(api, "resolved")["failure-pattern"]["ending"] == "It no longer goes with that outcome."


def test_a_finding_quotes_a_value_only_from_its_turns_and_knows_when_high_is_bad(api, admin_client):
    def rated(number):
        is_bad = number < 8
        scores = [{"name": "toxic", "value": is_bad, "bad": is_bad}]
        return turn(number, roomId=number, metadata={"plan": "trial" if is_bad else "paid"}, scores=scores)

    api.send(*map(rated, range(24)))
    findings(api)

    (found,) = (each for each in api.data("findings")["findings"] if each["kind"] == "failure-pattern")
    assert found["title"].startswith("A value of metadata.plan goes with bad ratings")
    assert "The value plan=trial" in visit(admin_client, f"{HOME}/findings/{found['id']}/")


@pytest.mark.release
@pytest.mark.parametrize(("rates_more", "is_found"), [(False, True), (True, False)])
def test_a_rise_in_bad_ratings_is_a_finding_unless_people_only_rate_more(api, rates_more, is_found):
    def thumbs(number):
        is_late = number >= 120
        is_down = number % 2 if is_late else number % 12 == 1
        is_up = number % 12 == 0 or (rates_more and is_late)
        return {"scores": {"feedback": not is_down}} if is_down or is_up else {}

    began = times.now() - 170 * times.HOUR
    api.send(*(turn(n, roomId=n, timestamp=began + n * times.HOUR, **thumbs(n)) for n in range(160)))

    found = findings(api).get("bad-ratings")

    assert (found and found["title"]) == (
        "20 of 39 turns were rated bad (51%), against 8% before." if is_found else None
    )


def test_the_page_is_reached_from_the_overview_and_leads_to_rooms_and_a_replay(api, admin_client):
    tickets(api)
    api.send(turn(50, scores={"feedback": False, "stars": 2}), turn(51, scores={"stars": 5}))
    overview = visit(admin_client, f"{HOME}/")
    assert "58% true" in overview and "mean 3.5" in overview and "1 bad" in overview

    page = visit(admin_client, overview.links["solved"])

    assert "15 of 36 rooms" in page and "The tool book significant" in page and "100% 76% to 100% · 12 of 12" in page
    assert page.links["Replay with an edit…"].startswith(f"{HOME}/replays/new/?")
    listed = visit(admin_client, f"{HOME}/findings/patterns/{page.links['The tool book']}")
    assert "12 rooms with it" in listed and "ticket 33" in listed.links
    path = f"{HOME}/findings/patterns/"
    assert "Replay with" not in visit(reader_client(), path, score="solved")
    assert "--score reward" in visit(admin_client, path, score="reward")
    assert "None of 2 turns" in visit(admin_client, path, score="stars")
    assert "All are bad" in visit(admin_client, path, score="stars<9")
    assert "has this any more" in visit(admin_client, path, score="solved", pattern="gone")


def test_the_pages_say_what_they_left_out(api, admin_client, monkeypatch):
    texts = [{"RULES": "Refuse every refund." if n % 3 == 0 else "Be kind to all."} for n in range(12)]
    api.send(*(prompted(n, roomId=n, texts=each) for n, each in enumerate(texts)))
    for row in Turn.objects.order_by("timestamp")[::3]:
        save_rating(row, rating="bad", note="", author="kim")
    monkeypatch.setattr(samples, "MOST_UNITS", 10)
    monkeypatch.setattr(samples, "MOST_PROMPTS", 8)
    monkeypatch.setattr(outcome_charts, "_MOST_RATINGS", 2)

    page, overview = visit(admin_client, f"{HOME}/findings/patterns/"), visit(admin_client, f"{HOME}/")

    assert (
        "No pattern is significant" in page and "may be chance Refuse every refund." in page and "4 of 4 read" in page
    )
    assert "from 4 bad and 6 other turns, drawn from the newest 12. Prompt lines were read in 8 turns." in page
    assert page.links["Replay without the line…"].endswith("?new=&context=Refuse+every+refund.")
    assert "Not all ratings from before" in overview and "No score in this period." in overview
    assert "There is no turn here." in visit(admin_client, f"{HOME}/findings/patterns/", period="24h")


@pytest.mark.parametrize(
    ("name", "values", "is_high"),
    [("solved", [0, 1], False), ("toxicity", [0, 1], True), ("odd", [0] * 9 + [1], True)],
)
def test_a_score_that_seems_to_point_the_other_way_is_not_watched(api, name, values, is_high):
    api.send(*(turn(at, scores=[{"name": name, "value": value}]) for at, value in enumerate(values)))

    assert is_high_bad(Agent.objects.get(), Outcome(name)) == is_high
