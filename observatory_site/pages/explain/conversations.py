"""These pages list an agent's users and rooms, and show the conversation and statistics of each."""

from dataclasses import dataclass, replace
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.explain.search.fields import checked_score
from observatory_app.models import Agent, RoomScore, Turn
from observatory_app.models.turns import has_metadata
from observatory_app.storage.paging import TURN_ORDER
from observatory_app.text.display import in_sequence
from observatory_app.text.ids import parse_sender_id
from observatory_app.text.words import parse_words
from observatory_site.pages.common import forms
from observatory_site.pages.common.environments import asked_metadata, narrowing
from observatory_site.pages.common.paging import numbered_page, page_of
from observatory_site.pages.common.views import page
from observatory_site.pages.explain.running import is_awaited
from timeline_app.activity import SEQUENCE_ARROW, activities_of, commonest, counts_of, recounted
from timeline_app.models import Activity, has_name
from timeline_app.rooms import beside_scores, with_score

_ORDERS = {"recent": "-last_seen", "turns": "-matched", "name": "folded_name"}
_ROWS_A_PAGE = 100
_TURNS_A_PAGE = 30


@dataclass
class Frequency:
    """This says how many of a conversation's turns had an action or a provider, and what share of them that is."""

    name: str
    turns: int
    share: float


@dataclass
class ProviderFrequency:
    name: str
    requested: Frequency
    ran: Frequency


class ActivityForm(forms.PageForm):
    order = forms.choice(_ORDERS, default="recent")
    q = forms.search()


class ScoreForm(forms.PageForm):
    score = forms.Parsed(checked_score, default="")


@page()
def activity_list(request: HttpRequest, agent: Agent, kind: str) -> HttpResponse:
    asked = ActivityForm.asked(request)
    order, typed = asked["order"], asked["q"].strip()
    metadata = narrowing(request, agent)
    rows = activities_of(agent, kind, metadata).order_by(_ORDERS[order], "key")
    if words := parse_words(typed):
        rows = rows.filter(has_name(words) | Q(key__startswith=" ".join(words)) | Q(key=parse_sender_id(typed)))
    score = ScoreForm.asked(request)["score"] if kind == Activity.Kind.ROOM else ""
    listed = numbered_page(request, with_score(rows, score) if score else rows, _ROWS_A_PAGE)
    context = {"agent": agent, "tab": f"{kind}s", "kind": kind, "order": order, "q": typed, "listed": listed}
    scored = beside_scores(agent, list(listed)) if kind == Activity.Kind.ROOM else [(row, []) for row in listed]
    context |= {"score": score, "rows": scored, "first_score": next((each[0].name for _, each in scored if each), "")}
    return render(request, "explain/conversations.html", context | {"is_narrowed": bool(metadata)})


@page()
def conversation(request: HttpRequest, agent: Agent, kind: str, key: UUID) -> HttpResponse:
    activity = Activity.objects.filter(agent=agent, kind=kind, key=str(key)).first()
    if activity is None:
        raise Http404(f"{agent} has no turns of this {kind}. They may have been pruned or erased.")
    field, parameter = ("entity_id", "entityId") if kind == Activity.Kind.USER else ("room_id", "roomId")
    metadata, in_all = narrowing(request, agent), activity.turns
    turns = Turn.objects.filter(has_metadata(metadata, leads=False), agent=agent, **{field: key})
    activity = recounted(activity, turns) if metadata else activity
    found = page_of(request, turns.select_related("rating"), TURN_ORDER, _TURNS_A_PAGE)
    context = {
        "agent": agent,
        "tab": f"{kind}s",
        "kind": kind,
        "activity": activity,
        "filter": urlencode({parameter: key, "metadata": asked_metadata(request)}, doseq=True),
        "left_out": in_all - activity.turns,
        "first_seen": turns.order_by("timestamp").values_list("timestamp", flat=True).first(),
        "turns": found.rows[::-1],
        "found": found,
        "scores": RoomScore.objects.filter(agent=agent, room_id=key) if kind == Activity.Kind.ROOM else (),
        "awaited": next((turn for turn in found.rows if is_awaited(turn)), None),
        "actions": _commonest(activity, "actions"),
        "sequences": [
            replace(each, name=in_sequence(each.name.split(SEQUENCE_ARROW)))
            for each in _commonest(activity, "sequences")
        ],
        "providers": _providers(activity),
        "has_requests": bool(counts_of(activity, "providers")),
    }
    return render(request, "explain/conversation.html", context)


def _commonest(activity: Activity, group: str) -> list[Frequency]:
    return [Frequency(name, turns, turns / activity.turns) for name, turns in commonest(counts_of(activity, group))]


def _providers(activity: Activity) -> list[ProviderFrequency]:
    requested, ran = counts_of(activity, "providers"), counts_of(activity, "ran")

    def frequency(counts: dict[str, int], name: str) -> Frequency:
        return Frequency(name, counts.get(name, 0), counts.get(name, 0) / activity.turns)

    names = dict.fromkeys(name for name, _ in [*commonest(requested), *commonest(ran, limit=20)])
    return [ProviderFrequency(name, frequency(requested, name), frequency(ran, name)) for name in names]
