"""A turn's steps in their order and their tree: its model calls, tools and retrievers, and the agents that ran them."""

import itertools
from collections import defaultdict
from typing import NamedTuple, cast

from observatory_app.turns.chat import ToolCall, tool_provider
from observatory_app.turns.records import AgentRun, Call, Entry, TurnRecord


class Step(NamedTuple):
    # This is the position of the call among the turn's calls, of the entry among its entries, or likewise of the run.
    position: int
    call: Call | None = None
    entry: Entry | None = None
    run: AgentRun | None = None

    @property
    def part(self) -> Call | Entry | AgentRun:
        return cast(Call | Entry | AgentRun, self.call or self.entry or self.run)

    @property
    def timestamp(self) -> int | None:
        return self.part.started_at or (self.entry.timestamp if self.entry else None)


def steps_of(record: TurnRecord) -> list[Step]:
    """They go by their times if all have one. Otherwise a tool follows the call that asked for it."""
    waiting = [Step(position, entry=entry) for position, entry in enumerate(record.entries) if entry.is_step]
    steps = []
    for position, call in enumerate(record.calls):
        steps.append(Step(position, call))
        for asked in call.tool_calls:
            if ran := next((step for step in waiting if step.entry and is_result_of(step.entry, asked)), None):
                waiting.remove(ran)
                steps.append(ran)
    run_order = {run.step_id: at for at, run in enumerate(record.agent_runs) if run.step_id}
    for step in reversed(waiting):
        # No call asked for it, so it goes first among the steps of its agent's run, or else of the turn.
        own = run_order.get(step.part.parent_step_id or "", -1)
        later = (at for at, other in enumerate(steps) if run_order.get(other.part.parent_step_id or "", -1) >= own)
        steps.insert(next(later, len(steps)), step)
    # An entry that began with its turn is stored without a time of its own.
    if all(call.timestamp for call in record.calls) and all(step.timestamp or step in waiting for step in steps):
        steps.sort(key=lambda step: step.timestamp or record.turn.timestamp)
    return steps


def tree_of(record: TurnRecord) -> list[tuple[Step, int]]:
    """Returns every step with its depth, each followed by those that ran inside it."""
    steps = _with_runs(steps_of(record), record.agent_runs)
    by_id = {step.part.step_id: at for at, step in enumerate(steps) if step.part.step_id}
    children: dict[int | None, list[int]] = defaultdict(list)
    for at, step in enumerate(steps):
        children[by_id.get(step.part.parent_step_id or "")].append(at)
    depths: dict[int, int] = {}
    # Steps that name each other as parents are under no top step, so each is tried as one at the end.
    waiting = [(at, 0) for at in reversed([*children[None], *range(len(steps))])]
    while waiting:
        at, depth = waiting.pop()
        if at not in depths:
            depths[at] = depth
            waiting += [(child, depth + 1) for child in reversed(children[at])]
    return [(steps[at], depth) for at, depth in depths.items()]


def _with_runs(steps: list[Step], runs: list[AgentRun]) -> list[Step]:
    """A run stands where its first step does or, without any, where its time puts it."""
    steps = list(steps)
    for position, run in reversed(list(enumerate(runs))):
        inside = (at for at, step in enumerate(steps) if run.step_id and step.part.parent_step_id == run.step_id)
        later = (at for at, step in enumerate(steps) if run.started_at and (step.timestamp or 0) >= run.started_at)
        steps.insert(next(itertools.chain(inside, later), len(steps)), Step(position, run=run))
    return steps


def is_result_of(entry: Entry, asked: ToolCall) -> bool:
    if entry.tool_call_id and asked.id:
        return entry.tool_call_id == asked.id
    return entry.provider_name in (asked.name, tool_provider(asked.name))
