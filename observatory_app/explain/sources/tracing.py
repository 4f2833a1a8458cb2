"""Traces a text that a model wrote to the lines that it had before it."""

import itertools
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim, selection_claim, sentence_claim
from observatory_app.explain.sources.opinions import kept_checker
from observatory_app.explain.sources.origins import Origins
from observatory_app.explain.sources.passages import passage_of
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import Inputs, Match, Prompts
from observatory_app.explain.sources.sources import Differing, Source, Support
from observatory_app.explain.sources.verdicts import Checker, Judgement, Verdict
from observatory_app.text.figures import figures_in
from observatory_app.text.patterns import Span, is_whole_word
from observatory_app.text.sentences import sentence_spans
from observatory_app.turns.records import Damage, TurnRecord

MOST_SENTENCES, MOST_FIGURES = 300, 600
_LONGEST_WORD = 40


class Handover(NamedTuple):
    """A sentence of a sub-agent's answer."""

    call: int
    agent: str | None
    source: Source


class Tracer:
    def __init__(
        self,
        record: TurnRecord,
        *,
        checker: Checker | None = None,
        reader: Reader | None = None,
        with_trails: bool = True,
    ) -> None:
        """Turns that share a reader are quicker to trace. Without trails, no other turn is read."""
        checker = checker or kept_checker(record.turn)
        self._is_damaged = record.damage in (Damage.OUTLINE, Damage.PROMPTS)
        self.record, self.checker = TurnRecord(record.turn) if self._is_damaged else record, checker
        self.inputs = Inputs(self.record, reader or Reader())
        self.origins, self._with_trails = Origins(checker, self.inputs.reader), with_trails
        self._reply = record.turn.response_text

    @property
    def prompts(self) -> Prompts:
        return self.inputs.of_reply

    @cached_property
    def spans(self) -> list[Span]:
        return list(sentence_spans(self._reply))

    @cached_property
    def traced_spans(self) -> list[Span]:
        return within_limits(self._reply)

    @property
    def is_whole(self) -> bool:
        """Says whether all of the reply was traced, in all of its prompts."""
        return self.spans == self.traced_spans and not (self.spans and self.prompts.is_cut) and not self._is_damaged

    def sentences(self) -> list[Source]:
        return [self.sentence(span) for span in self.traced_spans]

    def sentence(self, span: Span) -> Source:
        if not self._is_from_model(text := self._reply[slice(*span)]):
            return Source(*span, text, Verdict.NONE, is_from_model=False)
        return self.trace(self.prompts, sentence_claim(self._reply, span), span[0])

    def selection(self, start: int, end: int) -> Source:
        """A selection that begins or ends inside a word is looked for with all of that word."""
        first, last = start, end
        while not is_whole_word(self._reply, (first, len(self._reply))) and start - first < _LONGEST_WORD:
            first -= 1
        while not is_whole_word(self._reply, (0, last)) and last - end < _LONGEST_WORD:
            last += 1
        touched = [span for span in self.spans if span[0] < end and start < span[1]] or [(start, end)]
        within = (min(first, touched[0][0]), max(last, touched[-1][1]))
        source, sentence = self.sentence(within), sentence_claim(self._reply, within)
        if (first, last) != within and source.is_from_model and not _differs_in(source, sentence, (first, last)):
            own = self.trace(
                self.prompts, selection_claim(self._reply, (first, last), sentence, first - within[0]), first
            )
            # A model reads whole sentences, and the words of a paraphrase have no line of their own.
            source = source if source.is_by_meaning and source.is_backed and not own.lines else own
        inside = [span for span in source.unsourced if span[0] < end and start < span[1]]
        first, last = min([start, *(span[0] for span in inside)]), max([end, *(span[1] for span in inside)])
        return source._replace(start=first, end=last, text=self._reply[first:last], unsourced=inside)

    def handovers(self) -> list[Handover]:
        """Returns the sentences in which a sub-agent's answer differs from what that agent was given."""
        spans = (
            (at, span) for at in self._sub_agents_calls() for span in within_limits(self.record.calls[at].response)
        )
        found = []
        for _, (at, span) in zip(range(MOST_SENTENCES), spans, strict=False):
            call, prompts = self.record.calls[at], self.inputs.of([at])
            claim = sentence_claim(call.response, span)
            if (judged := self.checker.judge(prompts, claim)).verdict is Verdict.DIFFERS:
                found.append(Handover(at, call.agent, self.source_of(prompts, claim, judged, span[0])))
        return found

    def trace(self, prompts: Prompts, claim: Claim, start: int) -> Source:
        """The claim stands at `start` in its text."""
        return self.source_of(prompts, claim, self.checker.judge(prompts, claim), start)

    def source_of(self, prompts: Prompts, claim: Claim, judged: Judgement, start: int) -> Source:
        def placed(span: Span) -> Span:
            return start + span[0], start + span[1]

        def support(match: Match) -> Support:
            differing = next((each.line for each in judged.differences if each.match.at == match.at), "")
            score = sum(each.weight for each in claim.needed if each in match.held) / sum(
                e.weight for e in claim.needed
            )
            origin = self.origins.of(prompts, match) if self._with_trails else None
            passage = passage_of(match.line, match.held, differing)
            return Support(match.line, passage, prompts.call_of(match.line), round(score, 2), origin)

        return Source(
            *placed((0, len(claim.text))),
            claim.text,
            judged.verdict,
            [support(each) for each in judged.matches],
            [Differing(placed(each.span), claim.text[slice(*each.span)], each.line) for each in judged.differences],
            [placed(each) for each in judged.unsourced if not _is_inside_another(each, judged.unsourced)],
            judged.working,
            judged.is_by_meaning,
        )

    def _sub_agents_calls(self) -> Iterator[int]:
        calls, main = self.record.calls, self.record.main_call
        if len({(call.agent, call.system, id(call.messages[0]) if call.messages else 0) for call in calls}) < 2:
            return
        # A sub-agent without a name shows by its answer, which comes back as a tool's result.
        results = {line.block for line in self.prompts.lines if line.block.role == "tool"}
        answering = {self.inputs.voices.writer_of(block) for block in results}
        own = main.agent if main else calls[0].agent
        yield from (at for at, call in enumerate(calls) if call.agent != own or at in answering)

    def _is_from_model(self, sentence: str) -> bool:
        actions = {*self.record.turn.actions, *self.record.turn.executed_actions} - {"REPLY"}
        return not actions or self._was_written(sentence) or not self._has_written_sentence

    @cached_property
    def _has_written_sentence(self) -> bool:
        return any(self._was_written(self._reply[slice(*span)]) for span in self.traced_spans)

    def _was_written(self, sentence: str) -> bool:
        spellings = {sentence, *(json.dumps(sentence, ensure_ascii=only)[1:-1] for only in (False, True))}
        return any(each in call.response for call in self.record.calls for each in spellings)


def within_limits(text: str, most: int = MOST_SENTENCES) -> list[Span]:
    """Returns its first sentences. Figures are what takes time, so a table ends them early."""
    spans, figures = list[Span](), 0
    for start, end in itertools.islice(sentence_spans(text), most):
        if figures > MOST_FIGURES:
            break
        spans.append((start, end))
        figures += sum(1 for _ in figures_in(text[start:end][:2_000]))
    return spans


def _differs_in(source: Source, sentence: Claim, selected: Span) -> bool:
    """Words are not supported if the line denies their clause, or gives it another figure."""
    clauses = [(source.start + each.start, source.start + each.end) for each in sentence.clauses]
    differing = [span for span in clauses if any(_overlap(span, each.span) for each in source.differences)]
    return any(_overlap(span, selected) for span in differing)


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _is_inside_another(span: Span, spans: Sequence[Span]) -> bool:
    return any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)
