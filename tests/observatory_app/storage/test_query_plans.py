"""Guards what keeps the cost flat as the store grows: no query scans or sorts a large table, and few are made."""

import re
from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from observatory_app.explain.search import orders, rare
from observatory_app.models import Turn
from observatory_app.record import pricing
from observatory_app.storage import shortlists
from observatory_app.text import times
from tests.support.turns import AGENT, ANA, LOBBY, OTHER_AGENT, START, entry, prompted, turn_id

API, PAGES = f"/api/agents/{AGENT}", f"/agents/{AGENT}"
TIMELINE = f"{API}/plugins/timeline/timeline"
LARGE = r"\w+_app_(?:turn|turnbody|turnoutputs|providerentry|searchtext|timelineentry|enhancement|dictionary)\b"
READS = [
    *(
        f"{TIMELINE}/{path}"
        for path in (f"entity/{ANA}", f"entity/{ANA}/stats", f"entity/{ANA}/context?roomId={LOBBY}", "recent")
    ),
    *(
        f"{API}/turns?{query}"
        for query in ("", f"entityId={ANA}", f"roomId={LOBBY}", "status=failed", "cursor=MTc4MDAwMDAwOTAwMC4w")
    ),
    *(
        f"{API}/plugins/observatory/{path}"
        for path in ("entries", "entries?enhanced=true", "providers", "providers/KNOWLEDGE/latest")
    ),
    *(f"{PAGES}/{path}" for path in ("", "turns/", "providers/", f"turns/{turn_id(5)}/", f"users/{ANA}/")),
    *(
        f"/admin/{path}/"
        for path in ("observatory_app/turn", "observatory_app/providerentry", "timeline_app/timelineentry")
    ),
    *("/", "/connect/", "/connect/arrivals/?after=0"),
]
SHARED = {"RULES": "Speak softly in the library. " * 50, "KNOWLEDGE": "The atlases are upstairs."}


def plans(action):
    """The plan of each query on a large table. PostgreSQL is told to scan and sort only if it has no other way."""
    with CaptureQueriesContext(connection) as captured:
        action()
    queries = [q["sql"] for q in captured if q["sql"].startswith(("SELECT", "DELETE")) and re.search(LARGE, q["sql"])]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
        for sql in queries:
            cursor.execute(("EXPLAIN QUERY PLAN " if connection.vendor == "sqlite" else "EXPLAIN ") + sql)
            yield sql, "\n".join(row[-1] for row in cursor.fetchall())


def scans(sql, plan):
    return re.search(rf"(?:SCAN|Seq Scan on) {LARGE}", plan) and not ("LIMIT" in sql and "Seq Scan" not in plan)


@pytest.fixture
def stored(api):
    api.send(*(prompted(number, texts=SHARED) for number in range(60)))


def test_no_read_scans_or_sorts_a_large_table(stored, admin_client):
    for path in READS:
        for sql, plan in plans(lambda path=path: admin_client.get(path)):
            assert not scans(sql, plan), f"{path}\n{sql}\n{plan}"
            assert not re.search(r"TEMP B-TREE FOR ORDER BY|->  Sort |^Sort ", plan), f"{path}\n{sql}\n{plan}"


@pytest.mark.parametrize(
    "query", [{"q": "question 7?"}, {"q": "茶"}, {"words": '"question 7" answer a'}, {"words": "茶"}]
)
def test_a_rare_word_is_found_through_the_index(stored, api, query):
    api.send(prompted(99, questionText="绿茶"))

    (_, finding), (_, listing) = plans(lambda: api.numbers(**query))

    assert "observatory_search" in finding
    assert connection.vendor != "sqlite" or re.search(r"_turn USING .*(timestamp|rowid)=\?", listing)


@pytest.mark.parametrize(("order", "index"), [("took", "turn_by_time_taken"), ("tokens", "turn_by_tokens")])
@pytest.mark.parametrize("filters", ["", "since=1780000000000", "status=responded,silent", "after=start"])
def test_many_turns_are_sorted_by_an_index(stored, admin_client, monkeypatch, order, index, filters):
    monkeypatch.setattr(orders, "MOST_READ", 10)
    monkeypatch.setattr(shortlists, "FEW", 10)

    found = dict(plans(lambda: admin_client.get(f"{PAGES}/turns/?order={order}&{filters}")))

    [listing] = [plan for sql, plan in found.items() if '"rank"' in sql]
    assert index in listing and not re.search("TEMP B-TREE|Sort", listing), listing
    assert [sql for sql, plan in found.items() if scans(sql, plan)] == []


def test_recording_and_pruning_scan_nothing(stored, api, settings):
    settings.OBSERVATORY_MAX_ENTRIES = 101

    found = list(plans(lambda: api.send(prompted(0), prompted(100, texts=SHARED))))

    assert len(found) > 8
    assert [plan for sql, plan in found if scans(sql, plan)] == []


def test_a_batch_of_any_size_takes_as_many_queries(stored, api, monkeypatch):
    # Otherwise one of the two batches would now and then read the prices again.
    monkeypatch.setattr(pricing, "PRICES_KEPT_SECONDS", 10**9)
    api.send(prompted(99))

    def queries(*numbers):
        with CaptureQueriesContext(connection) as captured:
            api.send_unread(*(prompted(number, texts=SHARED, entityId=str(UUID(int=number))) for number in numbers))
        return len(captured)

    assert queries(*range(100, 120)) == queries(*range(200, 300)) <= 24
    assert queries(400) == queries(401, 402, 403) <= 16
    assert Turn.objects.count() == 185


@pytest.mark.parametrize("query", [{"action": "REFUND"}, {"providerName": "FOG"}, {"tag": "vip"}])
def test_a_rare_label_is_found_through_the_tallies(stored, api, monkeypatch, query):
    monkeypatch.setattr(rare, "_PERIODS_PER_QUERY", 2)
    labels = {"texts": {"FOG": "Thick fog today."}, "actions": ["REFUND"], "tags": ["vip"]}
    api.send(*(prompted(100 + day, timestamp=START + day * times.DAY, **labels) for day in range(5)))
    api.of(OTHER_AGENT).send(prompted(200, agentId=OTHER_AGENT, **labels))
    api.send(prompted(102, actions=[], tags=[]))

    *finding, (_, listing) = plans(lambda: api.numbers(**query))

    assert api.numbers(**query) == [104, 103, 101, 100]
    assert finding and not any(scans(*each) for each in finding)
    assert connection.vendor != "sqlite" or re.search(r"_turn USING .*(timestamp|rowid)=\?", listing)


def test_a_rare_flag_is_found_through_its_index_among_common_ones(stored, api):
    failed, tool_failed = entry("FOG", error="No answer"), entry("tool:book", error="Sold out")
    api.send(*(prompted(number, providerEntries=[failed]) for number in range(100, 130)))
    api.send(prompted(200, providerEntries=[tool_failed]), prompted(201, providerEntries=[failed, tool_failed]))

    (_, finding), *_ = plans(lambda: api.numbers(flag="tool-error"))

    assert api.numbers(flag="tool-error") == [201, 200]
    assert connection.vendor != "sqlite" or "turn_by_flags" in finding, finding


@pytest.mark.parametrize("model", ["observatory_app/turn", "timeline_app/timelineentry"])
@pytest.mark.parametrize("query", [{"action_name": "REFUND"}, {"provider": "FOG"}, {"provider": "TIDES"}])
def test_the_admin_finds_a_rare_label_through_the_tallies(stored, api, admin_client, model, query):
    labels = {"texts": {"FOG": "Thick fog today."}, "actions": ["REFUND"], "providers": ["TIDES"]}
    api.send(*(prompted(100 + day, timestamp=START + day * times.DAY, **labels) for day in range(3)))

    rows = admin_client.get(f"/admin/{model}/", query).context["cl"].queryset

    assert rows.count() == 3 and '"timestamp" IN' in str(rows.query)
