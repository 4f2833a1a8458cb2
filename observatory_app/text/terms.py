"""Cuts text into the words by which it is compared."""

import re
from functools import lru_cache

from observatory_app.text.folding import UNSPACED_SCRIPTS, fold_loosely

_LETTER = rf"(?:[^\W_{UNSPACED_SCRIPTS}]|[\u0900-\u0963\u0980-\u0dff])"
# Scripts without spaces are read as overlapping pairs of characters.
_WORD = re.compile(rf"(?=([{UNSPACED_SCRIPTS}]{{2}}))|({_LETTER}+)")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_ENDING = re.compile(r"(?<=...)(?:ments?|als?|ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
_WORD_BREAK = re.compile(r"(?:\[\d+\]|[_.:-])+|(?<=[a-z])(?=[A-Z])")
_STEM_CHARS = 6
_INFLECTED_STEM_CHARS = 5

FILLER = frozenset(
    re.findall(
        r"\w+",
        "a about after all also am an and any are as at be because been before being but by can could d did do does "
        "don each for from had has have he her here him his how i if in into is it its just let like ll m may me "
        "might more most much must my need no not now of ok on once only or other our out over please re s she should "
        "so some such t than thank thanks that the their them then there these they this those to too up us ve very "
        "was we were what when where which while who why will with would yes you your "
        "actually additionally currently however really sometimes successfully unfortunately "
        "das dem den der des die ein eine es ich im ist mit nicht sie und von zu "
        "au ce de du elle en est et il je la le les ne pas pour que qui un une vous "
        "al con del el las lo los para por se su una y "
        "в да же и из к как на не но о по с то у что это я",
    )
)
_SHOUTED = frozenset(("not", "all", "any", "the", "and", "are", "you", "for", "yes", "now"))
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {
    **{word: str(number) for number, word in enumerate(f"{_COUNTING} seventeen eighteen nineteen".split())},
    **{word: f"{tens}0" for tens, word in enumerate(_TENS.split(), 2)},
}
NUMBERS_IN_WORDS = {digits: word for word, digits in _NUMBER_WORDS.items()}


def terms_in(text: str) -> list[str]:
    """Returns the stems of its words in their order. A number that is written out becomes # and its digits."""
    if text.isascii():
        return list(map(_stem, _ASCII_WORD.findall(text.lower())))
    return [pair or _stem(word) for pair, word in _WORD.findall(fold_loosely(text))]


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    if word in FILLER or not word.isalpha():
        return word
    if word in _NUMBER_WORDS:
        return "#" + _NUMBER_WORDS[word]
    stem = _ENDING.sub("", word)[:_STEM_CHARS] if word.isascii() else word[:_INFLECTED_STEM_CHARS]
    # An ending may double the letter before it, as in "shipped".
    stem = stem[:-1] if len(stem) > 4 and stem[-1] == stem[-2] else stem
    return word if stem in FILLER else stem


def is_filler(term: str, text: str) -> bool:
    """In capitals, it may be a code, as DEN is for Denver."""
    return term in FILLER and not (len(term) == 3 and term not in _SHOUTED and re.search(rf"\b{term.upper()}\b", text))


def name_in_words(name: str) -> str:
    """Spells out a key, a path or a tool's name, such as `flights[0].firstName`."""
    return _WORD_BREAK.sub(" ", name).strip()
