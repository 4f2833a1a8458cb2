"""What providers cost over time, and what their enhancers claim."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from observatory_app.analysis.periods import totals_between
from observatory_app.analysis.providers import ProviderReport, ProviderRow, provider_report
from observatory_app.analysis.series import Series
from observatory_app.models import ASPECT_BITS, Agent, Enhancement, ProviderEntry, Tally
from observatory_app.models.entries import ENTRY_ORDER, has_aspect
from observatory_app.storage.paging import newest_first, take_page
from observatory_app.storage.reads import read_entries
from observatory_site.pages.charts import column_chart, polyline
from observatory_site.pages.common import Period, cursor_of, page
from timeline_app.models import Activity

_LATEST_ENTRIES = 10
_ENHANCEMENTS_READ = 1_000
_MOST_METRICS = 12
_MOST_ROOMS = 20
_CARDS_A_PAGE = 20

Claimed = tuple[int, UUID | None, Any]  # time, room, EnhancedData


@page()
def provider_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    period = Period.of(request)
    report, series = _report_and_series(agent, period)
    turns = [statuses.total() for statuses in series.statuses()]
    buckets = list(zip(series.buckets, turns, series.counts(Tally.Kind.PROVIDER, "prompt_tokens"), strict=True))
    rows = []
    for usage in report["providers"]:
        trend = [(bucket.since, tokens[usage["providerName"]] / count) for bucket, count, tokens in buckets if count]
        ends = (trend[0][1], trend[-1][1]) if trend else ()
        rows.append({**usage, "ms_a_run": _ms_a_run(usage), "trend": polyline(trend, from_zero=True), "ends": ends})
    template_share = report["templateTokens"] / report["promptTokens"] if report["promptTokens"] else 0
    context = {"agent": agent, "tab": "providers", "period": period, "report": report, "rows": rows}
    return render(request, "pages/providers.html", context | {"template_share": template_share})


@page()
def provider_page(request: HttpRequest, agent: Agent) -> HttpResponse:
    name, period = request.GET.get("name", ""), Period.of(request)
    if not name or name not in totals_between(agent).providers:
        raise Http404(f"No provider of that name has run in the turns kept of {agent}.")
    report, series = _report_and_series(agent, period)
    tokens = series.counts(Tally.Kind.PROVIDER, "prompt_tokens", [name])
    usage = next((row for row in report["providers"] if row["providerName"] == name), None)
    entries = newest_first(period.narrow(ProviderEntry.objects.filter(agent=agent, provider_name=name)), ENTRY_ORDER)
    enhanced = newest_first(period.narrow(Enhancement.objects.filter(agent=agent, provider_name=name)), ENTRY_ORDER)
    claimed = list(enhanced.values_list("timestamp", "turn__room_id", "data")[:_ENHANCEMENTS_READ])[::-1]
    context = {
        "agent": agent,
        "tab": "providers",
        "period": period,
        "name": name,
        "usage": usage,
        "ms_a_run": usage and _ms_a_run(usage),
        "chart": column_chart(series, ["tokens"], [{"tokens": each[name]} for each in tokens]),
        "entries": read_entries(list(entries[:_LATEST_ENTRIES])).values(),
        "claimed_count": len(claimed),
        "metrics": _metrics(claimed),
        **_claims_by_room(agent, claimed),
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
    context = {
        "agent": agent,
        "tab": "enhanced",
        "found": take_page(rows, ENTRY_ORDER, limit=_CARDS_A_PAGE, after=cursor_of(request, ENTRY_ORDER)),
        "providers": [(name, name) for name, usage in sorted(totals_between(agent).providers.items()) if usage.enhanced],
        "aspects": [(aspect, aspect) for aspect in ASPECT_BITS],
    }
    return render(request, "pages/enhanced.html", context)


def _report_and_series(agent: Agent, period: Period) -> tuple[ProviderReport, Series]:
    report, zone = provider_report(totals_between(agent, period.since, period.until)), timezone.get_current_timezone()
    return report, Series(agent, period.since, period.until, zone=zone, turn_count=report["turns"])


def _ms_a_run(usage: ProviderRow) -> float | None:
    return usage["durationMs"] / usage["runs"] if usage["durationMs"] else None


def _metrics(claimed: Sequence[Claimed]) -> list[dict[str, Any]]:
    points: dict[str, list[tuple[int, float]]] = {}
    explanations = {}
    for timestamp, _, enhanced in claimed:
        for metric in enhanced.get("metrics", ()):
            if isinstance(metric["value"], int | float) and abs(metric["value"]) < 1e308:
                points.setdefault(metric["name"], []).append((timestamp, metric["value"]))
                explanations[metric["name"]] = metric.get("explanation", "")
    return [
        {
            "name": name,
            "explanation": explanations[name],
            "line": polyline(values),
            "first": values[0],
            "last": values[-1],
            "low": min(value for _, value in values),
            "high": max(value for _, value in values),
        }
        for name, values in list(points.items())[:_MOST_METRICS]
    ]


def _claims_by_room(agent: Agent, claimed: Sequence[Claimed]) -> dict[str, Any]:
    """The mean strength of each aspect, over the entries that claim it."""
    by_room: dict[str, list[Any]] = {}
    for _, room_id, enhanced in claimed:
        for key in ("", str(room_id)) if room_id else ("",):
            by_room.setdefault(key, []).append(enhanced["influences"])
    busiest = sorted(by_room, key=lambda key: -len(by_room[key]))[: _MOST_ROOMS + 1]
    rooms = Activity.objects.filter(agent=agent, kind=Activity.Kind.ROOM, key__in=busiest)
    names = dict(rooms.values_list("key", "name"))
    aspects = [a for a in ASPECT_BITS if any(c["aspect"] == a for claims in by_room.get("", ()) for c in claims)]

    def mean(key: str, aspect: str) -> float | None:
        strengths = [claim["strength"] for claims in by_room[key] for claim in claims if claim["aspect"] == aspect]
        return fmean(strengths) if strengths else None

    rows = [
        {"key": key, "name": names.get(key), "entries": len(by_room[key]), "means": [mean(key, a) for a in aspects]}
        for key in busiest
    ]
    return {"aspects": aspects, "rooms": rows}
