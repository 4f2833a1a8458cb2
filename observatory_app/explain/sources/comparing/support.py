"""Chooses the lines that say what a claim says, with the evidence first, and tells how much of it they hold."""

import re
from collections.abc import Iterable
from functools import cached_property

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.failures import failure_in
from observatory_app.explain.sources.comparing.figures import Compared
from observatory_app.explain.sources.comparing.opposites import is_doubtful
from observatory_app.explain.sources.comparing.statements import is_stated
from observatory_app.explain.sources.comparing.states import done_in
from observatory_app.explain.sources.comparing.subjects import clauses_in, is_about, share, stems_around
from observatory_app.explain.sources.finding import tool_stems
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.languages import CHINESE
from observatory_app.text.terms import terms_in

_MOST_LINES = 4
_SURROUNDED = 8
# Replies that people judged to be fully backed by a text keep about this share of its words.
_ENOUGH = 0.75
_MOST_CLAUSES = 20
# With so many words in one line, it takes this share for an unrelated text to seldom do as well.
_SOME = ((4, 0.2), (3, 0.3), (2, 0.45))
# Better evidence goes first if it holds this much of what the best line holds.
_NEARLY = 0.5
_FEW_WORDS = 4
_OF_ITSELF = re.compile(r"\b(?:I|i|[Mm]y)\b(?!\.)")
_OF_USER = re.compile(r"\byour?\b", re.IGNORECASE)
_OF_AGENT = re.compile(r"\b(?:I|my|we|our|you|your|agent|assistant)\b", re.IGNORECASE)


class Backing:
    def __init__(self, prompts: Prompts, claim: Claim, matches: list[Match], figures: list[Compared]) -> None:
        self._prompts, self._claim, self._needed = prompts, claim, frozenset(claim.needed)
        self._figures = [
            (_features_of(claim, each), each.agreeing, each.disagreeing)
            for each in figures
            if each.is_compared or each.agreeing
        ]
        self._asked = set(terms_in(prompts.record.turn.question_text[:2_000]))
        # Reading a line's surroundings takes time, and would not lift a poor one to the top.
        self._least_rank = min((each.rank for each in matches[:_SURROUNDED]), default=0)
        stating = (each._replace(held=self._stated(each)) for each in matches if each.voice is not Voice.CALL)
        self.matches = self._chosen([each for each in stating if each.held & self._needed])
        self._has_measure = any(each.is_measure and each.agreeing for each in figures)
        self.held = frozenset(feature for each in self.matches for feature in each.held)

    @property
    def is_some(self) -> bool:
        """A question shares its words with the answer, without being where the answer came from."""
        if any(each.is_telling_figure and not self._claim.is_year_of_date(each) for each in self.held & self._needed):
            return True
        if self._has_measure and self.matches:
            return True
        told = (each.held for each in self.matches if not self._prompts.voices.is_question(each.line))
        held = max(told, key=_weight, default=frozenset()) if self._claim.is_statement else frozenset()
        least = next((share for words, share in _SOME if _weight(held) >= words), 1)
        return self.share_of(held) >= least

    @property
    def is_whole(self) -> bool:
        missing = self._needed - self.held
        if (
            self.share_of(self.held) < _ENOUGH
            or self._is_personal
            or any(each.is_figure or each in self._names for each in missing)
        ):
            return False
        if not self._claim.is_statement:
            return True
        best = self.matches[0]
        has_statements = all(map(self._is_stated, self._claim.clauses[:_MOST_CLAUSES]))
        return has_statements and not is_doubtful(self._claim, best) and self._is_understood(best)

    def share_of(self, held: Iterable[Feature]) -> float:
        """A reply takes words from its question whatever its source is, so those that are missing count half."""
        found = self._needed.intersection(held)
        missing = sum(each.weight / (2 if each.forms[0] in self._asked else 1) for each in self._needed - found)
        return _weight(found) / (_weight(found) + missing) if found else 0

    def _stated(self, match: Match) -> frozenset[Feature]:
        """Returns what the line does not merely have the words or digits of."""
        held = set(match.held)
        if match.rank >= self._least_rank:
            around = stems_around(match, self._claim)
            held |= {
                each for each in self._claim.query.features if held and not each.is_figure and each.forms[0] in around
            }
        for features, agreeing, disagreeing in self._figures:
            if match.at in agreeing:
                held |= features
            elif match.at in disagreeing or not any(each.is_telling_figure for each in features):
                held -= features
        if not self._claim.is_statement:
            return frozenset(held)
        # Another ticket's record does not say who has this one.
        fields = clauses_in(match, self._claim) if match.line.wording.fields else []
        if fields and is_about(self._claim.codes, match, fields[0], self._claim) is False:
            return frozenset()
        if match.line.text.endswith(("?", "？")) and all(each.is_supposed for each in clauses_in(match, self._claim)):
            return frozenset(each for each in held if each.is_telling_figure)
        return frozenset(each for each in held if each.forms[0] not in self._undone(match))

    def _undone(self, match: Match) -> set[str]:
        """A wish to book, a rule on booking and a booking that failed do not say "booked"."""
        undone = {stem for stem, plain in self._done.items() if plain not in match.line.wording.folded}
        if not (named := tool_stems(match.line) & self._claim.stems) or not self._done:
            return undone
        return undone | named if failure_in(self._prompts, match, self._claim) else undone - named

    @property
    def _is_personal(self) -> bool:
        """Says whether it tells of the agent, or of this user, what its lines tell of someone else."""
        text, best = self._claim.text, self.matches[0]
        if not self._claim.is_statement:
            return False
        if _OF_USER.search(text):
            return best.voice is Voice.OTHER and bool(_OF_ITSELF.search(best.line.text))
        telling = (each for each in self.matches if each.voice is not Voice.USER)
        is_of_agent = any(
            each.voice in (Voice.TOOL, Voice.AGENT) or _OF_AGENT.search(each.line.text) for each in telling
        )
        return bool(_OF_ITSELF.search(text)) and not is_of_agent

    @cached_property
    def _done(self) -> dict[str, str]:
        return {word.stem: word.plain for clause in self._claim.clauses for word in done_in(clause)}

    @cached_property
    def _names(self) -> set[Feature]:
        """These are its capitalised words, unless all of them are, as in a title."""
        text, words = self._claim.text, [word for clause in self._claim.clauses for word in clause.words][1:]
        stems = {word.stem for word in words if text[word.start].isupper()}
        return {each for each in self._needed if each.forms[0] in stems}

    def _chosen(self, matches: list[Match]) -> list[Match]:
        if not matches:
            return []
        chosen = [self._leading(matches)]
        covered = set(chosen[0].held)
        while len(chosen) < _MOST_LINES:
            adding = [each._replace(held=new) for each in matches if (new := self._added(each, covered))]
            if not adding:
                break
            chosen.append(self._leading(adding))
            covered |= chosen[-1].held
        # Another provider that says as much is worth knowing of, since mending one would not be enough.
        for match in matches:
            is_new = all(match.line.provider_name != each.line.provider_name for each in chosen)
            if is_new and match.held >= chosen[0].held and len(chosen) < _MOST_LINES:
                chosen.append(match)
        return chosen

    def _added(self, match: Match, covered: set[Feature]) -> frozenset[Feature]:
        """Words that are gathered from all over would back anything. A line adds those of a clause that it says."""
        new = (match.held & self._needed) - covered
        if not new:
            return new
        held = {each.forms[0] for each in match.held}
        said = [
            each.stems for each in self._claim.clauses if len(each.stems) > 1 and share(each.stems, held) >= _ENOUGH
        ]
        return frozenset(
            each for each in new if each.is_figure or each in self._names or any(each.forms[0] in s for s in said)
        )

    def _leading(self, matches: list[Match]) -> Match:
        """An echo has the reply's very words, and would always beat the line that those came from."""
        # That something was done is for the tool that did it to say.
        doers = [each for each in matches if each.voice is Voice.TOOL and tool_stems(each.line) & self._done.keys()]
        matches = [each for each in doers if any(feature.forms[0] in self._done for feature in each.held)] or matches
        figures = max(({f for f in each.held & self._needed if f.is_figure} for each in matches), key=_weight)
        best = next(each for each in matches if each.held >= figures)
        for match in sorted(matches, key=lambda each: each.voice):
            if match.voice >= best.voice:
                break
            held, most = _weight(match.held & self._needed), _weight(best.held & self._needed)
            # Half of a short sentence is a word or two, which any prompt has by chance.
            is_nearly = held > _NEARLY * most if most <= _FEW_WORDS and not figures else held >= _NEARLY * most
            brought_figure = best.voice >= Voice.USER and match.voice is Voice.TOOL and _weight(figures) > 1
            if match.held >= figures and (is_nearly or brought_figure):
                best = match
                break
        # Of several tools that returned the same code, the first brought it in.
        if best.voice is Voice.TOOL and self._claim.is_code:
            return min((each for each in matches if each.voice is Voice.TOOL), key=lambda each: each.at)
        return best

    def _is_stated(self, own: Clause) -> bool:
        """A name or a place that the user gave needs no other line."""
        given = {
            each.forms[0] for match in self.matches if match.voice is Voice.USER for each in match.held & self._names
        }
        stems = own.stems & {each.forms[0] for each in self._needed} - given
        backed = {each.forms[0] for each in self.held}
        # If the same text speaks of the clause's subject elsewhere, this line is about another.
        subject = next((word.stem for word in own.words if word.stem in stems), "")
        holders = (
            (self._prompts.index.lines[at] for at in self._prompts.holders(Feature((subject,), 1))) if subject else ()
        )
        if stems & backed and any(line.block is self.matches[0].line.block for line in holders):
            backed.add(subject)
        return not (stems & backed or done_in(own)) or is_stated(own, stems, self._claim, self.matches, backed)

    def _is_understood(self, best: Match) -> bool:
        """In a language that the rules do not know, any word may be a negation."""
        claim, wording = self._claim, best.line.wording
        if claim.language or (wording.language and wording.language is not CHINESE):
            return True
        words = [each for each in claim.query.features if not each.is_figure]
        is_label = claim.text.isascii() and len(words) <= _FEW_WORDS
        adds_nothing = any(each.stems <= claim.stems for each in clauses_in(best, claim) if each.stems & claim.stems)
        return not words or (is_label and (bool(wording.fields) or claim.has_label or adds_nothing))


def _weight(features: Iterable[Feature]) -> float:
    return sum(each.weight for each in features)


def _features_of(claim: Claim, figure: Compared) -> set[Feature]:
    """A figure's unit is a part of it, and may be another in the line."""
    quantity = figure.quantity
    words = {term.lstrip("#") for term in terms_in(claim.text[quantity.start : quantity.end])}
    return {
        each
        for each in claim.query.features
        if each.forms == quantity.figure.forms or (not each.is_figure and each.forms[0] in words)
    }
