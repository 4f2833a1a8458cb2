"""Asks the model to answer again without each provider, and compares the change with how much answers vary anyway."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations
from statistics import fmean

from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.writing import FAULTS, Writer
from observatory_app.prove.measuring.calls import Calls
from observatory_app.prove.measuring.judging.arguments import Arguments
from observatory_app.prove.measuring.judging.judge import Judge, calibrate
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.measuring.judging.wording import share_kept
from observatory_app.prove.measuring.methods.lines import telling_lines
from observatory_app.prove.measuring.responses import readable
from observatory_app.prove.measuring.shapes import MeasuredProvider, Verdict, Verdicts
from observatory_app.prove.measuring.subject import Subject
from observatory_app.text.patterns import Span
from observatory_app.text.sentences import sentence_spans
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import SYSTEM, TOOL_PREFIX, TOOLS, render_tool_calls
from observatory_app.turns.requests import Chat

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


def token_limit(subject: Subject) -> int:
    """Returns a limit that leaves room for a wordier reply, and for a thought before it."""
    said = subject.call.response if subject.tool_call else subject.whole.text
    written = estimate_tokens(said + render_tool_calls(subject.call.tool_calls))
    return min(2 * written + (160 if subject.whole.lead or subject.tool_call else 24), _MOST_TOKENS)


def measure_by_whatif(subject: Subject, calls: Calls, writer: Writer) -> Verdicts:
    return _WhatIf(subject, calls, writer).verdicts()


class _WhatIf:
    def __init__(self, subject: Subject, calls: Calls, writer: Writer) -> None:
        self._subject, self._calls, self._writer = subject, calls, writer
        self._arguments = subject.tool_call and Arguments(subject.tool_call)
        self._has_words = not self._arguments or bool(self._arguments.free_texts)
        self._judge = Judge(calibrate(writer, calls) if self._has_words else "wording", writer, calls, subject.question)
        self._likeness = cache(self._likeness_of)
        self._reruns = self._replies(subject.without(), RERUNS)
        self._usual = self._rated(self._reruns)
        if not self._usual:
            cause = FAULTS[self._reruns[0].fault]
            raise ModelError("NO_REPLY", f"The unchanged prompt got no reply in {RERUNS} tries: {cause}.")

    def verdicts(self) -> Verdicts:
        subject = self._subject
        changed = {name: self._replies(subject.without([name]), FIRST_SAMPLES) for name in reversed(subject.spans)}
        for name in sorted(changed, key=lambda name: -self._loss(changed[name]))[:SUSPECTS]:
            if self._loss(changed[name]) >= _CLEAR_LOSS:
                changed[name] = self._replies(subject.without([name]), RERUNS)
        if fmean(self._usual) < _REPRODUCED:
            repeats = "makes this tool call" if subject.tool_call else "says what the agent said"
            self._calls.notes.add(f"Even with the unchanged prompt this model seldom {repeats}.")
        if self._arguments:
            self._calls.notes.update(self._arguments.notes(self._reruns, self._judge))
        ranked = sorted(subject.spans, key=lambda name: -self._loss(changed[name]))
        providers = [self._provider(name, changed[name]) for name in ranked]
        self._doubt_if_needed_together([each for each in providers if each["verdict"] == "none"])
        for provider in self._worth_narrowing(providers):
            provider["lines"] = telling_lines(subject, provider["providerName"], self._loss_without, least=0)
        verdicts: Verdicts = {
            "providers": providers,
            "reruns": _shown(self._reruns),
            "resemblance": round(fmean(self._usual), 2),
        }
        if self._has_words:
            verdicts["comparedBy"] = self._judge.way
        return verdicts

    def _provider(self, name: str, replies: list[Reply]) -> MeasuredProvider:
        return {
            "providerName": name,
            "verdict": self._verdict(replies),
            "effect": round(self._loss(replies), 2),
            "replies": _shown(replies),
        }

    def _worth_narrowing(self, providers: list[MeasuredProvider]) -> list[MeasuredProvider]:
        """Each line costs several replies, so for a reply only the provider whose name says least is narrowed down.

        A tool call cannot be narrowed down by scoring, so its top provider is too. A tool's result wins a tie.
        """
        needed = [each for each in providers if each["verdict"] == "needed"]
        others = [each for each in needed if self._arguments and each["providerName"] not in (SYSTEM, TOOLS)]
        others.sort(key=lambda each: (-each["effect"], not each["providerName"].startswith(TOOL_PREFIX)))
        return [each for each in needed if each["providerName"] == SYSTEM] + others[:1]

    def _doubt_if_needed_together(self, cleared: list[MeasuredProvider]) -> None:
        """Providers that say the same are not missed one at a time, so those that seem idle are left out together."""
        names = [each["providerName"] for each in cleared]
        if len(names) < 2 or not self._sure_loss(self._subject.without(names)):
            return
        for provider in cleared:
            provider["verdict"] = "inconclusive"
        lost = "tool call" if self._arguments else "reply"
        self._calls.notes.add(
            f"None of {', '.join(sorted(names))} is missed alone, but the {lost} is lost without them all. "
            "Some of them say the same."
        )

    def _loss_without(self, lines: list[Span]) -> float:
        return self._sure_loss(self._subject.without(also=lines))

    def _sure_loss(self, chat: Chat) -> float:
        """Returns 0 unless the loss is more than chance explains."""
        if self._loss(self._replies(chat, FIRST_SAMPLES)) < _CLEAR_LOSS:
            return 0
        replies = self._replies(chat, RERUNS)
        return self._loss(replies) if self._verdict(replies) == "needed" else 0

    def _replies(self, chat: Chat, count: int) -> list[Reply]:
        limit = token_limit(self._subject)
        written = [self._calls.write(self._writer, chat, sample=sample, most_tokens=limit) for sample in range(count)]
        self._calls.notes.update(
            f"Some tries are not counted, because {FAULTS[each.fault]}." for each in written if each.fault
        )
        if self._arguments and any(each.is_cut for each in written):
            self._calls.notes.add("Some tries were cut at their token limit. A tool call after that would be missed.")
        return [Reply.written(each, self._subject.whole) for each in written]

    def _rated(self, replies: list[Reply]) -> list[float]:
        return [self._likeness(reply) for reply in replies if not reply.fault]

    def _likeness_of(self, reply: Reply) -> float:
        subject = self._subject
        if self._arguments:
            return self._arguments.likeness(reply, self._judge)
        if subject.target == subject.whole:
            return self._judge.likeness(Reply.recorded(subject.call, subject.whole), reply)
        chosen, sentences = readable(subject.target), [reply.text[slice(*span)] for span in sentence_spans(reply.text)]
        closest = max(sentences, key=lambda each: share_kept(chosen, each, ""), default="")
        return self._judge.likeness(Reply(chosen), Reply(closest))

    def _loss(self, replies: list[Reply]) -> float:
        rated = self._rated(replies)
        return fmean(self._usual) - fmean(rated) if rated else 0

    def _verdict(self, replies: list[Reply]) -> Verdict:
        rated, loss = self._rated(replies), self._loss(replies)
        if loss >= _CLEAR_LOSS and _p_value(self._usual, rated) <= _SIGNIFICANCE:
            return "needed"
        # "No effect" is a finding only if the reply does come back without the provider, every time.
        always_returns = len(rated) == len(replies) and min(rated) >= _REPRODUCED
        return "none" if loss <= _SLIGHT_LOSS and always_returns else "inconclusive"


def _shown(replies: Iterable[Reply]) -> list[str]:
    return [reply.shown[:_SHOWN_CHARS] for reply in replies]


def _p_value(usual: list[float], changed: list[float]) -> float:
    """Returns how often a random pick from all the replies resembles the recorded one as little as `changed` does.

    This is an exact permutation test.
    """
    picks = [sum(pick) <= sum(changed) + 1e-9 for pick in combinations([*usual, *changed], len(changed))]
    return sum(picks) / len(picks)
