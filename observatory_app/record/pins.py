"""Pins a turn as a test. A turn has one pin, so a later one replaces the earlier."""

from typing import Any

from observatory_app.models import Pin, Turn
from observatory_app.record.drafts import Warn
from observatory_app.record.erasures import may_replace
from observatory_app.record.remarks import clean_remark
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.words import Removal, WordTable, edit_columns
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut
from observatory_app.turns.checks import Checks
from observatory_app.turns.wire import Refusal, Time


class ExportedPin(Checks):
    author: str | None = None
    timestamp: Time | None = None


def checks_of(turn: Turn) -> Checks:
    pin: Pin | None = getattr(turn, "pin", None)
    return Checks.model_construct(expect=pin.expect, forbid=pin.forbid) if pin else Checks()


def save_pin(turn: Turn, checks: Checks, *, author: str, timestamp: int | None = None) -> Pin:
    """Raises Turn.DoesNotExist if the turn has just been pruned or erased."""

    def cleaned(texts: list[str]) -> list[str]:
        return [clean_remark(text.strip(), agent, turn.interaction_id, turn.room_id) for text in dict.fromkeys(texts)]

    with agent_transaction(turn.agent.uuid) as agent:
        Turn.objects.values("pk").get(pk=turn.pk)
        fields = {
            "expect": cleaned(checks.expect),
            "forbid": cleaned(checks.forbid),
            "author": cut(author, limits.NAME_CHARS),
            "timestamp": timestamp or times.now(),
        }
        return Pin.objects.update_or_create(turn=turn, defaults=fields)[0]


def remove_pin(turn: Turn) -> bool:
    """Says whether it had one."""
    return bool(Pin.objects.filter(turn=turn).delete()[0])


def restore_pin(turn: Turn, exported: Any, warn: Warn) -> None:
    """This runs in the transaction that stores the turn, since the age limit could take the turn right after it."""
    try:
        if not isinstance(exported, dict):
            raise Refusal("", "must be a JSON object")
        sent = ExportedPin.parse(exported)
    except Refusal as refusal:
        warn("pin", f"was left out: {refusal}")
        return
    stored, given_at = Pin.objects.filter(turn=turn).first(), sent.timestamp or turn.timestamp
    if stored is None or may_replace(stored.timestamp, " ".join(stored.expect + stored.forbid), given_at):
        save_pin(turn, sent, author=sent.author or "", timestamp=given_at)
    elif (stored.expect, stored.forbid) != (sent.expect, sent.forbid):
        warn("pin", "was left out: the stored one is newer, or had an erased user's words removed")


def _edit_checks(removal: Removal) -> int:
    pins = Pin.objects.filter(turn__agent=removal.agent).select_related("turn")
    return edit_columns(removal, pins, ["expect", "forbid"], lambda pin: pin.turn)


PINS = WordTable([Pin], remove_words=_edit_checks)
