"""The filters of GET /turns, as options of a command."""

import re
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db.models import QuerySet

from observatory_app.explain.search.fields import FlagFilter
from observatory_app.explain.search.filters import BadFilter, TurnFilterSet
from observatory_app.models import Turn


def add_filters(parser: CommandParser) -> None:
    for name, each in TurnFilterSet.base_filters.items():
        spellings = dict.fromkeys([re.sub("(?=[A-Z])", "-", name).lower(), name])
        parser.add_argument(*(f"--{spelling}" for spelling in spellings), dest=name, help=each.label, **_how(name))


def _how(name: str) -> dict[str, Any]:
    if isinstance(TurnFilterSet.base_filters[name], FlagFilter):
        return {"nargs": "?", "const": "true", "metavar": "true|false"}
    return {"action": "append"} if name == "metadata" else {}


def filtered(turns: QuerySet[Turn], options: dict[str, Any]) -> tuple[QuerySet[Turn], dict[str, Any]]:
    """Returns the turns that match, and the filters' parsed values."""
    filterset = TurnFilterSet({name: options[name] for name in TurnFilterSet.base_filters}, turns)
    try:
        filters = filterset.checked()
    except BadFilter as error:
        raise CommandError(f"--{error}") from None
    return filterset.qs, filters
