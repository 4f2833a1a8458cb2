"""Explains one turn."""

import re
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from observatory_app.text.display import counted, dollars, duration
from observatory_app.text.ids import ID_PATTERN, parse_interaction_id, typed_id
from observatory_site.assistants.api import AgentApi
from observatory_site.assistants.search import state_of
from observatory_site.assistants.tool import AgentTool, Offset
from observatory_site.assistants.verdicts import Verdicts
from observatory_site.assistants.writing import PAGE_BYTES, fitting, names, paged, quoted, some, string_of, value

if TYPE_CHECKING:
    from observatory_app.api.steps import Excerpt, OrderedStep, TurnSteps
    from observatory_app.turns.shapes import ListedTurn

# These keep a summary under about 2,000 tokens, however long the turn is.
_VERDICT_BYTES, _STEP_BYTES, _FACT_BYTES = 1_900, 1_100, 700
_DEEPEST = 6
_MORE = (
    "More from explain_turn: part=verdicts or steps; part=question, reply or thought for a whole text; "
    "step=N with part=system, input or output for that step's prompt, arguments or result."
)
_OF_TURN = {"question": "questionText", "reply": "responseText", "thought": "thought"}
_OF_STEP = ("system", "input", "output")


def turn_id(text: str) -> str:
    link = re.fullmatch(rf"https?://\S+/turns/({ID_PATTERN})\S*", text.strip())
    return str(typed_id(link[1] if link else text, parse_interaction_id))


class ExplainTurn(AgentTool):
    """Explain one turn: what was asked and answered, its steps, and for each sentence and tool argument a verdict
    (supported, partial, differs, computed, unsourced) with its prompt line and who first said it."""

    name = "explain_turn"
    turn: str = Field(min_length=1, description="Its id, or the link to its page")
    part: Literal["summary", "verdicts", "steps", "question", "reply", "thought", "system", "input", "output"] = Field(
        "summary", description="system, input and output are those of `step`"
    )
    step: int | None = Field(None, ge=1, description="A step's number")
    offset: Offset = 0

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if (self.part in _OF_STEP) != (self.step is not None):
            raise ValueError("`step` goes with part=system, input or output, and they need it")
        if self.offset and self.part == "summary":
            raise ValueError("`offset` needs a `part`")
        return self

    def lines(self, agent: AgentApi) -> list[str]:
        path = f"turns/{turn_id(self.turn)}"
        data: TurnSteps = agent.get(f"{path}/steps", step=self.step)
        turn = data["turn"]
        lines = [f"Turn of {quoted(turn['agentName'])}, {state_of(turn)}", f"Page: {agent.page(f'{path}/')}"]
        if data["damaged"]:
            lines.append("This turn is damaged: some of its texts cannot be read, so verdicts may lack their lines.")
        if self.part in _OF_TURN:
            return lines + self._whole(dict(turn)[_OF_TURN[self.part]])
        if self.part in _OF_STEP:
            [step] = data["steps"]
            excerpt = {"system": step["system"], "input": step["input"], "output": step["output"]}[self.part]
            return [*lines, _step_heading(step), *self._whole(excerpt and excerpt["text"])]
        if self.part == "steps":
            return lines + _steps(data["steps"], self.offset, PAGE_BYTES, 300)
        numbers: dict[int | None, int] = {
            each["call"]: each["step"] for each in data["steps"] if each["call"] is not None
        }
        verdicts = Verdicts(agent.get(f"{path}/sources"), turn["interactionId"], numbers)
        if self.part == "verdicts":
            return lines + verdicts.lines(self.offset, PAGE_BYTES, in_detail=True)
        return [
            *lines,
            *_exchange(turn),
            *_facts(data),
            *verdicts.lines(0, _VERDICT_BYTES, in_detail=False),
            *_steps(data["steps"], 0, _STEP_BYTES, 90),
            _MORE,
        ]

    def _whole(self, text: object) -> list[str]:
        if not (text and isinstance(text, str)):
            return [f"No {self.part} text is on record."]
        string, count = string_of(text[self.offset :], 2 * PAGE_BYTES)
        end = self.offset + count
        more = f"{len(text) - end:,} more characters: call again with offset={end}" if end < len(text) else ""
        return [f"Its {self.part} has {len(text):,} characters. From {self.offset:,}:", string, more]


def _exchange(turn: "ListedTurn") -> list[str]:
    texts = [
        ("Question", turn["questionText"], 400),
        ("Thought", turn["thought"], 200),
        ("Reply", turn["responseText"], 500),
        ("Error", turn["error"], 300),
        ("Rater's note", turn["review"] and turn["review"]["note"], 200),
    ]
    return [f"{label}: {quoted(text, most)}" for label, text, most in texts if text]


def _facts(data: "TurnSteps") -> list[str]:
    turn = data["turn"]
    scores = sorted(turn["scores"], key=lambda each: not each["bad"])
    sizes = [f"about {turn['promptTokens']:,} input tokens"] if turn["promptTokens"] else []
    if turn["durationMs"] is not None:
        sizes.append(duration(turn["durationMs"]))
    if turn["costUsd"] is not None:
        bound = "at least " if turn["unpricedCalls"] else "about " if turn["estimatedCalls"] else ""
        sizes.append(bound + dollars(turn["costUsd"]))
    failed = [f"{quoted(each['providerName'])} {quoted(each['error'])}" for each in data["providerErrors"]]
    shares = [f"{quoted(each['providerName'])} {each['tokens']:,}" for each in data["providers"]]
    keys = sorted(turn["metadata"], key=lambda key: key not in ("environment", "release"))
    ids = {"entityId": turn["entityId"], "roomId": turn["roomId"]}
    facts = {
        "Providers that failed": some(failed, 2),
        "Scores": some([f"{quoted(s['name'])}={value(s['value'])}{' (bad)' * s['bad']}" for s in scores], 3),
        "Actions chosen": names(turn["actions"], 3),
        "Actions run": names(turn["executedActions"], 3),
        "Conversation": ", ".join(f"{name} {each}" for name, each in ids.items() if each),
        "Took": ", ".join(sizes),
        "Main prompt's estimated tokens by provider": some(shares, 5),
        "Metadata": some([f"{quoted(key)}={value(turn['metadata'][key], 40)}" for key in keys], 3),
    }
    lines = [f"{label}: {text}" for label, text in facts.items() if text]
    shown = fitting(lines, _FACT_BYTES)
    left = [line.partition(":")[0] for line in lines[len(shown) :]]
    return [*shown, f"Only on its page: {', '.join(left)}"] if left else shown


def _steps(steps: "list[OrderedStep]", offset: int, budget: int, text_bytes: int) -> list[str]:
    def excerpt(label: str, part: "Excerpt | None") -> str:
        return f" {label} {quoted(part['text'], text_bytes, length=part['length'])}" if part else ""

    def write(step: "OrderedStep") -> str:
        text = " " * min(step["depth"], _DEEPEST) + _step_heading(step)
        if step["asksFor"]:
            return f"{text} asks for {names(step['asksFor'], 3)}"
        return text + excerpt("in", step["input"]) + excerpt("out", step["output"])

    failed = some([str(each["step"]) for each in steps if each["error"]], 10)
    heading = f"{counted(len(steps), 'step')} on record{f', with an error at {failed}' if failed else ''}."
    return [heading, *paged(steps, write, offset, budget, "part=steps ")]


def _step_heading(step: "OrderedStep") -> str:
    parts = [f"{step['step']}.", "model call" if step["kind"] == "call" else step["kind"]]
    if step["name"]:
        parts.append(quoted(step["name"]))
    if step["agent"] and step["kind"] != "agent":
        parts.append(f"of {quoted(step['agent'])}")
    if step["durationMs"] is not None:
        parts.append(duration(step["durationMs"]))
    if step["error"]:
        parts.append(f"FAILED {quoted(step['error'], 200)}")
    return " ".join(parts)
