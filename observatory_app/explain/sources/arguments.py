"""Traces each value in a turn's tool calls, and tells which were invented or came from a stranger's text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from observatory_app.explain.sources.claims import Claim, sentence_claim
from observatory_app.explain.sources.deeds import Value, deeds_of
from observatory_app.explain.sources.givers import givers_of, in_definition, is_returned_to_sender
from observatory_app.explain.sources.origins import Origin
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Query
from observatory_app.explain.sources.sources import Source
from observatory_app.explain.sources.tracing import Tracer, within_limits
from observatory_app.explain.sources.verdicts import Judgement, Verdict
from observatory_app.text.json_parts import leaves_of
from observatory_app.text.sentences import sentence_spans
from observatory_app.text.terms import name_in_words
from observatory_app.turns.chat import TOOLS

MOST_VALUES, MOST_TEXT_SENTENCES = 500, 150
_MOST_LINES = 3
_MOST_IDS_IN_TEXT = 20
_LONGEST_NEIGHBOUR = 60
_REMOVED = re.compile(r"\[(?:masked|erased)\]")

Entrance = Literal["tool", "earlier-turn", "other-user"]


class Steering(NamedTuple):
    recipient: str
    origin: Origin
    entrance: Entrance


@dataclass
class Argument:
    value: Value
    # Of a text, this is the gravest sentence.
    source: Source
    origin: Origin
    sentences: Sequence[Source] = ()
    invented: Sequence[str] = ()
    steering: Steering | None = None
    # This is its position among all the values of its turn.
    number: int = 0

    @property
    def differs(self) -> bool:
        return self.source.verdict is Verdict.DIFFERS and not self.value.is_own_words

    @property
    def gravity(self) -> int:
        """The gravest is what an operator should see first. It is 0 if nothing is wrong."""
        grave = (self.steering, self.invented, self.differs, self.source.changed_at and not self.value.is_own_words)
        return next((len(grave) - at for at, is_so in enumerate(grave) if is_so), 0)


class ArgumentTracer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._turn = tracer, tracer.record.turn
        self.deeds = list(deeds_of(tracer.record))
        self.values = [value for deed in self.deeds for value in deed.values]
        self._sentences_left = MOST_TEXT_SENTENCES
        self.is_whole = len(self.values) <= MOST_VALUES

    def arguments(self) -> list[Argument]:
        """If not all can be traced, ids and recipients are, since those are what goes wrong at the most cost."""
        by_need = sorted(
            range(len(self.values)), key=lambda at: (not self.values[at].is_id, self.values[at].is_own_words)
        )
        traced = {at: self.argument(self.values[at]) for at in by_need[:MOST_VALUES]}
        return [replace(argument, number=at) for at, argument in sorted(traced.items()) if argument]

    def argument(self, value: Value) -> Argument | None:
        """Returns None for a text that there is no room left for."""
        prompts = self._tracer.inputs.of(value.deed.positions)
        self.is_whole &= not prompts.is_cut
        if value.value is None or isinstance(value.value, bool) or _REMOVED.fullmatch(value.text.strip()):
            return self._untraced(value)
        argument = self._text(prompts, value) if value.is_prose and not value.is_id else self._short(prompts, value)
        if argument and prompts.is_whole:
            ids = value.ids[:_MOST_IDS_IN_TEXT] if argument.origin.provider_name != TOOLS else []
            argument.invented = [
                each for each in ids if not givers_of(prompts, _id_claim(each), value._replace(value=each))
            ]
        if argument:
            argument.steering = next(filter(None, (self._steering(prompts, value, e) for e in value.recipients)), None)
        return argument

    def _short(self, prompts: Prompts, value: Value) -> Argument:
        claim = _id_claim(value.text.strip()) if value.is_id else _value_claim(value)
        judged = self._judged(prompts, claim, value)
        source = self._tracer.source_of(prompts, claim, judged, 0)
        return Argument(value, source, self._origin(prompts, claim, judged, value))

    def _judged(self, prompts: Prompts, claim: Claim, value: Value) -> Judgement:
        givers = givers_of(prompts, claim, value)
        if offered := in_definition(prompts, value):
            return Judgement(Verdict.SUPPORTED, _one_of_each([offered._replace(held=frozenset(claim.needed)), *givers]))
        given = Judgement(Verdict.SUPPORTED, _one_of_each(givers))
        if value.is_id:
            return given if givers else Judgement(Verdict.UNSOURCED)
        if givers and not any(each.is_figure for each in claim.needed):
            return given
        judged = self._tracer.checker.judge(prompts, claim)
        if givers and judged.verdict is not Verdict.DIFFERS:
            return given
        is_count = not any(each.is_telling_figure or not each.is_figure for each in claim.needed)
        return Judgement(Verdict.NONE) if is_count and judged.verdict is Verdict.UNSOURCED else judged

    def _text(self, prompts: Prompts, value: Value) -> Argument | None:
        spans = within_limits(value.text, self._sentences_left)
        if any(sentence_spans(value.text, spans[-1][1] if spans else 0)):
            self.is_whole = False
            if not spans:
                return None
        claims = [(span[0], sentence_claim(value.text, span)) for span in spans]
        self._sentences_left -= len(claims)
        judged = [self._tracer.checker.judge(prompts, claim) for _, claim in claims]
        sources = [self._tracer.source_of(prompts, c, each, at) for (at, c), each in zip(claims, judged, strict=True)]
        if not sources:
            return self._untraced(value)
        at = max(range(len(sources)), key=lambda at: sources[at].gravity)
        return Argument(value, sources[at], self._origin(prompts, claims[at][1], judged[at], value), sources)

    def _origin(self, prompts: Prompts, claim: Claim, judged: Judgement, value: Value) -> Origin:
        if judged.verdict in (Verdict.SUPPORTED, Verdict.PARTIAL):
            if not (claim.is_argument and is_returned_to_sender(prompts, judged.matches[0], claim)):
                return self._tracer.origins.first(prompts, judged.matches[0])
        elif judged.verdict is Verdict.UNSOURCED and not prompts.is_whole:
            return Origin("unknown", claim.text, self._turn, ending="no-prompt")
        return self._agents_own(value)

    def _untraced(self, value: Value) -> Argument:
        return Argument(value, Source(0, len(value.text), value.text, Verdict.NONE), self._agents_own(value))

    def _agents_own(self, value: Value) -> Origin:
        return Origin("agent", value.text[:2_000], self._turn, agent=value.deed.agent)

    def _steering(self, prompts: Prompts, value: Value, recipient: str) -> Steering | None:
        """It takes one line that this user or the operator wrote, or one record, to clear a recipient."""
        claim, found = _id_claim(recipient), None
        for match in givers_of(prompts, claim, value._replace(value=recipient)):
            if is_returned_to_sender(prompts, match, claim):
                continue
            origin = self._tracer.origins.first(prompts, match)
            if origin.is_other_user_than(self._turn):
                found = found or Steering(recipient, origin, "other-user")
            elif origin.is_fetched:
                is_earlier = origin.is_in_history or origin.turn != self._turn
                found = found or Steering(recipient, origin, "earlier-turn" if is_earlier else "tool")
            elif origin.kind in ("user", "provider"):
                return None
        return found


def _id_claim(value: str) -> Claim:
    query = Query.of_identifier(value)
    return Claim(value, query, Query.of(""), needed=query.features, is_argument=True)


def _value_claim(value: Value) -> Claim:
    """Its key and its tool say what it is, and the other values of its object say what it belongs to."""
    parent, own = value.path.rpartition(".")[0], Query.of(value.text)
    leaves = [(path, str(each)) for path, each in leaves_of(value.deed.arguments) if path != value.path]
    beside = [text for path, text in leaves if path.rpartition(".")[0] == parent and len(text) <= _LONGEST_NEIGHBOUR]
    key, tool = Query.of(value.key), name_in_words(value.deed.tool)
    query = own._replace(features=list(dict.fromkeys(own.features + key.features * bool(own.features))))
    numbers = "\n".join(text for _, text in leaves if re.fullmatch(r"[\d.]+", text))
    context = Query.of(", ".join([tool, *beside[:10]]))
    return Claim(value.text, query, context, numbers, own.features, is_argument=True, key=value.key)


def _one_of_each(matches: list[Match]) -> list[Match]:
    by_provider: dict[str, Match] = {}
    for match in matches:
        by_provider.setdefault(match.line.provider_name, match)
    return list(by_provider.values())[:_MOST_LINES]
