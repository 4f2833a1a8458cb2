"""The REST API as the tools see it, whether it is across the network or in this process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from observatory_app.text.ids import id_or_none, parse_sender_id
from observatory_site.assistants.writing import NOTICE, quoted, some

# It takes a method, a path with its query, and a body. It returns the status and the parsed answer.
Send = Callable[[str, str, Any], tuple[int, Any]]
_MESSAGE_BYTES = 600
_MOST_NAMED = 20


class Problem(Exception):
    """Its message tells the assistant what to do differently."""


class Refused(Problem):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(f"Observatory answered {status} {quoted(code)}: {quoted(message, _MESSAGE_BYTES)}")
        self.status, self.message = status, message


@dataclass(frozen=True)
class Api:
    address: str
    send: Send

    def data(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.send(method, path, body)
        match answer:
            case {"success": True, "data": data}:
                return data
            case {"error": {"code": str(code), "message": str(message)}}:
                raise Refused(status, code, message)
        raise Problem(f"{self.address} answered {status}, and not as Observatory does. Check OBSERVATORY_URL.")

    def agents(self) -> list[dict[str, str]]:
        return list(self.data("GET", "/api/agents")["agents"])

    def agent(self, asked: str) -> "AgentApi":
        """The API gives empty lists for an unknown agent, which would read as if nothing were wrong."""
        try:
            agents = self.agents()
        except Refused as refusal:
            # A key that may only measure cannot list agents, but can use an id.
            if refusal.status == 403 and (agent_id := id_or_none(asked)):
                return AgentApi(self, str(agent_id))
            raise
        found = _named(agents, asked) if asked else agents
        if len(found) == 1:
            return AgentApi(self, found[0]["agentId"])
        if not agents:
            raise Problem("This key sees no agent. One exists from its first turn.")
        cause = "Several agents fit" if found else f"This key sees no agent {quoted(asked)}"
        choices = some([f"{quoted(each['name'])} ({each['agentId']})" for each in found or agents], _MOST_NAMED)
        raise Problem(f"{cause}. Give `agent` as a name or id.\n{NOTICE}\n{choices}")


@dataclass(frozen=True)
class AgentApi:
    api: Api
    id: str

    def get(self, path: str, **query: Any) -> Any:
        return self.api.data("GET", f"/api/agents/{self.id}/{path}{_query(query)}")

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        return self.api.data("POST", f"/api/agents/{self.id}/{path}", body)

    def page(self, path: str = "", **query: Any) -> str:
        return f"{self.api.address}/agents/{self.id}/{path}{_query(query)}"


def _named(agents: list[dict[str, str]], asked: str) -> list[dict[str, str]]:
    """An agent that an operator has renamed is still found by the name from which its id was made."""
    exact = [each for each in agents if asked == each["name"] or asked.lower() == each["agentId"]]
    loose = [each for each in agents if asked.casefold() == each["name"].casefold()]
    return exact or loose or [each for each in agents if each["agentId"] == str(parse_sender_id(asked))]


def _query(query: Mapping[str, Any]) -> str:
    given = {
        name: str(each).lower() if isinstance(each, bool) else each for name, each in query.items() if each is not None
    }
    encoded = urlencode(given, doseq=True)
    return encoded and f"?{encoded}"
