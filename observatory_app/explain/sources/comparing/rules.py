"""Gives a claim its verdict by rules, with no model."""

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.failures import failure_behind
from observatory_app.explain.sources.comparing.figures import compare_figures
from observatory_app.explain.sources.comparing.opposites import opposite_of
from observatory_app.explain.sources.comparing.rivals import difference_of
from observatory_app.explain.sources.comparing.small_talk import is_question, states_nothing
from observatory_app.explain.sources.comparing.sums import worked_out
from observatory_app.explain.sources.comparing.support import Backing
from observatory_app.explain.sources.finding import find_lines
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.verdicts import Checker, Difference, Judgement, Verdict
from observatory_app.explain.sources.voices import Voice

# Only the nearest lines can be said to make the same statement.
_COMPARED = 8
_MOST_SUMS = 6
# With fewer shared words than this, a sentence is little more than its unsourced figure.
_BESIDE_UNSOURCED = 4


def compare(prompts: Prompts, claim: Claim, matches: list[Match]) -> Judgement:
    # 1. A greeting, a question or a heading has nothing to trace.
    if not claim.query.features or (claim.is_statement and states_nothing(claim)):
        return Judgement(Verdict.NONE)
    # 2. A figure that no line gives may have been worked out.
    figures = compare_figures(prompts, claim, matches)
    backing = Backing(prompts, claim, matches, figures)
    new = [each for each in figures if not each.is_held or (not each.agreeing and each.quantity.figure.is_telling)]
    sums = {each: found for each in new[:_MOST_SUMS] if (found := worked_out(prompts, claim, each.quantity, matches))}
    unheld = [each.quantity.figure for each in new if each not in sums and not each.is_held]
    unsourced = [(each.start, each.end) for each in unheld if prompts.is_whole]
    # 3. A line may say otherwise.
    differences = [*filter(None, (difference_of(each) for each in figures if each not in sums))]
    differences = differences or _other_statements(prompts, claim, matches)
    if differences:
        return Judgement(Verdict.DIFFERS, _distinct([each.match for each in differences]), differences, unsourced)
    # 4. Otherwise it is as good as the lines that hold its words and figures.
    has_unheld = any(each.is_telling for each in unheld)
    is_sure = not any(each.is_doubtful for each in figures if each not in sums) or claim.is_argument
    if sums and is_sure and not has_unheld:
        operands = [match for each in sums.values() for match in each.matches]
        return Judgement(Verdict.COMPUTED, _distinct(operands), working="; ".join(e.working for e in sums.values()))
    if claim.is_statement and is_question(claim) and not has_unheld:
        return Judgement(Verdict.NONE)
    if is_sure and backing.matches and backing.is_whole:
        return Judgement(Verdict.SUPPORTED, backing.matches)
    is_little = not any(each.is_telling_figure for each in backing.held) and len(backing.held) < _BESIDE_UNSOURCED
    if backing.is_some and not (has_unheld and is_little):
        return Judgement(Verdict.PARTIAL, backing.matches, unsourced=unsourced)
    return Judgement(Verdict.UNSOURCED, unsourced=unsourced)


def _other_statements(prompts: Prompts, claim: Claim, matches: list[Match]) -> list[Difference]:
    if not claim.is_statement:
        return []
    if failure := failure_behind(prompts, claim):
        return [failure]
    nearest = [each for each in matches if each.voice <= Voice.USER][:_COMPARED]
    return list(opposite_of(claim, nearest, prompts.record.turn.question_text[:2_000]))


def _distinct(matches: list[Match]) -> list[Match]:
    return list({each.at: each for each in matches}.values())


RULES = Checker("rules", find_lines, compare)
