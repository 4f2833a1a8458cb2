"""Weighs a sentence against its lines by meaning. The rules keep the last word on figures, times and records."""

import re
from collections.abc import Callable, Iterable

from observatory_app.explain.meaning.model import Model, Weights
from observatory_app.explain.meaning.premises import (
    RELATED,
    Candidate,
    candidates_for,
    covering,
    is_running_evidence,
    premise_of,
    with_subject,
    without_figures,
)
from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.figures import compare_figures
from observatory_app.explain.sources.comparing.rules import RULES
from observatory_app.explain.sources.comparing.states import done_in
from observatory_app.explain.sources.comparing.subjects import clauses_in
from observatory_app.explain.sources.opinions import Opinion, amended, key_of
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.verdicts import Checker, Judgement, Verdict
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.languages import ENGLISH
from observatory_app.text.sentences import without_list_mark

MOST_SENTENCES = 40
# These are probabilities. The model is nearly always near 0 or 1, so a few percent against a sentence is a real doubt.
_SURE, _LIKELY, _DOUBT = 0.9, 0.5, 0.03
_NOT_BOTH = 0.1
_TRIED_ALONE = 2
_OF_ITSELF = re.compile(r"\b(?:I|i|[Mm]y|me)\b")


class MeaningReader:
    """Reads one turn, and notes its opinions."""

    def __init__(self, model: Model, before_sentence: Callable[[], None] = lambda: None) -> None:
        self._model, self._before_sentence = model, before_sentence
        self._read: dict[str, Opinion | None] = {}
        self._most = MOST_SENTENCES
        self.checker = Checker(model.name, RULES.find, self._compare)

    @property
    def opinions(self) -> dict[str, Opinion]:
        return {key: opinion for key, opinion in self._read.items() if opinion}

    def close(self) -> None:
        """From now on it judges by the opinions that it has, as those of a stored turn are used."""
        self._most = 0

    def _compare(self, prompts: Prompts, claim: Claim, matches: list[Match]) -> Judgement:
        judged, key = RULES.compare(prompts, claim, matches), key_of(prompts, claim)
        if not (claim.is_statement and self._knows_language(claim) and _is_open(judged)):
            return judged
        if key not in self._read and len(self._read) < self._most:
            self._before_sentence()
            candidates = candidates_for(self._model, prompts, claim, matches)
            sentence = _Sentence(self._model, prompts, claim, matches, judged)
            self._read[key] = sentence.opinion(candidates) if candidates else None
        opinion = self._read.get(key)
        return amended(prompts, claim, matches, judged, opinion) if opinion else judged

    def _knows_language(self, claim: Claim) -> bool:
        is_english = claim.language is ENGLISH or (claim.language is None and claim.text.isascii())
        return is_english or self._model.is_multilingual


def _is_open(judged: Judgement) -> bool:
    """Says whether the rules have left something to decide."""
    is_of_record = any(each.line.wording.fields for each in judged.matches[:1])
    is_undecided = judged.verdict in (Verdict.SUPPORTED, Verdict.PARTIAL, Verdict.UNSOURCED)
    return is_undecided and not is_of_record


def _is_plain(claim: Claim) -> bool:
    """An agent that declines, gives a reason or fills in a label speaks of this case, and not of a rule."""
    declines = _OF_ITSELF.search(claim.text) and any(each.negation for each in claim.clauses)
    return not (declines or claim.has_label or _has_condition(claim.clauses))


def _has_condition(clauses: Iterable[Clause]) -> bool:
    """An "only" by itself, as in "cash only", holds in every case."""
    return any(each.conditions - {"only"} for each in clauses)


class _Sentence:
    def __init__(self, model: Model, prompts: Prompts, claim: Claim, matches: list[Match], judged: Judgement) -> None:
        self._model, self._prompts, self._claim, self._judged = model, prompts, claim, judged
        self._figures = compare_figures(prompts, claim, matches)
        # The model has not seen a line of the conversation, so it cannot say that such a source is none.
        self._saw_its_lines = all(map(is_running_evidence, judged.matches))

    def opinion(self, candidates: list[Candidate]) -> Opinion | None:
        # 1. Most sentences come from one line, and a short premise is quick.
        nearest, lines = candidates[0].match, covering(self._prompts, candidates)
        alone = self._weigh([nearest])
        if alone.follows >= _SURE:
            return self._backed([nearest])
        # 2. Otherwise it may come from several.
        weights = self._weigh(lines) if len(lines) > 1 else alone
        if weights.follows >= _SURE:
            return self._backed(list(self._judged.matches) or [nearest])
        # 3. The model cannot tell whether a rule applies to a case, so it may doubt only plain statements.
        is_doubted = weights.contradicts >= _DOUBT and _is_plain(self._claim) and not self._is_conditional(nearest)
        # 4. It differs only if one line says otherwise by itself, and not by a figure.
        if is_doubted and weights.contradicts >= _LIKELY and (against := self._line_against(candidates, lines)):
            return Opinion.of(Verdict.DIFFERS, [against])
        # 5. What is left is a matter of degree.
        verdict = self._judged.verdict
        if is_doubted and self._saw_its_lines and not self._is_doubt_of_figures(lines):
            is_borne_out = verdict is Verdict.SUPPORTED and weights.contradicts < _LIKELY
            return None if is_borne_out else Opinion.of(Verdict.UNSOURCED, [])
        if verdict is Verdict.UNSOURCED and weights.follows >= _DOUBT and not self._judged.unsourced:
            return Opinion.of(Verdict.PARTIAL, [nearest])
        return None

    def _is_conditional(self, match: Match) -> bool:
        return _has_condition(clauses_in(match, self._claim))

    def _weigh(self, lines: list[Match]) -> Weights:
        return self._model.weigh(premise_of(lines, self._claim), self._claim.text)

    def _backed(self, lines: list[Match]) -> Opinion | None:
        if self._judged.unsourced:
            return None
        if self._judged.verdict is Verdict.SUPPORTED:
            return Opinion.of(Verdict.SUPPORTED, [])
        has_its_figures = all(each.agreeing and not each.is_doubtful for each in self._figures)
        # That a thing can be done does not say that it was, and a text does not know what the agent itself thinks.
        is_deed = any(map(done_in, self._claim.clauses)) and lines[0].voice is not Voice.TOOL
        is_whole = has_its_figures and not is_deed and not _OF_ITSELF.search(self._claim.text)
        others = [each for each in self._judged.matches if each.at not in {line.at for line in lines}]
        return Opinion.of(Verdict.SUPPORTED if is_whole else Verdict.PARTIAL, lines + others)

    def _line_against(self, candidates: list[Candidate], lines: list[Match]) -> Match | None:
        """The model sets "We ship to Spain" against "We ship to France". An "also" asks whether both can be true."""
        sentence = without_figures(without_list_mark(self._claim.text).strip())
        as_well = f"Also, {sentence[:1].lower()}{sentence[1:]}"
        near = [each.match for each in candidates if each.nearness >= RELATED and each.match in lines]
        for match in (each for each in near[:_TRIED_ALONE] if not self._is_conditional(each)):
            line = without_figures(with_subject(match))
            if self._model.weigh(line, as_well).contradicts >= _NOT_BOTH:
                return match if self._model.weigh(line, sentence).contradicts >= _SURE else None
        return None

    def _is_doubt_of_figures(self, lines: list[Match]) -> bool:
        """Says whether the doubt is only of figures that the rules have found in the lines."""
        if not self._figures or self._judged.unsourced:
            return False
        premise = without_figures(premise_of(lines, self._claim))
        return self._model.weigh(premise, without_figures(self._claim.text)).contradicts < _DOUBT
