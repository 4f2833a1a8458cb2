"""The lines that nearly every prompt of one side has, and hardly any of the other."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.notice.comparisons.sides import Side
from observatory_app.notice.findings.parts import (
    calls_by_purpose,
    is_clock,
    is_context,
    is_question,
    sentences_of,
    texts_by_provider,
)
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import TEMPLATE

READ_PROMPTS = 25
# A retrieved passage that comes in half of all prompts all but never passes both of these.
_NEARLY_ALL, _HARDLY_ANY = 0.8, 0.1
# One or two turns with a provider cannot show which of its lines are steady.
_LEAST_WITH_PROVIDER = 3


class Line(NamedTuple):
    provider_name: str
    text: str
    # This is true if the second side has it.
    is_added: bool


class Prompts:
    """How many of a side's turns have each part of the prompt, and each of its lines."""

    def __init__(self, side: Side) -> None:
        self.turns, self.parts, self.days = 0, Counter[str](), set[int]()
        self.lines: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for record in map(read_prompts, with_prompts(side.drawn(READ_PROMPTS).turns(side.agent))):
            if record.calls and not record.damage:
                self._count(record)

    def _count(self, record: TurnRecord) -> None:
        lines = defaultdict[str, dict[str, int]](dict)
        texts = (item for call in calls_by_purpose(record).values() for item in texts_by_provider(call).items())
        for name, text in dict.fromkeys(item for item in texts if is_context(item[0])):
            own = (each for each in sentences_of(text) if name != TEMPLATE or not is_question(each, record))
            lines[name] |= dict.fromkeys(own, 1)
        self.turns += 1
        self.parts.update(lines.keys())
        for name, own_lines in lines.items():
            self.lines[name].update(own_lines)
        self.days.add(record.turn.timestamp // times.DAY)


def differing_lines(a: Prompts, b: Prompts) -> list[Line]:
    """They come by provider, and within each in the order of the prompt. Those that went come first."""
    names = sorted({*a.parts, *b.parts}) if a.turns and b.turns else []
    return [
        Line(name, text, is_added)
        for name in names
        for is_added, (one, other) in ((False, (a, b)), (True, (b, a)))
        for text in _only_in(one, other, name)
    ]


def _only_in(one: Prompts, other: Prompts, name: str) -> Iterator[str]:
    """A provider that runs now and then is compared in the turns that have it, if both sides have enough of those."""
    is_shared = min(one.parts[name], other.parts[name]) >= _LEAST_WITH_PROVIDER
    these, those = (each.parts[name] if is_shared else each.turns for each in (one, other))
    for text, count in one.lines[name].items():
        is_own = count >= _NEARLY_ALL * these and other.lines[name][text] <= _HARDLY_ANY * those
        if is_own and not any(is_clock(text, day * times.DAY) for day in one.days):
            yield text
