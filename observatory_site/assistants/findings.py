"""Says what is wrong."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from observatory_app.text.display import counted
from observatory_site.assistants.api import AgentApi, Refused
from observatory_site.assistants.search import turn_row
from observatory_site.assistants.tool import ScopedTool
from observatory_site.assistants.writing import quoted, some, when

if TYPE_CHECKING:
    from observatory_app.api.findings import FindingList
    from observatory_app.notice.findings.shapes import FindingData

_PAGE, _EXAMPLES, _MOST_IDS = 10, 3, 10
_CAVEAT = "Findings come from counting, partly in samples. What goes with trouble is not shown to cause it."
_NONE_OPEN = (
    "That does not show that all is well: most kinds need several like turns in the last fortnight. "
    "Try search_turns with flag=any, rating=bad or status=failed,timeout."
)


class ListFindings(ScopedTool):
    """Start here: what is wrong with an agent, most important first. Covers failures, bad ratings, steered tool calls,
    suspect prompt lines, prompt changes and cost. With `finding`, that one in full, with example turns."""

    name = "list_findings"
    finding: int | None = Field(None, description="A finding's number")
    state: Literal["open", "resolved", "muted"] = "open"
    cursor: str = Field("", description="From the last answer")

    def lines(self, agent: AgentApi) -> list[str]:
        if self.finding is not None:
            return _in_full(agent, agent.get(f"findings/{self.finding}"))
        found: FindingList = agent.get(
            "findings", state=self.state, metadata=self.metadata, limit=_PAGE, cursor=self.cursor or None
        )
        heading = f"{counted(found['count'], f'{self.state} finding')} here. Page: {agent.page('findings/')}"
        if not found["findings"]:
            return [heading, _NONE_OPEN if self.state == "open" else ""]
        lines = [heading]
        for each in found["findings"]:
            lines.append(f"- {_heading(each)}: {quoted(each['title'], 400)}")
            lines += [f"  about {quoted(each['text'], 200)}"] if each["text"] else []
        if found["nextCursor"]:
            lines.append(f"More: call again with cursor={found['nextCursor']}")
        return [*lines, _CAVEAT, "For one's turns and next step, call again with finding=NUMBER."]


def _heading(finding: "FindingData") -> str:
    facts = [finding["kind"], finding["state"], f"since {when(finding['since'])}"]
    if finding["environment"]:
        facts.append(f"environment {quoted(finding['environment'])}")
    if finding["partOf"]:
        facts.append(f"part of finding {finding['partOf']}")
    if finding["previousId"]:
        facts.append(f"a return of finding {finding['previousId']}")
    return f"Finding {finding['id']} ({', '.join(facts)})"


def _in_full(agent: AgentApi, finding: "FindingData") -> list[str]:
    texts = {
        "Provider": finding["providerName"],
        "About": finding["text"],
        "Ended": finding["ending"],
        "Resolved by": finding["resolvedBy"],
    }
    page, ids = agent.page(f"findings/{finding['id']}/"), finding["interactionIds"]
    lines = [f"{_heading(finding)}: {quoted(finding['title'], 800)}", f"Page: {page}"]
    lines += [f"{label}: {quoted(text, 1_500)}" for label, text in texts.items() if text]
    lines += [f"Next step, on its page: {finding['nextStep']}", _CAVEAT, "Examples, which need not be all its turns:"]
    for each in ids[:_EXAMPLES]:
        lines.append(_example(agent, each))
    if rest := ids[_EXAMPLES:]:
        lines.append(f"Also: {some(rest, _MOST_IDS)}")
    return [*lines, f"explain_turn takes an id as `turn`. Page of each: {agent.page('turns/ID/')}"]


def _example(agent: AgentApi, interaction_id: str) -> str:
    # The turn may have been pruned or erased since the finding was read.
    with suppress(Refused):
        return turn_row(agent.get(f"turns/{interaction_id}/steps")["turn"])
    return f"- {interaction_id} could not be read."
