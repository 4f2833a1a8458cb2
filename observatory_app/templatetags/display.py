"""These filters and tags format recorded values. The settings make them available in every template."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from observatory_app import times
from observatory_app.text.cutting import clip, cut
from observatory_app.text.json_parts import unescaped
from observatory_app.text.money import dollars
from observatory_app.text.words import word_spans

register = template.Library()
register.filter(clip)

SHOWN_CHARS = 100_000
_EXCERPT_CHARS = 160
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\w)([^*\n]{1,200})(?<=\S)\*\*(?![\w*])")
_STATUS_SYMBOLS = {"responded": "✓", "failed": "✕", "timeout": "!", "running": "…", "silent": "–"}


@register.filter("when")
def local_time(timestamp: int | None) -> str:
    if timestamp is None:
        return ""
    moment = timezone.localtime(times.to_datetime(timestamp))
    zone = timezone.get_current_timezone_name()
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), zone, f"{moment:%Y-%m-%d %H:%M:%S}"
    )


@register.filter
def exact(text: str | None) -> str:
    """Escapes a text, including its carriage returns, which a browser would otherwise turn into line feeds."""
    return mark_safe(conditional_escape(text or "").replace("\r", "&#13;"))


@register.filter
def with_bold(text: str) -> str:
    """Shows a reply's **bold** words as its user saw them. No other Markdown is read, so it can add no link."""
    return mark_safe(_BOLD.sub(r"<strong>\1</strong>", exact(text)))


@register.filter
def in_sequence(names: Sequence[str]) -> str:
    runs = ((name, len(list(run))) for name, run in itertools.groupby(names))
    return " → ".join(name if count == 1 else f"{name} ×{count}" for name, count in runs)


@register.filter
def text_box(text: str | None, label: str = "Text") -> str:
    """Shows a text exactly, in a scrolling box. The middle of a very long text is replaced by a marker."""
    # A browser drops the first line feed after <pre>. Adding one here keeps a line feed that starts the text.
    box = '<pre class="text" tabindex="0" role="group" aria-label="{}">\n{}</pre>'
    return format_html(box, label, exact(cut(text or "", SHOWN_CHARS)))


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def number(value: float | None) -> str:
    if value is None:
        return "–"
    return "<1" if 0 < value <= 0.5 else f"{value:,.0f}"


@register.filter
def counted(count: int, noun: str) -> str:
    """Writes a count with its noun. Give an irregular plural after a comma, as in "call is,calls are"."""
    singular, _, plural = noun.partition(",")
    plural = plural or re.sub("(?<=[^aeou])y$", "ie", singular) + "s"
    return f"{number(count)} {singular if count == 1 else plural}"


@register.filter
def status_symbol(status: str) -> str:
    return _STATUS_SYMBOLS.get(status, "?")


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return "–"
    # Rounding must not turn "a few" into "none", or "nearly all" into "all".
    rounded = f"{share:.0%}"
    return "<1%" if share > 0 and rounded == "0%" else ">99%" if share < 1 - 1e-9 and rounded == "100%" else rounded


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    if milliseconds >= 119_950:
        minutes, seconds = divmod(round(milliseconds / 1000), 60)
        return f"{minutes:,} min {seconds} s" if seconds else f"{minutes:,} min"
    if milliseconds >= 999.5:
        return f"{milliseconds / 1000:.1f} s"
    if 0 < milliseconds < 10:
        return f"{milliseconds:.1f} ms" if milliseconds >= 0.05 else "<0.1 ms"
    return f"{milliseconds:.0f} ms"


@register.simple_tag
def meter(share: float | None, colour: str = "") -> str:
    """Draws a share as a bar. Screen readers skip the bar, so write the figure beside it."""
    svg = '<svg class="meter {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(svg, colour, round(100 * min(max(share or 0, 0), 1), 2))


@register.filter
def field_time(timestamp: object) -> str:
    """Formats a time as the value of a datetime-local input."""
    if not isinstance(timestamp, int):
        return ""
    try:
        return timezone.localtime(times.to_datetime(timestamp)).replace(tzinfo=None).isoformat(timespec="seconds")
    except OverflowError:
        return ""


@register.filter
def ago(timestamp: int | None) -> str:
    if timestamp is None:
        return "never"
    return (
        "just now"
        if times.now() - timestamp < times.MINUTE
        else f"{timesince(times.to_datetime(timestamp), depth=1)} ago"
    )


@register.filter
def found_in(text: str, words: Sequence[str] | None) -> str:
    """Returns the part of a text around its longest match with the words marked, or its start if it holds none."""
    line = " ".join(text.split())
    if not (spans := word_spans(words or (), line)):
        return clip(line, _EXCERPT_CHARS)
    longest = max(spans, key=lambda span: span[1] - span[0])
    at, end = max(longest[0] - _EXCERPT_CHARS // 2, 0), longest[1] + _EXCERPT_CHARS // 2
    opening, pieces = "…" * bool(at), []
    for first, last in spans:
        if at <= first and last <= end:
            pieces.append((line[at:first], line[first:last]))
            at = last
    marked = format_html_join("", "{}<mark>{}</mark>", pieces)
    return format_html("{}{}{}", opening, marked, line[at:end] + "…" * (end < len(line)))


@register.filter
def holds_any(text: str, words: Sequence[str] | None) -> bool:
    return bool(word_spans(words or (), " ".join(text.split())))


@register.filter
def money(amount: float | None) -> str:
    return "–" if amount is None else dollars(amount)


@register.filter
def flag_name(label: str) -> str:
    return "unsourced figure" if label == "unsourced" else label.replace("-", " ")


@register.filter
def readable(text: str) -> str:
    """JSON may escape every letter that is not Latin."""
    return unescaped(text) if "\\u" in text else text
