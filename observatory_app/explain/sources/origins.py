"""Follows a line that repeats something back to who first said it: through this turn's calls, and earlier turns."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from observatory_app.explain.sources.claims import Claim, sentence_claim
from observatory_app.explain.sources.earlier import EarlierTurns, Said, Speaker, holds, probes_of
from observatory_app.explain.sources.lines import Line
from observatory_app.explain.sources.passages import best_sentence, is_in_document, is_running_text, passage_of
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import Inputs, Match, Prompts, read_for_tracing
from observatory_app.explain.sources.queries import WHOLE, Feature, Query, weight_in
from observatory_app.explain.sources.verdicts import Checker, Judgement, Verdict
from observatory_app.explain.sources.voices import Voice, is_history
from observatory_app.models import Turn
from observatory_app.storage.reads import with_prompts
from observatory_app.text.folding import fold_loosely
from observatory_app.text.sentences import sentence_spans
from observatory_app.turns.chat import question_position

Kind = Literal["provider", "user", "agent", "unknown"]

# Past this many echoes, the trail skips to the first time that the same words were said.
_ECHOES_BEFORE_SKIP = 3
_MOST_ECHOES = 12
_MOST_TURNS_READ = 40
_SPEAKERS: dict[Voice, Speaker] = {Voice.USER: "user", Voice.AGENT: "agent"}


class Echo(NamedTuple):
    turn: Turn
    text: str
    # These are set if a call passed it on within its turn, and not a reply.
    call: int | None = None
    agent: str | None = None


class Change(NamedTuple):
    """What an agent was given, where it first said otherwise."""

    provider_name: str
    text: str
    # Each has the agent's words and the line's.
    differences: list[tuple[str, str]]


@dataclass(frozen=True)
class Origin:
    kind: Kind
    text: str
    turn: Turn | None = None
    provider_name: str | None = None
    # These are the agent's replies and calls that passed it on, latest first.
    echoes: tuple[Echo, ...] = ()
    # For an unknown origin, this says why the trail ends.
    ending: Literal["", "not-kept", "no-prompt", "too-long"] = ""
    # This is the named agent that first said it.
    agent: str | None = None
    change: Change | None = None
    # This is the name of a speaker other than the turn's user, where only the prompt shows that.
    other_speaker: str = ""
    # This is set for running text that a tool fetched or that a document holds.
    is_fetched: bool = False
    # This is set for a tool's result that a chat's history holds from an earlier turn.
    is_in_history: bool = False

    @property
    def speaker(self) -> str:
        return self.other_speaker or (self.turn.entity_name if self.turn else "")

    def is_other_user_than(self, turn: Turn) -> bool:
        speaker = self.turn.entity_id if self.turn and self.kind == "user" else None
        return bool(self.other_speaker) or (speaker is not None and turn.entity_id not in (None, speaker))


class Origins:
    def __init__(self, checker: Checker, reader: Reader) -> None:
        self._checker, self._reader = checker, reader
        self._inputs: dict[int, Inputs | None] = {}
        self._earlier: dict[int, EarlierTurns] = {}

    def of(self, prompts: Prompts, match: Match, depth: int = 0) -> Origin | None:
        """Returns None if the line is itself where the words came in."""
        line, turn = match.line, prompts.record.turn
        if prompts.voices.is_question(line):
            return Origin("user", best_sentence(turn.question_text or line.text, match.held), turn)
        sentence = best_sentence(line.wording.words, match.held)
        if (writer := prompts.voices.writer_of(line.block)) is not None:
            return self._from_call(prompts.inputs, writer, _around(line, sentence), sentence, match.held, depth)
        # A line with a label may be a message, although neither its provider nor its speaker is known as such.
        may_be_message = match.voice is Voice.TEXT and line.wording.label and not line.block.in_system
        if match.voice <= Voice.TEXT and not may_be_message:
            return None
        found = self._earlier.setdefault(turn.pk, EarlierTurns(turn)).find(sentence, _SPEAKERS.get(match.voice))
        if not found:
            return self._without_turn(prompts, match, sentence, depth)
        said = found[0] if depth < _ECHOES_BEFORE_SKIP else found[-1]
        # A line of knowledge that the agent once quoted is still the source, and not an echo of that reply.
        if not prompts.voices.is_conversation(line.block) and self._had_line(said.turn, line):
            return None
        return self._from_turn(said, sentence, match.held, depth)

    def first(self, prompts: Prompts, match: Match, depth: int = 0) -> Origin:
        """Is like `of`, but names the line's provider if the words came in there."""
        if origin := self.of(prompts, match, depth):
            return origin
        line, block = match.line, match.line.block
        is_outside = match.voice is Voice.TOOL or is_in_document(line)
        messages = prompts.record.calls[block.call].messages if block.call is not None else []
        return Origin(
            "provider",
            passage_of(line, match.held).text,
            prompts.record.turn,
            block.provider_name,
            is_fetched=is_outside and is_running_text(line, match.held),
            is_in_history=0 <= block.message < question_position(messages),
        )

    def _from_turn(self, said: Said, sentence: str, features: frozenset[Feature], depth: int) -> Origin:
        text = _sentence_in(said.text, sentence) or best_sentence(said.text, features)
        if said.speaker == "user":
            told = self._told_before(said.turn, text, features)
            return self._from_turn(told, "", features, depth + 1) if told else Origin("user", text, said.turn)
        if said.turn.pk not in self._inputs and len(self._inputs) >= _MOST_TURNS_READ:
            return Origin("unknown", text, said.turn, ending="too-long")
        if (inputs := self._read(said.turn)) is None:
            return Origin("unknown", text, said.turn, ending="no-prompt")
        main = inputs.record.main_call
        echo = Echo(said.turn, text, agent=main.agent if main else None)
        return self._behind(inputs.of_reply, _claim_in(said.text, text), echo, features, depth)

    def _told_before(self, turn: Turn, sentence: str, features: frozenset[Feature]) -> Said | None:
        """A user may only be repeating a figure that the agent had given. An address that they write is their own."""
        figures = [each for each in features if each.is_telling_figure and not each.forms[0].startswith(WHOLE)]
        words = [each for each in Query.of(sentence).features if not each.is_figure]
        for said in self._earlier.setdefault(turn.pk, EarlierTurns(turn)).latest_replies() if figures else ():
            if all(weight_in(said.text, [each]) for each in figures) and weight_in(
                best_sentence(said.text, figures), words
            ):
                return said
        return None

    def _from_call(
        self, inputs: Inputs, position: int, text: str, sentence: str, features: frozenset[Feature], depth: int
    ) -> Origin:
        echo = Echo(inputs.record.turn, sentence, position, inputs.record.calls[position].agent)
        return self._behind(inputs.of([position]), _claim_in(text, sentence), echo, features, depth)

    def _behind(self, prompts: Prompts, claim: Claim, echo: Echo, features: frozenset[Feature], depth: int) -> Origin:
        """The agent said this, with these prompts before it. `features` is the part that was passed on."""
        if depth >= _MOST_ECHOES:
            return Origin("unknown", echo.text, echo.turn, ending="too-long")
        passed_on = _passed_on(claim, features)
        whole = self._checker.judge(prompts, claim)
        changed = [each for each in whole.differences if _concerns(claim.text[slice(*each.span)], passed_on)]
        if changed:
            line = changed[0].match.line
            pairs = [(claim.text[slice(*each.span)], each.line) for each in changed]
            change = Change(line.provider_name, passage_of(line, changed[0].match.held, changed[0].line).text, pairs)
            return Origin("agent", echo.text, echo.turn, agent=echo.agent, change=change)
        judged = whole if passed_on is claim else self._checker.judge(prompts, passed_on)
        if judged.verdict is Verdict.SUPPORTED or _is_mostly_backed(judged, passed_on):
            best = judged.matches[0]
            origin = self.first(prompts, best._replace(held=best.held | set(passed_on.needed)), depth + 1)
            return replace(origin, echoes=(echo, *origin.echoes))
        if not prompts.is_whole:
            return Origin("unknown", echo.text, echo.turn, ending="no-prompt")
        return Origin("agent", echo.text, echo.turn, agent=echo.agent)

    def _without_turn(self, prompts: Prompts, match: Match, sentence: str, depth: int) -> Origin | None:
        line, voices, calls = match.line, prompts.voices, prompts.record.calls
        said = line.wording.said[-60:]
        if match.voice is Voice.AGENT and not line.block.role:
            writer = next((at for at in range(line.block.call or 0) if said in calls[at].response), None)
            if writer is not None:
                return self._from_call(prompts.inputs, writer, sentence, sentence, match.held, depth)
        if match.voice is Voice.TEXT or not voices.is_conversation(line.block):
            return None
        message = voices.message_of(line.block)
        if match.voice is Voice.USER:
            return Origin("user", sentence)
        # Under a name that we do not know, the speaker may be the agent itself.
        is_surely_other = message is not None or (voices.agent_name and is_history(line.provider_name))
        if match.voice is Voice.OTHER and is_surely_other:
            return Origin("user", sentence, other_speaker=(message and message.name) or voices.speaker_of(line))
        return Origin("unknown", sentence, ending="not-kept", agent=message.name if message else None)

    def _had_line(self, turn: Turn, line: Line) -> bool:
        inputs = self._read(turn)
        return inputs is None or any(each.text == line.text for each in inputs.of_reply.lines)

    def _read(self, turn: Turn) -> Inputs | None:
        if turn.pk not in self._inputs:
            whole = with_prompts(Turn.objects.filter(pk=turn.pk).select_related("agent")).first()
            record = whole and read_for_tracing(whole)
            self._inputs[turn.pk] = Inputs(record, self._reader) if record and not record.damage else None
        return self._inputs[turn.pk]


def _around(line: Line, sentence: str) -> str:
    """A list's item needs the lines above it."""
    return line.block.text[: line.piece.start + len(line.text)] if sentence in line.text else sentence


def _claim_in(text: str, sentence: str) -> Claim:
    start = text.rfind(sentence)
    return sentence_claim(text, (start, start + len(sentence))) if start >= 0 else _claim_in(sentence, sentence)


def _passed_on(claim: Claim, features: frozenset[Feature]) -> Claim:
    """If a figure is what was passed on, a line without it is not its origin."""
    figures = [each for each in features if each.is_telling_figure and weight_in(claim.text, [each])]
    if not figures:
        return claim
    context = Query.of(f"{claim.text} {claim.context.text}")
    return replace(claim, query=Query(claim.text, figures, []), context=context, needed=figures, is_figure_only=True)


def _is_mostly_backed(judged: Judgement, claim: Claim) -> bool:
    """A line that shares a few words, and lacks the figure, is not where the agent had it from."""
    held = judged.matches[0].held if judged.verdict is Verdict.PARTIAL else frozenset()
    figures = {each for each in claim.needed if each.is_telling_figure}
    return bool(held & figures) if figures else 2 * len(held) >= len(claim.needed) > 0


def _concerns(differing: str, passed_on: Claim) -> bool:
    return not passed_on.is_figure_only or bool(weight_in(differing, passed_on.needed))


def _sentence_in(text: str, echo: str) -> str:
    sentences = (text[start:end] for start, end in sentence_spans(text[:20_000]))
    probes = probes_of(echo)
    return next((each for each in sentences if any(holds(fold_loosely(each), probe) for probe in probes)), "")
