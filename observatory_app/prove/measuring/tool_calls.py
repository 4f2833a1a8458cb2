"""Names one of a turn's tool calls, and finds the model call that made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from observatory_app.explain.sources.deeds import Deed, Value, deeds_of
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.measuring.fields import Fields
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.requests import request_for


class ToolCallName(NamedTuple):
    """Any of these may be None, as long as the others fit only one tool call."""

    call: int | None = None
    tool_call_id: str | None = None
    tool: str | None = None
    # This counts from 0 among the tool calls that fit the other three.
    nth: int | None = None

    def fits(self, deed: Deed) -> bool:
        pairs = ((self.call, deed.call), (self.tool_call_id, deed.tool_call_id), (self.tool, deed.tool))
        return all(wanted in (None, found) for wanted, found in pairs)


@dataclass(frozen=True)
class MadeCall:
    """A tool call, as a model made it."""

    name: ToolCallName
    deed: Deed
    # This is the position of the model call that made it.
    at: int
    # These are the values that this model call gave it.
    values: list[Value]
    # If it was written as text, as elizaOS's actions are, these are the actions that stand for it. Else it is None.
    actions: frozenset[str] | None = None


def name_of(deed: Deed, deeds: Sequence[Deed]) -> ToolCallName:
    name = ToolCallName(deed.call, deed.tool_call_id, deed.tool)
    return name._replace(nth=next(at for at, each in enumerate(filter(name.fits, deeds)) if each is deed))


def find_tool_call(record: TurnRecord, name: ToolCallName) -> MadeCall:
    deeds = list(deeds_of(record))
    fitting = list(filter(name.fits, deeds))
    if len(fitting) <= (name.nth or 0):
        raise ModelError("NOT_MEASURABLE", "This turn has no such tool call.")
    if name.nth is None and len(fitting) > 1:
        raise ModelError(
            "NOT_MEASURABLE",
            f"{len(fitting)} of this turn's tool calls fit. Choose one by its id, or with nth, which counts from 0.",
        )
    deed = fitting[name.nth or 0]
    # The tool calls that models asked for stand before those that have only their run.
    asked = deeds[: sum(len(call.tool_calls) for call in record.calls)]
    find = _asked_for if any(each is deed for each in asked) else _written
    return find(record, deed, name_of(deed, deeds))


def _asked_for(record: TurnRecord, deed: Deed, name: ToolCallName) -> MadeCall:
    [at] = deed.positions
    if not any(each["function"]["name"] == deed.tool for each in request_for(record.calls[at]).tools):
        raise unmeasurable_call(
            "Its tool is not among the functions recorded with the model call, so none can offer it."
        )
    return MadeCall(name, deed, at, deed.values)


def _written(record: TurnRecord, deed: Deed, name: ToolCallName) -> MadeCall:
    """Other calls may stand between the plan and its action, so this takes the latest that wrote some of it."""
    for at in deed.positions:
        fields = Fields(record.calls[at].response, deed.tool)
        values = [value for value in deed.values if fields.holds(value)]
        if fields.chooses(deed.tool):
            return MadeCall(name, deed, at, values, frozenset([deed.tool]))
        # A reply's own `text` is no sign of a tool that merely passes it on.
        if any(value.key != "text" for value in values):
            # The plan may have called the action by another of its names.
            return MadeCall(name, deed, at, values, fields.actions - {"REPLY"})
    raise unmeasurable_call("No recorded model call chose it or wrote its arguments.")


def unmeasurable_call(reason: str) -> ModelError:
    return ModelError("NOT_MEASURABLE", f"This tool call cannot be measured. {reason}")
