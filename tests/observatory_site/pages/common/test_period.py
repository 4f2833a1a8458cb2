from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from observatory_app.text import times
from observatory_app.text.times import DAY, HOUR, MINUTE
from tests.observatory_site.pages.support import HOME, listed, visit
from tests.support.turns import prompted, turn

TURNS = f"{HOME}/turns/"
WITH_A_PERIOD = [f"{HOME}/?", f"{TURNS}?", f"{HOME}/providers/?", f"{HOME}/provider/?name=KNOWLEDGE&"]


def moment(text, zone):
    return times.from_datetime(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)))


def viewed_from(zone, client):
    client.cookies["observatory_zone"] = zone
    return client


def columns(client, **query):
    chart = client.get(f"{HOME}/", query).context["chart"]
    return {each.label: count for each in chart.columns if (count := sum(block.value for block in each.blocks))}


@pytest.mark.parametrize("path", WITH_A_PERIOD)
def test_local_times_become_an_address_that_means_one_period_everywhere(api, admin_client, path):
    api.send(prompted(1, timestamp=moment("2026-05-28T10:30", "Europe/Berlin")))

    answer = viewed_from("Europe/Berlin", admin_client).get(f"{path}since=2026-05-28T10:00&until=2026-05-28T11:00")
    page = visit(viewed_from("America/New_York", admin_client), answer.url)

    assert answer.url == f"{path}since=2026-05-28T10%3A00%3A00%2B02%3A00&until=2026-05-28T11%3A00%3A00%2B02%3A00"
    assert "From (America/New_York) Until (America/New_York)" in page and 'value="2026-05-28T04:00:00"' in page.html
    assert "KNOWLEDGE" in page and "in this period" not in page.text


def test_a_form_is_read_in_the_zone_that_it_named(api, admin_client):
    api.send(turn(1, timestamp=moment("2026-05-28T10:30", "Europe/Berlin")))
    form = visit(viewed_from("Europe/Berlin", admin_client), TURNS).forms[""]

    page = visit(
        viewed_from("Asia/Tokyo", admin_client), TURNS, **form, since="2026-05-28T10:00", until="2026-05-28T11:00"
    )

    assert listed(page) == [1]


def test_fields_that_are_left_alone_keep_their_moment_in_the_repeated_hour(api, admin_client):
    second_half_past_one = moment("2025-11-02T06:30", "UTC") + 250
    api.send(turn(1, timestamp=second_half_past_one - 1), turn(2, timestamp=second_half_past_one))
    form = visit(viewed_from("America/New_York", admin_client), TURNS, since=second_half_past_one).forms[""]

    assert listed(visit(admin_client, TURNS, **form, since="2025-11-02T01:30")) == [2]
    assert listed(visit(admin_client, TURNS, **form, since="2025-11-02T01:29")) == [2, 1]


@pytest.mark.parametrize("path", WITH_A_PERIOD)
@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("since=2026-05-29T00:00&until=2026-05-28T00:00", "From must be before Until."),
        ("since=20266-05-28T00:00", "From must be a date and time up to the year 9999: “20266-05-28T00:00”."),
        ("until=1780000000", "Until looks like seconds"),
        ("period=7d&since=2026-05-28T00:00", "The address has both a period and From or Until. Choose one."),
        ("period=1y", "period must be 24h, 7d, 30d."),
    ],
)
def test_an_impossible_period_gives_an_error_and_no_figures(api, admin_client, path, query, problem):
    api.send(prompted(1))

    page = visit(admin_client, path + query)

    assert problem in page and "Question 1?" not in page and "prompt tokens" not in page.text.lower()
    assert admin_client.get(f"{HOME}/export/?{query}", follow=True).status_code == 400


def test_a_late_evening_in_kolkata_is_charted_on_its_own_day(api, admin_client):
    days = range(1, 22)
    api.send(*(turn(day, timestamp=moment(f"2026-05-{day:02}T23:45", "Asia/Kolkata")) for day in days))
    api.send(turn(30, timestamp=moment("2026-05-02T00:05", "Asia/Kolkata")))

    assert columns(viewed_from("Asia/Kolkata", admin_client)) == {f"{day} May 2026": 1 + (day == 2) for day in days}


@pytest.mark.parametrize(
    ("others", "label"),
    [
        (["2026-03-08T01:10", "2026-03-08T03:40"], "8 Mar 03:10"),
        (["2026-03-07T12:00", "2026-03-08T20:00"], "8 Mar 03:00"),
        (["2026-03-06T12:00", "2026-03-10T12:00"], "8 Mar 03:00"),
    ],
    ids=["5 minutes", "hours", "3 hours"],
)
def test_the_night_that_summer_time_begins_in_new_york_is_charted_by_its_clock(api, admin_client, others, label):
    clocks = ["2026-03-08T03:10", *others]
    api.send(*(turn(n, timestamp=moment(clock, "America/New_York")) for n, clock in enumerate(clocks)))

    charted = columns(viewed_from("America/New_York", admin_client))

    assert charted[label] == 1 and sum(charted.values()) == 3 and not any("8 Mar 02" in each for each in charted)


@pytest.mark.parametrize(("preset", "days"), [("24h", 1), ("7d", 7), ("30d", 30)])
def test_a_preset_covers_exactly_its_length(api, admin_client, monkeypatch, preset, days):
    now = moment("2026-05-28T10:59:30", "UTC")
    monkeypatch.setattr(times, "now", lambda: now)
    ages = [days * DAY + 50 * MINUTE, days * DAY, days * DAY - 1, HOUR, 0, -MINUTE]
    api.send(*(turn(n, timestamp=now - age, status="failed") for n, age in enumerate(ages)))

    page = visit(admin_client, TURNS, period=preset)

    assert listed(page) == [4, 3, 2] and 'name="since" value=""' in page.html
    assert admin_client.get(f"{HOME}/", {"period": preset}).context["report"]["turns"] == 3
    assert sum(columns(admin_client, period=preset).values()) == 3
    [row] = admin_client.get("/").context["rows"]
    assert (row.turns, row.turns_today, row.failures_today) == (6, *[3 if days == 1 else 2] * 2)


def test_links_from_a_period_that_begins_long_ago_work(api, admin_client):
    api.send(turn(1, status="silent"))

    link = visit(admin_client, f"{HOME}/", since="1969-01-01T00:00").links["All silent"]

    assert "Question 1?" in visit(admin_client, link)
