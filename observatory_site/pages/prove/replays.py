"""These pages list an agent's replays, follow one, and show its old and new replies side by side."""

from collections import Counter
from typing import NamedTuple
from uuid import UUID

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from observatory_app.access.permissions import MEASURE
from observatory_app.explain.search.filters import with_metadata
from observatory_app.models import Agent, Pin, Replay, ReplayedTurn
from observatory_app.prove.llm.config import configured_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.replay.lifetime import replays_of
from observatory_app.prove.replay.replays import cancel_replay, resume_replay
from observatory_app.prove.replay.shapes import finished_turns
from observatory_app.prove.replay.summaries import Summary
from observatory_app.prove.replay.verdicts import ReplayedCall
from observatory_app.turns.checks import Checks
from observatory_site.pages.common.environments import narrowing
from observatory_site.pages.common.paging import numbered_page
from observatory_site.pages.common.views import page, poll_ended, wants_fragment

_PAGE = 25


class CallView(NamedTuple):
    data: ReplayedCall
    # Each is a reply, and the number of tries that gave it.
    reruns: list[tuple[str, int]]
    replies: list[tuple[str, int]]


class Row(NamedTuple):
    result: ReplayedTurn
    leading: CallView | None
    others: list[CallView]

    @classmethod
    def of(cls, result: ReplayedTurn) -> "Row":
        views = [
            CallView(each, [*Counter(each["reruns"]).items()], [*Counter(each["replies"]).items()])
            for each in result.calls
        ]
        leading = next((each for each in views if each.data["leads"]), None)
        return cls(result, leading, [each for each in views if each is not leading])


@page()
def replay_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    metadata = narrowing(request, agent)
    replayed = with_metadata(ReplayedTurn.objects.filter(replay=OuterRef("pk")), metadata)
    summaries = [*map(Summary.of, replays_of(agent).filter(Exists(replayed)).order_by("-created_at"))]
    pins = with_metadata(Pin.objects.filter(turn__agent=agent), metadata, leads=False)
    shown = numbered_page(request, pins.select_related("turn").order_by("-timestamp", "pk"), _PAGE)
    context = {
        "agent": agent,
        "tab": "replays",
        "summaries": summaries,
        "suite": next((each for each in summaries if each.replay.is_suite), None),
        "shown": shown,
        "pins": _with_last_results(list(shown)),
    }
    return render(request, "prove/replays.html", context)


def _with_last_results(pins: list[Pin]) -> list[tuple[Pin, ReplayedTurn | None]]:
    """A result under other checks says nothing about the pin as it now is."""
    results = ReplayedTurn.objects.filter(turn__in=[pin.pk for pin in pins], replay__is_suite=True).exclude(verdict="")
    last = {each.turn_id: each for each in results.defer("calls").order_by("replay__created_at")}
    listed = []
    for pin in pins:
        result = last.get(pin.pk)
        is_current = result and Checks.stored(result.pin_checks) == Checks.stored(
            {"expect": pin.expect, "forbid": pin.forbid}
        )
        listed.append((pin, result if is_current else None))
    return listed


@page()
def replay_page(request: HttpRequest, agent: Agent, replay_id: UUID) -> HttpResponse:
    replay = replay_or_404(agent, replay_id)
    context = {"replay": replay, "summary": Summary.of(replay), "has_model": configured_model() is not None}
    if wants_fragment(request):
        return render(request, "prove/parts/replay_progress.html", context) if replay.is_active else poll_ended()
    shown = numbered_page(request, finished_turns(replay).select_related("turn__pin"), _PAGE)
    context |= {"agent": agent, "tab": "replays", "shown": shown, "rows": [Row.of(each) for each in shown]}
    return render(request, "prove/replay.html", context)


@page(MEASURE.permission)
def cancel(request: HttpRequest, agent: Agent, replay_id: UUID) -> HttpResponse:
    if request.method == "POST":
        cancel_replay(replay_or_404(agent, replay_id))
    return redirect("replay", agent.uuid, replay_id)


@page(MEASURE.permission)
def resume(request: HttpRequest, agent: Agent, replay_id: UUID) -> HttpResponse:
    try:
        if request.method == "POST":
            resume_replay(replay_or_404(agent, replay_id), actor=request.user.get_username())
    except ModelError as error:
        messages.error(request, error.message)
    return redirect("replay", agent.uuid, replay_id)


def replay_or_404(agent: Agent, replay_id: UUID) -> Replay:
    if replay := replays_of(agent).filter(pk=replay_id).first():
        return replay
    raise Http404("There is no such replay. It goes when its turns are pruned or erased.")
