"""Plays the bakery script through a make-believe agent that acts with tools, and has a sub-agent."""

import random
from collections.abc import Iterator

from observatory_app.text import times
from observatory_site.demo import bakery_script as script
from observatory_site.demo.bakery_script import Delegation
from observatory_site.demo.chat_run import ChatRun, Json, Steps, definition
from observatory_site.demo.ids import demo_id

_DEFINITIONS = [definition(name, *each) for name, each in script.TOOLS.items()]
_BUYER_DEFINITIONS = [definition(name, *each) for name, each in script.BUYER_TOOLS.items()]
_BUYER = "buyer"


def bakery_turns(now: int) -> Iterator[Json]:
    chance = random.Random(23)
    for number, request in enumerate(script.REQUESTS):
        began = now - request.hours_ago * times.HOUR
        steps, agent_runs = Steps(began, chance), []
        run = ChatRun(steps, script.POLICY, _DEFINITIONS, place={"agent": "Otto"})
        run.hear(request.question)
        for step in request.steps:
            if isinstance(step, Delegation):
                agent_runs.append(_delegate(run, step))
            else:
                run.use_tool(*step)
        run.say(request.reply)
        yield {
            "interactionId": str(demo_id(f"request {number}")),
            "agentName": "Otto (demo)",
            "entityId": request.user,
            "roomId": f"Request {number + 1}",
            "source": "web",
            "timestamp": began,
            "durationMs": steps.now - began,
            "questionText": request.question,
            "responseText": request.reply,
            "tags": ["demo"],
            "agentRuns": agent_runs,
            "providerEntries": steps.entries,
            "modelCalls": steps.calls,
        }


def _delegate(run: ChatRun, delegation: Delegation) -> Json:
    """Returns the buyer's run, which stands under the tool that started it."""
    call_id, steps = run.ask_for(_BUYER, {"task": delegation.task}), run.steps
    began, run_id = steps.now, f"run of {call_id}"
    buyer = ChatRun(steps, script.BUYER_POLICY, _BUYER_DEFINITIONS, place={"agent": _BUYER, "parentStepId": run_id})
    buyer.hear(delegation.task)
    buyer.use_tool(*delegation.use)
    buyer.say(delegation.report)
    took = {"startedAt": began, "durationMs": steps.now - began}
    run.add_entry(f"tool:{_BUYER}", delegation.report, kind="tool", toolCallId=call_id, stepId=call_id, **took)
    run.take_result(call_id, delegation.report)
    said = {"questionText": delegation.task, "responseText": delegation.report}
    return {"stepId": run_id, "parentStepId": call_id, "agent": _BUYER, **said, **took}
