"""Lays out a model call: a bar of each provider's share, and its text or its messages in coloured blocks."""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.html import format_html, format_html_join

from observatory_app.text.cutting import cut
from observatory_app.text.patterns import Span
from observatory_app.turns.chat import Message, question_position, render_chat, render_tool_calls
from observatory_app.turns.records import Call, Input, TurnRecord
from observatory_app.turns.totals import TEMPLATE
from observatory_site.pages.common.markdown import exact

_COLOURS = 12
_LEAST_BLOCK_CHARS = 500
_CHARS_ACROSS_BAR = 120


class Mark(NamedTuple):
    """A line to point out. `number` counts the turn's calls from 1."""

    number: int
    in_system: bool
    start: int
    end: int

    @property
    def anchor(self) -> str:
        return f"line-{self.number}-{'system' if self.in_system else 'prompt'}-{self.start}-{self.end}"


class Block(NamedTuple):
    name: str
    colour: str
    anchor: str
    html: str


class Share(NamedTuple):
    name: str
    colour: str
    tokens: int
    share: float
    x: float
    first_block: str

    @property
    def width(self) -> float:
        return round(100 * self.share, 2)

    @property
    def fits_name(self) -> bool:
        return self.share * _CHARS_ACROSS_BAR > len(self.name or "template") + 2


class MessageView(NamedTuple):
    message: Message
    blocks: list[Block]


@dataclass
class CallView:
    number: int
    call: Call
    is_shortened: bool
    response: str
    tool_calls: str
    shares: list[Share] = field(default_factory=list)
    system: list[Block] = field(default_factory=list)
    # A plain prompt has `blocks`. A chat call has the rest, with its history apart from the question and what follows.
    blocks: list[Block] = field(default_factory=list)
    tools: list[Block] = field(default_factory=list)
    opening: list[MessageView] = field(default_factory=list)
    history: list[MessageView] = field(default_factory=list)
    latest: list[MessageView] = field(default_factory=list)


def colours_for(record: TurnRecord) -> dict[str, str]:
    """Gives each provider a CSS class. The colours repeat, so a page always writes the name beside its colour."""
    calls = filter(None, [record.main_call, *record.calls])
    names = [name for call in calls for name, _ in call.tokens_by_provider().most_common()]
    names += [entry.provider_name for entry in record.entries]
    return {TEMPLATE: "template"} | {name: f"p{at % _COLOURS}" for at, name in enumerate(dict.fromkeys(names))}


def view_call(
    call: Call, number: int, *, colours: Mapping[str, str], marks: Sequence[Mark], most_chars: int
) -> CallView:
    painters = {each.is_system: _Painter(each, number, colours, marks, most_chars) for each in call.inputs}
    response, tool_calls = (cut(text, most_chars // 2) for text in (call.response, render_tool_calls(call.tool_calls)))
    is_shortened, prompt = any(each.is_shortened for each in painters.values()), painters[False]
    view = CallView(number, call, is_shortened, response, tool_calls)
    if True in painters:
        view.system = painters[True].blocks((0, len(call.system)))
    if call.messages:
        _lay_out_messages(view, prompt)
    else:
        view.blocks = prompt.blocks((0, len(call.prompt)))
    view.shares = _shares(view, colours)
    return view


def _lay_out_messages(view: CallView, prompt: "_Painter") -> None:
    messages = view.call.messages
    views = [MessageView(message, []) for message in messages]
    for kind, at, start, end in render_chat(messages, view.call.tools)[1]:
        (view.tools if kind == "tools" else views[at].blocks).extend(prompt.blocks((start, end)))
    first = next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))
    question = max(question_position(messages), first)
    view.opening, view.history, view.latest = views[:first], views[first:question], views[question:]


class _Painter:
    def __init__(
        self, given: Input, number: int, colours: Mapping[str, str], marks: Sequence[Mark], most_chars: int
    ) -> None:
        self._given, self._colours = given, colours
        self._prefix = f"call-{number}-{'system' if given.is_system else 'at'}"
        self._marks = _apart(mark for mark in marks if mark[:2] == (number, given.is_system))
        self.is_shortened = len(given.text) > most_chars
        each = max(most_chars // (len(given.sections) + 1), _LEAST_BLOCK_CHARS)
        self._allowed = each if self.is_shortened else most_chars

    def blocks(self, within: Span) -> list[Block]:
        return [
            Block(name, self._colours.get(name, "template"), f"{self._prefix}-{start}", self._html(start, end))
            for name, start, end in self._spans(*within)
            if start < end
        ]

    def _spans(self, at: int, last: int) -> Iterator[tuple[str, int, int]]:
        """A span keeps the line breaks after it, so that no block opens with a blank."""
        text, sections, _ = self._given
        for position in range(bisect.bisect_right(sections, at, key=lambda each: each.end), len(sections)):
            name, start, end, _ = sections[position]
            if start >= last:
                break
            start, end = max(start, at), min(end, last)
            following = min(sections[position + 1].start, last) if position + 1 < len(sections) else last
            yield TEMPLATE, at, start
            at = following - len(text[end:following].lstrip("\r\n"))
            yield name, start, at
        yield TEMPLATE, at, last

    def _html(self, at: int, end: int) -> str:
        """This markup is built here because the page shows it exactly, so a template's indentation would be visible."""
        pieces = []
        for mark in (mark for mark in self._marks if at <= mark.start and mark.end <= end):
            line = format_html('<mark id="{}">{}</mark>', mark.anchor, self._text(mark.start, mark.end))
            pieces += [self._text(at, mark.start), line]
            at = mark.end
        return format_html_join("", "{}", ([piece] for piece in (*pieces, self._text(at, end))))

    def _text(self, start: int, end: int) -> str:
        return exact(cut(self._given.text[start:end], self._allowed))


def _apart(marks: Iterable[Mark]) -> list[Mark]:
    """Of two marks that overlap, the first is kept."""
    kept: list[Mark] = []
    for mark in marks:
        if all(mark.end <= other.start or other.end <= mark.start for other in kept):
            kept.append(mark)
    return sorted(kept)


def _shares(view: CallView, colours: Mapping[str, str]) -> list[Share]:
    tokens = view.call.tokens_by_provider() + Counter({TEMPLATE: view.call.template_tokens})
    in_messages = (block for each in (*view.opening, *view.history, *view.latest) for block in each.blocks)
    first_blocks = {
        each.name: each.anchor for each in reversed([*view.system, *view.tools, *view.blocks, *in_messages])
    }
    shares, x = [], 0.0
    for name, count in tokens.most_common():
        share, anchor = count / tokens.total(), first_blocks.get(name, f"call-{view.number}")
        shares.append(Share(name, colours[name], count, share, round(100 * x, 2), anchor))
        x += share
    return shares
