"""Says what failures share."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from observatory_app.text.display import counted, percent
from observatory_site.assistants.api import AgentApi
from observatory_site.assistants.tool import Offset, PeriodTool
from observatory_site.assistants.writing import paged, quoted, some

if TYPE_CHECKING:
    from observatory_app.notice.findings.patterns.shapes import PatternData, PatternList, RateData, TraitData

_BYTES = 2_500


class FindPatterns(PeriodTool):
    """What failures share: the tools, errors, flags, models and prompt lines that go with bad ratings or a bad score.
    A pattern is a correlation, not a cause."""

    name = "find_patterns"
    score: str = Field("", description="NAME (false or up to 0 is bad), or a bound: NAME<0.5. By default, bad ratings")
    unit: Literal["", "turn", "room"] = Field("", description="By default, whichever has the score")
    offset: Offset = 0

    def lines(self, agent: AgentApi) -> list[str]:
        asked = self.given(PeriodTool) | {"score": self.score or None, "unit": self.unit or None}
        found: PatternList = agent.get("patterns", **asked)
        unit, drawn, patterns = found["unit"], found["drawnFrom"], found["patterns"]
        outcome = f"the score {quoted(self.score)}" if self.score else "ratings, or scores marked bad"
        lines = [f"By {outcome}: {drawn['bad']:,} bad of the {counted(drawn['total'], unit)} looked through."]
        if found["total"] < drawn["total"]:
            lines.append(
                f"Counts below are of a sample of {found['total']:,}, which has {found['bad']:,} bad. "
                "Rates are estimates for all."
            )
        if not drawn["bad"] or drawn["bad"] == drawn["total"]:
            lines.append("It takes bad ones and others to compare. Check `score`, and the period.")
            if found["scores"]:
                lines.append(f"`score` can be: {some([quoted(each) for each in found['scores']], 8)}")
        else:
            count = sum(each["significant"] for each in patterns)
            lines.append(
                f"{counted(len(patterns), 'pattern')}, {count} significant. Prompt lines were read in "
                f"{found['withLines']:,}. A pattern is no cause: a tool may only mark a hard task. Replay tests one."
            )
        lines += paged(patterns, lambda each: _pattern(each, unit), self.offset, _BYTES)
        if patterns:
            lines.append("search_turns takes a room as `roomId`." if unit == "room" else "explain_turn takes a turn.")
        return [*lines, f"Page: {agent.page('findings/patterns/', **asked)}"]


def _pattern(pattern: "PatternData", unit: str) -> str:
    strength = "significant" if pattern["significant"] else "NOT significant"
    lines = [f"- {_trait(pattern)}, {strength}. Bad with it: {_side(pattern)}; without: {_side(pattern['without'])}"]
    if pattern["alike"]:
        lines.append(f"  nearly the same {unit}s have {some([_trait(each, 80) for each in pattern['alike']], 2)}")
    if pattern["examples"]:
        lines.append(f"  bad {unit}s such as {', '.join(pattern['examples'][: 3 if pattern['significant'] else 1])}")
    return "\n".join(lines)


def _trait(trait: "TraitData", most: int = 300) -> str:
    of = f" of {quoted(trait['providerName'])}" if trait["providerName"] and trait["kind"] in ("line", "error") else ""
    return f"{trait['kind']} {quoted(trait['name'], most)}{of}"


def _side(side: "RateData") -> str:
    if not side["total"]:
        return "none to compare"
    low, high = map(percent, side["interval"])
    return f"{side['bad']:,} of {side['total']:,}, rate {percent(side['rate'])} (95% interval {low} to {high})"
