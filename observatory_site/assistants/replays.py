"""Replays an edit, which spends money, in two calls; and reads the result."""

import hashlib
import json
import threading
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from observatory_app.text.display import counted, dollars, percent
from observatory_site.assistants.api import AgentApi, Problem
from observatory_site.assistants.tool import AgentTool, FilteredTool, Offset
from observatory_site.assistants.turns import turn_id
from observatory_site.assistants.writing import PAGE_BYTES, paged, quoted, some

if TYPE_CHECKING:
    from observatory_app.prove.replay.estimates import ReplayEstimate
    from observatory_app.prove.replay.shapes import ReplayData, ReplayedTurnData

_CHECKS = {True: "passed its checks", False: "FAILED its checks", None: "not checked"}
_PROOFS = {
    "fixed": ": a proven fix, as far as the checks go",
    "unsure": ", without proof of a fix",
    "not-reproduced": ", but the fault did not come without the edit either, so no fix is shown",
    None: "",
}
# On a busy agent, `hasMore` may change while the turns that would be sent do not.
_AGREED = ("turns", "toRun", "calls", "inputTokens", "costUsd", "address", "model", "until", "lastReplayId")
# An assistant may make two calls at once, and only the first may find its code unused.
_confirming = threading.Lock()


class Replacement(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    old: str
    new: str


class Addition(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    provider: str = "SYSTEM"
    text: str


class Replay(FilteredTool):
    """Test a prompt edit: run the model calls of the newest matching turns again, with and without it. No tool is
    executed. It SPENDS MONEY and needs the scope `measure`. The first call only gives an estimate and a code. Show the
    estimate to your user; if they agree, repeat the call with `confirm`."""

    name = "replay"
    spends = True
    turn: str = Field("", description="Only this turn")
    limit: int | None = Field(None, description="The most turns: 100 by default, or all pinned ones")
    replace: list[Replacement] = Field([], description="Texts to replace in the prompts")
    add: list[Addition] = Field([], description="Texts to put after a provider's own")
    without: list[str] = Field([], description="Providers to leave out")
    system: str = Field("", description="A whole new system prompt")
    model: str = Field("", description="Another model of the same endpoint")
    expect: list[str] = Field([], description="Some call must say each. With pinned=true, the pins' checks apply too")
    forbid: list[str] = Field([], description="No call may say any. A tool's argument is written as `to: a@b.example`")
    confirm: str = Field("", pattern=r"^(\d{1,16}-[0-9a-f]{12})?$", description="The code from the estimate")

    def lines(self, agent: AgentApi) -> list[str]:
        with _confirming if self.confirm else nullcontext():
            return self._offer_or_start(agent)

    def _offer_or_start(self, agent: AgentApi) -> list[str]:
        body = self.model_dump(exclude={"agent", "turn", "confirm"}, exclude_defaults=True)
        if self.turn:
            body["interactionId"] = turn_id(self.turn)
        # Turns that have come since the estimate were not agreed to.
        agreed = body | {"until": self.confirm.partition("-")[0]} if self.confirm else body
        estimate: ReplayEstimate = agent.post("replays/estimate", agreed)
        if not self.confirm:
            if self.context and estimate["until"]:
                # Only so many prompts are searched, and from that time on the search reaches further back.
                estimate = agent.post("replays/estimate", body | {"until": estimate["until"]})
            return _offer(estimate, _code(agent, body, estimate))
        if self.confirm != _code(agent, body, estimate):
            last = estimate["lastReplayId"]
            raise Problem(
                "Nothing was sent. The code is not for these arguments, the turns or the model have changed, or a "
                f"replay has started since{f' (the latest is {last})' if last else ''}. "
                "Call without `confirm` for a new estimate."
            )
        started: ReplayData = agent.post("replays", agreed)
        return [
            f"Started replay {started['id']} of {counted(estimate['toRun'], 'turn')}. get_replay reads its result.",
            f"Page, where it can be cancelled: {agent.page('replays/' + started['id'] + '/')}",
        ]


def _code(agent: AgentApi, body: dict[str, Any], estimate: "ReplayEstimate") -> str:
    """It is kept nowhere, and yet works only once, since the replay that it starts becomes the last one."""
    agreed = json.dumps([agent.id, body, [dict(estimate)[name] for name in _AGREED]], sort_keys=True)
    return f"{estimate['until']}-{hashlib.sha256(agreed.encode()).hexdigest()[:12]}"


def _offer(estimate: "ReplayEstimate", code: str) -> list[str]:
    lines = [f"Nothing has been sent. {counted(estimate['turns'], 'turn')} chosen, {estimate['toRun']:,} to run."]
    if estimate["hasMore"]:
        lines.append("Older turns may match too, and are left out.")
    if reasons := estimate["reasonsToSkip"]:
        lines.append(f"Skipped because: {some([quoted(each, 200) for each in reasons], 5)}")
    if not estimate["toRun"]:
        return [*lines, "There is nothing to replay."]
    cost, model = estimate["costUsd"], estimate["model"]
    return [
        *lines,
        f"Estimate: {counted(estimate['calls'], 'call')}, and up to {estimate['judgingCalls']:,} short ones to compare "
        f"replies; about {estimate['inputTokens']:,} tokens sent and {estimate['outputTokens']:,} written.",
        "Cost: unknown, as the model has no known price." if cost is None else f"Cost: about {dollars(cost)}.",
        f"The recorded prompts would go to {quoted(estimate['address'], 200)}, "
        f"{'on' if estimate['isLocal'] else 'OUTSIDE'} the server's machine"
        f"{f', whose model is {quoted(model)}' if model else ''}.",
        f"If your user agrees, call again with the same arguments and confirm={code}",
    ]


class GetReplay(AgentTool):
    """Read a replay's progress and result: which turns changed, passed their checks or are proven fixed. It is free."""

    name = "get_replay"
    replay: UUID
    offset: Offset = 0

    def lines(self, agent: AgentApi) -> list[str]:
        data: ReplayData = agent.get(f"replays/{self.replay}")
        lines = [f"Replay {data['state']}: {quoted(data['summary'], 1_000)}"]
        lines.append(f"Page: {agent.page(f'replays/{self.replay}/')}")
        if data["state"] in ("queued", "running"):
            lines.append("This is not the whole result. Call again in a while.")
        elif data["state"] != "done":
            lines.append("It stopped early, so this is not the whole result.")
        if error := data["error"]:
            lines.append(f"Error {quoted(error['code'])}: {quoted(error['message'], 400)}")
        lines.append("Turns: " + ", ".join(f"{name} {count}" for name, count in data["counts"].items() if count))
        if data["comparedBy"]:
            proxy = ", a stand-in for the agent's own, which may behave otherwise" if data["proxy"] else ""
            lines.append(f"Run on {quoted(data['model'])}{proxy}. Replies were compared by {data['comparedBy']}.")
        if share := data["savedTokenShare"]:
            lines.append(f"The edit {'saves' if share > 0 else 'adds'} {percent(abs(share))} of their input tokens.")
        if data["hasMore"]:
            lines.append("Older turns may match too, and were not replayed.")
        lines += [f"Note: {quoted(each, 300)}" for each in data["notes"]]
        return lines + paged(data["turns"], _turn, self.offset, PAGE_BYTES // 2)


def _turn(turn: "ReplayedTurnData") -> str:
    lines = [f"- {turn['interactionId']} {turn['verdict']}, {_CHECKS[turn['passed']]}{_PROOFS[turn['proof']]}"]
    if turn["reasons"]:
        lines.append(f"  {some([quoted(each, 250) for each in turn['reasons']], 3, ' ')}")
    for call in (each for each in turn["calls"] if each["leads"]):
        if len(turn["calls"]) > 1:
            lines.append(f"  {len(turn['calls'])} calls ran; this is model call {(call['call'] or 0) + 1}:")
        if call["outdatedBy"] is not None:
            lines.append(f"  its recorded input would no longer come after call {call['outdatedBy'] + 1} changed")
        sides = {"recorded": [call["recorded"] or ""], "unedited": call["reruns"], "new": call["replies"]}
        for label, texts in sides.items():
            lines += [f"  {label} {quoted(text, 200)}" for text in dict.fromkeys(texts) if text]
        changes = [
            f"{quoted(tool['tool'])} {quoted(each['path'])} {_argument(each['old'])} to {_argument(each['new'])}"
            for tool in call["tools"]
            for each in tool["values"]
            if each["old"] != each["new"]
        ]
        lines += [f"  arguments changed: {some(changes, 4, '; ')}"] if changes else []
    return "\n".join(lines)


def _argument(text: str | None) -> str:
    return "absent" if text is None else quoted(text)
