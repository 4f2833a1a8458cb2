"""Takes the oldest entries out of an agent's rolling window. Callers must hold `agent_transaction`."""

from collections import defaultdict

from django.db.models import Exists, OuterRef

from observatory_app.models import Agent, ProviderEntry, Turn, TurnOutputs
from observatory_app.models.entries import ENTRY_ORDER
from observatory_app.storage import rows
from observatory_app.storage.packing import without_outputs
from observatory_app.storage.reads import read_outline, with_outlines

_FRAMES = TurnOutputs.objects.values_list("pk", "packed", "turn__body__call_texts", "turn__body__dictionary__packed")


def drop_oldest_entries(agent: Agent, count: int) -> int:
    """Saves the agent's count of entries, and returns how many were dropped."""
    if not count:
        return 0
    window = ProviderEntry.objects.filter(agent=agent).order_by(*ENTRY_ORDER)
    oldest = list(window.values_list("pk", "turn_id", "position")[:count])
    ProviderEntry.objects.filter(pk__in=[pk for pk, _, _ in oldest]).delete()
    positions = defaultdict(set)
    for _, turn_id, position in oldest:
        positions[turn_id].add(position)
    _drop_outputs(positions)
    # Finding fewer rows than `entry_count` promised means that some were deleted by hand, and that none is left.
    agent.entry_count = agent.entry_count - count if len(oldest) == count else 0
    rows.update(agent, "entry_count")
    return len(oldest)


def _drop_outputs(positions: dict[int, set[int]]) -> None:
    """A step only leaves the lists of entries. Its result says what the agent did, so it lasts as long as its turn."""
    listed = Exists(ProviderEntry.objects.filter(turn=OuterRef("pk")))
    turns = with_outlines(Turn.objects.filter(pk__in=list(positions))).annotate(is_listed=listed)
    emptied, thinned = [], {}
    for turn in turns:
        steps = {at for at, entry in enumerate(read_outline(turn).entries) if entry.is_step}
        if not steps and not turn.is_listed:
            emptied.append(turn.pk)
        elif dropped := positions[turn.pk] - steps:
            thinned[turn.pk] = dropped
    TurnOutputs.objects.filter(pk__in=emptied).delete()
    for turn_id, outputs, call_texts, dictionary in _FRAMES.filter(pk__in=list(thinned)):
        packed = without_outputs(outputs, call_texts, dictionary, thinned[turn_id])
        TurnOutputs.objects.filter(pk=turn_id).update(packed=packed)
