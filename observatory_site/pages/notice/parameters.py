"""The part of a tool's page that says where each parameter's values come from."""

from typing import Any, NamedTuple

from observatory_app.models.flags import Flag
from observatory_app.notice.parameters import SAMPLE_SIZE, Group, Parameter, Parameters
from observatory_site.pages.explain.sources import name_of

_MOST_ROWS = 50
_ORIGINS = {
    "user": "the user",
    "other-user": "another user",
    "agent": "the agent itself",
    "computed": "worked out by the agent",
    "unknown": "unknown",
}
_FLAGS = [each.label for each in (Flag.INVENTED_ARGUMENT, Flag.STEERED, Flag.DIFFERS)]


class Row(NamedTuple):
    parameter: Parameter
    # Each has its label and its share. The commonest comes first.
    origins: list[tuple[str, float, Group]]
    flagged: list[Group | None]


def parameter_table(parameters: Parameters) -> dict[str, Any]:
    # A row with a flag must not be the one that there is no room for.
    shown = sorted(parameters.rows, key=lambda each: not each.flags)[:_MOST_ROWS]
    return {
        "parameters": parameters,
        "parameter_rows": [_row(each) for each in shown],
        "sample_size": SAMPLE_SIZE,
        "argument_flags": ",".join(_FLAGS),
    }


def _row(parameter: Parameter) -> Row:
    origins = [
        (_ORIGINS.get(kind) or name_of(name), group.amount / parameter.amount, group)
        for (kind, name), group in parameter.origins.items()
    ]
    return Row(parameter, sorted(origins, key=lambda each: -each[1]), [parameter.flags.get(each) for each in _FLAGS])
