"""These views serve the start page, which lists every agent, and the overview of one agent."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from observatory_app.models import Agent, ProviderEntry, Status, Tally, Turn
from observatory_app.models.turns import has_status
from observatory_app.models.visibility import is_limited
from observatory_app.notice.findings.shapes import open_counts
from observatory_app.notice.providers import provider_report
from observatory_app.notice.series import Series
from observatory_app.notice.usage import whole_usage
from observatory_app.record.otlp.notices import notices_for_agent
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.periods import statuses_between, totals_between, turns_between
from observatory_site.pages.common.charts import column_chart
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.views import page
from observatory_site.pages.explain.search import agent_menu
from observatory_site.pages.notice.findings import leading_findings
from observatory_site.pages.notice.outcome_charts import outcome_charts
from observatory_site.pages.record.connect import connect_context, latest_turn_number
from observatory_site.pages.record.review import check_notice, count_to_review
from observatory_site.pages.upkeep.disk import disk_outlook

_RECENT = 5
_PROVIDERS_SHOWN = 8


@dataclass
class AgentRow:
    agent: Agent
    turns: int
    turns_today: int
    failures: int
    failures_today: int
    open_findings: int


@page()
def home(request: HttpRequest) -> HttpResponse:
    agents = sorted(Agent.objects.all(), key=lambda agent: -(agent.last_contact or 0))
    last_day = Period.ending_now("24h")
    ever, today = statuses_between(agents), statuses_between(agents, last_day.since, last_day.until)
    findings = open_counts()
    rows = [
        AgentRow(
            agent=agent,
            turns=ever[agent.pk].total(),
            turns_today=today[agent.pk].total(),
            failures=_failures(ever[agent.pk]),
            failures_today=_failures(today[agent.pk]),
            open_findings=findings.get(agent.pk, 0),
        )
        for agent in agents
    ]
    kept, a_day = (sum(counts.total() for counts in each.values()) for each in (ever, today))
    # The store's size would tell how much other agents have recorded.
    disk = None if is_limited() else disk_outlook(turns_kept=kept, turns_a_day=a_day)
    context: dict[str, Any] = {"rows": rows, "disk": disk, "agent_menu": agent_menu(agents)}
    context |= {"after": latest_turn_number()} if rows else connect_context(request)
    return render(request, "notice/home.html", context)


@page()
@with_period
def agent_overview(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    if period.error:
        return bad_period(request, {"agent": agent, "tab": "overview", "period": period, "title": "Overview"})
    report = provider_report(totals := totals_between(agent, period.since, period.until, metadata=period.metadata))
    zone = timezone.get_current_timezone()
    series = Series(agent, period.since, period.until, zone=zone, turn_count=report["turns"], metadata=period.metadata)
    by_bucket = series.statuses()
    statuses = sum(by_bucket, Counter[str]())
    context = {
        "agent": agent,
        "tab": "overview",
        "period": period,
        "notices": notices_for_agent(agent),
        "report": report,
        "largest_providers": sorted(report["providers"], key=lambda row: -row["promptTokens"])[:_PROVIDERS_SHOWN],
        **leading_findings(agent, period.metadata),
        "usage": whole_usage(totals),
        "check_notice": check_notice(agent),
        "to_review": count_to_review(agent, period.metadata),
        "silences": statuses[Status.SILENT],
        "failures": _failures(statuses),
        "tokens_a_turn": report["promptTokens"] / report["turns"] if report["turns"] else None,
        "chart": column_chart(series, Status.values, by_bucket, kinds_are="status"),
        **outcome_charts(agent, period.turns_of(agent), series),
        "recent_failures": _latest(agent, period, Status.FAILED, Status.TIMEOUT, Status.RUNNING),
        "recent_silences": _latest(agent, period, Status.SILENT),
        "turns_kept": totals_between(agent, kinds=[Tally.Kind.STATUS]).statuses.total()
        if period.bounds or period.metadata
        else report["turns"],
        "oldest_turn": _oldest(Turn.objects.filter(agent=agent)),
        "oldest_entry": _oldest(ProviderEntry.objects.filter(agent=agent)),
    }
    return render(request, "notice/agent.html", context)


def _failures(statuses: Counter[str]) -> int:
    return statuses[Status.FAILED] + statuses[Status.TIMEOUT]


def _latest(agent: Agent, period: Period, *stored_statuses: str) -> list[Turn]:
    """Each status gets its own query, because the database can then read the newest rows straight from an index."""
    turns = newest_first(turns_between(agent, period.since, period.until, period.metadata, leads=False), TURN_ORDER)
    found: list[Turn] = []
    for status in stored_statuses:
        overdue = [has_status(Status.TIMEOUT)] if status == Status.RUNNING else []
        found += turns.filter(*overdue, stored_status=status)[:_RECENT]
    return sorted(found, key=lambda turn: -turn.timestamp)[:_RECENT]


def _oldest(rows: Any) -> int | None:
    oldest: int | None = rows.order_by("timestamp").values_list("timestamp", flat=True).first()
    return oldest
