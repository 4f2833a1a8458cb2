"""Tells whether a turn's prompts held a text, whether its reply passed it on, and whether a tool call drew on it."""

import re

from observatory_app.explain.sources.arguments import MOST_VALUES, ArgumentTracer
from observatory_app.explain.sources.deeds import deeds_of
from observatory_app.explain.sources.earlier import earlier_turns, history_scopes
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.queries import Feature, Query, weight_in
from observatory_app.explain.sources.sources import Source, Support
from observatory_app.explain.sources.tracing import Tracer, within_limits
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import ReachedUser, Reading, Turn
from observatory_app.storage.reads import with_prompts
from observatory_app.text.figures import figures_in, forms_held
from observatory_app.text.folding import fold, phrase_pattern
from observatory_app.text.json_parts import spellings, unescaped
from observatory_app.text.quantities import quantities_in
from observatory_app.text.sentences import sentence_spans, without_list_mark
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.repeats import input_texts

_SHORTEST_LINE = 12
_MUCH_THE_SAME = 0.8
# The n of an escaped line break is no letter.
_WORD_BEFORE = re.compile(r"(?<!\\)[0-9a-z]\Z")


class Sought:
    def __init__(self, text: str) -> None:
        self._folded = " ".join(fold(unescaped(text)).split())
        # "Fee: 4" is not in "Fee: 45" or "Fee: 4.50".
        closing = r"(?![0-9a-z]|[.,:][0-9])" if self._folded[-1:].isdigit() else "(?![0-9a-z])"
        closing = closing if re.search("[0-9a-z]$", self._folded) else ""
        spelled = {unescaped(text), *spellings(text)}
        self._phrases = [re.compile(phrase_pattern(each) + closing) for each in spelled if each.strip()]
        self._held: dict[int, bool] = {}
        self._begins_word = bool(re.match("[0-9a-z]", self._folded))
        self._features = frozenset(Query.of(unescaped(text)).features)
        self._least_weight = min(2, sum(each.weight for each in self._features))
        self._statements = [_statement(unescaped(text)[slice(*span)]) for span in sentence_spans(unescaped(text))]
        self._reader = Reader()

    def in_turn(self, record: TurnRecord) -> ReachedUser | None:
        turn = record.turn
        is_held, is_repeated = self._is_held(record), self.is_drawn_on(record)
        is_acted_on = self.is_acted_on(record)
        if not (is_held or is_repeated or is_acted_on):
            return None
        return ReachedUser(
            entity_id=turn.entity_id,
            # A whole turn would keep its prompts in memory.
            turn=Turn(pk=turn.pk, entity_name=turn.entity_name),
            turns=int(is_held),
            repeated=int(is_repeated),
            acted=int(is_acted_on),
            echoed=int(is_repeated and not is_held),
            first_seen=turn.timestamp,
            last_seen=turn.timestamp,
        )

    def _is_held(self, record: TurnRecord) -> bool:
        if record.turn.pk not in self._held:
            texts = input_texts(record.calls) if record.calls else record.provider_texts().values()
            self._held[record.turn.pk] = any(map(self._is_in, texts))
        return self._held[record.turn.pk]

    def _could_be_echoed(self, turn: Turn) -> bool:
        """It is ruled out only if the room and the user have few earlier turns, and none of those held the text."""
        for scope, most in history_scopes(turn):
            keys = list(earlier_turns(turn, scope).values_list("pk", flat=True)[:most])
            if len(keys) == most or any(map(self._held.get, keys)):
                return True
            unread = with_prompts(Turn.objects.filter(pk__in=set(keys) - self._held.keys()))
            if any(self._is_held(read_for_tracing(each)) for each in unread):
                return True
        return False

    def _is_in(self, text: str) -> bool:
        folded = fold(text)
        starts = (found.start() for phrase in self._phrases for found in phrase.finditer(folded))
        return any(not (self._begins_word and _WORD_BEFORE.search(folded, max(at - 2, 0), at)) for at in starts)

    def is_drawn_on(self, record: TurnRecord) -> bool:
        """Tracing is slow, so only sentences that share words with the text are traced, unless a model read them."""
        reply = record.turn.response_text
        spans = within_limits(reply)
        is_read = self._is_held(record) and Reading.objects.filter(turn=record.turn.pk).exists()
        close = [span for span in spans if is_read or self._is_close(reply[slice(*span)])]
        if not close or not self._may_have_got(record, reply):
            return False
        tracer = Tracer(record, reader=self._reader)
        return any(self._passes_on(tracer.sentence(span), record.turn.question_text[:2_000]) for span in close)

    def is_acted_on(self, record: TurnRecord) -> bool:
        values = [value for deed in deeds_of(record) for value in deed.values][:MOST_VALUES]
        close = [each for each in values if weight_in(each.text[:20_000], self._features) or self._has_value(each.text)]
        if not close or not self._may_have_got(record, ""):
            return False
        for argument in filter(None, map(ArgumentTracer(Tracer(record, reader=self._reader)).argument, close)):
            if any(map(self._passes_on, argument.sentences)):
                return True
            is_backed = argument.source.verdict is Verdict.SUPPORTED and not argument.sentences
            if is_backed and any(map(self._leads_here, argument.source.lines)):
                return True
        return False

    def _is_close(self, sentence: str) -> bool:
        has_figure = any(_shares_form(sentence, figures) for _, figures in self._statements if figures)
        return has_figure or weight_in(sentence, self._features) >= (self._least_weight or 1)

    def _has_value(self, value: str) -> bool:
        return len(value) > 1 and fold(value) in self._folded

    def _may_have_got(self, record: TurnRecord, reply: str) -> bool:
        return self._is_held(record) or self._is_in(reply) or self._could_be_echoed(record.turn)

    def _passes_on(self, source: Source, question: str = "") -> bool:
        """Each sentence of the text says its figure. Of one without a figure, the reply must say much the same."""
        if not (source.is_backed and any(map(self._leads_here, source.lines))):
            return False
        if source.verdict is Verdict.COMPUTED:
            return True
        is_paraphrase = source.is_by_meaning and self._leads_here(source.lines[0])
        for features, figures in self._statements:
            held = weight_in(source.text, features) / (sum(each.weight for each in features) or 1)
            is_much_the_same = held > 0 and (source.verdict is Verdict.SUPPORTED or held >= _MUCH_THE_SAME)
            is_much_the_same |= is_paraphrase
            # A figure that the user gave may be about something else altogether.
            is_new = not _shares_form(question, figures)
            if _shares_form(source.text, figures) and (is_new or is_much_the_same) if figures else is_much_the_same:
                return True
        return False

    def _leads_here(self, support: Support) -> bool:
        origin = support.origin
        if origin and origin.change and self._is_in(origin.change.text):
            return False
        trail = [origin.text, *(echo.text for echo in origin.echoes)] if origin else []
        return any(self._is_in(text) or self._holds(text) for text in (support.line.text, *trail))

    def _holds(self, line: str) -> bool:
        """The text may be a passage of several lines."""
        folded = " ".join(fold(unescaped(line)).split())
        return len(folded) >= _SHORTEST_LINE and f" {folded} " in f" {self._folded} "


def _statement(sentence: str) -> tuple[list[Feature], set[str]]:
    """Returns its words, and the forms of its figures. A code only says what it is about, if it has another figure."""
    figures = list(figures_in(without_list_mark(sentence)))
    values = [each for each in figures if each.kind != "code"] or figures
    return Query.of(sentence).features, {
        form for each in values for form in forms_held(sentence[each.start : each.end + 2]) | set(each.forms)
    }


def _shares_form(text: str, forms: set[str]) -> bool:
    return any(not forms.isdisjoint(each.figure.forms) for each in quantities_in(without_list_mark(text)))
