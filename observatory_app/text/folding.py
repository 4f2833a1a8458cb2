"""Helps to compare texts regardless of how they were typed."""

import re
import unicodedata

UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

# The marks of Indic scripts and of kana are no accents, and neither is U+0338, the stroke that makes = into ≠.
_ACCENTS = re.compile("[\u0300-\u0337\u0339-\u036f]")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"}
_PLAIN = str.maketrans(_PLAIN_LETTERS | dict.fromkeys("‘’", "'") | dict.fromkeys("“”„", '"'))
# A single space is already right, and leaving it unmatched is several times quicker.
_OTHER_WHITE_SPACE = re.compile(r"\s{2,}|[^\S ]")


def fold(text: str) -> str:
    """Returns the text in a form where case and Unicode normalisation make no difference."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def fold_loosely(text: str) -> str:
    """Folds the text so that accents, curly quotes and the kind or amount of white space make no difference either."""
    text = fold(text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text))).translate(_PLAIN)
    return _OTHER_WHITE_SPACE.sub(" ", text)


def phrase_pattern(text: str) -> str:
    """Matches the text in a folded one. Any white space matches any other, as a copy seldom keeps its line breaks."""
    return r"\s+".join(map(re.escape, fold(text).split()))
