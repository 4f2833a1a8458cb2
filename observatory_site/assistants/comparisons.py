"""Compares two releases, or two other groups of turns."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import Field

from observatory_app.text.display import counted, dollars, duration, number
from observatory_site.assistants.api import AgentApi, Problem
from observatory_site.assistants.tool import Offset, PeriodTool
from observatory_site.assistants.writing import PAGE_BYTES, names, paged, quoted

if TYPE_CHECKING:
    from observatory_app.api.comparisons import ChangeData, ComparisonData, EstimateData, FigureData, SideData

_RELEASE = "metadata.release"


def _share(share: float) -> str:
    return f"{100 * share:.3g}%"


_KINDS: dict[str, tuple[str, Callable[[float], str]]] = {
    "failed": ("failed or timed out", _share),
    "bad": ("rated or scored bad", _share),
    "score": ("mean score", "{:.4g}".format),
    "cost": ("cost a turn", dollars),
    "time": ("median time", duration),
    "slow": ("95th percentile time", duration),
    "tokens": ("prompt tokens a turn", number),
    "flag": ("flagged", _share),
    "tool": ("uses", _share),
}


class Compare(PeriodTool):
    """Compare two releases, models or values of a metadata key: failures, ratings, cost, time, tools, and the prompt
    lines that differ. With no arguments, the last two releases."""

    name = "compare"
    by: str = Field(_RELEASE, description="metadata.KEY, model or room")
    a: str | None = Field(None, description="The older or usual value")
    b: str | None = None
    offset: Offset = 0

    def lines(self, agent: AgentApi) -> list[str]:
        a, b, lines = self.a, self.b, []
        if self.by == _RELEASE and a is None and b is None:
            releases = agent.get("releases", metadata=self.metadata)["releases"]
            if len(releases) < 2:
                raise Problem("These turns have fewer than two values of metadata.release. Give `by`, `a` and `b`.")
            b, a = releases[:2]
            lines.append(f"Releases, newest first: {names(releases, 8)}")
        asked = {"by": self.by, "a": a, "b": b, **self.given(PeriodTool)}
        found: ComparisonData = agent.get("compare", **asked)
        lines += [_side("a", found["a"]), _side("b", found["b"]), f"Summary: {quoted(found['summary'], 800)}"]
        if found["tooLittle"]:
            lines.append("There is too little to tell, which does not show that they are alike.")
        lines.append("Figures are a against b, with 95% intervals. The sides may also have met other users and tasks.")
        figures = [each for each in found["figures"] if each["a"] or each["b"]]
        rows = [
            *(_figure(each) for each in figures if each["differs"]),
            *map(_change, found["changes"]),
            *(_figure(each) for each in figures if not each["differs"]),
        ]
        return [*lines, *paged(rows, str, self.offset, PAGE_BYTES // 2), f"Page: {agent.page('compare/', **asked)}"]


def _side(label: str, side: "SideData") -> str:
    count = f"{'' if side['exact'] else 'about '}{counted(side['turns'], 'turn')}"
    sample = f", measured on a sample of {side['sampledTurns']:,}" if side["sampledTurns"] < side["turns"] else ""
    unpriced = f", {counted(side['unpricedCalls'], 'call')} without a price" if side["unpricedCalls"] else ""
    return f"{label} = {quoted(side['value'])}: {count}{sample}{unpriced}"


def _figure(figure: "FigureData") -> str:
    label, write = _KINDS.get(figure["kind"], (figure["kind"], "{:.4g}".format))

    def estimate(side: "EstimateData | None") -> str:
        if not side:
            return "not measured"
        return write(side["value"]) + (f" ({' to '.join(map(write, side['interval']))})" if side["interval"] else "")

    name = f" {quoted(figure['name'])}" if figure["name"] else ""
    unit = ", of rooms" if figure["unit"] == "room" else ""
    doubt = f" {quoted(figure['doubt'], 200)}" if figure["doubt"] else ""
    verdict = "DIFFERS beyond chance" if figure["differs"] else f"no difference shown{doubt}"
    return f"- {label}{name}{unit}: {estimate(figure['a'])} against {estimate(figure['b'])}; {verdict}"


def _change(change: "ChangeData") -> str:
    where = quoted(change["providerName"]) if change["providerName"] else "the template"
    side = "b" if change["change"] == "added" else "a"
    return f"- line {change['change']} (usual only in {side}'s sample), of {where}: {quoted(change['text'], 400)}"
