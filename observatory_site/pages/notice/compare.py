"""The page that compares two releases, models, rooms or values of any metadata key."""

from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.explain.sources.lines import QUESTION, TEMPLATE
from observatory_app.explain.sources.samples import Scope
from observatory_app.explain.sources.shares import SAMPLE_SIZE, Shares, source_shares
from observatory_app.models import Agent
from observatory_app.models.turns import ENVIRONMENT, RELEASE
from observatory_app.notice.comparisons.choices import MOST_OFFERED, models_in, other_keys, values_in
from observatory_app.notice.comparisons.comparison import Comparison
from observatory_app.notice.comparisons.estimates import Estimate
from observatory_app.notice.comparisons.figures import Figure
from observatory_app.notice.comparisons.sides import METADATA, MODEL, NO_ENVIRONMENT, ROOM, Side, checked_by
from observatory_app.text.cutting import clip
from observatory_app.text.json_text import storable
from observatory_site.pages.common import forms
from observatory_site.pages.common.environments import environments_of
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.samples import sample_progress
from observatory_site.pages.common.views import Menu, page, wants_fragment
from timeline_app.activity import activities_of
from timeline_app.models import Activity
from timeline_app.namesakes import Namesakes

_MOST_PROVIDERS, _MOST_LINES = 200, 200
# These filters of the Turns page list what a figure counts.
_LISTED_BY = {"failed": "status", "bad": "rating", "flag": "flag", "score": "score"}
_LISTED_AS = {"failed": "failed,timeout", "bad": "bad"}


class CompareForm(forms.PageForm):
    by = forms.Parsed(lambda text: checked_by(storable(text)), default=METADATA + RELEASE)
    a = forms.text()
    b = forms.text()


class Cell(NamedTuple):
    value: str
    interval: str
    units: int
    query: str


@page()
@with_period
def compare_page(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    context: dict[str, Any] = {"agent": agent, "tab": "overview", "period": period, "title": "Compare"}
    asked = CompareForm.asked(request)
    if period.error:
        return bad_period(request, context)
    by, key = asked["by"], asked["by"].removeprefix(METADATA)
    # The switch would leave one of two environments without turns.
    scope = period.scope._replace(
        metadata=[pair for pair in period.metadata if METADATA + pair.partition("=")[0] != by]
    )
    names = _names(agent, scope, by, [asked["a"], asked["b"]])
    if not (asked["a"] or asked["b"]) and by != ROOM and len(names) > 1:
        asked["b"], asked["a"] = list(names)[:2]
    # Only no environment has an empty value. Where it is on offer, it takes the place of an empty choice.
    is_chosen = asked["a"] != asked["b"] and asked["a"] in names and asked["b"] in names
    sides = [_side(agent, scope, by, asked[name]) for name in "ab"] if is_chosen else []
    samples = [source_shares(agent, side.drawn(2 * SAMPLE_SIZE)) for side in sides]
    if wants_fragment(request):
        return sample_progress(request, samples)
    indexed = [RELEASE, ENVIRONMENT] if environments_of(request, agent) else [RELEASE]
    kinds = [*(METADATA + each for each in indexed), MODEL, ROOM, *(METADATA + each for each in other_keys(agent)), by]
    context |= {
        "by": by,
        "key": key,
        "kinds": [(each, each.removeprefix(METADATA)) for each in dict.fromkeys(kinds)],
        "menus": [Menu.of(name, asked[name], {value: names[value] for value in names if value}) for name in "ab"],
        "unchosen": NO_ENVIRONMENT if "" in names else "choose…",
        "has_choice": len(names) > 1,
    }
    if sides:
        labels = [clip(names[side.value] if by == ROOM else side.name, 60) for side in sides]
        queries = [_turns_query(by, side.value, period, scope) for side in sides]
        context |= _results(Comparison(*sides), labels, queries) | _providers(samples, labels)
    return render(request, "notice/compare.html", context)


def _side(agent: Agent, scope: Scope, by: str, value: str) -> Side:
    try:
        return Side(agent, scope, by, value)
    except ValueError as error:
        raise BadRequest(f"A room {error}") from None


def _names(agent: Agent, scope: Scope, by: str, chosen: list[str]) -> dict[str, str]:
    """Returns what each value on offer is called. The chosen ones are among them."""
    if by == ROOM:
        rooms, namesakes = activities_of(agent, Activity.Kind.ROOM, scope.metadata), Namesakes()
        offered = [*rooms.order_by("-matched")[:MOST_OFFERED], *rooms.filter(key__in=chosen)]
        names = {room.key: namesakes.label(agent.pk, room.kind, room.key, room.name) for room in offered}
    else:
        values = models_in(agent, scope) if by == MODEL else values_in(agent, scope, by.removeprefix(METADATA))
        names = {value: value for value in values}
    return names | {value: value for value in chosen if value and value not in names}


def _turns_query(by: str, value: str, period: Period, scope: Scope) -> str:
    own = {MODEL: "modelName", ROOM: "roomId"}.get(by, by)
    return urlencode({own: value, **period.bounds, "metadata": scope.metadata}, doseq=True)


def _results(found: Comparison, labels: list[str], queries: list[str]) -> dict[str, Any]:
    def cells(figure: Figure) -> list[Cell | None]:
        sides = zip((figure.a, figure.b), queries, figure.filters, strict=True)
        return [each and _cell(figure, each, query, own) for each, query, own in sides]

    return {
        "found": found,
        "sentence": found.sentence(*labels),
        "labels": labels,
        "sides": list(zip(labels, (found.a.side, found.b.side), queries, strict=True)),
        "is_sampled": not (found.a.side.is_whole and found.b.side.is_whole),
        "is_estimated": bool(found.a.side.usage.estimated_calls or found.b.side.usage.estimated_calls),
        "figures": [(figure, cells(figure)) for figure in found.figures],
        "lines": found.lines[:_MOST_LINES],
        "more_lines": max(len(found.lines) - _MOST_LINES, 0),
    }


def _cell(figure: Figure, estimate: Estimate, query: str, own: dict[str, str]) -> Cell:
    parameter = _LISTED_BY.get(figure.kind) if figure.unit == "turn" else None
    own = {parameter: _LISTED_AS.get(figure.kind, figure.name)} if parameter else own
    listed = f"{query}&{urlencode(own)}" if own else ""
    return Cell(
        figure.write(estimate.value), " to ".join(map(figure.write, estimate.interval or ())), estimate.units, listed
    )


def _providers(samples: list[Shares], labels: list[str]) -> dict[str, Any]:
    sizes = sum((each.tokens + each.sourced for each in samples), Counter[str]())
    names = [name for name, _ in sizes.most_common(_MOST_PROVIDERS) if name not in ("", QUESTION, TEMPLATE)]
    return {
        "providers": [(name, [(each.of_tokens(name), each.of_sources(name)) for each in samples]) for name in names],
        "named_samples": list(zip(labels, samples, strict=True)),
        "samples": samples,
        "is_growing": any(each.is_growing for each in samples),
    }
