"""A tool is its arguments and its answer. The docstring of each is what the assistant reads about it."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from observatory_app.text.display import counted
from observatory_site.assistants.api import AgentApi, Api
from observatory_site.assistants.writing import PAGE_BYTES, paged, quoted, text_of

Offset = Annotated[int, Field(ge=0, description="Where to go on, as the last answer said")]


class Tool(BaseModel):
    # An argument that was ignored would give a confident answer to another question.
    model_config = ConfigDict(defer_build=True, extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    spends: ClassVar[bool] = False

    def answer(self, api: Api) -> str:
        raise NotImplementedError


class ListAgents(Tool):
    """List the agents whose turns this key can read."""

    name = "list_agents"
    offset: Offset = 0

    def answer(self, api: Api) -> str:
        agents = api.agents()
        rows = paged(agents, lambda each: f"- {quoted(each['name'], 200)} {each['agentId']}", self.offset, PAGE_BYTES)
        return text_of(f"{counted(len(agents), 'agent')}. Page of each: {api.address}/agents/ID/", *rows)


class AgentTool(Tool):
    agent: str = Field("", description="A name or id. Leave it out if the key sees only one")

    def answer(self, api: Api) -> str:
        return text_of(*self.lines(api.agent(self.agent)))

    def lines(self, agent: AgentApi) -> list[str]:
        raise NotImplementedError


class ScopedTool(AgentTool):
    metadata: list[str] = Field([], description="Each KEY=value must match, as in environment=production, release=1.4")


class PeriodTool(ScopedTool):
    since: str = Field("", description="ISO 8601 with an offset, or milliseconds")
    until: str = ""

    def given(self, kind: type["PeriodTool"]) -> dict[str, Any]:
        """Returns the arguments of that class that were given. They have the names of the API's filters."""
        return self.model_dump(include=set(kind.model_fields) - {"agent"}, exclude_defaults=True)


class FilteredTool(PeriodTool):
    words: str = Field("", description='All these words, in the question, thought, reply or tool calls; "a phrase"')
    context: str = Field("", description="Text in a prompt")
    drewOn: bool = Field(False, description="With context: the reply passed that text on")
    actedOn: bool = Field(False, description="With context: a tool call drew on it")
    status: str = Field("", description="Any of responded,acted,silent,failed,timeout,running,waiting,unknown")
    flag: str = Field(
        "",
        description="any, or any of differs,invented-argument,steered,unsourced,tool-error,provider-error,"
        "action-not-run,bad-score",
    )
    rating: Literal["", "good", "bad", "none"] = ""
    score: str = Field("", description="A turn's score: NAME, NAME=false or NAME<0.5")
    entityId: str = Field("", description="A user's id")
    roomId: str = Field("", description="A conversation's id")
    providerName: str = Field("", description="A provider that ran, or tool:NAME")
    action: str = ""
    modelName: str = ""
    tag: str = ""
    pinned: bool | None = Field(None, description="Pinned as a test")
