"""These views show what measuring a turn will cost, and then start, follow and cancel the measurement."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from observatory_app.access.permissions import MEASURE
from observatory_app.models import Agent, Measurement, Turn
from observatory_app.prove.llm.config import configured_model, required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.probe import probe
from observatory_app.prove.measuring.estimates import estimate_for
from observatory_app.prove.measuring.measurements import cancel_measurement, start_measurement
from observatory_app.prove.measuring.serializers import present_explained
from observatory_app.prove.measuring.subject import subject_of
from observatory_app.prove.measuring.tool_calls import ToolCallName
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text.patterns import Span
from observatory_app.turns.records import TurnRecord
from observatory_site.pages.common import forms
from observatory_site.pages.common.forms import chosen_range
from observatory_site.pages.common.views import page, poll_ended, turn_or_404


class MethodForm(forms.PageForm):
    method = forms.choice(Measurement.Method.values, default=Measurement.Method.AUTO)


class ToolCallForm(forms.PageForm):
    call = forms.position()
    toolCallId = forms.text()
    tool = forms.text()
    nth = forms.position()


def tool_call_query(name: ToolCallName) -> str:
    return urlencode([pair for pair in zip(ToolCallForm.base_fields, name, strict=True) if pair[1] is not None])


def measuring_context(record: TurnRecord) -> dict[str, Any]:
    measurement = _measurement(record.turn)
    try:
        subject_of(record)
        obstacle = ""
    except ModelError as error:
        obstacle = error.message
    results = measurement.results if measurement else {}
    whatif = results.get(Measurement.Method.WHATIF)
    # A tool call may come from another prompt than the main one, so its verdicts stay out of that prompt's table.
    is_of_tool_call = whatif and "toolCall" in whatif["explained"]
    tool_call = measurement and measurement.tool_call and ToolCallName(*measurement.tool_call)
    return {
        "measurement": measurement,
        "measured_tool_call": tool_call,
        "measured_query": tool_call_query(tool_call) if tool_call else "",
        "scored": results.get(Measurement.Method.SCORE),
        "whatif": None if is_of_tool_call else whatif,
        "any_whatif": whatif,
        "has_model": configured_model() is not None,
        "obstacle": obstacle,
    }


@page(MEASURE.permission)
@require_http_methods(["GET", "HEAD", "POST"])
def measure(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turn = turn_or_404(with_prompts(Turn.objects.all()), agent, interaction_id)
    sentence, tool_call = chosen_range(request, turn), _chosen_tool_call(request)
    if sentence and tool_call:
        raise BadRequest("Name either a range of the reply or a tool call, not both.")
    try:
        if request.method != "POST":
            offer = _offer(turn, sentence, tool_call)
            return render(request, "prove/measure.html", {"agent": agent, "tab": "turns", **offer})
        method, actor = MethodForm.posted(request)["method"], request.user.get_username()
        start_measurement(agent, turn, method=method, actor=actor, sentence=sentence, tool_call=tool_call)
    except ModelError as error:
        messages.error(request, error.message)
        return redirect("turn", agent.uuid, interaction_id)
    return _back_to_turn(agent, interaction_id)


@page(MEASURE.permission)
def cancel(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    if request.method == "POST":
        cancel_measurement(turn_or_404(Turn.objects.only("pk"), agent, interaction_id))
    return _back_to_turn(agent, interaction_id)


@page()
@require_safe
def progress(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    measurement = _measurement(turn_or_404(Turn.objects.only("pk"), agent, interaction_id))
    if not (measurement and measurement.is_active):
        return poll_ended()
    context = {"measurement": measurement, "has_model": configured_model() is not None}
    return render(request, "prove/parts/progress.html", context)


def _chosen_tool_call(request: HttpRequest) -> ToolCallName | None:
    asked = ToolCallForm.asked(request)
    name = ToolCallName(asked["call"], asked["toolCallId"] or None, asked["tool"] or None, asked["nth"])
    return None if name == ToolCallName() else name


def _offer(turn: Turn, sentence: Span | None, tool_call: ToolCallName | None) -> dict[str, Any]:
    config, subject = required_model(), subject_of(read_prompts(turn), sentence, tool_call)
    return {
        "turn": turn,
        "measurement": _measurement(turn),
        "address": config.address,
        "is_local": config.is_local,
        "probe": probe(config),
        "explained": present_explained(subject),
        "provider_count": len(subject.spans),
        "score_estimate": estimate_for(subject, Measurement.Method.SCORE),
        "whatif_estimate": estimate_for(subject, Measurement.Method.WHATIF),
    }


def _measurement(turn: Turn) -> Measurement | None:
    return Measurement.objects.filter(turn=turn).defer("finished_calls").first()


def _back_to_turn(agent: Agent, interaction_id: UUID) -> HttpResponse:
    return redirect(reverse("turn", args=[agent.uuid, interaction_id]) + "#influences")
