"""Writes numbers, amounts and times for people to read."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import TypeVar, cast

from django.utils import timezone
from django.utils.html import format_html

from observatory_app.text import times

T = TypeVar("T")


def local_time(timestamp: int | None) -> str:
    if timestamp is None:
        return ""
    moment = timezone.localtime(times.to_datetime(timestamp))
    zone = timezone.get_current_timezone_name()
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), zone, f"{moment:%Y-%m-%d %H:%M:%S}"
    )


def in_sequence(names: Sequence[str]) -> str:
    runs = ((name, len(list(run))) for name, run in itertools.groupby(names))
    return " → ".join(name if count == 1 else f"{name} ×{count}" for name, count in runs)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return "<1" if 0 < value <= 0.5 else f"{value:,.0f}"


def rounded(value: T) -> T:
    """Rounds an enhancer's metric to two decimals, or a small one to three digits. It may also be a word."""
    if not isinstance(value, float):
        return value
    return cast(T, round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}"))


def counted(count: int, noun: str) -> str:
    """Writes a count with its noun. Give an irregular plural after a comma, as in "call is,calls are"."""
    singular, _, plural = noun.partition(",")
    plural = plural or re.sub("(?<=[^aeou])y$", "ie", singular) + "s"
    return f"{number(count)} {singular if count == 1 else plural}"


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    # Rounding must not turn "a few" into "none", or "nearly all" into "all".
    rounded = f"{share:.0%}"
    return "<1%" if share > 0 and rounded == "0%" else ">99%" if share < 1 - 1e-9 and rounded == "100%" else rounded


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


def dollars(amount: float) -> str:
    """A small amount keeps two significant digits, so that it never reads as free."""
    decimals = 2 if amount >= 0.1 or amount <= 0 else min(1 - math.floor(math.log10(amount)), 12)
    return f"${amount:,.{decimals}f}"


def printable(text: str, *, most_chars: int | None = 400) -> str:
    """Replaces unprintable characters, so that recorded text cannot send control codes to the terminal."""
    return "".join(each if each.isprintable() else " " for each in text[:most_chars])
