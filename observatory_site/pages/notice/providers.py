"""These pages show what providers cost over time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from observatory_app.explain.sources.lines import QUESTION, TEMPLATE
from observatory_app.explain.sources.shares import source_shares
from observatory_app.models import Agent, ProviderEntry, Tally, Turn
from observatory_app.models.entries import ENTRY_ORDER
from observatory_app.notice.parameters import parameters_of
from observatory_app.notice.providers import ProviderReport, SourcedRow, provider_report, run_times, with_sources
from observatory_app.notice.series import Series
from observatory_app.notice.timings import TIMED_TURNS
from observatory_app.storage.paging import newest_first
from observatory_app.storage.periods import totals_between
from observatory_app.storage.reads import read_entries
from observatory_app.turns.chat import TOOL_PREFIX
from observatory_app.turns.totals import Counts
from observatory_site.pages.common import forms
from observatory_site.pages.common.charts import Point, column_chart, polyline
from observatory_site.pages.common.links import cut_query
from observatory_site.pages.common.paging import numbered_page
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.samples import sample_progress
from observatory_site.pages.common.views import page, poll_ended, wants_fragment
from observatory_site.pages.notice.enhancements import claims_of
from observatory_site.pages.notice.parameters import parameter_table

_PROVIDERS_A_PAGE = 100
_LATEST_ENTRIES = 10


class Order(NamedTuple):
    said: str
    # The largest comes first, and the providers without a figure last.
    figure: Callable[[SourcedRow], float | None]


_BY_NAME = "name"
_ORDERS = {
    "cost": Order("Most expensive first", lambda row: row["costUsd"]),
    "tokens": Order("Most tokens first", lambda row: row["promptTokens"]),
    "sources": Order("Most often a source first", lambda row: row["sourceShare"]),
    "turns": Order("Most turns first", lambda row: row["turns"]),
    "time": Order("Slowest first", lambda row: row["meanMs"]),
    "errors": Order("Most errors first", lambda row: row["errors"]),
    "unused": Order("Most often not found first", lambda row: row["unusedShare"]),
}


class ListForm(forms.PageForm):
    order = forms.choice((*_ORDERS, _BY_NAME))


class ProviderForm(forms.PageForm):
    name = forms.text()


@dataclass
class ProviderCost:
    usage: SourcedRow
    counts: Counts
    # Each point is the mean number of prompt tokens that the provider added to a turn at that time.
    trend: list[Point]
    its_turns: str

    @property
    def trend_line(self) -> str:
        return polyline(self.trend, from_zero=True)

    @property
    def first_tokens(self) -> float:
        return self.trend[0].value

    @property
    def last_tokens(self) -> float:
        return self.trend[-1].value


@page()
@with_period
def provider_list(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    if period.error:
        return bad_period(request, {"agent": agent, "tab": "providers", "period": period, "title": "Providers"})
    shares = source_shares(agent, period.scope)
    if wants_fragment(request):
        return sample_progress(request, [shares])
    counts, report, series = _figures(agent, period)
    is_priced = any(row["costUsd"] is not None for row in report["providers"])
    order = ListForm.asked(request)["order"] or ("cost" if is_priced else "tokens")
    shown = numbered_page(request, _in_order(with_sources(report, shares)["providers"], order), _PROVIDERS_A_PAGE)
    turns = [statuses.total() for statuses in series.statuses()]
    buckets = list(zip(series.buckets, turns, series.counts(Tally.Kind.PROVIDER, "prompt_tokens"), strict=True))
    rows = []
    for usage in shown:
        name = usage["providerName"]
        trend = [Point(bucket.since, tokens[name] / count) for bucket, count, tokens in buckets if count]
        rows.append(ProviderCost(usage, counts[name], trend, _turns_address(agent, name, period)))
    template_share = report["templateTokens"] / report["promptTokens"] if report["promptTokens"] else 0
    of_no_provider = (
        sum(shares.of_sources(name) or 0 for name in (QUESTION, TEMPLATE))
        if shares.of_sources(TEMPLATE) is not None
        else None
    )
    context = {
        "agent": agent,
        "tab": "providers",
        "period": period,
        "report": report,
        "rows": rows,
        "order": order,
        "order_said": "By name" if order == _BY_NAME else _ORDERS[order].said,
        "template_share": template_share,
        "shown": shown,
        "samples": [shares],
        "no_provider_share": of_no_provider,
    }
    return render(request, "notice/providers.html", context)


@page()
@with_period
def provider_page(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    name = ProviderForm.asked(request)["name"]
    if not name or name not in totals_between(agent).providers:
        raise Http404(f"No provider of that name has run in the turns kept of {agent}.")
    if period.error:
        return bad_period(request, {"agent": agent, "tab": "providers", "period": period, "title": name, "name": name})
    turns = period.narrow(Turn.objects.filter(agent=agent))
    parameters = parameters_of(agent, turns, name) if name.startswith(TOOL_PREFIX) else None
    if wants_fragment(request):
        if parameters and parameters.is_growing:
            return render(request, "notice/parts/parameter_progress.html", {"parameters": parameters})
        return poll_ended()
    counts, report, series = _figures(agent, period)
    tokens = series.counts(Tally.Kind.PROVIDER, "prompt_tokens", [name])
    usage = next((row for row in report["providers"] if row["providerName"] == name), None)
    entries = newest_first(period.narrow(ProviderEntry.objects.filter(agent=agent, provider_name=name)), ENTRY_ORDER)
    context = {
        "agent": agent,
        "tab": "providers",
        "period": period,
        "name": name,
        "usage": usage,
        "counts": counts.get(name),
        "its_turns": _turns_address(agent, name, period),
        "replay_query": "&".join(filter(None, [cut_query(name), period.query])),
        "took": usage and run_times(turns, usage),
        "timed_turns": TIMED_TURNS,
        "chart": column_chart(series, ["tokens"], [{"tokens": each[name]} for each in tokens], providerName=name),
        "entries": read_entries(list(entries[:_LATEST_ENTRIES])).values(),
        **claims_of(agent, name, period),
        **(parameter_table(parameters) if parameters else {}),
    }
    return render(request, "notice/provider.html", context)


def _figures(agent: Agent, period: Period) -> tuple[dict[str, Counts], ProviderReport, Series]:
    totals = totals_between(agent, period.since, period.until, metadata=period.metadata)
    report, zone = provider_report(totals), timezone.get_current_timezone()
    series = Series(agent, period.since, period.until, zone=zone, turn_count=report["turns"], metadata=period.metadata)
    return totals.providers, report, series


def _turns_address(agent: Agent, name: str, period: Period) -> str:
    return f"{reverse('turns', args=[agent.uuid])}?{urlencode({'providerName': name})}&{period.query}"


def _in_order(rows: list[SourcedRow], order: str) -> list[SourcedRow]:
    if order == _BY_NAME:
        return sorted(rows, key=lambda row: row["providerName"].casefold())
    figure = _ORDERS[order].figure
    return sorted(rows, key=lambda row: (figure(row) is None, -(figure(row) or 0)))
