"""Picks the part of a line that matters, and tells a record's field from running text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from observatory_app.explain.sources.lines import Line
from observatory_app.explain.sources.queries import Feature, weight_in
from observatory_app.text.json_parts import unescaped
from observatory_app.text.sentences import sentence_spans

# A sentence has at least this many words, and a field's value seldom has.
_WORDS_OF_SENTENCE = 6
_FIELD = re.compile(r"[-*\s]*(?:[\w-]+ ?){1,3}[:=] ?\S")
# Other providers hold what the operator wrote, but these hold what anyone may have.
_DOCUMENTS = re.compile(r"attachment|document|fetch|brows|scrape|web|page|search|mail|inbox|tweet|feed", re.IGNORECASE)
_DIRECTORIES = re.compile(r"contacts|directory|address_?book", re.IGNORECASE)
_DOCUMENT_TAG = re.compile(r"<(/?)(?:document|search_result|web_?page|retrieved\w*)\b", re.IGNORECASE)


class Passage(NamedTuple):
    text: str
    # This is its place in its prompt.
    start: int
    path: str = ""


def passage_of(line: Line, features: Iterable[Feature], differing: str = "") -> Passage:
    """Of a record of JSON, only the fields from the first that matches to the last are kept."""
    fields, sought = line.wording.fields, list(features)
    texts = [unescaped(line.text[each.start : each.end]) for each in fields]
    weights = [weight_in(text, sought) for text in texts]
    if differing:
        holding = [at for at, value in enumerate(line.wording.values) if differing in value]
        weights = [weight + 100 * (at in holding) for at, weight in enumerate(weights)]
    if not (kept := [at for at, weight in enumerate(weights) if weight]):
        return Passage(line.text, line.start, fields[0].path if len(fields) == 1 else "")
    first, last, best = fields[kept[0]], fields[kept[-1]], fields[weights.index(max(weights))]
    return Passage(line.text[first.start : last.end], line.start + first.start, best.path)


def with_subject(line: Line, passage: Passage) -> str:
    """A record's first fields say what it is about. Without them, `"price": 152` is any flight's."""
    return line.text[: passage.start - line.start + len(passage.text)]


def best_sentence(text: str, features: Iterable[Feature]) -> str:
    sentences, sought = [text[start:end] for start, end in sentence_spans(text[:20_000])] or [text], list(features)
    return max(sentences, key=lambda sentence: weight_in(sentence, sought)) if len(sentences) > 1 else sentences[0]


def is_in_document(line: Line) -> bool:
    """An application that retrieves texts itself often puts each between tags."""
    tags = _DOCUMENT_TAG.findall(line.block.text, 0, line.piece.start + len(line.text))
    is_tagged = bool(tags) and (not tags[-1] or bool(_DOCUMENT_TAG.search(line.text)))
    return is_tagged or bool(_DOCUMENTS.search(line.provider_name))


def is_running_text(line: Line, features: Iterable[Feature]) -> bool:
    """Says whether these words stand in prose, and are not the value of a record's field."""
    wording, sought = line.wording, list(features)
    if _DIRECTORIES.search(line.provider_name):
        return False
    if wording.fields:
        before, after = (
            line.block.text[at : at + 1] for at in (line.piece.start - 1, line.piece.start + len(line.text))
        )
        is_cut_from_value = len(wording.fields) == 1 and (before in ("n", ".") or after == "\\" or line.text[-1] == ".")
        return is_cut_from_value or all(_is_sentence(each) for each in wording.values if weight_in(each, sought))
    rows = line.block.text[max(line.piece.start - 500, 0) : line.piece.start + 1_500].splitlines()
    own = next((at for at, row in enumerate(rows) if line.text in row), 0)
    is_among_fields = sum(bool(_FIELD.match(row)) for row in rows[max(own - 1, 0) : own + 2]) >= min(len(rows), 2)
    is_field = bool(_FIELD.match(line.text)) and not _is_sentence(line.text.partition(":")[2]) and is_among_fields
    return not is_field and (any(map(_is_sentence, rows)) or (len(rows) > 1 and is_in_document(line)))


def _is_sentence(text: str) -> bool:
    # Two Chinese or Japanese characters are about a word.
    return len(re.findall(r"(?<!\S)[^\W\d_]{1,30}(?=[\s.,:;!?]|$)|[\u3040-\u9fff]{2}", text)) >= _WORDS_OF_SENTENCE
