"""Works out from recorded calls what an edit would save. No model is asked."""

from collections.abc import Iterable
from typing import NamedTuple

from observatory_app.models import Agent, Turn
from observatory_app.prove.replay.cases import Case, Step
from observatory_app.prove.replay.trials import Trial
from observatory_app.record.pricing import Tokens, cost_of
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.periods import statuses_between
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text import times
from observatory_app.turns.histories import BrokenHistory

_MONTH = 30 * times.DAY
_SAMPLED_TURNS = 100


class Saving(NamedTuple):
    """Both are negative if the edit adds."""

    # This is of the input tokens of all the calls in the replayed turns.
    share: float
    # This is for all the agent's turns. It is None without prices, or without a day of recent turns to go by.
    dollars_a_month: float | None


def tokens_saved(step: Step) -> float:
    """Our estimate is scaled to the tokens that were reported."""
    try:
        before, after = step.input_tokens
    except BrokenHistory:
        return 0
    return step.call.tokens * (1 - after / before) if before else 0


def monthly_saving(agent: Agent, trial: Trial) -> float | None:
    """Scales what the edit saves on the newest turns by the agent's turns a day over the last month."""
    now = times.now()
    recent = Turn.objects.filter(agent=agent, timestamp__gte=now - _MONTH, timestamp__lte=now)
    oldest = recent.order_by("timestamp").values_list("timestamp", flat=True).first()
    if oldest is None or now - oldest < times.DAY or not trial.has_edit:
        return None
    sample = newest_first(with_prompts(recent), TURN_ORDER)[:_SAMPLED_TURNS]
    saved = [_total(map(_dollars_saved, Case(each, trial).steps)) for each in map(read_prompts, sample)]
    if not saved or (total := _total(saved)) is None:
        return None
    return total / len(saved) * statuses_between([agent], oldest, now)[agent.pk].total() * _MONTH / (now - oldest)


def _total(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed))


def _dollars_saved(step: Step) -> float | None:
    call, trial = step.call, step.case.trial
    tokens, is_moved = tokens_saved(step), bool(trial.model)
    if not call.is_charged or not (tokens or is_moved):
        return 0
    if call.cost_usd is None or call.cost_of_input_token is None:
        return None
    if not is_moved:
        return tokens * call.cost_of_input_token
    used = Tokens(round(call.tokens - tokens), call.tokens_out, call.cached_tokens or 0)
    cost = cost_of(trial.model or "", used, times.now())
    return None if cost is None else call.cost_usd - sum(cost)
