"""One turn's main prompt against another's."""

import itertools
import re
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.analysis.diff import Line, diff_providers, earlier_in_room
from observatory_app.ids import ID_PATTERN
from observatory_app.models import Agent, Turn
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.text.cutting import cut
from observatory_site.pages.common import page, turn_or_404

_CONTEXT_LINES = 2
_SHOWN_LINES = 1_000
_LINE_CHARS = 2_000
_CANDIDATES = 20


@page()
def diff_page(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turns = with_contents(Turn.objects.all())
    turn = turn_or_404(turns, agent, interaction_id)
    candidates = list(earlier_in_room(turn)[:_CANDIDATES])
    asked = request.GET.get("against", "").strip()
    # The last id in it, so that the address of a turn can be pasted as well as its id.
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
        "diffs": sorted(({**diff, **_laid_out(diff["lines"])} for diff in diffs), key=_smallest_change_first),
    }
    return render(request, "pages/diff.html", context)


def _smallest_change_first(diff: dict[str, Any]) -> float:
    """A few new lines tell more than the pages of random examples that some providers redraw each time."""
    return float(diff["added"] + diff["removed"] or "inf")


def _laid_out(lines: list[Line]) -> dict[str, Any]:
    """Changed lines with a little context; the stretches between them are folded."""
    changed = {at for at, line in enumerate(lines) if line["change"] in ("added", "removed")}
    near = {at + step for at in changed for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    stretches = [
        {"is_folded": not is_near, "lines": [{**line, "text": cut(line["text"], _LINE_CHARS)} for _, line in group]}
        for is_near, group in itertools.groupby(enumerate(lines[:_SHOWN_LINES]), key=lambda pair: pair[0] in near)
    ]
    added = sum(line["change"] == "added" for line in lines)
    not_shown = max(len(lines) - _SHOWN_LINES, 0)
    return {"stretches": stretches, "added": added, "removed": len(changed) - added, "not_shown": not_shown}
