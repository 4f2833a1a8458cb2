"""This module lays out a model call as a bar of each provider's share and as coloured blocks of prompt text."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import format_html, format_html_join

from observatory_app.analysis.overlap import Overlap
from observatory_app.templatetags.display import exact
from observatory_app.text.cutting import cut
from observatory_app.turns.records import Call
from observatory_app.turns.totals import TEMPLATE

_COLOURS = 12
_LEAST_BLOCK_CHARS = 500
_CHARS_ACROSS_BAR = 120


class Mark(NamedTuple):
    start: int
    end: int
    label: str


class Piece(NamedTuple):
    text: str
    mark: Mark | None = None


class Block(NamedTuple):
    name: str
    colour: str
    start: int
    pieces: list[Piece]

    @property
    def html(self) -> str:
        return _as_html(self.pieces, lambda mark: format_html('id="passage-{}"', mark.start))


class Share(NamedTuple):
    name: str
    colour: str
    tokens: int
    share: float
    x: float
    first_block: int

    @property
    def width(self) -> float:
        return round(100 * self.share, 2)

    @property
    def fits_name(self) -> bool:
        return self.share * _CHARS_ACROSS_BAR > len(self.name or "template") + 2


@dataclass
class CallView:
    number: int
    call: Call
    is_main: bool
    is_shortened: bool
    shares: list[Share]
    blocks: list[Block]
    system: str
    response: str


def colours_for(names: Iterable[str]) -> dict[str, str]:
    """Gives each name a CSS class. The colours repeat, so a page always writes the name beside its colour."""
    return {TEMPLATE: "template"} | {name: f"p{at % _COLOURS}" for at, name in enumerate(dict.fromkeys(names))}


def view_call(
    call: Call, *, number: int, is_main: bool, colours: Mapping[str, str], overlap: list[Overlap], most_chars: int
) -> CallView:
    marks = [
        Mark(passage["start"], passage["end"] or 0, each["providerName"])
        for each in (overlap if is_main else ())
        for passage in each["passages"]
        if passage["start"] is not None
    ]
    spans = _spans(call)
    is_shortened = len(call.prompt) > most_chars
    allowed = max(most_chars // len(spans), _LEAST_BLOCK_CHARS) if is_shortened else most_chars
    blocks = [
        Block(
            name,
            colours[name],
            start,
            [Piece(cut(text, allowed), mark) for text, mark in highlighted(call.prompt, marks, start, end)],
        )
        for name, start, end in spans
    ]
    system, response = (cut(text, max(most_chars // 2, _LEAST_BLOCK_CHARS)) for text in (call.system, call.response))
    return CallView(number, call, is_main, is_shortened, _shares(call, blocks, colours), blocks, system, response)


def reply_html(reply: str, overlap: list[Overlap]) -> str:
    """Marks the passages of a reply that also appear in a provider's text."""
    marks = [
        Mark(passage["replyStart"], passage["replyEnd"], each["providerName"])
        for each in overlap
        for passage in each["passages"]
    ]
    return _as_html(highlighted(reply, marks), lambda mark: format_html('title="Also in {}"', mark.label))


def highlighted(text: str, marks: Iterable[Mark], start: int = 0, end: int | None = None) -> list[Piece]:
    """Splits `text[start:end]` into marked and plain pieces. If two marks overlap, the first in `marks` is kept."""
    end = len(text) if end is None else end
    kept: list[Mark] = []
    for mark in marks:
        if start <= mark.start and mark.end <= end and all(mark.end <= k.start or k.end <= mark.start for k in kept):
            kept.append(mark)
    pieces = []
    for mark in sorted(kept):
        pieces += [Piece(text[start : mark.start]), Piece(text[mark.start : mark.end], mark)]
        start = mark.end
    return [piece for piece in (*pieces, Piece(text[start:end])) if piece.text]


def _as_html(pieces: list[Piece], attribute_of: Callable[[Mark], str]) -> str:
    """This markup is built here because the page shows it exactly, so a template's indentation would be visible."""

    def html_of(piece: Piece) -> str:
        text = exact(piece.text)
        return format_html("<mark {}>{}</mark>", attribute_of(piece.mark), text) if piece.mark else text

    return format_html_join("", "{}", ([html_of(piece)] for piece in pieces))


def _spans(call: Call) -> list[tuple[str, int, int]]:
    """Splits the prompt by provider. A span keeps the line breaks after it, so that no block opens with a blank."""
    spans, at = [], 0
    next_starts = [*(section.start for section in call.sections[1:]), len(call.prompt)]
    for (name, start, end, _), next_start in zip(call.sections, next_starts, strict=False):
        if at < start:
            spans.append((TEMPLATE, at, start))
        at = next_start - len(call.prompt[end:next_start].lstrip("\r\n"))
        spans.append((name, start, at))
    return [*spans, (TEMPLATE, at, len(call.prompt))] if at < len(call.prompt) else spans


def _shares(call: Call, blocks: list[Block], colours: Mapping[str, str]) -> list[Share]:
    tokens = call.tokens_by_provider() + Counter({TEMPLATE: call.template_tokens})
    first_blocks = {block.name: block.start for block in reversed(blocks)}
    shares, x = [], 0.0
    for name, count in tokens.most_common():
        share = count / tokens.total()
        shares.append(Share(name, colours[name], count, share, round(100 * x, 2), first_blocks.get(name, 0)))
        x += share
    return shares
