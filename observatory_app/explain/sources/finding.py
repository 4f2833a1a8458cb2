"""Finds the lines that a claim may have come from. Rare words, figures and whole phrases count most."""

import heapq
import math
from collections import defaultdict

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.lines import Line
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature, Query
from observatory_app.text.terms import name_in_words, terms_in
from observatory_app.turns.chat import TOOL_PREFIX

Weights = dict[Feature, float]

_CANDIDATES = 40
# What stands around a claim only decides between lines that hold as much of the claim itself.
_CONTEXT_WEIGHT = 0.25
# A shared pair or triple of words counts half as much as a word, since its words have counted already.
_PHRASE_WEIGHT = 0.5
# A line often leaves its subject to the heading or the sentences beside it.
_NEIGHBOURS = 3
_USUAL_WORDS = 30


def find_lines(prompts: Prompts, claim: Claim) -> list[Match]:
    """Returns them best first. That a line is here says nothing yet of whether it agrees."""
    lines, found, around = prompts.index.lines, _held(prompts, claim.query), _held(prompts, claim.context)
    _add_tool_names(prompts, claim, found)
    # A value may be all that its key and its neighbours have in common with the line that asked for another.
    found.update({at: {} for at in around.keys() - found.keys() if claim.is_argument})
    rough = {at: sum(held.values()) + _CONTEXT_WEIGHT * _nearby(lines, at, around) for at, held in found.items()}
    best = heapq.nlargest(_CANDIDATES, sorted(rough), key=rough.__getitem__)
    # Many lines may share more words than the first few that hold a figure.
    first_holders = (at for each in claim.needed if each.is_telling_figure for at in prompts.holders(each)[:5])
    ranks = {at: rough[at] for at in (*best, *first_holders)}
    _add_phrases(prompts, claim.query, ranks, _PHRASE_WEIGHT)
    _add_phrases(prompts, claim.context, ranks, _PHRASE_WEIGHT * _CONTEXT_WEIGHT)
    matches = (
        prompts.match_at(at, frozenset(found[at]), rank / _length_penalty(lines[at])) for at, rank in ranks.items()
    )
    return sorted(matches, key=lambda match: (-match.rank, match.at))


def tool_stems(line: Line) -> set[str]:
    name = line.provider_name
    return set(terms_in(name_in_words(name.removeprefix(TOOL_PREFIX)))) if name.startswith(TOOL_PREFIX) else set()


def _held(prompts: Prompts, query: Query) -> dict[int, Weights]:
    found: dict[int, Weights] = defaultdict(dict)
    for feature in query.features:
        holders = prompts.holders(feature)
        weight = feature.weight * prompts.index.rarity(len(holders))
        for at in holders:
            found[at][feature] = weight
    return found


def _add_tool_names(prompts: Prompts, claim: Claim, found: dict[int, Weights]) -> None:
    """The result of `book_flight` is about a booked flight, though it may hold neither word."""
    words = {each.forms[0]: each for each in claim.query.features if not each.is_figure}
    for name, firsts in prompts.results.items():
        if shared := [words[stem] for stem in tool_stems(prompts.index.lines[firsts[0]]) if stem in words]:
            for at in {*firsts, *(at for at in found if prompts.index.lines[at].provider_name == name)}:
                found[at] = {each: prompts.index.rarity(len(prompts.holders(each)) + 1) for each in shared} | found[at]


def _nearby(lines: list[Line], at: int, around: dict[int, Weights]) -> float:
    weights = Weights()
    for other in range(at - _NEIGHBOURS, at + _NEIGHBOURS + 1) if around else ():
        # The records of a list are each about a thing of their own.
        if other in around and lines[other].block is lines[at].block and not lines[other].wording.fields:
            weights |= {feature: weight / 2 for feature, weight in around[other].items()}
    return sum((weights | around.get(at, {})).values())


def _add_phrases(prompts: Prompts, query: Query, ranks: dict[int, float], weight: float) -> None:
    texts = [(at, prompts.index.lines[at].wording.terms) for at in ranks]
    for phrase in query.phrases():
        holders = [at for at, text in texts if phrase in text]
        for at in holders:
            ranks[at] += weight * prompts.index.rarity(len(holders))


def _length_penalty(line: Line) -> float:
    """A long line holds more by chance."""
    return 1 + 0.1 * math.log1p(line.wording.terms.count(" ") / _USUAL_WORDS)
