"""The page that sets up a replay, says what it will send and cost, and then starts it."""

import hashlib
from itertools import zip_longest
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from observatory_app.access.permissions import MEASURE
from observatory_app.explain.search.filters import spoken_name
from observatory_app.models import Agent, Replay, Tally
from observatory_app.prove.llm.config import is_same_model, required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.probe import probe
from observatory_app.prove.replay.plans import Plan, default_limit, plan_replay
from observatory_app.prove.replay.replays import start_replay
from observatory_app.prove.replay.trials import Trial
from observatory_app.storage.periods import commonest_names
from observatory_app.text import limits
from observatory_app.text.ids import parse_id
from observatory_app.turns.chat import SYSTEM
from observatory_app.turns.wire import Refusal
from observatory_site.pages.common import forms
from observatory_site.pages.common.period import Period, with_period
from observatory_site.pages.common.turn_filters import TurnFilters
from observatory_site.pages.common.views import page
from observatory_site.pages.prove.checks import CHECK_LABELS, ChecksForm, as_typed, typed_checks
from observatory_site.pages.prove.replays import replay_or_404

_LABELS = {
    "without": "The provider",
    "replace": "The replacement",
    "model": "The model",
    "add": "The added text",
    "system": "The system prompt",
    **CHECK_LABELS,
    "limit": "The number of turns",
}
_MENU_LENGTH = 200


class ReplayForm(ChecksForm):
    # A replay from the API or the command may have several of each of these, and can be edited here.
    without = forms.Several()
    old = forms.Several()
    new = forms.Several()
    provider = forms.Several()
    added = forms.Several()
    system = forms.text()
    model = forms.text()
    limit = forms.text()
    # This is a hash of the plan whose cost the page showed.
    shown = forms.text()
    start = forms.Button()


class AgainForm(forms.PageForm):
    again = forms.Parsed(parse_id)


@page(MEASURE.permission)
@require_http_methods(["GET", "HEAD", "POST"])
@with_period
def new_replay(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    """The address holds the filters, as on the Turns page. The edit is posted, since it may be long."""
    filters = TurnFilters(request, agent, period)
    earlier_id = AgainForm.asked(request)["again"]
    earlier = replay_or_404(agent, earlier_id) if earlier_id else None
    form = _form(request, filters, earlier)
    context: dict[str, Any] = {"problems": filters.problems}
    try:
        required_model()
        if request.method == "POST" and not filters.problems:
            plan = _plan(agent, form, filters, earlier)
            # Only what the operator has seen the cost of is sent.
            shown = hashlib.sha256(f"{form['limit']} {plan.trial.model_dump_json()}".encode()).hexdigest()
            if form["start"] and form["shown"] in ("", shown):
                return redirect("replay", agent.uuid, start_replay(plan, actor=request.user.get_username()).pk)
            context |= _offer(plan) | {"shown": shown}
    except Refusal as refusal:
        context["problems"] = [f"{_LABELS[refusal.field]} {refusal.message}."]
    except ModelError as error:
        context["problems"] = [error.message]
    providers = {*commonest_names(Tally.Kind.PROVIDER, _MENU_LENGTH, agent), *form["without"]} - {""}
    turns_query = filters.query_without(*ReplayForm.base_fields, "again", "order")
    context |= {
        "agent": agent,
        "tab": "replays",
        "form": form,
        "earlier": earlier,
        "leaves_out_echoes": filters.in_use.get("drewOn"),
        "is_suite": earlier.is_suite if earlier else filters.in_use.get("pinned"),
        "replacements": _rows(form["old"], form["new"]),
        "additions": _rows(form["provider"], form["added"]),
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
    return (
        spoken_name(name)
        if name in ("drewOn", "actedOn", "pinned") and value == "true"
        else f"{spoken_name(name)}: {value}"
    )


def _form(request: HttpRequest, filters: TurnFilters, earlier: Replay | None) -> dict[str, Any]:
    if request.method == "POST":
        return ReplayForm.posted(request)
    line, limit = filters.typed["context"], default_limit(bool(filters.in_use.get("pinned")))
    suggested = _filled_in(earlier) if earlier else {"old": [line], "new": [line], "limit": str(limit)}
    asked = ReplayForm.asked(request)
    return asked | {name: value for name, value in suggested.items() if name not in filters.query}


def _filled_in(replay: Replay) -> dict[str, Any]:
    trial = Trial.stored(replay.trial)
    return as_typed(trial) | {
        "without": trial.without,
        "old": [each.old for each in trial.replace],
        "new": [each.new for each in trial.replace],
        "provider": [each.provider for each in trial.add],
        "added": [each.text for each in trial.add],
        "system": trial.system or "",
        "model": trial.model or "",
        "limit": str(replay.chosen),
    }


def _rows(*columns: list[str]) -> list[tuple[str, ...]]:
    return list(zip_longest(*columns, fillvalue="")) or [("",) * len(columns)]


def _plan(agent: Agent, form: dict[str, Any], filters: TurnFilters, earlier: Replay | None) -> Plan:
    turns, in_use = filters.matches, filters.in_use
    if earlier:
        turns, in_use = turns.filter(pk__in=earlier.turns.values("turn")), in_use | {"pinned": earlier.is_suite}
    plan = plan_replay(agent, _trial(form), turns, in_use, limit=form["limit"])
    if earlier:
        plan.chosen_by, plan.has_more = earlier.chosen_by, plan.has_more or earlier.has_more
    return plan


def _trial(form: dict[str, Any]) -> Trial:
    replacements, additions = _rows(form["old"], form["new"]), _rows(form["provider"], form["added"])
    if any(new.strip() and not old.strip() for old, new in replacements):
        raise Refusal("replace", "needs the text to replace")
    return Trial.parse(
        {
            "without": [name for name in form["without"] if name],
            "replace": [{"old": old, "new": new} for old, new in replacements if old.strip() and old != new],
            "add": [{"provider": name.strip() or SYSTEM, "text": text} for name, text in additions if text.strip()],
            "system": form["system"] if form["system"].strip() else None,
            "model": form["model"].strip() or None,
            **typed_checks(form),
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
