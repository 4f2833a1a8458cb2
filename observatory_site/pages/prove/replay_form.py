"""The page that sets up a replay, says what it will send and cost, and then starts it."""

import hashlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from observatory_app.access.permissions import MEASURE
from observatory_app.explain.search.filters import BadFilter, spoken_name
from observatory_app.models import Agent, Tally
from observatory_app.prove.llm.config import is_same_model, required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.probe import probe
from observatory_app.prove.replay.plans import DEFAULT_TURNS, Plan, parse_limit, plan_replay
from observatory_app.prove.replay.replays import start_replay
from observatory_app.prove.replay.trials import Trial
from observatory_app.storage.periods import commonest_names
from observatory_app.text import limits
from observatory_site.pages.common import forms
from observatory_site.pages.common.period import Period, with_period
from observatory_site.pages.common.turn_filters import TurnFilters
from observatory_site.pages.common.views import page

_LABELS = {
    "without": "The provider",
    "replace": "The replacement",
    "model": "The model",
    "expect": "“Must say”",
    "forbid": "“Must not say”",
    "limit": "The number of turns",
}
_MENU_LENGTH = 200


class ReplayForm(forms.PageForm):
    without = forms.text()
    old = forms.text()
    new = forms.text()
    model = forms.text()
    expect = forms.text()
    forbid = forms.text()
    limit = forms.text()
    # This is a hash of the plan whose cost the page showed.
    shown = forms.text()
    start = forms.Button()


@page(MEASURE.permission)
@require_http_methods(["GET", "HEAD", "POST"])
@with_period
def new_replay(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    """The address holds the filters, as on the Turns page. The edit is posted, since it may be long."""
    filters = TurnFilters(request, agent, period)
    form = _form(request, filters)
    context: dict[str, Any] = {"problems": filters.problems}
    try:
        required_model()
        if request.method == "POST" and not filters.problems:
            plan = plan_replay(agent, _trial(form), filters.matches, filters.in_use, limit=parse_limit(form["limit"]))
            # Only what the operator has seen the cost of is sent.
            shown = hashlib.sha256(f"{form['limit']} {plan.trial.model_dump_json()}".encode()).hexdigest()
            if form["start"] and form["shown"] in ("", shown):
                return redirect("replay", agent.uuid, start_replay(plan, actor=request.user.get_username()).pk)
            context |= _offer(plan) | {"shown": shown}
    except BadFilter as error:
        context["problems"] = [f"{_LABELS[error.field]} {error.cause}."]
    except ModelError as error:
        context["problems"] = [error.message]
    providers = {*commonest_names(Tally.Kind.PROVIDER, _MENU_LENGTH, agent), form["without"]} - {""}
    turns_query = filters.query_without(*ReplayForm.base_fields, "order")
    context |= {
        "agent": agent,
        "tab": "replays",
        "form": form,
        "providers": sorted(providers),
        "most_turns": limits.REPLAY_TURNS,
        "filters": [
            *(_spoken("metadata", pair) for pair in period.metadata if pair not in period.linked),
            *(_spoken(name, value) for name, values in turns_query.lists() for value in values if value),
        ],
        "turns_query": turns_query.urlencode(),
    }
    return render(request, "prove/replay_form.html", context)


def _spoken(name: str, value: str) -> str:
    return spoken_name(name) if name in ("drewOn", "actedOn") and value == "true" else f"{spoken_name(name)}: {value}"


def _form(request: HttpRequest, filters: TurnFilters) -> dict[str, Any]:
    if request.method == "POST":
        return ReplayForm.posted(request)
    line = filters.typed["context"]
    suggested = {"old": line, "new": line, "limit": str(DEFAULT_TURNS)}
    asked = ReplayForm.asked(request)
    return asked | {name: value for name, value in suggested.items() if name not in filters.query}


def _trial(form: dict[str, str]) -> Trial:
    if form["new"].strip() and not form["old"].strip():
        raise BadFilter("replace", "needs the text to replace")
    is_replaced = form["old"].strip() and form["old"] != form["new"]
    return Trial.parse(
        {
            "without": form["without"] or None,
            "replace": {"old": form["old"], "new": form["new"]} if is_replaced else None,
            "model": form["model"].strip() or None,
            **{name: [each for each in form[name].splitlines() if each.strip()] for name in ("expect", "forbid")},
        }
    )


def _offer(plan: Plan) -> dict[str, Any]:
    config = required_model()
    found = probe(config, scoring=False)
    return {
        "plan": plan,
        "skipped": len(plan.turns) - plan.to_run,
        "tokens": plan.writing.plus(plan.judging),
        "cost": plan.cost(found.model),
        "is_proxy": not all(is_same_model(found.model, each) for each in plan.recorded_models),
        "address": config.address,
        "is_local": config.is_local,
        "probe": found,
    }
