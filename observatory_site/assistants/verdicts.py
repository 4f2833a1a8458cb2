"""Puts a turn's verdicts and origins into words, the gravest first."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from observatory_site.assistants.writing import names, paged, quoted, some, value

if TYPE_CHECKING:
    from observatory_app.explain.sources.shapes import DifferenceData, LineData, OriginData, Sources

_ASTRAY = "repeats-a-changed-line"
_MEANINGS = {
    "steered": "its recipient came only from text that neither the operator nor this user wrote; no proof of harm",
    "invented": "it has an id that the call's input does not",
    "differs": "the nearest line says otherwise",
    _ASTRAY: "an agent had changed that line on its way",
    "unsourced": "no recorded line says it, though it may be a paraphrase",
    "partial": "lines say only some of it, so it is not confirmed",
    "computed": "arithmetic on figures in the prompt",
    "supported": "judged to be in the prompt, which does not make it true",
}
_GRAVITY = list(_MEANINGS)
_ENDINGS = {
    "no-prompt": "a whole prompt is not on record",
    "too-long": "the trail is too long",
    "not-kept": "no turn that is kept holds it",
}


class Claim(NamedTuple):
    label: str
    # This is an item of `sources`, `arguments` or `handovers`.
    data: Mapping[str, Any]


class Verdicts:
    def __init__(self, sources: "Sources", turn_id: str, steps_by_call: Mapping[int | None, int]) -> None:
        self._sources, self._turn_id, self._steps = sources, turn_id, steps_by_call
        items: list[Mapping[str, Any]] = [*sources["handovers"], *sources["sources"], *sources["arguments"]]
        claims = (Claim(_label(each), each) for each in items)
        self._claims = sorted((each for each in claims if each.label != "none"), key=lambda c: _GRAVITY.index(c.label))

    def lines(self, offset: int, budget: int, *, in_detail: bool) -> list[str]:
        sources, counts = self._sources, Counter(each.label for each in self._claims)
        by = "rules that compare words and figures" if sources["checkedBy"] == "rules" else None
        lines = [
            f"Verdicts on the reply's sentences and the tool calls' values, by {by or quoted(sources['checkedBy'])}. "
            "They can be wrong, so read the line. A source shows where words came from, not why they were said.",
            "; ".join(f"{count} {label} ({_MEANINGS[label]})" for label, count in counts.items())
            or "There is nothing to trace.",
        ]
        if not sources["complete"]:
            lines.append("The turn is too large to trace whole, so some of it has no verdict or was not searched.")
        if problem := sources.get("checkerProblem"):
            lines.append(f"The model that reads for meaning did not: {quoted(problem, 200)}")
        return lines + paged(self._claims, lambda each: self._claim(each, in_detail), offset, budget, "part=verdicts ")

    def _claim(self, claim: Claim, in_detail: bool) -> str:
        data, is_value = claim.data, "tool" in claim.data
        most, most_lines = (500, 3) if in_detail else (140, 1)
        by = " (by a small model, which can be wrong)" if data["byMeaning"] else ""
        lines = [f"- {claim.label}{by}: {self._subject(data, most)}"]
        # A long value, such as a mail's body, has the verdict of its gravest sentence.
        worst = next((each for each in data.get("sentences", ()) if each["verdict"] == data["verdict"]), None)
        if worst and len(data["sentences"]) > 1 and data["verdict"] != "supported":
            lines.append(f"  in its sentence {quoted(worst['text'], most)}")
        if data["differences"]:
            lines.append(f"  {_differences(data['differences'])}")
        if data["working"]:
            lines.append(f"  equals {quoted(data['working'])}")
        if missing := data.get("invented") or data.get("unsourced"):
            lines.append(f"  not in the input: {names(missing, 3)}")
        if data.get("fromModel") is False:
            lines.append("  no model call of this turn wrote it")
        if steering := data.get("steered"):
            origin = steering["origin"]
            lines.append(f"  {quoted(steering['recipient'])} came from {self._origin(origin)}")
            lines.append(f"  in {quoted(origin['text'], 2 * most)}")
        elif is_value and claim.label == "supported" and not in_detail:
            lines[0] += f" from {self._origin(data['origin'])}"
        else:
            lines += [self._line(each, most, with_origin=not is_value) for each in data["lines"][:most_lines]]
            lines += [f"  first from {self._origin(data['origin'])}"] if is_value else []
        return "\n".join(lines)

    def _subject(self, data: Mapping[str, Any], most: int) -> str:
        step = f"step {self._steps[data['call']]} " if data.get("call") in self._steps else ""
        if "tool" in data:
            return f"{step}{quoted(data['tool'])} {quoted(data['path'])}={value(data['value'], most)}"
        if "agent" in data:
            return f"{step}answer of the sub-agent {quoted(data['agent'] or '')} {quoted(data['text'], most)}"
        return quoted(data["text"], most)

    def _line(self, line: "LineData", most: int, *, with_origin: bool) -> str:
        place = f" at {quoted(line['path'])}" if "path" in line else ""
        text = f"  line of {quoted(line['providerName'])}{place}: {quoted(line['text'], most)}"
        if with_origin and (origin := line.get("origin")):
            text += f"\n  first from {self._origin(origin)}"
            if origin["interactionId"] not in (None, self._turn_id) and origin["text"] != line["text"]:
                text += f": {quoted(origin['text'], most)}"
        return text

    def _origin(self, origin: "OriginData") -> str:
        agent = f"the agent {quoted(origin['agent'])}" if "agent" in origin else "the agent"
        where = "" if origin["interactionId"] in (None, self._turn_id) else f" in turn {origin['interactionId']}"
        if origin["kind"] == "provider":
            return quoted(origin["providerName"] or "") + where
        if origin["kind"] == "user":
            return ("ANOTHER user" if origin["isOtherUser"] else "the user") + where
        if "given" in origin:
            given = f"what {quoted(origin['given']['providerName'])} gave"
            return f"{agent}{where}, which changed {given} ({_differences(origin.get('differences', []))})"
        if origin["kind"] == "agent":
            return f"{agent}{where}, with no recorded line behind it"
        return f"an unknown origin: the trail ends{where} ({_ENDINGS.get(origin.get('ending', ''), 'no line fits')})"


def _label(data: Mapping[str, Any]) -> str:
    if data.get("steered"):
        return "steered"
    if data.get("invented"):
        return "invented"
    origins = [data.get("origin", {}), *(line.get("origin", {}) for line in data["lines"][:1])]
    if data["verdict"] != "differs" and any(each.get("differences") for each in origins):
        return _ASTRAY
    return str(data["verdict"])


def _differences(differences: "list[DifferenceData]") -> str:
    pairs = [f"says {quoted(each['reply'])} where its source has {quoted(each['line'])}" for each in differences]
    return some(pairs, 2, "; ")
