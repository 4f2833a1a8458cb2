"""The overview's chart of ratings, and its trend of each score. They count at the time of a turn, or a room's last."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import F, Subquery

from observatory_app.explain.search.filters import Turns
from observatory_app.models import Agent, Rating
from observatory_app.notice.findings.patterns.outcomes import Outcome, in_scored_room, rated, scored_outcomes, scores_of
from observatory_app.notice.series import Series
from observatory_site.pages.common.charts import column_chart, polyline
from observatory_site.pages.notice.patterns import outcome_query

_MOST_RATINGS, _MOST_SCORES, _MOST_NAMES = 10_000, 2_000, 6


class Trend(NamedTuple):
    outcome: Outcome
    query: str
    scores: int
    is_cut: bool
    # Of booleans this is the share that is true.
    mean: float
    is_boolean: bool
    line: str
    first: float
    last: float


def outcome_charts(agent: Agent, turns: Turns, series: Series) -> dict[str, Any]:
    if not series.buckets:
        return {}
    counts, cut_at = [Counter[str]() for _ in series.buckets], 0
    for rating in Rating.Value.values:
        rows = rated(turns, rating, _MOST_RATINGS)
        cut_at = max(cut_at, rows[0][0] if len(rows) == _MOST_RATINGS else 0)
        for timestamp, _ in rows:
            counts[series.bucket_at(timestamp)][rating] += 1
    trends = (_trend(agent, turns, series, each) for each in scored_outcomes(agent)[:_MOST_NAMES])
    return {
        "rating_chart": column_chart(series, ["bad", "good"], counts, kinds_are="rating"),
        "ratings_cut_at": cut_at,
        "trends": list(filter(None, trends)),
    }


def _trend(agent: Agent, turns: Turns, series: Series, outcome: Outcome) -> Trend | None:
    in_room = in_scored_room(agent, turns).order_by("-timestamp").values("timestamp")[:1]
    scores = scores_of(agent, turns, outcome).annotate(
        at=F("turn__timestamp") if outcome.unit == "turn" else Subquery(in_room)
    )
    if not (rows := list(scores.values_list("at", "value", "is_boolean")[:_MOST_SCORES])):
        return None
    values = defaultdict(list)
    for timestamp, value, _ in rows:
        values[series.bucket_at(timestamp)].append(value)
    means = [(float(at), fmean(values[at])) for at in sorted(values)]
    return Trend(
        outcome,
        outcome_query(outcome),
        len(rows),
        is_cut=len(rows) == _MOST_SCORES,
        mean=fmean(value for _, value, _ in rows),
        is_boolean=all(is_boolean for _, _, is_boolean in rows),
        line=polyline(means, from_zero=min(mean for _, mean in means) >= 0),
        first=means[0][1],
        last=means[-1][1],
    )
