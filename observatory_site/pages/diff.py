"""This page compares the main prompts of two turns, provider by provider."""

import itertools
import math
import re
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.analysis.diff import Change, Line, ProviderDiff, diff_providers, earlier_in_room
from observatory_app.ids import ID_PATTERN
from observatory_app.models import Agent, Turn
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.text.cutting import cut
from observatory_site.pages.common import page, turn_or_404

_CONTEXT_LINES = 2
_SHOWN_LINES = 1_000
_LINE_CHARS = 2_000
_CANDIDATES = 20
_SMALL_CHANGE_LINES = 25
_BADGES = {"added": "good", "removed": "bad", "changed": "warn"}


@dataclass
class Stretch:
    """A stretch is a run of lines. It is folded away unless it holds a change or lies next to one."""

    is_folded: bool
    lines: list[Line]


@dataclass
class DiffView:
    provider_name: str
    change: Change
    tokens_before: int
    tokens_after: int
    added: int
    removed: int
    stretches: list[Stretch]
    lines_not_shown: int

    @property
    def changed_lines(self) -> int:
        return self.added + self.removed

    @property
    def is_small(self) -> bool:
        return 0 < self.changed_lines <= _SMALL_CHANGE_LINES

    @property
    def badge(self) -> str:
        return _BADGES.get(self.change, "")


@page()
def diff_page(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turns = with_contents(Turn.objects.all())
    turn = turn_or_404(turns, agent, interaction_id)
    candidates = list(earlier_in_room(turn)[:_CANDIDATES])
    asked = request.GET.get("against", "").strip()
    # Taking the last id in the text lets the operator paste a turn's address as well as its id.
    wanted = re.findall(ID_PATTERN, asked)[-1:] if asked else [each.interaction_id for each in candidates[:1]]
    other = turns.filter(agent=agent, interaction_id__in=wanted).first()
    record, other_record = read_record(turn), read_record(other) if other else None
    diffs = diff_providers(other_record, record) if other else []
    context = {
        "agent": agent,
        "tab": "turns",
        "turn": turn,
        "other": other,
        "is_unknown": asked and not other,
        "sides": [("Before", other_record), ("After", record)],
        "candidates": candidates,
        "diffs": sorted(map(_view_diff, diffs), key=_smallest_change_first),
    }
    return render(request, "pages/diff.html", context)


def _smallest_change_first(diff: DiffView) -> float:
    """Small changes come first, because a large one is often just a provider picking new random examples."""
    return diff.changed_lines or math.inf


def _view_diff(diff: ProviderDiff) -> DiffView:
    lines = diff["lines"]
    return DiffView(
        provider_name=diff["providerName"],
        change=diff["change"],
        tokens_before=diff["tokensBefore"],
        tokens_after=diff["tokensAfter"],
        added=sum(line["change"] == "added" for line in lines),
        removed=sum(line["change"] == "removed" for line in lines),
        stretches=_stretches(lines),
        lines_not_shown=max(len(lines) - _SHOWN_LINES, 0),
    )


def _stretches(lines: list[Line]) -> list[Stretch]:
    changed = {at for at, line in enumerate(lines) if line["change"] in ("added", "removed")}
    near = {at + step for at in changed for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    shown = [Line(change=line["change"], text=cut(line["text"], _LINE_CHARS)) for line in lines[:_SHOWN_LINES]]
    return [
        Stretch(is_folded=not is_near, lines=[line for _, line in group])
        for is_near, group in itertools.groupby(enumerate(shown), key=lambda pair: pair[0] in near)
    ]
