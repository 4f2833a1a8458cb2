"""Tells how a reply's Markdown looked to its user, while every character keeps its place.

Sentences and selections are places in the reply, so the marks stay in the page, hidden. Nothing becomes a link or an
image: a reply must not be able to make an operator's browser fetch anything.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from observatory_app.text.patterns import Span

Looks = Sequence[tuple[Span, str]]

SYNTAX = "syntax"
# A longer reply is shown as it was written.
_LONGEST = 20_000
_PARSER = (
    MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["image", "entity", "escape"])
)
_INLINE = {"strong": "bold", "em": "italic", "s": "struck", "link": "linked"}
_MARGINS = (1, 2, 4, 8, 16, 32)
_HEADING_MARK = re.compile(r" {0,3}#{1,6} +")
_BULLET = re.compile(r"[ \t>]*([-*+]) ")
_LINK_END = re.compile(r"\]\([^)\n]*\)")


def looks_of(reply: str) -> list[tuple[Span, str]]:
    """Returns stretches of the reply, each with a class. They may overlap."""
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", reply)), len(reply)]
    looks: list[tuple[Span, str]] = []
    at = 0
    for token in _PARSER.parse(reply) if len(reply) <= _LONGEST else ():
        if token.map is None:
            continue
        start, end = (starts[min(row, len(starts) - 1)] for row in token.map)
        looks += _of_block(reply, token, start, end)
        if token.type == "inline":
            found, at = _of_inline(reply, token, max(start, at), end)
            looks += found
    return looks


def _of_block(reply: str, token: Token, start: int, end: int) -> Iterator[tuple[Span, str]]:
    if token.type == "heading_open":
        yield (start, end), "bold"
        if mark := _HEADING_MARK.match(reply, start):
            yield mark.span(), SYNTAX
    elif token.type == "list_item_open" and (bullet := _BULLET.match(reply, start)):
        yield bullet.span(1), "bullet"
    elif token.type == "fence":
        yield (start, end), "fixed"
    elif token.type == "table_open":
        yield from _of_table(reply, start, end)


def _of_table(reply: str, start: int, end: int) -> Iterator[tuple[Span, str]]:
    """The bar after each cell gets the margin that lines the columns up, as a sum of classes."""
    header, rule, *body = re.compile(r"[^\r\n]+\r?\n?").finditer(reply, start, end)
    yield from (((start, end), "fixed"), (header.span(), "bold"), (rule.span(), "rule"))
    rows = [[(row.start() + bar.start()) for bar in re.finditer(r"(?<!\\)\|", row[0])] for row in (header, *body)]
    starts = [row.start() for row in (header, *body)]
    widths = [
        [len(re.sub(r"\*\*|`", "", reply[a:b])) for a, b in itertools.pairwise([at, *bars])]
        for at, bars in zip(starts, rows, strict=True)
    ]
    widest = [max(column) for column in itertools.zip_longest(*widths, fillvalue=0)]
    for bars, own in zip(rows, widths, strict=True):
        for bar, width, most in zip(bars, own, widest, strict=False):
            yield (bar, bar + 1), " ".join(["cell-end", *(f"by{step}" for step in _MARGINS if (most - width) & step)])


def _of_inline(reply: str, token: Token, at: int, end: int) -> tuple[list[tuple[Span, str]], int]:
    """The parser gives no places within a block, so each piece is looked for after the one before."""
    looks: list[tuple[Span, str]] = []
    opened: list[int] = []
    for child in token.children or ():
        name, _, side = child.type.rpartition("_")
        if child.type == "link_close" and not child.markup:
            # The address stays in sight, since it may be what is wrong.
            target = _LINK_END.match(reply, at)
            if opened and target:
                looks += [((opened.pop(), at), "linked"), ((at, at + 1), SYNTAX), ((at + 1, target.end()), "address")]
                at = target.end()
            continue
        piece = "[" if child.type == "link_open" and not child.markup else child.markup or child.content
        if not piece or child.markup == "autolink" or (place := reply.find(piece, at, end)) < 0:
            continue
        at = place + len(piece)
        if child.type == "code_inline" and (closing := reply.find(piece, at, end)) >= 0:
            looks += [((place, at), SYNTAX), ((at, closing), "fixed"), ((closing, closing + len(piece)), SYNTAX)]
            at = closing + len(piece)
        elif name in _INLINE:
            looks.append(((place, at), SYNTAX))
            if side == "open":
                opened.append(at)
            elif opened:
                looks.append(((opened.pop(), place), _INLINE[name]))
    return looks, at


def styled(text: str, within: Span, looks: Looks) -> str:
    start, end = within
    inside = [(span, look) for span, look in looks if span[0] < end and start < span[1]]
    cuts = sorted({start, end, *(min(max(at, start), end) for span, _ in inside for at in span)})
    pieces = []
    for first, last in itertools.pairwise(cuts):
        classes = " ".join(sorted({look for span, look in inside if span[0] <= first < span[1]}))
        piece = exact(text[first:last])
        pieces.append(format_html('<span class="{}">{}</span>', classes, piece) if classes else piece)
    return joined(pieces)


def joined(pieces: Iterable[str]) -> str:
    return format_html_join("", "{}", ([piece] for piece in pieces))


def exact(text: str | None) -> str:
    """Escapes a text, including its carriage returns, which a browser would otherwise turn into line feeds."""
    return mark_safe(conditional_escape(text or "").replace("\r", "&#13;"))
