"""These filters and tags format recorded values. The settings make them available in every template."""

import json
import re
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from observatory_app import times
from observatory_app.text.cutting import clip, cut

register = template.Library()
register.filter(clip)

SHOWN_CHARS = 100_000
_EXCERPT_CHARS = 160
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
    return "–" if value is None else f"{value:,.0f}"


@register.filter
def counted(count: int, noun: str) -> str:
    """Writes a count with its noun. Give an irregular plural after a comma, as in "entry,entries"."""
    singular, _, plural = noun.partition(",")
    return f"{number(count)} {singular if count == 1 else plural or singular + 's'}"


@register.filter
def status_symbol(status: str) -> str:
    return _STATUS_SYMBOLS.get(status, "?")


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    if milliseconds >= 120_000:
        return f"{milliseconds / 60_000:,.0f} min"
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.1f} ms" if 0 < milliseconds < 10 else f"{milliseconds:.0f} ms"


@register.simple_tag
def meter(share: float | None, colour: str = "") -> str:
    """Draws a share as a bar. Screen readers skip the bar, so write the figure beside it."""
    svg = '<svg class="meter {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(svg, colour, round(100 * min(max(share or 0, 0), 1), 2))


@register.filter
def field_time(timestamp: int | None) -> str:
    """Formats a time as the value of a datetime-local input."""
    try:
        return "" if timestamp is None else f"{timezone.localtime(times.to_datetime(timestamp)):%Y-%m-%dT%H:%M:%S}"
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
def found_in(text: str, query: str | None) -> str:
    """Returns the part of a text around the query with the query marked, or its start if the query is not in it."""
    line = " ".join(text.split())
    found = re.search(re.escape(query), line, re.IGNORECASE) if query else None
    if not found:
        return clip(line, _EXCERPT_CHARS)
    start, end = max(found.start() - _EXCERPT_CHARS // 2, 0), found.end() + _EXCERPT_CHARS // 2
    before, after = "…" * bool(start) + line[start : found.start()], line[found.end() : end] + "…" * (end < len(line))
    return format_html("{}<mark>{}</mark>{}", before, found[0], after)
