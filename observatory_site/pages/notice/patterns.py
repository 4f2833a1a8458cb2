"""This page ranks what failures have in common, and lists the turns or rooms of one pattern."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.explain.search.fields import checked_score
from observatory_app.explain.search.filters import Turns
from observatory_app.models import Agent
from observatory_app.notice.findings.patterns.outcomes import (
    UNITS,
    Outcome,
    choose_outcome,
    halfway_bound,
    judged,
    scored_outcomes,
)
from observatory_app.notice.findings.patterns.ranking import SIGNIFICANT, Pattern, Ranking
from observatory_app.notice.findings.patterns.samples import read_sample
from observatory_app.notice.findings.patterns.shapes import MOST_ALIKE, examples_of, quoted, spoken
from observatory_app.notice.findings.patterns.traits import ANY_TOOL, Trait
from observatory_app.turns.chat import tool_provider
from observatory_site.pages.common import forms
from observatory_site.pages.common.links import cut_query, line_query
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.views import page

_OUTCOMES_OFFERED = 8


class PatternForm(forms.PageForm):
    score = forms.Parsed(checked_score, default="")
    unit = forms.choice(UNITS)
    pattern = forms.text()


@page()
@with_period
def pattern_page(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    asked = PatternForm.asked(request)
    context: dict[str, Any] = {"agent": agent, "tab": "findings", "period": period, "title": "What failures share"}
    if period.error:
        return bad_period(request, context)
    turns, scored = period.turns_of(agent), scored_outcomes(agent)
    outcome = choose_outcome(agent, turns, asked["score"], asked["unit"] or None)
    if scored and not (asked["score"] or asked["unit"]) and not _has_bad(agent, turns, outcome):
        outcome = scored[0]
    ranking = Ranking(sample := read_sample(agent, turns, outcome, period.metadata))
    patterns = ranking.patterns()
    context |= {
        "outcome": outcome,
        "offered": [(each, outcome_query(each)) for each in (Outcome(), *scored[:_OUTCOMES_OFFERED])],
        "query": f"{outcome_query(outcome)}&{period.query}".rstrip("&"),
        "kept": parse_qsl(period.query),
        "sample": sample,
        "level": round(1 / SIGNIFICANT),
    }
    if outcome.score and not sample.bad and (bound := halfway_bound(agent, outcome)):
        context |= {"bound": bound, "bound_query": outcome_query(bound)}
    if not asked["pattern"]:
        context |= {"rows": list(map(_row, patterns)), "has_significant": any(e.is_significant for e in patterns)}
        return render(request, "notice/patterns.html", context)
    if found := next((each for each in patterns if each.key == asked["pattern"]), ranking.find(asked["pattern"])):
        holders = sorted(found.holders, key=lambda unit: (not unit.is_bad, -unit.turn.timestamp))
        context |= {"row": _row(found), "holders": [(unit, unit.traits[found.trait].turn) for unit in holders]}
    return render(request, "notice/pattern.html", context)


def outcome_query(outcome: Outcome) -> str:
    return urlencode({name: value for name, value in outcome._asdict().items() if value})


def _has_bad(agent: Agent, turns: Turns, outcome: Outcome) -> bool:
    return any(each.is_bad for each in judged(agent, turns, outcome))


def _row(pattern: Pattern) -> dict[str, Any]:
    return {
        "pattern": pattern,
        "named": _named(pattern.trait),
        "alike": [_named(each) for each in pattern.alike[:MOST_ALIKE]],
        "examples": [unit.traits[pattern.trait].turn for unit in examples_of(pattern)],
        "replay": _replay(pattern),
    }


def _named(trait: Trait) -> dict[str, str]:
    return {"words": spoken(trait), "quote": quoted(trait)}


def _replay(pattern: Pattern) -> tuple[str, str]:
    """Returns what the replay would try, and the query of its form. Where no filter finds it, a room does."""
    kind, name, provider_name = pattern.trait
    if kind == "line":
        return "without the line", line_query(name, drew_on=False, new="")
    if kind == "error" and provider_name:
        return "without what failed", f"{cut_query(provider_name)}&flag=tool-error,provider-error"
    turn = (examples_of(pattern) or pattern.holders)[0].traits[pattern.trait].turn
    purpose = "on another model" if kind == "model" else "with an edit"
    if kind in ("flag", "metadata"):
        return purpose, urlencode([(kind, name)])
    if kind in ("tool", "repeat") and name != ANY_TOOL:
        is_action = name in (*turn.actions, *turn.executed_actions)
        return purpose, urlencode({"action": name} if is_action else {"providerName": tool_provider(name)})
    if turn.room_id:
        return f"an example's room {purpose}", urlencode({"roomId": turn.room_id})
    return purpose, ""
