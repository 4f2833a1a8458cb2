"""Every read of many turns gives, under a filter, what it would give if only those turns had been sent."""

import json
import re

import pytest
from django.db import connection
from django.db.models import Q
from django.test.utils import CaptureQueriesContext

from observatory_app.explain.search.filters import TurnFilterSet
from observatory_app.models import Tally, Turn
from observatory_app.text import times
from tests.support.api import error_of
from tests.support.spans import chat, pairs, request, span
from tests.support.turns import ANA, BEN, OTHER_AGENT, START, prompted

TIMELINE = "plugins/timeline/timeline"
PERIOD = {"since": START + 7 * times.HOUR, "until": START + 4 * times.DAY}
READS = [
    *((path, {}) for path in ("turns", "plugins/observatory/entries", "plugins/observatory/summary")),
    *((f"{TIMELINE}/{path}", {}) for path in ("recent", f"entity/{ANA}", f"entity/{ANA}/stats")),
    *(("usage", {"by": by, **period}) for by in ("day", "model", "user") for period in ({}, PERIOD)),
    *(("plugins/observatory/providers", period) for period in ({}, PERIOD)),
    ("reach", {"text": "patient librarian"}),
]


def without_ids(data):
    return re.sub(r"'(id|agentId)': '.*?'", "", str(data))


def sent(number):
    metadata = {"release": 1.3 if number < 6 else "1.4", "plan": "free" if number % 3 else "paid"}
    metadata |= {"environment": "staging"} if number % 2 else {}
    return prompted(
        number, timestamp=START + number * 9 * times.HOUR, entityId=BEN if number % 5 else ANA, metadata=metadata
    )


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ({"metadata.environment": "staging", "metadata.release": "1.3"}, [1, 3, 5]),
        ({"metadata.environment": ""}, [0, 2, 4, 6, 8, 10]),
        ({"metadata.plan": "paid"}, [0, 3, 6, 9]),
    ],
)
def test_metadata_filters_every_read(api, query, numbers):
    api.send(*map(sent, range(12)))
    alone = api.of(OTHER_AGENT)
    alone.send(*(sent(number) | {"agentId": OTHER_AGENT} for number in numbers))

    for path, more in READS:
        assert without_ids(api.data(path, **query, **more)) == without_ids(alone.data(path, **more)), path
    assert [room["turns"] for room in api.data("rooms", **query)["rooms"]] == [len(numbers)]
    assert "KEY=value" in error_of(api.get(f"{TIMELINE}/recent", metadata="staging"), 400)["message"]


def test_a_turn_that_names_its_environment_late_moves_there_with_its_totals(api):
    api.send(prompted(status="running"))
    api.send(prompted(metadata={"environment": "live"}))

    assert set(Tally.objects.values_list("environment", flat=True)) == {"live"}


def test_an_erased_user_leaves_no_totals_and_no_environment_of_theirs(api):
    api.send(prompted(1), prompted(2, entityId=BEN, entityName="Ben", metadata={"environment": "sandbox"}))

    api.delete(f"entities/{BEN}")

    assert not Tally.all_generations.filter(Q(name=BEN) | Q(environment="sandbox")).exists()
    assert [row["key"] for row in api.data("usage", by="user")["rows"]] == [ANA]


def test_spans_name_the_environment_and_the_release_in_their_resource(api, exporter):
    body = json.loads(request([span(1, chat())]))
    deployment = {"deployment.environment.name": "staging", "service.version": "1.4"}
    body["resourceSpans"][0]["resource"]["attributes"] += pairs(deployment)

    exporter.post(json.dumps(body), kind="application/json")

    assert api.data("turns", metadata=["environment=staging", "release=1.4"])["count"] == 1


def test_environments_and_releases_cost_recording_no_query(api):
    api.send(prompted(0))
    counts = []
    for first, metadata in ((10, lambda _: {}), (20, lambda at: {"environment": f"e{at}", "release": at})):
        with CaptureQueriesContext(connection) as queries:
            api.send(*(prompted(first + at, metadata=metadata(at)) for at in range(4)))
        counts.append(len(queries))

    assert counts[1] <= counts[0]


@pytest.mark.once
@pytest.mark.parametrize(
    ("more", "index"),
    [
        ({}, "turn_by_environment"),
        ({"metadata": ["environment=live", "release=1.4"]}, "turn_by_release"),
        ({"entityId": ANA}, "turn_by_user"),
        ({"roomId": ANA}, "turn_by_room"),
        ({"status": "failed"}, "turn_by_status"),
    ],
)
def test_the_index_of_environments_gives_way_to_a_choosier_one(db, more, index):
    turns = TurnFilterSet({"metadata": ["environment=live"], **PERIOD, **more}, Turn.objects.filter(agent=1)).qs

    assert index in turns.order_by("-timestamp", "-pk")[:50].explain()
