"""A traced piece of text: its verdict, its lines, and where those came from."""

from collections.abc import Sequence
from typing import NamedTuple

from observatory_app.explain.sources.lines import QUESTION, Line
from observatory_app.explain.sources.origins import Origin
from observatory_app.explain.sources.passages import Passage
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_app.text.patterns import Span


class Support(NamedTuple):
    line: Line
    passage: Passage
    # This is the position of the call whose prompt the passage's place is in.
    call: int | None
    # This is the share of the text's words and figures that the line holds.
    score: float
    origin: Origin | None

    @property
    def source_name(self) -> str:
        """The provider that brought the words in, or else the one that carried them into this turn."""
        return (self.origin and self.origin.provider_name) or self.line.provider_name


class Differing(NamedTuple):
    span: Span
    said: str
    line: str


class Source(NamedTuple):
    # Its places are in the reply, the argument or the sub-agent's answer that it is a piece of.
    start: int
    end: int
    text: str
    verdict: Verdict
    lines: Sequence[Support] = ()
    differences: Sequence[Differing] = ()
    unsourced: Sequence[Span] = ()
    working: str = ""
    # This is set if a model judged it, and not the rules alone.
    is_by_meaning: bool = False
    # An action may add its own text to the model's.
    is_from_model: bool = True

    @property
    def is_backed(self) -> bool:
        return self.verdict in (Verdict.SUPPORTED, Verdict.PARTIAL, Verdict.COMPUTED)

    @property
    def unsourced_figures(self) -> list[str]:
        return list(
            dict.fromkeys(self.text[max(start - self.start, 0) : end - self.start] for start, end in self.unsourced)
        )

    @property
    def changed_at(self) -> Origin | None:
        """It may copy its line faithfully, where an earlier step or reply had already gone astray."""
        origin = self.lines[0].origin if self.lines else None
        return origin if origin and origin.change else None

    @property
    def gravity(self) -> int:
        """The gravest is what an operator should see first."""
        grave = (self.verdict is Verdict.DIFFERS, self.changed_at, self.unsourced, self.verdict is Verdict.UNSOURCED)
        return next((len(grave) + 1 - at for at, is_so in enumerate(grave) if is_so), int(bool(self.lines)))


def credited_to(support: Support, turn: Turn) -> str:
    """The user's own message is no provider's merit, though a history carries it."""
    origin = support.origin
    return QUESTION if origin and origin.kind == "user" and origin.turn == turn else support.source_name
