"""Made-up turns in three sizes. `full` has the shape of an elizaOS turn: about 25 entries, 3 calls and 140 KB."""

import itertools
import random
import time
from collections import deque
from collections.abc import Iterator
from typing import Any
from uuid import UUID

Turn = dict[str, Any]

AGENT = "0b5e47a7-0000-0000-0000-000000000001"
# Every store ends now, so that findings have recent turns to look through.
_NOW = int(time.time() * 1000)
_GAP_MS = 5_000
RARE = "xylocarp"
USERS, ROOMS = 200, 40

_CHANCE = random.Random(0)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = ["".join(_CHANCE.choices(_SYLLABLES, k=_CHANCE.randint(1, 4))) for _ in range(20_000)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_SHUFFLING = {"ACTIONS": 36, "CHARACTER": 12, "MOOD": 7}  # lines; these differ on each of a turn's runs
_STEADY = {"TIME": 2, "ROLES": 1, "SETTINGS": 2, "WALLET": 1, "PEOPLE": 3, "STATE": 8, "TOOLS": 7, "EVALUATORS": 55}


def user_id(number: int) -> str:
    return str(UUID(int=0xA << 124 | number))


def timestamp_of(number: int, count: int) -> int:
    return _NOW - (count - number) * _GAP_MS


def sentence(words: int) -> str:
    return _sentence(_CHANCE, words)


def _sentence(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=words))


_LINES = {name: [_sentence(_CHANCE, 13) for _ in range(count)] for name, count in (_SHUFFLING | _STEADY).items()}
_TEMPLATES = {purpose: _sentence(_CHANCE, 480) for purpose in ("decide", "reply", "other")}


def small(count: int, *, first: int = 0, entries: int = 2) -> Iterator[Turn]:
    """Short texts. With 25 entries, a store gets the rows and indexes of full turns without their bulk."""
    chance = random.Random(first)
    names = list(itertools.islice(itertools.cycle(_LINES), entries))
    for number in range(first, first + count):
        texts = [f"{name} says {number} at place {place}." for place, name in enumerate(names)]
        outputs = [{"providerName": n, "output": {"text": t}} for n, t in zip(names, texts, strict=True)]
        turn = _said(chance, number, timestamp_of(number, first + count))
        if RARE in turn["questionText"]:
            outputs.append({"providerName": RARE, "kind": "tool", "error": "It failed."})
            turn |= {"actions": [RARE], "tags": [RARE]}
        yield turn | {"providerEntries": outputs, "modelCalls": [_call("reply", "\n".join(texts), turn)]}


def deployed(count: int) -> Iterator[Turn]:
    """Small turns in four releases, one after another, with some on staging, on another model, or scored."""
    for number, turn in enumerate(small(count)):
        environment, plan = "staging" if number % 19 == 0 else "live", "paid" if number % 3 == 0 else "free"
        turn["metadata"] = {"environment": environment, "release": f"1.{4 * number // count}", "plan": plan}
        turn["modelCalls"][0]["model"] = "gpt-4o-mini" if number % 11 == 0 else "gpt-4o"
        yield turn | ({"scores": [{"name": "feedback", "value": number % 7 > 0}]} if number % 50 == 0 else {})


def full(count: int, *, first: int = 0) -> Iterator[Turn]:
    chance = random.Random(first)
    histories: dict[str, deque[str]] = {}
    for number in range(first, first + count):
        turn = _said(chance, number, timestamp_of(number, first + count))
        history = histories.get(turn["roomId"]) or deque((_spoken(_said(chance, 1, 0)) for _ in range(22)), maxlen=22)
        histories[turn["roomId"]] = history
        steady = {name: "\n".join(_LINES[name]) for name in _STEADY}
        outputs, calls = list(steady.items()), []
        for purpose in ("decide", None, "reply", None, "other"):
            shuffled = {name: "\n".join(chance.sample(_LINES[name], size)) for name, size in _SHUFFLING.items()}
            outputs += shuffled.items()
            if purpose in ("decide", "other"):
                history.append(_spoken(turn))
                outputs.append(("RECENT_MESSAGES", "\n".join(history)))
            if purpose:
                said = {**shuffled, **steady, "RECENT_MESSAGES": "\n".join(history)}
                texts = [text for name, text in said.items() if name != "EVALUATORS" or purpose == "other"]
                calls.append(_call(purpose, "\n".join([*texts, _TEMPLATES[purpose], "→"]), turn))
        entries = [
            {"providerName": name, "durationMs": round(chance.uniform(1, 90), 1), "output": _output(text)}
            for name, text in outputs
        ]
        yield turn | {"providerEntries": entries, "modelCalls": calls}


def _call(purpose: str, prompt: str, turn: Turn) -> dict[str, Any]:
    response, usage = f"<response><text>{turn['responseText']}</text></response>", {"inputTokens": len(prompt) // 4}
    return {"purpose": purpose, "model": "gpt-4o", "prompt": prompt, "response": response, "usage": usage}


def _output(text: str) -> dict[str, Any]:
    half = len(text) // 2
    return {"text": text, "values": {"whole": text, "opening": text[:half], "ending": text[half:], "size": half}}


def _spoken(turn: Turn) -> str:
    return f"[{turn['entityId']}] {turn['entityName']}: {turn['questionText']}\nAgent: {turn['responseText']}"


def _said(chance: random.Random, number: int, timestamp: int) -> Turn:
    user = chance.randrange(USERS)
    return {
        "interactionId": str(UUID(int=chance.getrandbits(128))),
        "agentId": AGENT,
        "agentName": "Bench",
        "entityId": user_id(user),
        "entityName": f"User {user}",
        "roomId": str(UUID(int=0xB << 124 | user % ROOMS)),
        "timestamp": timestamp,
        "durationMs": chance.randint(300, 2000),
        "status": chance.choices(["responded", "silent", "failed"], [90, 9, 1])[0],
        # The rare word is in five of the oldest turns, whatever the store's size.
        "questionText": _sentence(chance, 7) + (f" {RARE}" if number in range(10, 60, 10) else ""),
        "thought": _sentence(chance, 5),
        "responseText": _sentence(chance, 9) + (f" at {chance.randrange(100, 999)} euros" * (number % 10 == 3)),
        "actions": ["REPLY"],
        "providers": [],
    }
