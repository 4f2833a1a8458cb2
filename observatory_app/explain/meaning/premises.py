"""Chooses the lines that a sentence is weighed against: those with its words, and those near it in meaning."""

import re
from collections import Counter
from typing import NamedTuple

from observatory_app.explain.meaning.model import Model
from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.figures import figures_in
from observatory_app.text.sentences import sentence_spans
from observatory_app.turns.chat import TOOLS

# A line takes about 4 ms to embed, the first time that it is seen.
MOST_EMBEDDED = 1_000
_NEAR_LINES = 3
# Sentences on different subjects stay below this cosine.
RELATED = 0.3
# The time grows with the premise. This much takes about a third of a second.
_PREMISE_CHARS, _PREMISE_LINES = 1_100, 8
# A word that a chosen line already holds counts this much, so that the lines cover all of a long sentence.
_AGAIN = 0.3
_NEARNESS_WEIGHT = 0.3
_HEADING = re.compile(r"#.*|\**[A-Z][a-z]*+(?: \w++){0,2}:?\**")
_WORDS = re.compile(r"[^\W\d_]{2,}")


class Candidate(NamedTuple):
    match: Match
    nearness: float


def candidates_for(model: Model, prompts: Prompts, claim: Claim, by_words: list[Match]) -> list[Candidate]:
    """Returns the nearest first. Without embeddings, the share of its words that a line holds stands for nearness."""
    worded = {each.at: each for each in by_words if is_running_evidence(each)}
    others = (prompts.match_at(at) for at in range(len(prompts.lines)) if at not in worded)
    matches = [*worded.values(), *filter(is_running_evidence, others)][:MOST_EMBEDDED]
    nearness = model.nearness(claim.text, [each.line.wording.words for each in matches])
    nearness = nearness or [len(each.held) / len(claim.query.features) for each in matches]
    ranked = sorted(map(Candidate, matches, nearness), key=lambda each: -each.nearness)
    if not ranked or ranked[0].nearness < RELATED:
        return []
    near = [each for each in ranked[:_NEAR_LINES] if each.nearness >= RELATED]
    return [each for each in ranked if each in near or each.match.at in worded]


def is_running_evidence(match: Match) -> bool:
    """The model misreads records. A user's wish or the agent's own words would prove nothing."""
    line = match.line
    is_text = not line.wording.fields and line.provider_name != TOOLS and bool(_WORDS.search(line.text))
    return is_text and not _HEADING.fullmatch(line.text[:200]) and match.voice <= Voice.TEXT


def covering(prompts: Prompts, candidates: list[Candidate]) -> list[Match]:
    """Returns the nearest line, and then those that add most of the sentence's words, in the prompt's order."""
    covered = Counter[Feature]()

    def gain(each: Candidate) -> float:
        rarity = prompts.index.rarity
        return sum(f.weight * rarity(len(prompts.holders(f))) * _AGAIN ** covered[f] for f in each.match.held)

    most, left = max(map(gain, candidates)) or 1, list(candidates)
    chosen, room, best = list[Match](), _PREMISE_CHARS, candidates[0]
    while len(chosen) < _PREMISE_LINES:
        chosen.append(best.match)
        covered.update(best.match.held)
        room -= len(best.match.line.text)
        if not (left := [each for each in left if each is not best and len(each.match.line.text) <= room]):
            break
        best = max(left, key=lambda each: gain(each) / most + _NEARNESS_WEIGHT * each.nearness)
    return sorted(chosen, key=lambda each: each.at)


def premise_of(matches: list[Match], claim: Claim) -> str:
    """The model takes "22:45" and "10:45 pm" for two times, so a shared figure gets the sentence's spelling."""
    text = " ".join(dict.fromkeys(part for each in matches for part in _with_subject(each)))
    spellings = {form: claim.text[each.start : each.end] for each in figures_in(claim.text) for form in each.forms}
    for figure in reversed(list(figures_in(text))):
        if spelled := next((spellings[form] for form in figure.forms if form in spellings), None):
            text = text[: figure.start] + spelled + text[figure.end :]
    return text


def _with_subject(match: Match) -> list[str]:
    """A line often leaves its subject to its heading, or to the sentence before it."""
    before = [each.words for each in reversed(match.surroundings[:2])]
    return [
        *(f"{each.strip('#*: ')}:" if _HEADING.fullmatch(each) else each for each in before),
        match.line.wording.words,
    ]


def sentences_of(match: Match) -> list[str]:
    words = match.line.wording.words
    return [words[start:end] for start, end in sentence_spans(words)]


def without_figures(text: str) -> str:
    for figure in reversed(list(figures_in(text))):
        text = f"{text[: figure.start]}X{text[figure.end :]}"
    return text
