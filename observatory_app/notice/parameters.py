"""Where each parameter of one tool gets its values, from a sample of turns that is traced in the background."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.db import OperationalError
from django.db.models import QuerySet

from observatory_app.explain.search import rare
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Turn
from observatory_app.models.turns import has_label
from observatory_app.notice.arguments import counted_in, trace_arguments
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.turns.chat import tool_provider

SAMPLE_SIZE = 200
# A busy tool always has a few new turns, and a page should not wait for those.
_NEARLY_ALL = 0.9


class Example(NamedTuple):
    interaction_id: UUID
    # This is the value's position among all the values of its turn.
    number: int


@dataclass
class Group:
    """The values of a parameter that have one origin, or one flag."""

    newest: Example
    amount: int = 0


@dataclass
class Parameter:
    name: str
    # Each key is a kind of origin, and a provider's name or else nothing.
    origins: dict[tuple[str, str], Group] = field(default_factory=dict)
    flags: dict[str, Group] = field(default_factory=dict)

    @property
    def amount(self) -> int:
        return sum(each.amount for each in self.origins.values())


class Parameters(NamedTuple):
    # The commonest comes first.
    rows: list[Parameter]
    turns: int
    wanted: int

    @property
    def is_growing(self) -> bool:
        return self.turns < _NEARLY_ALL * self.wanted


def parameters_of(agent: Agent, turns: QuerySet[Turn], provider_name: str) -> Parameters:
    """Answers from the newest of these turns that ran the tool and have been traced, and queues the rest."""
    ran = rare.with_provider(turns, provider_name).filter(has_label("ran", provider_name))
    wanted = dict(newest_first(ran, TURN_ORDER).values_list("pk", "interaction_id")[:SAMPLE_SIZE])
    traced = counted_in(list(wanted))
    if missing := [pk for pk in wanted if pk not in traced]:
        # A busy store must not fail a read. The next one asks again.
        with suppress(OperationalError):
            enqueue(trace_later, agent.pk, agent_pk=agent.pk, keys=missing)
    rows: dict[str, Parameter] = {}
    for pk, counts in traced.items():
        for each in (each for each in counts if tool_provider(each.tool) == provider_name):
            row, example = rows.setdefault(each.parameter, Parameter(each.parameter)), Example(wanted[pk], each.number)
            row.origins.setdefault((each.origin, each.provider_name), Group(example)).amount += each.amount
            for flag in each.flags:
                row.flags.setdefault(flag, Group(example)).amount += each.amount
    return Parameters(sorted(rows.values(), key=lambda row: -row.amount), len(traced), len(wanted))


@task("sample-arguments", lane="sample-sources")
def trace_later(lease: Lease, agent_pk: int, keys: list[int]) -> None:
    if agent := Agent.objects.filter(pk=agent_pk).first():
        trace_arguments(agent, keys, lease.check)
