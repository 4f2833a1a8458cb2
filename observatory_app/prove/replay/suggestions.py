"""Suggests a pin's checks from a turn's verdicts: forbid what went wrong, and expect what its source says."""

import re
from collections.abc import Iterable, Iterator, Sequence

from observatory_app.explain.sources.arguments import Argument
from observatory_app.explain.sources.sources import Source
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_app.prove.measuring.judging.replies import key_and_value
from observatory_app.prove.replay.saying import says
from observatory_app.text import limits
from observatory_app.text.figures import figures_in
from observatory_app.turns.checks import Checks

_LONGEST = 200


def suggested_checks(turn: Turn, sentences: Sequence[Source], arguments: Sequence[Argument]) -> Checks:
    """A check that a right answer would fail, or that the recorded one meets already, is not suggested."""
    pairs = [pair for each in sentences for pair in _differences(each)]
    forbid = [said for said, _ in pairs]
    forbid += [
        figure for each in sentences for figure in each.unsourced_figures if not any(figure in s for s in forbid)
    ]
    right = [turn.question_text, *(line for _, line in pairs)]
    right += [each.text for each in sentences if each.verdict is Verdict.SUPPORTED and not each.changed_at]
    forbid = [text for text in forbid if not any(says(each, text, whole_words=False) for each in right)]
    expect = [line for _, line in pairs if _has_figure(line) and not says(turn.response_text, line, whole_words=True)]
    for argument in arguments:
        forbid += _wrong_values(argument)
        expect += _right_values(argument)
    return Checks.model_construct(expect=_fit(expect), forbid=_fit(forbid))


def _differences(source: Source) -> Iterator[tuple[str, str]]:
    # A model names no differing part, and a whole sentence is no check.
    pairs = [(each.said, each.line) for each in source.differences if not source.is_by_meaning]
    if (origin := source.changed_at) and origin.change:
        pairs += origin.change.differences
    return ((said, line) for said, line in pairs if said.strip() and line.strip())


def _wrong_values(argument: Argument) -> list[str]:
    """A whole value is named with its key, so that a reply may still mention it, as in a warning."""
    if not argument.gravity:
        return []
    value = argument.value
    if value.path and not value.is_prose:
        return [key_and_value(value.path, value.text)]
    recipients = [argument.steering.recipient] if argument.steering else []
    return [*recipients, *argument.invented, *(said for said, _ in _differences(argument.source) if _has_figure(said))]


def _right_values(argument: Argument) -> list[str]:
    """A tool takes a whole number as it is. It may want any other figure in a form that its source does not have."""
    lines = (line for _, line in _differences(argument.source) if argument.gravity and not argument.value.is_prose)
    numbers = (re.fullmatch(r"\D?(\d+)", line.replace(",", "")) for line in lines)
    return [key_and_value(argument.value.path, found[1]) for found in numbers if found]


def _has_figure(text: str) -> bool:
    """A source's other words can be said in too many ways to expect them."""
    return any(figures_in(text))


def _fit(texts: Iterable[str]) -> list[str]:
    one_line = (" ".join(text.split()) for text in texts if len(text) <= _LONGEST)
    return list(dict.fromkeys(one_line))[: limits.REPLAY_TEXTS]
