"""Plays the nursery script through a make-believe agent that uses chat messages, a retriever and tools."""

import json
import random
from collections.abc import Iterator

from observatory_app.text import times
from observatory_site.demo import nursery_script as script
from observatory_site.demo.chat_run import ChatRun, Json, Steps, definition
from observatory_site.demo.ids import demo_id
from observatory_site.demo.nursery_script import Exchange

_DEFINITIONS = [definition(name, text, {key: {"type": "string"}}) for name, (text, key) in script.TOOLS.items()]


def nursery_turns(now: int) -> Iterator[Json]:
    chance = random.Random(11)
    for chat in script.CHATS:
        history: list[Json] = []
        for number, exchange in enumerate(chat.exchanges):
            began = now - chat.days_ago * times.DAY - (30 - 2 * number) * times.MINUTE
            steps = Steps(began, chance)
            _answer(ChatRun(steps, script.POLICY, _DEFINITIONS, history), exchange)
            yield {
                "interactionId": str(demo_id(f"{chat.user} {number}")),
                "agentName": "Fern (demo)",
                "entityId": chat.user,
                "roomId": f"Chat with {chat.user}",
                "source": "web",
                "timestamp": began,
                "durationMs": steps.now - began,
                "questionText": exchange.question,
                "responseText": exchange.reply,
                "tags": ["demo"],
                "metadata": {"release": chat.release},
                "providerEntries": steps.entries,
                "modelCalls": steps.calls,
            }


def _answer(run: ChatRun, exchange: Exchange) -> None:
    run.hear(exchange.question)
    if found := [{"id": key, "text": script.GUIDES[key]} for key in exchange.guides]:
        run.system += "\n\n# Guides\n" + "\n".join(f"[{each['id']}] {each['text']}" for each in found)
        run.add_entry("CARE_GUIDES", json.dumps(found), kind="retriever", arguments=exchange.question)
    for use in exchange.tools:
        run.use_tool(use.name, use.arguments, use.result)
    run.say(exchange.reply)
