"""The pages share these helpers, which check access and read the agent, period and filters from the address."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.contrib.auth.decorators import login_required, permission_required
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from observatory_app import times
from observatory_app.models import Agent, Turn
from observatory_app.permissions import READ
from observatory_app.search.fields import parse_query_time
from observatory_app.storage.paging import Position, decode_cursor

View = Callable[..., HttpResponseBase]


class Preset(NamedTuple):
    label: str
    milliseconds: int


PRESETS = {
    "24h": Preset("24 hours", times.DAY),
    "7d": Preset("7 days", 7 * times.DAY),
    "30d": Preset("30 days", 30 * times.DAY),
}


def page(*permissions: str) -> Callable[[View], View]:
    """Makes a view require a login, the permission to view turns, and the given permissions.

    If the address has an `agent_id`, the view gets that agent as `agent` instead.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def with_agent(request: HttpRequest, agent_id: UUID | None = None, **arguments: Any) -> HttpResponseBase:
            if agent_id is not None:
                arguments["agent"] = Agent.known_as(agent_id)
                if not arguments["agent"].pk:
                    raise Http404(f"No agent {agent_id} has written here.")
            return view(request, **arguments)

        return login_required(permission_required([READ.permission, *permissions], raise_exception=True)(with_agent))

    return decorate


def turn_or_404(turns: QuerySet[Turn], agent: Agent, interaction_id: UUID) -> Turn:
    try:
        return turns.get(agent=agent, interaction_id=interaction_id)
    except Turn.DoesNotExist:
        raise Http404(f"{agent} has no turn {interaction_id}. It may have been pruned or erased.") from None


def cursor_of(request: HttpRequest, order: Sequence[str]) -> Position | None:
    try:
        return decode_cursor(request.GET["cursor"], order) if request.GET.get("cursor") else None
    except ValueError:
        raise BadRequest("The cursor in this address is not one of ours.") from None


@dataclass
class Menu:
    """A menu is a drop-down filter that sets one query parameter."""

    parameter: str
    chosen: str
    # Each option is a value and its label. In a dict, a provider named "items" would hide `.items` from the template.
    options: list[tuple[str, str]]

    @classmethod
    def of(cls, request: HttpRequest, parameter: str, labels: Mapping[str, str]) -> "Menu":
        return cls(parameter, request.GET.get(parameter, ""), list(labels.items()))


@dataclass
class Period:
    """A page covers all time by default, so that it does not look empty when all of an agent's turns are old."""

    since: int | None = None
    until: int | None = None
    preset: str = ""
    error: str = ""
    presets = PRESETS

    @classmethod
    def of(cls, request: HttpRequest) -> "Period":
        if (preset := request.GET.get("period", "")) in PRESETS:
            # The period starts on the hour, because the tallies can then answer it without reading any turns.
            return cls((times.now() - PRESETS[preset].milliseconds) // times.HOUR * times.HOUR, preset=preset)
        period = cls()
        for name in ("since", "until"):
            try:
                setattr(period, name, _read_time(request.GET[name]) if request.GET.get(name) else None)
            except ValueError as error:
                period.error = f"{name} {error}"
        return period

    @property
    def bounds(self) -> dict[str, int]:
        return {name: value for name, value in (("since", self.since), ("until", self.until)) if value is not None}

    @property
    def query(self) -> str:
        return urlencode({"period": self.preset} if self.preset else self.bounds)

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        lookups = {"since": "timestamp__gte", "until": "timestamp__lt"}
        return rows.filter(**{lookups[name]: value for name, value in self.bounds.items()})


def _read_time(text: str) -> int:
    """Reads a time as the API does, except that a time without an offset is taken to be in the viewer's zone."""
    try:
        moment = datetime.fromisoformat(text) if "-" in text else None
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo:
        return parse_query_time(text)
    return times.from_datetime(timezone.make_aware(moment))
