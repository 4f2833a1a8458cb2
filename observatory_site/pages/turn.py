"""The turn page shows what was said, what reached the model, and which providers the reply resembles."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.analysis.diff import earlier_in_room
from observatory_app.analysis.overlap import text_overlap
from observatory_app.models import Agent, Turn
from observatory_app.storage.reads import read_prompts, read_record, with_contents, with_prompts
from observatory_app.turns.records import Entry, TurnRecord
from observatory_app.turns.serializers import present_entry
from observatory_site.pages.common import page, turn_or_404
from observatory_site.pages.influences import NOTABLE_OVERLAP, influences, left_out
from observatory_site.pages.measuring import measuring_context
from observatory_site.pages.prompts import CallView, colours_for, reply_html, view_call
from observatory_site.pages.running import is_awaited

# A longer prompt is shortened so that the page stays quick. Its plain text link still gives all of it.
_MAIN_PROMPT_CHARS = 200_000
_OTHER_PROMPTS_CHARS = 300_000


@dataclass
class Timings:
    model_ms: float | None
    provider_runs: int
    slowest: Entry | None


@page()
def turn_page(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turn = turn_or_404(with_contents(Turn.objects.select_related("rating")), agent, interaction_id)
    record = read_record(turn)
    overlap, main = text_overlap(record), record.main_call
    notable = [each for each in overlap if each["score"] >= NOTABLE_OVERLAP]
    colours = colours_for(
        [name for call in filter(None, [main, *record.calls]) for name, _ in call.tokens_by_provider().most_common()]
        + [entry.provider_name for entry in record.entries]
    )
    calls: list[CallView] = [
        view_call(
            call,
            number=number,
            is_main=call is main,
            colours=colours,
            overlap=notable,
            most_chars=_MAIN_PROMPT_CHARS if call is main else _OTHER_PROMPTS_CHARS // len(record.calls),
        )
        for number, call in enumerate(record.calls, 1)
    ]
    calls.sort(key=lambda view: not view.is_main)
    measuring = measuring_context(record)
    context = {
        "agent": agent,
        "tab": "turns",
        "turn": turn,
        "record": record,
        "reply": reply_html(turn.response_text, notable),
        "influences": influences(record, overlap, colours, scored=measuring["scored"], whatif=measuring["whatif"]),
        "left_out": left_out(record),
        "calls": calls,
        "main": calls[0] if main else None,
        "enhanced": [entry for entry in record.entries if entry.enhanced],
        "previous": earlier_in_room(turn).only("interaction_id").first(),
        "next": _next_in_room(turn),
        "timings": _timings(record),
        "is_awaited": is_awaited(turn),
        **measuring,
    }
    return render(request, "pages/turn.html", context)


@page()
def entry_page(request: HttpRequest, agent: Agent, interaction_id: UUID, position: int) -> HttpResponse:
    record = read_record(turn_or_404(with_contents(Turn.objects.all()), agent, interaction_id))
    if position >= len(record.entries):
        raise Http404("This turn has no such entry.")
    entry = present_entry(record.turn, position, record.entries[position])
    return render(request, "pages/entry.html", {"agent": agent, "tab": "turns", "turn": record.turn, "entry": entry})


@page()
def raw_prompt(request: HttpRequest, agent: Agent, interaction_id: UUID, number: int) -> HttpResponse:
    calls = read_prompts(turn_or_404(with_prompts(Turn.objects.all()), agent, interaction_id)).calls
    if not 1 <= number <= len(calls):
        raise Http404("This turn has no such model call.")
    return HttpResponse(calls[number - 1].prompt, content_type="text/plain; charset=utf-8")


def _next_in_room(turn: Turn) -> Turn | None:
    if turn.room_id is None:
        return None
    from_here = Turn.objects.filter(agent=turn.agent_id, room_id=turn.room_id, timestamp__gte=turn.timestamp)
    later = from_here.filter(Q(timestamp__gt=turn.timestamp) | Q(pk__gt=turn.pk))
    return later.order_by("timestamp", "pk").only("interaction_id").first()


def _timings(record: TurnRecord) -> Timings:
    timed_calls = [call.duration_ms for call in record.calls if call.duration_ms is not None]
    timed_entries = [entry for entry in record.entries if entry.duration_ms is not None]
    return Timings(
        model_ms=sum(timed_calls) if timed_calls else None,
        provider_runs=sum(entry.runs for entry in record.entries),
        slowest=max(timed_entries, key=lambda entry: (entry.duration_ms or 0) / entry.runs, default=None),
    )
