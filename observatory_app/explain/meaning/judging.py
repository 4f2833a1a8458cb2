"""Weighs a sentence against its lines by meaning. The rules keep the last word on figures, times and records."""

import itertools
from collections.abc import Callable
from functools import cache

from observatory_app.explain.meaning.limits import (
    holds_always,
    is_of_itself,
    is_of_the_same,
    is_plain,
    names_what_stands_elsewhere,
)
from observatory_app.explain.meaning.model import Model, Weights
from observatory_app.explain.meaning.premises import (
    RELATED,
    Candidate,
    candidates_for,
    covering,
    is_running_evidence,
    premise_of,
    sentences_of,
    without_figures,
)
from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.figures import compare_figures
from observatory_app.explain.sources.comparing.rules import RULES
from observatory_app.explain.sources.comparing.states import done_in
from observatory_app.explain.sources.opinions import Opinion, amended, key_of
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.verdicts import Checker, Judgement, Verdict
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.languages import ENGLISH
from observatory_app.text.sentences import without_list_mark

MOST_SENTENCES = 40
# These are probabilities. The model is nearly always near 0 or 1, so a few percent against a sentence is a real doubt.
_SURE, _LIKELY, _MAYBE, _DOUBT = 0.9, 0.5, 0.2, 0.03
# This much is enough where it only has to confirm what another question has shown.
_SOME = 0.1
_TRIED_ALONE = 3
# A line that the model is unsure of must be this near in meaning to be named as a source.
_NEAR = 0.5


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
            sentence = _Sentence(self._model, prompts, claim, matches, judged, candidates)
            self._read[key] = sentence.opinion() if candidates else None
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


class _Sentence:
    def __init__(
        self,
        model: Model,
        prompts: Prompts,
        claim: Claim,
        matches: list[Match],
        judged: Judgement,
        candidates: list[Candidate],
    ) -> None:
        self._weigh, self._prompts, self._claim, self._judged = cache(model.weigh), prompts, claim, judged
        self._candidates, self._figures = candidates, compare_figures(prompts, claim, matches)
        self._near = [each.match for each in candidates[:_TRIED_ALONE] if each.nearness >= RELATED]
        # The model has not seen a line of the conversation, so it cannot say that such a source is none.
        self._saw_its_lines = all(map(is_running_evidence, judged.matches))

    def opinion(self) -> Opinion | None:
        # 1. Most sentences come from one line, and a short premise is quick.
        nearest, verdict = self._near[0], self._judged.verdict
        is_borne_out = verdict is Verdict.SUPPORTED and self._saw_its_lines
        first = list(self._judged.matches) if is_borne_out else [nearest]
        if self._against(first).follows >= _SURE:
            return self._backed(first)
        # 2. Otherwise it may come from several. Where the rules have found its lines, no other line undoes that.
        lines = first if is_borne_out else covering(self._prompts, self._candidates)
        weights = self._against(lines)
        if weights.follows >= _SURE:
            return self._backed(self._following() or list(self._judged.matches) or [nearest])
        # 3. It may doubt only a plain statement, and not one that a near line bears out.
        is_doubted = weights.contradicts >= _DOUBT and is_plain(self._claim) and self._applies(first[0])
        is_doubted = is_doubted and not any(self._against([each]).follows >= _LIKELY for each in self._near)
        # 4. It differs only if one line says otherwise by itself, and not by a figure.
        with_its_figures = {at for each in self._figures for at in each.agreeing}
        tried = [e for e in (first if is_borne_out else self._near) if e.at in with_its_figures or not with_its_figures]
        if is_doubted and weights.contradicts >= _LIKELY and (line := self._ruling_out(tried)):
            has_rival = any(self._weigh(each, self._claim.text).follows >= _DOUBT for each in self._near_sentences())
            is_elsewhere = names_what_stands_elsewhere(line, self._claim)
            return None if has_rival or is_elsewhere else Opinion.of(Verdict.DIFFERS, [line])
        # 5. What is left is a matter of degree.
        if is_doubted and weights.follows < _MAYBE and self._saw_its_lines and not self._is_doubt_of_figures(lines):
            return None if is_borne_out and weights.contradicts < _LIKELY else Opinion.of(Verdict.UNSOURCED, [])
        follows = max(weights.follows, self._against([nearest]).follows)
        least = _DOUBT if self._candidates[0].nearness >= _NEAR else _MAYBE
        may_follow = verdict is Verdict.UNSOURCED and follows >= least and not self._judged.unsourced
        return Opinion.of(Verdict.PARTIAL, [nearest]) if may_follow else None

    def _against(self, lines: list[Match]) -> Weights:
        return self._weigh(premise_of(lines, self._claim), self._claim.text)

    def _following(self) -> list[Match]:
        return list(itertools.islice((each for each in self._near if self._against([each]).follows >= _LIKELY), 1))

    def _backed(self, lines: list[Match]) -> Opinion | None:
        if self._judged.unsourced:
            return None
        if self._judged.verdict is Verdict.SUPPORTED:
            return Opinion.of(Verdict.SUPPORTED, [])
        # Of two lines that both say it, the one with its words is where it came from.
        if (worded := list(self._judged.matches[:1])) and is_running_evidence(worded[0]):
            lines = worded if self._against(worded).follows >= _LIKELY else lines
        # If another line rules it out, the two are about two things, and the model cannot tell which one is meant.
        own = sentences_of(lines[0]) if len(lines) == 1 else []
        is_divided = len(own) > 1 and any(map(self._cannot_both_hold, own[:_TRIED_ALONE]))
        if is_divided or self._ruling_out([each for each in self._near if each not in lines]):
            return None
        has_its_figures = all(each.agreeing and not each.is_doubtful for each in self._figures)
        # That a thing can be done does not say that it was, and a text does not know what the agent itself thinks.
        is_deed = any(map(done_in, self._claim.clauses)) and lines[0].voice is not Voice.TOOL
        is_whole = has_its_figures and not is_deed and not is_of_itself(self._claim) and self._is_of_the_same(lines[0])
        others = [each for each in self._judged.matches if each.at not in {line.at for line in lines}]
        return Opinion.of(Verdict.SUPPORTED if is_whole else Verdict.PARTIAL, lines + others)

    def _near_sentences(self) -> list[str]:
        return [sentence for each in self._near for sentence in sentences_of(each)[:_TRIED_ALONE]]

    def _ruling_out(self, lines: list[Match]) -> Match | None:
        applying = filter(self._applies, lines)
        return next((each for each in applying if self._cannot_both_hold(premise_of([each], self._claim))), None)

    def _cannot_both_hold(self, premise: str) -> bool:
        """The model sets "We ship to Spain" against "We ship to France". An "also" asks whether both can be true."""
        premise, sentence = without_figures(premise), without_figures(without_list_mark(self._claim.text).strip())
        as_well = f"Also, {sentence[:1].lower()}{sentence[1:]}"
        return (
            self._weigh(premise, sentence).contradicts >= _SURE and self._weigh(premise, as_well).contradicts >= _SOME
        )

    def _applies(self, match: Match) -> bool:
        return holds_always(match, self._claim) and self._is_of_the_same(match)

    def _is_of_the_same(self, match: Match) -> bool:
        return is_of_the_same(match, self._claim, self._prompts.record.turn.question_text[:2_000])

    def _is_doubt_of_figures(self, lines: list[Match]) -> bool:
        """Says whether the doubt is only of figures that the rules have found in the lines."""
        if not self._figures or self._judged.unsourced:
            return False
        premise = without_figures(premise_of(lines, self._claim))
        return self._weigh(premise, without_figures(self._claim.text)).contradicts < _DOUBT
