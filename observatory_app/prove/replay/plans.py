"""Chooses the turns for a replay, and works out its calls and their cost before anything is sent."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from observatory_app.explain.search.filters import spoken_name
from observatory_app.explain.search.prompts import TURNS_PER_REQUEST, Scan
from observatory_app.models import Agent, ReplayedTurn, Turn
from observatory_app.prove.measuring.estimates import Estimate, judging_estimate
from observatory_app.prove.measuring.judging.judge import CALIBRATION_CALLS
from observatory_app.prove.replay.cases import EDITED_SAMPLES, RERUNS, Case, Step
from observatory_app.prove.replay.savings import Saving, monthly_saving, tokens_saved
from observatory_app.prove.replay.trials import Trial
from observatory_app.record.pins import checks_of
from observatory_app.record.pricing import Tokens, cost_of
from observatory_app.storage.paging import TURN_ORDER, in_chunks
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text import limits, times
from observatory_app.turns.checks import Checks
from observatory_app.turns.fingerprints import fingerprint
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.wire import Refusal

DEFAULT_TURNS = 100
_NONE = Estimate(0, 0, 0)
# The values of other filters may be a user's words or id.
_SHOWN_FILTERS = ("rating", "status", "flag")


@dataclass
class Plan:
    agent: Agent
    trial: Trial
    chosen_by: str
    is_suite: bool
    # These are not saved yet. A turn that is skipped already has that verdict.
    turns: list[ReplayedTurn] = field(default_factory=list)
    has_more: bool = False
    # This is the time of the newest of them.
    newest: int = 0
    reruns: Estimate = _NONE
    edited: Estimate = _NONE
    judging: Estimate = _NONE
    recorded_models: set[str] = field(default_factory=set)
    _tokens: float = 0
    _tokens_saved: float = 0

    @property
    def to_run(self) -> int:
        return sum(not each.verdict for each in self.turns)

    @property
    def reasons_to_skip(self) -> list[str]:
        return sorted({reason for each in self.turns for reason in each.reasons})

    @property
    def writing(self) -> Estimate:
        return self.reruns.plus(self.edited)

    def cost(self, model: str) -> float | None:
        """Returns the dollars, if the replies are as long as the recorded ones and every pair is judged."""
        parts = ((model, self.reruns.plus(self.judging)), (self.trial.model or model, self.edited))
        # Some prices rise with the size of a call, so an average call is priced and not the sum.
        costs = [
            (cost_of(name, Tokens(given // calls, written // calls), times.now()), calls)
            for name, (calls, given, written) in parts
            if calls
        ]
        priced = [sum(cost) * calls for cost, calls in costs if cost is not None]
        return sum(priced) if len(priced) == len(costs) else None

    def saving(self) -> Saving:
        return Saving(self._tokens_saved / (self._tokens or 1), monthly_saving(self.agent, self.trial))

    def add(self, record: TurnRecord) -> None:
        pinned = checks_of(record.turn) if self.is_suite else Checks()
        case = Case(record, self.trial)
        row = ReplayedTurn(turn_id=record.turn.pk, fingerprint=fingerprint(record))
        row.pin_checks = pinned.model_dump() if pinned.has_checks else {}
        self.turns.append(row)
        self.newest = max(self.newest, record.turn.timestamp)
        if reason := case.reason_to_skip:
            row.verdict, row.reasons = ReplayedTurn.Verdict.SKIPPED, [reason]
            return
        for step in case.touched:
            self._add_step(step)
        self._tokens += sum(call.tokens for call in record.calls)

    def _add_step(self, step: Step) -> None:
        samples, written = EDITED_SAMPLES * self.trial.has_edit, step.written_tokens
        before, after = step.input_tokens
        self.reruns = self.reruns.plus(Estimate(RERUNS, RERUNS * before, RERUNS * written))
        self.edited = self.edited.plus(Estimate(samples, samples * after, samples * written))
        pairs = 2 * samples or RERUNS
        self.judging = self.judging.plus(
            judging_estimate(2 * pairs + (0 if self.judging.calls else CALIBRATION_CALLS), written)
        )
        self.recorded_models.add(step.call.model)
        self._tokens_saved += tokens_saved(step)


def plan_replay(
    agent: Agent,
    trial: Trial,
    turns: QuerySet[Turn],
    filters: Mapping[str, Any],
    *,
    limit: object,
    most_read: int | None = TURNS_PER_REQUEST,
) -> Plan:
    """Takes the newest of `turns`, which have been narrowed by all the `filters` but those of a Scan."""
    is_suite, scan = bool(filters.get("pinned")), Scan.of(filters)
    plan = Plan(agent, trial, _described(filters), is_suite)
    most = _parse_limit(default_limit(is_suite) if limit in (None, "") else limit)
    for read, turn in enumerate(_newest(turns)):
        is_match = not scan or scan.matches(turn)
        if read == most_read or (is_match and len(plan.turns) == most):
            plan.has_more = True
            break
        if is_match:
            plan.add(read_prompts(turn))
    return plan


def default_limit(is_suite: bool) -> int:
    """A suite that left out its older incidents would pass without them."""
    return limits.REPLAY_TURNS if is_suite else DEFAULT_TURNS


def _parse_limit(value: object) -> int:
    text = str(value)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= limits.REPLAY_TURNS):
        raise Refusal("limit", f"must be a whole number from 1 to {limits.REPLAY_TURNS:,}")
    return int(text)


def _newest(turns: QuerySet[Turn]) -> Iterator[Turn]:
    return itertools.chain.from_iterable(in_chunks(with_prompts(turns.select_related("pin")), TURN_ORDER, size=50))


def _described(filters: Mapping[str, Any]) -> str:
    used = {name: ",".join(value) if isinstance(value, list) else value for name, value in filters.items() if value}
    return ", ".join(f"{name} {used[name]}" if name in _SHOWN_FILTERS else spoken_name(name) for name in sorted(used))
