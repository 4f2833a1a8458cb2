"""The turn page leads with the reply and its sources. Its steps, prompts and outputs follow."""

import re
from dataclasses import dataclass, replace
from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from observatory_app.explain.diff.prompts import earlier_in_room
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.models import Agent, Turn
from observatory_app.models.turns import metadata_label
from observatory_app.prove.llm.config import configured_model
from observatory_app.record.otlp.notices import notices_for_turn
from observatory_app.storage.reads import read_prompts, read_record, with_contents, with_prompts
from observatory_app.turns.records import Call, Entry, TurnRecord
from observatory_app.turns.serializers import present_entry
from observatory_app.upkeep.damage import delete_damaged
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page, turn_or_404
from observatory_site.pages.explain.answer import Answer
from observatory_site.pages.explain.influences import influences, outputs_by_provider
from observatory_site.pages.explain.prompts import Mark, colours_for, view_call
from observatory_site.pages.explain.reading import reading_context
from observatory_site.pages.explain.running import is_awaited
from observatory_site.pages.explain.steps import step_views
from observatory_site.pages.prove.measuring import measuring_context
from observatory_site.pages.prove.pins import pin_context
from observatory_site.pages.record.review import review_after

# A longer prompt is shortened so that the page stays quick. Its plain text link still gives all of it.
_PROMPT_CHARS = 200_000
_ANCHOR = re.compile("line-[0-9]+-(system|prompt)-([0-9]{1,9})-([0-9]{1,9})")


class TurnForm(forms.PageForm):
    review = forms.flag()


class CallForm(forms.PageForm):
    line = forms.text()


@dataclass
class Facts:
    model_ms: float | None
    # This is set if every call's input tokens were reported by the model.
    is_reported: bool
    provider_runs: int
    slowest: Entry | None
    metadata: list[tuple[str, str]]


@page()
def turn_page(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turn = turn_or_404(with_contents(Turn.objects.select_related("rating", "pin")), agent, interaction_id)
    whole = read_record(turn)
    record = replace(whole, calls=whole.readable_calls)
    colours, main = colours_for(record), record.main_call
    # This comes first, so that a reading which ends in between is either shown or awaited.
    reading = reading_context(turn)
    answer = Answer(request, record, colours)
    marks = answer.marks
    number = next((number for number, call in enumerate(record.calls, 1) if call is main), 0)
    measuring, outputs = measuring_context(record), outputs_by_provider(record)
    context = {
        "agent": agent,
        "tab": "turns",
        "turn": turn,
        "record": record,
        "review_next": review_after(request, agent, turn) if TurnForm.asked(request)["review"] else "",
        "notices": notices_for_turn(turn),
        **answer.whole(),
        "steps": step_views(record, colours, marks),
        "main": main and view_call(main, number, colours=colours, marks=marks, most_chars=_PROMPT_CHARS),
        "influences": influences(
            record, answer.sources, colours, scored=measuring["scored"], whatif=measuring["whatif"]
        ),
        "outputs": [each for each in outputs if not all(entry.is_step for entry in each.entries.values())],
        "has_providers": _has_providers(record),
        "has_texts": main and any((main.system, main.has_prompt, main.response, main.tool_calls, main.error)),
        "left_out": [each for each in outputs if each.state in ("failed", "not-found")],
        "enhanced": [entry for entry in record.entries if entry.enhanced],
        "previous": earlier_in_room(turn).only("interaction_id").first(),
        "next": _next_in_room(turn),
        "facts": _facts(whole),
        "is_awaited": is_awaited(turn),
        **measuring,
        **reading,
        **pin_context(request, whole, [*answer.sources, *(each.source for each in answer.handovers)], answer.arguments),
    }
    return render(request, "explain/turn.html", context)


@page()
def source_panel(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turn = turn_or_404(with_prompts(Turn.objects.select_related("agent")), agent, interaction_id)
    record = read_for_tracing(turn)
    if not (answer := Answer(request, record, colours_for(record))).is_asked:
        return redirect("turn", agent.uuid, interaction_id)
    context = {"agent": agent, "turn": turn, "has_model": bool(configured_model()), **answer.panel()}
    return render(request, "explain/turn/source.html", context | {"has_providers": _has_providers(record)})


@page()
def call_page(request: HttpRequest, agent: Agent, interaction_id: UUID, number: int) -> HttpResponse:
    record, call = _call_or_404(agent, interaction_id, number)
    line = _ANCHOR.fullmatch(CallForm.asked(request)["line"])
    marks = [Mark(number, line[1] == "system", int(line[2]), int(line[3]))] if line else []
    marks = [mark for mark in marks if mark.start < mark.end]
    view = view_call(call, number, colours=colours_for(record), marks=marks, most_chars=_PROMPT_CHARS)
    return render(request, "explain/call.html", {"agent": agent, "tab": "turns", "turn": record.turn, "view": view})


@page()
def raw_prompt(request: HttpRequest, agent: Agent, interaction_id: UUID, number: int) -> HttpResponse:
    return HttpResponse(_call_or_404(agent, interaction_id, number)[1].prompt, content_type="text/plain; charset=utf-8")


@page()
def entry_page(request: HttpRequest, agent: Agent, interaction_id: UUID, position: int) -> HttpResponse:
    record = read_record(turn_or_404(with_contents(Turn.objects.all()), agent, interaction_id))
    if position >= len(record.entries):
        raise Http404("This turn has no such entry.")
    entry = present_entry(record.turn, position, record.entries[position])
    return render(request, "explain/entry.html", {"agent": agent, "tab": "turns", "turn": record.turn, "entry": entry})


@page("observatory_app.delete_turn")
def delete_damaged_turn(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    if request.method != "POST":
        return redirect("turn", agent.uuid, interaction_id)
    turn = Turn.objects.filter(agent=agent, interaction_id=interaction_id).first()
    if turn and not delete_damaged(turn, actor=request.user.get_username()):
        messages.info(request, "This turn is whole, so it was not deleted.")
        return redirect("turn", agent.uuid, interaction_id)
    messages.success(request, "The damaged turn is deleted.")
    return redirect("turns", agent.uuid)


def _call_or_404(agent: Agent, interaction_id: UUID, number: int) -> tuple[TurnRecord, Call]:
    record = read_prompts(turn_or_404(with_prompts(Turn.objects.all()), agent, interaction_id))
    if record.damage:
        raise Http404("This turn is damaged, and its prompts cannot be read.")
    if not 1 <= number <= len(record.calls):
        raise Http404("This turn has no such model call.")
    return record, record.calls[number - 1]


def _next_in_room(turn: Turn) -> Turn | None:
    if turn.room_id is None:
        return None
    from_here = Turn.objects.filter(agent=turn.agent_id, room_id=turn.room_id, timestamp__gte=turn.timestamp)
    later = from_here.filter(Q(timestamp__gt=turn.timestamp) | Q(pk__gt=turn.pk))
    return later.order_by("timestamp", "pk").only("interaction_id").first()


def _has_providers(record: TurnRecord) -> bool:
    """An agent without providers has never heard of them or of actions, so its page speaks of parts and tools."""
    return bool(record.turn.providers) or "REPLY" in record.turn.actions or not all(e.is_step for e in record.entries)


def _facts(record: TurnRecord) -> Facts:
    timed_calls = [call.duration_ms for call in record.calls if call.duration_ms is not None]
    provided = [entry for entry in record.entries if not entry.is_step]
    timed_entries = [entry for entry in provided if entry.duration_ms is not None]
    return Facts(
        model_ms=sum(timed_calls) if timed_calls else None,
        is_reported=bool(record.calls) and all(call.input_tokens for call in record.calls),
        provider_runs=sum(entry.runs for entry in provided),
        slowest=max(timed_entries, key=lambda entry: (entry.duration_ms or 0) / entry.runs, default=None),
        metadata=[(key, metadata_label(key, value)[len(key) + 1 :]) for key, value in record.turn.metadata.items()],
    )
