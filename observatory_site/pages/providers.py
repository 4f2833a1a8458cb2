"""These pages show what providers cost over time, and what their enhancers claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from observatory_app.analysis.periods import totals_between
from observatory_app.analysis.providers import ProviderReport, ProviderRow, provider_report
from observatory_app.analysis.series import Series
from observatory_app.models import ASPECT_BITS, Agent, Enhancement, ProviderEntry, Tally
from observatory_app.models.entries import ENTRY_ORDER, has_aspect
from observatory_app.sources.lines import QUESTION, TEMPLATE
from observatory_app.sources.samples import Scope
from observatory_app.sources.shares import source_shares
from observatory_app.storage.paging import newest_first
from observatory_app.storage.reads import read_entries
from observatory_app.turns.shapes import EnhancedData, InfluenceClaim
from observatory_site.pages.charts import column_chart, polyline
from observatory_site.pages.common import Menu, page, wants_fragment
from observatory_site.pages.links import cut_query
from observatory_site.pages.paging import page_of
from observatory_site.pages.period import Period, bad_period, with_period
from observatory_site.pages.rooms_compared import sample_progress
from timeline_app.models import Activity

_PROVIDERS_A_PAGE = 100
_LATEST_ENTRIES = 10
_ENHANCEMENTS_READ = 1_000
_CHARTED_METRICS = 12
_LISTED_METRICS = 200
_MOST_ROOMS = 20
_CARDS_A_PAGE = 20
_ALL_ROOMS = ""


class Point(NamedTuple):
    timestamp: int
    value: float


class Claimed(NamedTuple):
    """This is what an enhancer said about one entry, with the entry's time and room."""

    timestamp: int
    room_id: UUID | None
    enhanced: EnhancedData


@dataclass
class ProviderCost:
    usage: ProviderRow
    # Each point is the mean number of prompt tokens that the provider added to a turn at that time.
    trend: list[Point]
    its_turns: str
    source_share: float | None

    @property
    def ms_a_run(self) -> float | None:
        return _ms_a_run(self.usage)

    @property
    def trend_line(self) -> str:
        return polyline(self.trend, from_zero=True)

    @property
    def first_tokens(self) -> float:
        return self.trend[0].value

    @property
    def last_tokens(self) -> float:
        return self.trend[-1].value


@dataclass
class MetricChart:
    name: str
    explanation: str
    line: str
    first: Point
    last: Point
    low: float
    high: float


@dataclass
class MetricRow:
    name: str
    latest: object
    # These are None if the metric was never a number.
    low: float | None
    high: float | None


@dataclass
class RoomClaims:
    key: str
    name: str | None
    entries: int
    # There is one mean for each aspect in the table. It is None if no entry in the room claims that aspect.
    means: list[float | None]


@page()
@with_period
def provider_list(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    if period.error:
        return bad_period(request, {"agent": agent, "tab": "providers", "period": period, "title": "Providers"})
    shares = source_shares(agent, Scope(period.since, period.until))
    if wants_fragment(request):
        return sample_progress(request, [shares])
    report, series = _report_and_series(agent, period)
    shown = Paginator(report["providers"], _PROVIDERS_A_PAGE).get_page(request.GET.get("page"))
    turns = [statuses.total() for statuses in series.statuses()]
    buckets = list(zip(series.buckets, turns, series.counts(Tally.Kind.PROVIDER, "prompt_tokens"), strict=True))
    rows = []
    for usage in shown:
        name = usage["providerName"]
        trend = [Point(bucket.since, tokens[name] / count) for bucket, count, tokens in buckets if count]
        rows.append(ProviderCost(usage, trend, _turns_address(agent, name, period), shares.of_sources(name)))
    template_share = report["templateTokens"] / report["promptTokens"] if report["promptTokens"] else 0
    unclaimed = sum(shares.of_sources(name) or 0 for name in (QUESTION, TEMPLATE)) if shares.sourced else None
    context = {"agent": agent, "tab": "providers", "period": period, "report": report, "rows": rows}
    return render(
        request,
        "pages/providers.html",
        context | {"template_share": template_share, "shown": shown, "samples": [shares], "unclaimed_share": unclaimed},
    )


@page()
@with_period
def provider_page(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    name = request.GET.get("name", "")
    if not name or name not in totals_between(agent).providers:
        raise Http404(f"No provider of that name has run in the turns kept of {agent}.")
    if period.error:
        return bad_period(request, {"agent": agent, "tab": "providers", "period": period, "title": name, "name": name})
    report, series = _report_and_series(agent, period)
    tokens = series.counts(Tally.Kind.PROVIDER, "prompt_tokens", [name])
    usage = next((row for row in report["providers"] if row["providerName"] == name), None)
    entries = newest_first(period.narrow(ProviderEntry.objects.filter(agent=agent, provider_name=name)), ENTRY_ORDER)
    enhanced = newest_first(period.narrow(Enhancement.objects.filter(agent=agent, provider_name=name)), ENTRY_ORDER)
    latest = enhanced.values_list("timestamp", "turn__room_id", "data")[:_ENHANCEMENTS_READ]
    claimed = [Claimed(*row) for row in latest][::-1]
    aspects = _claimed_aspects(claimed)
    context = {
        "agent": agent,
        "tab": "providers",
        "period": period,
        "name": name,
        "usage": usage,
        "its_turns": _turns_address(agent, name, period),
        "replay_query": cut_query(name),
        "ms_a_run": usage and _ms_a_run(usage),
        "chart": column_chart(series, ["tokens"], [{"tokens": each[name]} for each in tokens], providerName=name),
        "entries": read_entries(list(entries[:_LATEST_ENTRIES])).values(),
        "claimed_count": len(claimed),
        **_metrics(claimed),
        "aspects": aspects,
        "rooms": _claims_by_room(agent, claimed, aspects),
        "rooms_not_shown": max(len({each.room_id for each in claimed if each.room_id}) - _MOST_ROOMS, 0),
    }
    return render(request, "pages/provider.html", context)


@page()
def enhanced_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    rows = Enhancement.objects.filter(agent=agent).select_related("turn")
    if name := request.GET.get("providerName"):
        rows = rows.filter(provider_name=name)
    if aspect := request.GET.get("aspect"):
        if aspect not in ASPECT_BITS:
            raise BadRequest(f"aspect must be one of: {', '.join(ASPECT_BITS)}")
        rows = rows.filter(has_aspect(aspect))
    providers = {name: name for name, usage in sorted(totals_between(agent).providers.items()) if usage.enhanced}
    context = {
        "agent": agent,
        "tab": "enhanced",
        "found": page_of(request, rows, ENTRY_ORDER, _CARDS_A_PAGE),
        "provider_menu": Menu.of(request, "providerName", providers),
        "aspect_menu": Menu.of(request, "aspect", {aspect: aspect for aspect in ASPECT_BITS}),
    }
    return render(request, "pages/enhanced.html", context)


def _report_and_series(agent: Agent, period: Period) -> tuple[ProviderReport, Series]:
    report, zone = provider_report(totals_between(agent, period.since, period.until)), timezone.get_current_timezone()
    return report, Series(agent, period.since, period.until, zone=zone, turn_count=report["turns"])


def _turns_address(agent: Agent, name: str, period: Period) -> str:
    return f"{reverse('turns', args=[agent.uuid])}?{urlencode({'providerName': name})}&{period.query}"


def _ms_a_run(usage: ProviderRow) -> float | None:
    return usage["durationMs"] / usage["runs"] if usage["durationMs"] else None


def _metrics(claimed: Sequence[Claimed]) -> dict[str, Any]:
    """Charts the first metrics that are numbers, and lists the others."""
    points: dict[str, list[Point]] = {}
    latest = {}
    for timestamp, _, enhanced in claimed:
        for metric in enhanced.get("metrics", ()):
            latest[metric["name"]] = metric
            if isinstance(metric["value"], int | float) and abs(metric["value"]) < 1e308:
                points.setdefault(metric["name"], []).append(Point(timestamp, metric["value"]))
    ranges = {name: (min(values), max(values)) for name in points for values in [[p.value for p in points[name]]]}
    charts = [
        MetricChart(name, latest[name].get("explanation", ""), polyline(series), series[0], series[-1], *ranges[name])
        for name, series in list(points.items())[:_CHARTED_METRICS]
    ]
    charted = {chart.name for chart in charts}
    rows = [
        MetricRow(name, metric["value"], *ranges.get(name, (None, None)))
        for name, metric in latest.items()
        if name not in charted
    ]
    return {"metrics": charts, "other_metrics": rows[:_LISTED_METRICS], "other_metric_count": len(rows)}


def _claimed_aspects(claimed: Sequence[Claimed]) -> list[str]:
    found = {claim["aspect"] for each in claimed for claim in each.enhanced["influences"]}
    return [aspect for aspect in ASPECT_BITS if aspect in found]


def _claims_by_room(agent: Agent, claimed: Sequence[Claimed], aspects: list[str]) -> list[RoomClaims]:
    """Returns a row for all rooms together, and then one for each of the busiest rooms."""
    by_room: dict[str, list[list[InfluenceClaim]]] = {}
    for _, room_id, enhanced in claimed:
        for key in (_ALL_ROOMS, str(room_id)) if room_id else (_ALL_ROOMS,):
            by_room.setdefault(key, []).append(enhanced["influences"])
    busiest = sorted(by_room, key=lambda key: -len(by_room[key]))[: _MOST_ROOMS + 1]
    rooms = Activity.objects.filter(agent=agent, kind=Activity.Kind.ROOM, key__in=busiest)
    names = dict(rooms.values_list("key", "name"))

    def mean(key: str, aspect: str) -> float | None:
        strengths = [claim["strength"] for claims in by_room[key] for claim in claims if claim["aspect"] == aspect]
        return fmean(strengths) if strengths else None

    return [
        RoomClaims(key, names.get(key), len(by_room[key]), [mean(key, aspect) for aspect in aspects]) for key in busiest
    ]
