"""These filters and tags format recorded values. The settings make them available in every template."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django import template
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from observatory_app.models import Turn
from observatory_app.models.visibility import is_limited
from observatory_app.text import times
from observatory_app.text.cutting import clip, cut
from observatory_app.text.display import counted, dollars, duration, in_sequence, local_time, number, percent, rounded
from observatory_app.text.json_parts import unescaped
from observatory_app.text.json_text import BadJson, parse_json
from observatory_app.text.words import word_spans
from observatory_site.pages.common.environments import linked_query, removable, switch_of
from observatory_site.pages.common.markdown import exact, looks_of, styled
from timeline_app.namesakes import Namesakes

register = template.Library()
register.simple_tag(is_limited)
register.filter("when", local_time)
for formatter in (clip, counted, duration, exact, in_sequence, number, percent, rounded):
    register.filter(formatter)

SHOWN_CHARS = 100_000
_EXCERPT_CHARS = 160
_NAMESAKES = "observatory.namesakes"
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\{\}|\[\]|[][{}:,]|[^][{}:,"\s]+')
_BETWEEN_WORDS = re.compile(r"(?<=[:_./])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")
_STATUS_SYMBOLS = {
    "responded": "✓",
    "failed": "✕",
    "timeout": "!",
    "running": "…",
    "silent": "–",
    "acted": "→",
    "waiting": "‖",
}


@register.filter
def breakable(name: str) -> str:
    """A browser sees no gap between the words of `tool:get_order`, and would break it anywhere."""
    return format_html_join(mark_safe("<wbr>"), "{}", ((word,) for word in _BETWEEN_WORDS.split(name)))


@register.filter
def as_seen(reply: str) -> str:
    return styled(reply, (0, len(reply)), looks_of(reply))


@register.filter
def text_box(text: str | None, label: str = "Text") -> str:
    """Shows a text exactly, in a scrolling box. The middle of a very long text is replaced by a marker."""
    # A browser drops the first line feed after <pre>. Adding one here keeps a line feed that starts the text.
    box = '<pre class="text" tabindex="0" role="group" aria-label="{}">\n{}</pre>'
    return format_html(box, label, exact(cut(text or "", SHOWN_CHARS)))


@register.filter
def with_counts(names: list[str]) -> str:
    return ", ".join(name if count == 1 else f"{name} × {count:,}" for name, count in Counter(names).items())


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def indented(text: str) -> str:
    """Indents a text that is a JSON object or list. Its values keep their spelling, so that 12.50 stays 12.50."""
    if not text.lstrip().startswith(("{", "[")) or len(text) > SHOWN_CHARS:
        return text
    try:
        parse_json(text.encode())
    except BadJson:
        return text
    pieces, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * depth
        around = {"{": "{" + new_line, "[": "[" + new_line, ",": "," + new_line, ":": ": "}
        if token.startswith('"'):
            pieces.append(as_json(parse_json(token.encode())))
        else:
            pieces.append(new_line + token if token in ("}", "]") else around.get(token, token))
    return "".join(pieces)


@register.filter
def status_symbol(status: str) -> str:
    return _STATUS_SYMBOLS.get(status, "?")


@register.simple_tag
def meter(share: float | None, colour: str = "") -> str:
    """Draws a share as a bar. Screen readers skip the bar, so write the figure beside it."""
    svg = '<svg class="meter {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(svg, colour, round(100 * min(max(share or 0, 0), 1), 2))


@register.simple_tag(takes_context=True)
def name_of(context: template.RequestContext, kind: str, key: object, name: str) -> str:
    """Writes the name of a room or user of the template's `agent`, with part of its id if another has that name."""
    namesakes: Namesakes = context.request.META.setdefault(_NAMESAKES, Namesakes())
    return namesakes.label(context["agent"].pk, kind, str(key), name)


@register.inclusion_tag("common/environment_switch.html", takes_context=True)
def environment_switch(context: template.RequestContext) -> dict[str, Any]:
    return {"agent": context["agent"], **switch_of(context.request, context["agent"])}


@register.filter
def asked_pairs(request: HttpRequest) -> list[tuple[str, str]]:
    return removable(request)


@register.filter
def metadata_after(request: HttpRequest, separator: str) -> str:
    """Hands the address's metadata on to a link of a page that has no period to carry it."""
    return linked_query(request, separator)


@register.filter
def environment_name(name: str) -> str:
    return clip(name, 40) or "no environment"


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
def beside_period(query: QueryDict) -> list[tuple[str, str]]:
    """Returns the parameters that another period keeps. A place in a list belongs to the old period."""
    dropped = ("period", "since", "until", "zone", "cursor", "after", "page")
    return [(name, value) for name, values in query.lists() if name not in dropped for value in values]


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
def of_turn(by_key: Mapping[int, Any] | None, turn: Turn) -> Any:
    return by_key.get(turn.pk) if by_key else None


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
