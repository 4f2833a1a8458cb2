"""What the turn page says about one sentence, selection or value: its verdict, its lines and their trails."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from observatory_app.explain.sources.lines import QUESTION, TEMPLATE
from observatory_app.explain.sources.origins import Origin
from observatory_app.explain.sources.passages import with_subject
from observatory_app.explain.sources.sources import Source, Support, credited_to
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_app.text.cutting import clip
from observatory_site.pages.common.filters import readable
from observatory_site.pages.common.links import line_query, linkable
from observatory_site.pages.common.markdown import Looks, looks_of, styled
from observatory_site.pages.explain.prompts import Mark

_NO_PROVIDER = {QUESTION: "the question", TEMPLATE: "template"}
_BEFORE_NAME = {Verdict.DIFFERS: "differs from ", Verdict.PARTIAL: "partly "}
_SHOWN_CHARS = 1_000


@dataclass
class LineView:
    support: Support
    name: str
    colour: str
    is_other_user: bool
    # These are its words that the reply differs from.
    differing: Sequence[str]

    @property
    def origin(self) -> Origin | None:
        return self.support.origin

    @property
    def is_provider(self) -> bool:
        return self.support.line.provider_name not in _NO_PROVIDER

    @property
    def html(self) -> str:
        return with_marks(readable(self.support.passage.text), self.differing)

    @property
    def given_html(self) -> str:
        change = self.origin and self.origin.change
        return with_marks(readable(change.text), [line for _, line in change.differences]) if change else ""

    @property
    def mark(self) -> Mark | None:
        return mark_of(self.support)

    @property
    def reach_query(self) -> str:
        whole = with_subject(self.support.line, self.support.passage)
        return urlencode({"text": linkable(self.origin.text if self.origin else whole)})

    @property
    def replay_query(self) -> str:
        """The fix for an echo is at its origin."""
        return line_query(self.origin.text if self.origin else self.support.passage.text, drew_on=False)


@dataclass
class SourceView:
    source: Source
    lines: list[LineView]

    @classmethod
    def of(cls, source: Source, turn: Turn, colours: Mapping[str, str]) -> "SourceView":
        lines = [
            LineView(
                support,
                name_of(support.line.provider_name),
                colours.get(support.line.provider_name, "template"),
                bool(support.origin and support.origin.is_other_user_than(turn)),
                [each.line for each in source.differences],
            )
            for support in source.lines
        ]
        return cls(source, lines)

    @property
    def html(self) -> str:
        text, start = self.source.text, self.source.start
        faults = [((first - start, last - start), look) for (first, last), look in faults_of(self.source)]
        return styled(text, (0, min(len(text), _SHOWN_CHARS)), [*looks_of(text), *faults])


def name_of(provider_name: str) -> str:
    return _NO_PROVIDER.get(provider_name, provider_name)


def first_to_show(sources: Sequence[Source]) -> Source | None:
    return max(
        (each for each in sources if each.verdict is not Verdict.NONE), key=lambda each: each.gravity, default=None
    )


def mark_of(support: Support) -> Mark | None:
    start, text = support.passage.start, support.passage.text
    return (
        None if support.call is None else Mark(support.call + 1, support.line.block.in_system, start, start + len(text))
    )


def faults_of(source: Source) -> Looks:
    differing = [(each.span, "differing") for each in source.differences]
    return differing or [(span, "unsourced") for span in source.unsourced]


def with_marks(line: str, differing: Sequence[str]) -> str:
    line = clip(line, _SHOWN_CHARS)
    found = (re.search(rf"(?<![a-z\d]){re.escape(each)}(?![a-z\d])", line) for each in differing)
    return styled(line, (0, len(line)), [(each.span(), "differing") for each in found if each])


def label_of(source: Source, turn: Turn, colours: Mapping[str, str]) -> tuple[str, str]:
    """Returns the few words that stand beside a sentence, and their colour's class."""
    if not source.is_from_model:
        return "added by an action", "none"
    if not source.lines:
        return "no source", "none"
    if changed := source.changed_at:
        return f"changed by {changed.agent or 'the agent'}", "wrong"
    name = credited_to(source.lines[0], turn)
    colour = "wrong" if source.verdict is Verdict.DIFFERS else colours.get(name, "template")
    if source.verdict is Verdict.COMPUTED:
        return "worked out", colour
    return _BEFORE_NAME.get(source.verdict, "") + _giver(source.lines[0], name, turn), colour


def origin_label(origin: Origin, turn: Turn) -> str:
    if origin.is_other_user_than(turn):
        return "another user"
    if origin.kind == "provider":
        return name_of(origin.provider_name or "")
    return {"user": "the user", "agent": origin.agent or "the agent itself"}.get(origin.kind, "unknown")


def _giver(support: Support, name: str, turn: Turn) -> str:
    origin = support.origin
    if origin is None or name == QUESTION or origin.kind == "unknown":
        return name_of(name)
    return origin_label(origin, turn) + ", repeated" * (origin.kind == "provider")
