"""Finds the failed tool call behind a claim that something was done."""

import re

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.states import FAILED, done_in
from observatory_app.explain.sources.comparing.subjects import clauses_in, share
from observatory_app.explain.sources.deeds import only_reads
from observatory_app.explain.sources.finding import tool_stems
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.verdicts import Difference
from observatory_app.text.clauses import Clause, Word
from observatory_app.text.figures import forms_held
from observatory_app.turns.chat import reads_as_error

_NOT_YET = frozenset(("will", "ll", "would", "could", "can", "may", "might", "should", "must", "be", "once", "tried"))
_REFUSAL = re.compile(
    r"""\s*(?:(?:HTTP\S* )?[45]\d\d [A-Z]|\{\s*"(?:status|code|status_?[cC]ode)": ?[45]\d\d\b|(?i:error|fatal):)"""
)
_OUTCOME_KEYS = ("status", "result", "state", "outcome")
# A longer result that has one of these words tells of something, and has not itself failed.
_SHORT_RESULT = 200


def failure_behind(prompts: Prompts, claim: Claim) -> Difference | None:
    # That a tool could not read something undoes nothing.
    runs = [firsts for tool, firsts in prompts.results.items() if not only_reads(tool)]
    names = [tool_stems(prompts.index.lines[firsts[0]]) for firsts in runs]
    for own in claim.clauses if runs else ():
        named, firsts = max(zip(names, runs, strict=True), key=lambda each: (share(each[0], own.stems), each[1][-1]))
        if done := _done_word(own, named):
            match = prompts.match_at(_deciding(prompts, claim, firsts))
            if failure := failure_in(prompts, match, claim):
                return Difference(match, (done.start, done.end), failure)
    return None


def failure_in(prompts: Prompts, match: Match, claim: Claim) -> str:
    """Returns the words by which a tool's result says that it failed, or nothing."""
    block = match.line.block
    for clause in clauses_in(match, claim):
        is_outcome = clause.key in _OUTCOME_KEYS if clause.key else len(block.text) <= _SHORT_RESULT
        if word := next((word for word in clause.words if word.plain in (*FAILED, "error")), None):
            if is_outcome and not clause.negation:
                return clause.text[word.start : word.end]
        elif clause.key in ("ok", "success") and clause.negation:
            return clause.text
    message = prompts.voices.message_of(block)
    is_error = reads_as_error(block.text) or _REFUSAL.match(block.text) or (message is not None and message.is_error)
    return match.line.wording.words[:_SHORT_RESULT] if is_error else ""


def _done_word(clause: Clause, named: set[str]) -> Word | None:
    words = {word.plain for word in clause.words}
    if clause.is_supposed or clause.negation or words & (_NOT_YET | FAILED) or not named & clause.stems:
        return None
    return next((w for w in clause.words if w in done_in(clause) or (w.stem in named and w.plain.endswith("ed"))), None)


def _deciding(prompts: Prompts, claim: Claim, firsts: list[int]) -> int:
    """Of a tool's runs, it is the last whose arguments hold the most of the claim's figures."""
    figures = [each for each in claim.query.features if each.is_telling_figure]

    def shared(at: int) -> int:
        held = forms_held(prompts.arguments_behind(prompts.index.lines[at].block))
        return sum(not held.isdisjoint(each.forms) for each in figures)

    return max(reversed(firsts), key=shared)
