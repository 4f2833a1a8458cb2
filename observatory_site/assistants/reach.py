"""Says who was affected by a line of a prompt."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from pydantic import Field

from observatory_app.text.display import counted
from observatory_site.assistants.api import AgentApi
from observatory_site.assistants.tool import Offset, ScopedTool
from observatory_site.assistants.writing import paged, quoted, when

if TYPE_CHECKING:
    from observatory_app.explain.sources.shapes import ReachData

# Each takes up to five seconds, and assistants wait about a minute for a tool.
_MOST_REQUESTS = 4
_USER_BYTES, _LINKED_CHARS = 2_500, 400


class FindAffected(ScopedTool):
    """Who was affected by a prompt line: the turns whose prompts held it, the replies that passed it on, the turns
    whose tool calls drew on it, and their users."""

    name = "find_affected"
    text: str = Field(description="The line, or a piece of it, word for word")
    cursor: str = Field("", description="From the last answer, for older turns")
    offset: Offset = 0

    def lines(self, agent: AgentApi) -> list[str]:
        parts: list[ReachData] = []
        cursor = self.cursor or None
        while not parts or (cursor and len(parts) < _MOST_REQUESTS):
            parts.append(agent.get("reach", text=self.text, metadata=self.metadata, cursor=cursor))
            cursor = parts[-1]["nextCursor"]
        totals: Counter[str] = Counter()
        users: dict[str, Counter[str]] = defaultdict(Counter)
        names = {}
        for part in parts:
            totals.update({name: count for name, count in part.items() if isinstance(count, int)})
            for user in part["users"]:
                users[user["entityId"]].update(turns=user["turns"], repeated=user["repeated"], acted=user["acted"])
                names[user["entityId"]] = user["entityName"] or ""
        seen = [time for part in parts for time in (part["firstSeen"], part["lastSeen"]) if time is not None]
        extent = "only a part of those kept" if cursor or self.cursor else "all that are kept and match"
        lines = [
            f"Read {counted(totals['scanned'], 'turn')}, {extent}, for {quoted(self.text, 200)}.",
            f"Prompts held it in {counted(totals['turns'], 'turn')}. Replies that passed it on: {totals['repeated']:,}"
            f" ({totals['echoed']:,} of them from history alone). Turns that acted on it: {totals['acted']:,}.",
            f"Seen from {when(min(seen))} to {when(max(seen))}." if seen else "",
            f"{counted(totals['unreadable'], 'turn')} could not be read." if totals["unreadable"] else "",
            f"Older turns are not counted yet: call again with cursor={cursor} and add up." if cursor else "",
            f"{counted(len(users), 'user')}. A prompt that held it did not tell them. Some turns may have no user.",
        ]

        def write(user: str) -> str:
            counts = "held {turns}, passed on {repeated}, acted on {acted}".format_map(users[user])
            return f"- {quoted(names[user])} entityId {user}: {counts}"

        ranked = sorted(users, key=lambda user: [-users[user][each] for each in ("acted", "repeated", "turns")])
        page = agent.page("reach/", text=self.text) if len(self.text) <= _LINKED_CHARS else agent.page()
        return [
            *lines,
            *paged(ranked, write, self.offset, _USER_BYTES),
            f"For the turns, give search_turns this text as `context`, with drewOn or actedOn. Page: {page}",
        ]
