"""Finds the phrases from which a wallet is recovered, in any language of BIP-39."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from mnemonic import Mnemonic

from observatory_app.text.patterns import Span, linear_pattern

_LENGTHS = (24, 21, 18, 15, 12)
_FEWEST = min(_LENGTHS)
_MOST_TYPOS = 2
# A longer run of listed words is a list of words, unless it is one phrase after another.
_LONGEST_RUN = 60
# People write the words apart with spaces, commas, numbers, bullets or quotes, and JSON escapes their line breaks.
_GAP = r"""(?:[\s,;|"'`*\-•、，\x{a0}\x{3000}]|\\[nr"]|#?[0-9]{1,2}[.):]?)+"""
_WORD = (
    r"(?:[A-Za-z\x{c0}-\x{36f}\x{400}-\x{4ff}]{3,11}"
    r"|[\x{1100}-\x{11ff}\x{3041}-\x{30ff}\x{ac00}-\x{d7af}]{2,12}|[\x{3400}-\x{9fff}])"
)
_MANY_WORDS = linear_pattern(rf"(?:\\n)?(?:{_WORD}{_GAP}){{{_FEWEST - 1},}}{_WORD}")
_TOKEN = re.compile(r"\\[nr]|((?:[^\W\d_]|[\u0300-\u036f\u3099\u309a])+)")
# Splitting ASCII by this table is several times quicker than by _TOKEN.
_ONLY_LETTERS = "".join(chr(code) if chr(code).isalpha() else " " for code in range(128))
# "Seed" and "words" alone also head a gardener's or a teacher's list, so they must end the label.
_LABEL = re.compile(
    r"(?i)(?:(?:mnemonic|wallet|(?:seed|recovery|backup|secret)[ _-]?(?:phrase|words)|semilla|助记词|助記詞|сид|фраза)"
    r"[^\n.?!]{0,30}|(?:seed|phrase|my (?:12 |24 )?words)(?: is| are)?)[\W\d]*\Z"
)
_LABEL_CHARS = 60
# These are in the English list themselves, so a label runs on into its phrase.
_LABEL_WORDS = frozenset(("wallet", "seed", "phrase", "secret", "import", "restore", "this", "use"))

Word = tuple[str, int, int]


def find_seed_phrases(text: str) -> Iterator[Span]:
    # A turn says most things several times, so each distinct run of words is tried once. Bytes need no offsets mapped.
    runs = map(bytes.decode, set(_MANY_WORDS.findall(text.encode())))
    likely = {run: lists for run in runs if (lists := _lists_for(run))}
    for found in _MANY_WORDS.finditer(text) if likely else ():
        if lists := likely.get(found[0], []):
            tokens = _TOKEN.finditer(text, *found.span())
            words = [(_plain(token[1]), *token.span()) for token in tokens if token[1]]
            spans = [span for numbers in lists for span in _valid_phrases(words, numbers)]
            yield from spans or _mistyped_phrase(words[:_LONGEST_RUN], text, lists)


@cache
def _word_lists() -> list[dict[str, int]]:
    lists = (Mnemonic(language).wordlist for language in sorted(Mnemonic.list_languages()))
    return [{_plain(word): number for number, word in enumerate(words)} for words in lists]


@cache
def _all_words() -> frozenset[str]:
    return frozenset().union(*_word_lists())


def _lists_for(run: str) -> list[dict[str, int]]:
    """Returns the lists that have enough of its words for a phrase. One word over and over is none."""
    plain = _plain(run)
    words = plain.translate(_ONLY_LETTERS).split() if plain.isascii() and "\\" not in plain else _TOKEN.findall(plain)
    listed = list(filter(_all_words().__contains__, words))
    if len(listed) < _FEWEST - _MOST_TYPOS or len(set(listed)) == 1:
        return []
    return [numbers for numbers in _word_lists() if sum(map(numbers.__contains__, listed)) >= _FEWEST - _MOST_TYPOS]


def _plain(word: str) -> str:
    """Wallets accept the Latin words without their accents."""
    return (
        word.lower() if word.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word.lower()))
    )


def _valid_phrases(words: list[Word], numbers: dict[str, int]) -> Iterator[Span]:
    for is_listed, group in itertools.groupby(words, key=lambda word: word[0] in numbers):
        if not is_listed or len(run := list(group)) < _FEWEST:
            continue
        unlabelled = list(itertools.dropwhile(lambda word: word[0] in _LABEL_WORDS, run))
        if len(unlabelled) in _LENGTHS and _has_checksum([numbers[word] for word, _, _ in unlabelled]):
            yield unlabelled[0][1], unlabelled[-1][2]
            continue
        values = [numbers[word] for word, _, _ in run]
        # One place in sixteen passes by chance, so all that pass are masked, and the true one is among them.
        for length in _LENGTHS:
            if len(run) <= _LONGEST_RUN:
                places = [at for at in range(len(run) - length + 1) if _has_checksum(values[at : at + length])]
            else:
                starts = range(0, len(run) - length + 1, length)
                places = list(starts) if all(_has_checksum(values[at : at + length]) for at in starts) else []
            yield from ((run[at][1], run[at + length - 1][2]) for at in places)


def _has_checksum(values: list[int]) -> bool:
    """The library's own check searches its list for each word, which is too slow to try at every place."""
    bits, whole = len(values) // 3, 0
    for value in values:
        whole = whole << 11 | value
    return len(set(values)) > 1 and hashlib.sha256((whole >> bits).to_bytes(4 * bits)).digest()[0] >> (
        8 - bits
    ) == whole % (1 << bits)


def _mistyped_phrase(words: list[Word], text: str, lists: list[dict[str, int]]) -> Iterator[Span]:
    """A phrase with a wrong word is still nearly all of a secret. It is taken for one only after a label."""
    for numbers in lists:
        listed = [at for at, (word, _, _) in enumerate(words) if word in numbers]
        listed = list(itertools.dropwhile(lambda at: words[at][0] in _LABEL_WORDS, listed))
        for first, last in zip(listed, listed[_FEWEST - _MOST_TYPOS - 1 :], strict=False):
            start = words[first][1]
            if last - first < _FEWEST and _LABEL.search(text[max(start - _LABEL_CHARS, 0) : start]):
                within = [at for at in listed if first <= at < first + max(_LENGTHS)]
                end = next((a for a, b in itertools.pairwise(within) if b - a > _MOST_TYPOS + 1), within[-1])
                yield start, words[min(max(end, first + _FEWEST - 1), len(words) - 1)][2]
                return
