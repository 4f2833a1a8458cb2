from functools import cached_property
from typing import Any
from uuid import UUID

from rest_framework import viewsets
from rest_framework.request import Request

from observatory_app.access.permissions import Access
from observatory_app.api.access import RequestRate
from observatory_app.api.errors import ApiError
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.parameters import check_parameters
from observatory_app.explain.search.fields import parse_flag
from observatory_app.explain.search.filters import ScopeFilterSet
from observatory_app.models import Agent, Turn
from observatory_app.storage.catching_up import caught_up
from observatory_app.text.ids import parse_id, parse_interaction_id, parse_sender_id

_rate = RequestRate()
_PARSERS = {
    **dict.fromkeys(("entityId", "roomId"), parse_sender_id),
    **dict.fromkeys(("interactionId", "against"), parse_interaction_id),
}


class AgentViewSet(viewsets.GenericViewSet):
    """The base of every route under /api/agents/:agentId.

    No action is named `list`, because drf-spectacular would describe its answer as an array of our envelopes.
    """

    access: dict[str, Access]
    # Any other action first waits for the agent's pending turns.
    recording_actions: tuple[str, ...] = ()
    agent: Agent
    pagination_class: type[KeysetPagination] | None = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        check_parameters(request, self)
        if "agentId" in self.kwargs and self.action not in self.recording_actions:
            self.agent = caught_up(self.agent_id)

    def check_throttles(self, request: Request) -> None:
        _rate.check(request)

    @cached_property
    def agent_id(self) -> UUID:
        return self.path_id("agentId")

    def path_id(self, name: str) -> UUID:
        return self._id(name, self.kwargs[name])

    def query_id(self, name: str) -> UUID | None:
        value = self.request.query_params.get(name)
        return self._id(name, value) if value else None

    def query_flag(self, name: str) -> bool:
        try:
            return parse_flag(self.request.query_params.get(name) or "false")
        except ValueError as error:
            raise ApiError.invalid(name, str(error)) from None

    def query_metadata(self) -> list[str]:
        """Returns each KEY=value of a route that declares `schema.METADATA`."""
        return ScopeFilterSet(self.request.query_params, Turn.objects.none()).checked()["metadata"] or []

    def find_turn(self, turns: Any, interaction_id: UUID) -> Turn:
        try:
            turn: Turn = turns.get(agent__uuid=self.agent_id, interaction_id=interaction_id)
        except Turn.DoesNotExist:
            raise ApiError("NOT_FOUND", f"This agent has no turn {interaction_id}.", status=404) from None
        return turn

    @staticmethod
    def _id(name: str, value: str) -> UUID:
        try:
            return _PARSERS.get(name, parse_id)(value)
        except ValueError as error:
            raise ApiError.invalid(name, str(error)) from None
