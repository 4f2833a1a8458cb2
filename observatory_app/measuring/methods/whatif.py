"""Asks the model to answer again without each provider, and compares the change with how much answers vary anyway."""

import re
from collections.abc import Callable
from itertools import combinations
from statistics import fmean

from observatory_app.measuring.calls import Calls
from observatory_app.measuring.responses import extract, readable
from observatory_app.measuring.shapes import MeasuredProvider, Verdict, Verdicts
from observatory_app.measuring.subject import Subject
from observatory_app.text.folding import UNSPACED_SCRIPTS, fold
from observatory_app.text.tokens import estimate_tokens

RERUNS = 6
FIRST_SAMPLES = 3
# Three samples only raise a suspicion. This many suspects get as many samples as there are reruns.
SUSPECTS = 3
_CLEAR_LOSS = 0.2
_SLIGHT_LOSS = 0.1
_SIGNIFICANCE = 0.02
_REPRODUCED = 0.5
_MOST_TOKENS = 1024
_SHOWN_CHARS = 2000
_WORD = re.compile(rf"[{UNSPACED_SCRIPTS}]|[^\W{UNSPACED_SCRIPTS}]+(?:[.,:]\d+)*")


def token_limit(subject: Subject) -> int:
    """Returns a limit that leaves room for a wordier reply, and for a thought before it."""
    return min(2 * estimate_tokens(subject.target.text) + (160 if subject.target.lead else 24), _MOST_TOKENS)


def measure_by_whatif(subject: Subject, calls: Calls) -> Verdicts:
    resemblance = _resemblance_to(readable(subject.target), subject.question)

    def replies(without: list[str], count: int) -> list[str]:
        chat, limit = subject.without(without), token_limit(subject)
        written = (calls.write(chat, sample=sample, most_tokens=limit) for sample in range(count))
        return [extract(response, subject.target) for response in written]

    reruns = replies([], RERUNS)
    usual = [resemblance(reply) for reply in reruns]
    changed = {name: replies([name], FIRST_SAMPLES) for name in reversed(subject.spans)}

    def loss(name: str) -> float:
        return fmean(usual) - fmean(map(resemblance, changed[name]))

    for name in sorted(changed, key=loss, reverse=True)[:SUSPECTS]:
        if loss(name) >= _CLEAR_LOSS:
            changed[name] = replies([name], RERUNS)
    if fmean(usual) < _REPRODUCED:
        calls.notes.add("Even with the unchanged prompt this model seldom says what the agent said.")
    providers: list[MeasuredProvider] = [
        {
            "providerName": name,
            "verdict": _verdict(usual, [resemblance(reply) for reply in changed[name]]),
            "effect": round(loss(name), 2),
            "replies": [reply[:_SHOWN_CHARS] for reply in changed[name]],
        }
        for name in sorted(subject.spans, key=loss, reverse=True)
    ]
    shown = [reply[:_SHOWN_CHARS] for reply in reruns]
    return {"providers": providers, "reruns": shown, "resemblance": round(fmean(usual), 2)}


def _resemblance_to(recorded: str, question: str) -> Callable[[str], float]:
    """Returns a function that gives the share of the recorded words that a reply repeats.

    Words from the question do not count. Long words and figures weigh most.
    """
    words = set(_words(recorded))
    distinctive = words - set(_words(question)) or words
    weights = {word: 12 if any(map(str.isdigit, word)) else min(len(word), 8) for word in distinctive}
    if not weights:
        return lambda reply: float(recorded.strip() in reply)
    return lambda reply: sum(weights.get(word, 0) for word in set(_words(reply))) / sum(weights.values())


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _verdict(usual: list[float], changed: list[float]) -> Verdict:
    loss = fmean(usual) - fmean(changed)
    if loss >= _CLEAR_LOSS and _p_value(usual, changed) <= _SIGNIFICANCE:
        return "needed"
    # "No effect" is a finding only if the reply does come back without the provider, every time.
    return "none" if loss <= _SLIGHT_LOSS and min(changed) >= _REPRODUCED else "inconclusive"


def _p_value(usual: list[float], changed: list[float]) -> float:
    """Returns how often a random pick from all the replies resembles the recorded one as little as `changed` does.

    This is an exact permutation test.
    """
    picks = [sum(pick) <= sum(changed) + 1e-9 for pick in combinations([*usual, *changed], len(changed))]
    return sum(picks) / len(picks)
