"""The form on a turn's page that pins it as a test."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from observatory_app.access.permissions import PIN
from observatory_app.explain.sources.arguments import Argument
from observatory_app.explain.sources.sources import Source
from observatory_app.models import Agent, Replay, Turn
from observatory_app.prove.replay.cases import Case
from observatory_app.prove.replay.suggestions import suggested_checks
from observatory_app.prove.replay.trials import Trial
from observatory_app.record.pins import checks_of, remove_pin, save_pin
from observatory_app.text.ids import parse_id
from observatory_app.turns.checks import Checks
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.wire import Refusal
from observatory_site.pages.common import forms
from observatory_site.pages.common.environments import linked_query
from observatory_site.pages.common.views import page, turn_or_404
from observatory_site.pages.prove.checks import CHECK_LABELS, ChecksForm, as_typed, typed_checks


class FromReplayForm(forms.PageForm):
    replay = forms.Parsed(parse_id)


class PinForm(ChecksForm, FromReplayForm):
    remove = forms.Button()
    review = forms.flag()


def pin_context(
    request: HttpRequest, record: TurnRecord, sentences: Sequence[Source], arguments: Sequence[Argument]
) -> dict[str, Any]:
    """From a replay's result the form opens with that replay's checks."""
    turn, replay_id = record.turn, FromReplayForm.asked(request)["replay"]
    replay = Replay.objects.filter(pk=replay_id, agent=turn.agent_id).first() if replay_id else None
    checks = checks_of(turn).and_those_of(Trial.stored(replay.trial) if replay else Checks())
    is_suggested = not (checks.has_checks or hasattr(turn, "pin"))
    if is_suggested:
        checks = suggested_checks(turn, sentences, arguments)
    return {
        "pin_form": as_typed(checks),
        "is_pin_suggested": is_suggested and checks.has_checks,
        "from_replay": replay,
        "cannot_replay": Case(record, Trial()).reason_to_skip,
    }


@page(PIN.permission)
def pin(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    address = reverse("turn", args=[agent.uuid, interaction_id])
    if request.method != "POST":
        return redirect(address)
    turn, sent = turn_or_404(Turn.objects.select_related("agent"), agent, interaction_id), PinForm.posted(request)
    try:
        if sent["remove"]:
            remove_pin(turn)
        else:
            save_pin(turn, Checks.parse(typed_checks(sent)), author=request.user.get_username())
    except Refusal as refusal:
        raise BadRequest(f"{CHECK_LABELS[refusal.field]} {refusal.message}.") from None
    except Turn.DoesNotExist:
        raise Http404("This turn has just been pruned or erased.") from None
    messages.success(request, "The pin is removed." if sent["remove"] else "Pinned. The Replays page runs all pins.")
    if sent["replay"]:
        return redirect("replay", agent.uuid, sent["replay"])
    return redirect(f"{address}?review=true{linked_query(request, '&')}" if sent["review"] else address)
