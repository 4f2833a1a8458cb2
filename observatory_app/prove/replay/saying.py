"""Decides whether a reply says a text."""

import html
import json
import re

from observatory_app.prove.measuring.judging.wording import figures_of, missing
from observatory_app.text.figures import figures_in
from observatory_app.text.folding import fold_loosely

# Other scripts have no spaces, or join particles to their words.
_LETTER = "[a-zα-ωа-я]"
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/nrt]))+')
# Many countries write the time 22:45 as 22.45.
_CLOCK_COLON = re.compile(r"(?<=\d):(?=[0-5]\d(?!\d))")
_THOUSANDS_SPACE = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_EMPHASIS = re.compile(r"[*`]")


def says(reply: str, text: str, *, whole_words: bool) -> bool:
    """Case, accents and white space make no difference. A figure matches in other spellings, but not inside another."""
    text = text.strip()
    spellings = {text, _CLOCK_COLON.sub(".", text)}
    return any(
        _has_figure(each, text) or any(_has_text(each, spelling, whole_words) for spelling in spellings)
        for each in {reply, _as_read(reply), _THOUSANDS_SPACE.sub(",", reply)}
    )


def _as_read(reply: str) -> str:
    unescaped = _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), reply)
    return _EMPHASIS.sub("", html.unescape(unescaped))


def _has_figure(reply: str, text: str) -> bool:
    is_one_figure = any((each.start, each.end) == (0, len(text)) for each in figures_in(text))
    return is_one_figure and not missing(figures_of(text, ""), figures_of(reply, ""))


def _has_text(reply: str, text: str, whole_words: bool) -> bool:
    text = fold_loosely(text)
    before = r"(?<!\d)(?<!\d[.,:])(?<!\s-)(?<!^-)" if text[0].isdigit() else ""
    after = r"(?![.,:]?\d)" if text[-1].isdigit() else ""
    if whole_words and re.match(_LETTER, text[0]):
        before = f"(?<!{_LETTER})"
    if whole_words and re.match(_LETTER, text[-1]):
        after = f"(?!{_LETTER})"
    return bool(re.search(before + re.escape(text) + after, fold_loosely(reply)))
