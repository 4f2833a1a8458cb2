"""Sets two rooms side by side: each provider's share of the tokens, and of the replies' sources."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.explain.sources.lines import QUESTION, TEMPLATE
from observatory_app.explain.sources.samples import Scope
from observatory_app.explain.sources.shares import Shares, source_shares
from observatory_app.models import Agent
from observatory_app.text.ids import id_or_none
from observatory_site.pages.common import forms
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.samples import sample_progress
from observatory_site.pages.common.views import Menu, page, wants_fragment
from timeline_app.models import Activity
from timeline_app.namesakes import Namesakes

_ROOMS_OFFERED = 200
_MOST_PROVIDERS = 200


class RoomsForm(forms.PageForm):
    a = forms.Parsed(id_or_none)
    b = forms.Parsed(id_or_none)


@dataclass
class Row:
    name: str
    # There is a share of the tokens and a share of the sources for each room.
    cells: list[tuple[float | None, float | None]]


@page()
@with_period
def compare_rooms(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    context = {"agent": agent, "tab": "providers", "period": period, "title": "Compare two rooms"}
    if period.error:
        return bad_period(request, context)
    asked = RoomsForm.asked(request)
    chosen = [str(key) for key in asked.values() if key]
    samples = [
        source_shares(agent, Scope(period.since, period.until, (), agent.turn_set.filter(room_id=key)))
        for key in chosen
        if len(chosen) == 2
    ]
    if wants_fragment(request):
        return sample_progress(request, samples)
    rooms = Activity.objects.filter(agent=agent, kind=Activity.Kind.ROOM)
    offered = [*rooms.order_by("-turns")[:_ROOMS_OFFERED], *rooms.filter(key__in=chosen)]
    namesakes = Namesakes()
    names = {room.key: namesakes.label(agent.pk, room.kind, room.key, room.name) for room in offered}
    sizes = sum((each.tokens + each.sourced for each in samples), Shares().tokens)
    providers = [name for name, _ in sizes.most_common(_MOST_PROVIDERS) if name not in ("", QUESTION, TEMPLATE)]
    context |= {
        "room_menus": [Menu.of(side, key, names) for side, key in asked.items()],
        "rooms": [(names.get(key, f"room {key[:8]}"), sample) for key, sample in zip(chosen, samples, strict=False)],
        "rows": [Row(name, [(each.of_tokens(name), each.of_sources(name)) for each in samples]) for name in providers],
        "is_growing": any(each.is_growing for each in samples),
        "samples": samples,
    }
    return render(request, "notice/rooms_compared.html", context)
