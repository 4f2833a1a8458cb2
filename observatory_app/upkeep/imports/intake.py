"""Records what the readers found in batches, through the same code as POST /turns and POST /v1/traces."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import ValidationError
from pydantic_core import to_json

from observatory_app.models import Agent, Rating, Turn, Watch
from observatory_app.record.cleaning import UnknownFields, make_draft
from observatory_app.record.drafts import Draft, Warn
from observatory_app.record.erasures import may_replace
from observatory_app.record.otlp.decoding import Decoded, Record
from observatory_app.record.otlp.receiving import receive
from observatory_app.record.ratings import save_rating
from observatory_app.record.recording import record_drafts
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.text import times
from observatory_app.text.display import counted
from observatory_app.text.ids import parse_id, parse_sender_id
from observatory_app.turns.records import Entry
from observatory_app.turns.wire import Refusal, Time, Wire

_BATCH_TURNS = 1_000
_BATCH_CHARS = 4_000_000
_BATCH_SPANS = 2_000


class RatingIn(Wire):
    rating: str
    note: str | None = None
    author: str | None = None
    timestamp: Time | None = None


class Intake:
    def __init__(
        self, say: Callable[[str], None], progress: Callable[[str], None], default_agent: Agent | None
    ) -> None:
        # A turn that was found is not imported if it was erased, or is already stored in a longer form.
        self.found = self.imported = self.failed = 0
        self.default_agent, self._say, self._progress = default_agent, say, progress
        # These fields of a chat log are scores of its room.
        self.score_fields: Sequence[str] = ()
        self.score_fields_found: set[str] = set()
        self._waiting: dict[UUID, list[tuple[Draft, Any]]] = {}
        self._waiting_rooms: set[UUID | None] = set()
        self._waiting_spans: list[Record] = []
        self._waiting_turns = self._waiting_chars = 0
        self._unknown = UnknownFields("review", "pin")
        self._entries: Counter[UUID] = Counter()
        self._oldest: dict[UUID, int] = {}
        self._told: set[str] = set()
        self._went_elsewhere: Counter[UUID] = Counter()

    def add_turn(self, turn: Any, place: str, chars: int = 0) -> None:
        warn = partial(self.warn, place)
        self._unknown.warn_once(turn, warn)
        try:
            agent_id = self.agent_of(turn)
            draft = make_draft(turn, agent_id=agent_id, warn=warn)
        except Refusal as refusal:
            self.fail(place, str(refusal))
            return
        if self.default_agent and self.default_agent.uuid == agent_id and not self.default_agent.pk:
            draft.agent_name = draft.agent_name or self.default_agent.name
        draft.pin = turn.get("pin")
        may_expire_at = draft.fields.get("timestamp") if draft.pin is None else None
        self._count(agent_id, may_expire_at, draft.entries or [])
        self._waiting.setdefault(agent_id, []).append((draft, turn.get("review")))
        self._waiting_rooms.add(draft.fields.get("room_id"))
        self._waiting_turns += 1
        self._waiting_chars += chars or len(to_json(turn))
        if self._waiting_turns >= _BATCH_TURNS or self._waiting_chars >= _BATCH_CHARS:
            self.flush()

    def add_unless_shorter(self, turn: dict[str, Any], place: str) -> None:
        """A session's log grows, and an older copy of it must not undo what a newer one brought."""
        key = parse_sender_id(turn["interactionId"])
        stored = with_outlines(Turn.objects.filter(agent__uuid=self.agent_of(turn), interaction_id=key)).first()
        if stored and len(read_outline(stored).calls) > len(turn["modelCalls"]):
            self.found += 1
            self.warn(place, "a turn", "is already stored with more steps, and stays as it is")
        else:
            self.add_turn(turn, place)

    def add_trace(self, records: list[Record]) -> None:
        for record in records if self.default_agent and self.default_agent.name else ():
            # A new agent is named after the service of its first spans.
            record.resource["service.name"] = self.default_agent and self.default_agent.name
        self._waiting_spans += records
        self._waiting_chars += sum(len(to_json(record.attributes)) for record in records)
        if len(self._waiting_spans) >= _BATCH_SPANS or self._waiting_chars >= _BATCH_CHARS:
            self.flush()

    def flush(self) -> None:
        waiting, spans = self._waiting, self._waiting_spans
        self._waiting, self._waiting_spans, self._waiting_rooms = {}, [], set()
        self._waiting_turns = self._waiting_chars = 0
        for agent_id, batch in waiting.items():
            drafts = [draft for draft, _ in batch]
            _note_import(agent_id, max(draft.fields.get("timestamp") or times.now() + times.MINUTE for draft in drafts))
            record_drafts(agent_id, drafts)
            _warn_of_reused_ids(drafts)
            for draft, rating in batch:
                self.imported += draft.stored_as is not None
                if draft.stored_as and self.default_agent and self.default_agent.uuid != agent_id:
                    self._went_elsewhere[agent_id] += 1
                if rating is not None and draft.stored_as:
                    self._restore_rating(agent_id, draft.stored_as, rating, draft.warn)
        if spans:
            self._record_spans(spans)
        self._progress(f"{counted(self.imported, 'turn')} so far")

    def flush_rooms(self, room_ids: list[UUID]) -> None:
        """Afterwards the store has all that was added to these rooms."""
        if not self._waiting_rooms.isdisjoint(room_ids):
            self.flush()

    def agent_of(self, turn: Any) -> UUID:
        if not isinstance(turn, dict):
            raise Refusal("", "a turn must be a JSON object")
        if not (
            agent_id := turn.get("agentId") or turn.get("agent_id") or (self.default_agent and self.default_agent.uuid)
        ):
            raise Refusal("agentId", "is missing; add it, or pass --agent")
        try:
            return parse_id(agent_id)
        except ValueError as error:
            raise Refusal("agentId", str(error)) from None

    def agent_or(self, name: str) -> dict[str, str]:
        """Returns the fields that give a turn to the agent with this name, unless another was chosen."""
        return {} if self.default_agent else {"agentId": str(parse_sender_id(name)), "agentName": name}

    def warn(self, place: str, field: str, message: str) -> None:
        self._say(f"{place}: warning: {field} {message}")

    def warn_once(self, place: str, field: str, message: str) -> None:
        if field + message not in self._told:
            self._told.add(field + message)
            self.warn(place, field, message)

    def fail(self, place: str, cause: str) -> None:
        self.failed += 1
        self._say(f"{place}: {cause}")

    def agent_notices(self) -> Iterator[str]:
        for agent in Agent.objects.filter(uuid__in=list(self._went_elsewhere)):
            count = self._went_elsewhere[agent.uuid]
            yield (
                f"--agent was not applied to {count:,} turn{'' if count == 1 else 's'} with an agentId, which went "
                f"to {agent} ({agent.uuid}). To import into {self.default_agent}, remove agentId and agentName "
                "from the file."
            )

    def retention_notices(self) -> Iterator[str]:
        for agent in Agent.objects.filter(uuid__in=list(self._entries)):
            if 0 < agent.entry_limit < self._entries[agent.uuid]:
                yield (
                    f"{agent} keeps its newest {agent.entry_limit:,} provider entries, so of the file's "
                    f"{self._entries[agent.uuid]:,} the older ones were pruned to outlines; turns and prompts are "
                    "whole. To keep more, raise OBSERVATORY_MAX_ENTRIES (0 keeps all) or this agent's limit in the "
                    "admin, and import again."
                )
            oldest = self._oldest.get(agent.uuid, times.now())
            if agent.age_limit_days and oldest < times.now() - agent.age_limit_days * times.DAY:
                yield (
                    f"{agent} keeps turns for {agent.age_limit_days:,} days, so the file's older ones were pruned. "
                    "To keep them, raise OBSERVATORY_MAX_AGE_DAYS (0 keeps all) or this agent's limit in the admin, "
                    "and import again."
                )

    def _record_spans(self, spans: list[Record]) -> None:
        newest: dict[UUID, int] = {}
        for record in receive(Decoded(spans, Counter()), self.default_agent.uuid if self.default_agent else None):
            agent_id, timestamp = record.turn.agent.uuid, record.turn.timestamp
            self.imported += 1
            self._count(agent_id, timestamp, record.entries)
            newest[agent_id] = max(timestamp, newest.get(agent_id, 0))
        for agent_id, timestamp in newest.items():
            _note_import(agent_id, timestamp)

    def _count(self, agent_id: UUID, timestamp: int | None, entries: list[Entry]) -> None:
        self.found += 1
        self._entries[agent_id] += sum(1 for entry in entries if entry.output and not entry.is_step)
        if timestamp:
            self._oldest[agent_id] = min(timestamp, self._oldest.get(agent_id, timestamp))

    def _restore_rating(self, agent_id: UUID, interaction_id: UUID, raw: Any, warn: Warn) -> None:
        turn = Turn.objects.filter(agent__uuid=agent_id, interaction_id=interaction_id, scrubbed=False).first()
        try:
            sent = RatingIn.model_validate(raw)
            if turn is None:
                return
            stored, given_at = Rating.objects.filter(turn=turn).first(), sent.timestamp or turn.timestamp
            if stored is None or may_replace(stored.timestamp, stored.note, given_at):
                save_rating(
                    turn, rating=sent.rating, note=sent.note or "", author=sent.author or "", timestamp=given_at
                )
            elif (stored.value, stored.note) != (sent.rating, sent.note or ""):
                warn("review", "was left out: the stored one is newer, or had an erased user's words removed")
        except ValueError as error:
            warn(
                "review",
                f"was left out: {Refusal.of(error) if isinstance(error, ValidationError) else error}",
            )


def _warn_of_reused_ids(drafts: list[Draft]) -> None:
    """Turns merge as they do over the API, so a second question under one id takes the place of the first."""
    asked: dict[UUID, str] = {}
    for draft in drafts:
        question = draft.fields.get("question_text")
        if question and draft.stored_as and asked.setdefault(draft.stored_as, question) != question:
            draft.warn("interactionId", "is that of an earlier turn with another question, which this one replaces")


def _note_import(agent_id: UUID, newest: int) -> None:
    with agent_transaction(agent_id, create=True) as agent:
        watch, _ = Watch.objects.get_or_create(agent=agent)
        watch.imported_until = max(watch.imported_until, min(newest, times.now() + times.MINUTE))
        watch.save(update_fields=["imported_until"])
