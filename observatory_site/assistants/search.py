"""Finds turns."""

from typing import TYPE_CHECKING

from pydantic import Field

from observatory_app.text.display import counted
from observatory_site.assistants.api import AgentApi
from observatory_site.assistants.tool import FilteredTool
from observatory_site.assistants.writing import quoted, when

if TYPE_CHECKING:
    from observatory_app.api.turns import TurnList
    from observatory_app.turns.shapes import ListedTurn

_TEXT_BYTES = 160


class SearchTurns(FilteredTool):
    """Find turns, newest first. A turn is one message and all that the agent did about it. All filters must match."""

    name = "search_turns"
    limit: int = Field(10, ge=1, le=50)
    cursor: str = Field("", description="From the last answer, with the same filters")

    def lines(self, agent: AgentApi) -> list[str]:
        found: TurnList = agent.get("turns", limit=self.limit, cursor=self.cursor or None, **self.given(FilteredTool))
        turns, cursor = found["turns"], found["nextCursor"]
        lines = [f"{counted(len(turns), 'turn')} {'so far' if cursor else 'more' if self.cursor else 'in all'}."]
        if "scanned" in found:
            lines.append(f"The prompts of {counted(found['scanned'], 'turn')} were read.")
        lines += map(turn_row, turns)
        if cursor:
            lines.append(f"Older turns may match: call again with cursor={cursor}")
        if turns:
            lines.append(f"explain_turn takes an id as `turn`. Page of each: {agent.page('turns/ID/')}")
        return lines


def turn_row(turn: "ListedTurn") -> str:
    texts = {"question": turn["questionText"], "reply": turn["responseText"], "error": turn["error"]}
    said = (f"  {label} {quoted(text, _TEXT_BYTES)}" for label, text in texts.items() if text)
    return "\n".join([f"- {turn['interactionId']} {state_of(turn)}", *said])


def state_of(turn: "ListedTurn") -> str:
    parts = [when(turn["timestamp"]), turn["status"]]
    if turn["flags"]:
        parts.append(f"flags: {' '.join(turn['flags'])}")
    if turn["review"]:
        parts.append(f"rated {turn['review']['rating']}")
    if turn["pin"]:
        parts.append("pinned")
    return ", ".join(parts)
