"""Makes a draft from one parsed turn, by validating, masking and enhancing it."""

from typing import Any, TypeVar, cast
from uuid import UUID

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from observatory_app.models.flags import Flag
from observatory_app.record.calls import make_call, within_call_limit
from observatory_app.record.chat.fields import as_text
from observatory_app.record.chat.messages import MessageReader
from observatory_app.record.drafts import Draft, Warn
from observatory_app.record.enhancements import enhance_entries, read_enhanced
from observatory_app.record.shared import expand_shared
from observatory_app.record.vendor_runs import add_runs, entries_under
from observatory_app.text import limits
from observatory_app.text.attachments import data_urls_in
from observatory_app.text.cutting import cut
from observatory_app.text.edits import Edit, Editor, edit_value, texts_in
from observatory_app.text.ids import name_in
from observatory_app.text.masking import Masker
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.call_edits import edit_calls
from observatory_app.turns.chat import TOOL_PREFIX
from observatory_app.turns.edits import (
    LIST_FIELDS,
    MESSAGE_FIELDS,
    NAME_FIELDS,
    arguments_of,
    edit_agent_run,
    edit_entry,
    keyed_values,
    texts_of_steps,
)
from observatory_app.turns.records import AgentRun, Call, Entry, Output
from observatory_app.turns.repeats import share_repeats
from observatory_app.turns.wire import EntryIn, OutputIn, Refusal, TurnIn

_TURN_FIELDS = (
    "entity_id",
    "room_id",
    "timestamp",
    "duration_ms",
    *NAME_FIELDS,
    *MESSAGE_FIELDS,
    *LIST_FIELDS,
)

_CAMEL_CASE = {name: to_camel(name) for name in TurnIn.model_fields}
_KNOWN_FIELDS = {*_CAMEL_CASE, *_CAMEL_CASE.values(), "promptTokens", "damaged"}
# An export has these, and the server works them out again.
_DERIVED_FIELDS = {"costUsd", "estimatedCalls", "unpricedCalls", "flags"}
_REMEDIES = {
    "review": "is set by operators, or by an import",
    "costUsd": "belongs on each model call",
}

T = TypeVar("T")


def make_draft(raw: object, *, agent_id: UUID, warn: Warn, is_sent: bool = True) -> Draft:
    """Raises Refusal if the turn is invalid or names another agent. One that is not sent is made from stored parts."""
    if not isinstance(raw, dict):
        raise Refusal("", "must be a JSON object")
    turn, texts = _without_attachments(_within_limits(_in_camel_case(raw), warn))
    # An item with only scores and an id is no turn. The id says whether they are a turn's or a room's.
    scored = turn.keys() - {"agentId"}
    if scored == {"roomId", "scores"}:
        turn = turn | {"interactionId": str(UUID(int=0)), "scores": None, "roomScores": turn["scores"]}
    try:
        sent = TurnIn.model_validate(turn)
    except ValidationError as error:
        raise Refusal.of(error) from None
    if sent.agent_id not in (None, agent_id):
        raise Refusal("agentId", f"is {sent.agent_id}, but the turn was sent to agent {agent_id}")
    expand_shared(sent, is_bounded=is_sent)
    draft = Draft(sent.interaction_id, sent.agent_name or "", sent.status, _fields(sent, warn), Masker(), warn)
    # An export has an empty list whether or not the sender knew, so there the flag says which it was.
    if sent.executed_actions is not None:
        draft.fields["knows_executed"] = "flags" not in turn or Flag.ACTION_NOT_RUN.label in str(turn["flags"])
    draft.is_part = bool(sent.append)
    draft.scores, draft.room_scores = sent.scores, sent.room_scores
    draft.is_only_scores = scored in ({"interactionId", "scores"}, {"roomId", "scores"})
    draft.defaults = {"entity_name": name_in(turn.get("entityId")), "room_name": name_in(turn.get("roomId"))}
    runs: list[Entry] = []
    if sent.model_calls is not None:
        draft.calls, reader = [], MessageReader()
        for at, each in enumerate(sent.model_calls):
            call, response = make_call(each, reader, _within(f"modelCalls[{at}]", warn))
            draft.calls.append(call)
            draft.defaults["thought"] = response.reasoning or draft.defaults.get("thought", "")
            runs += entries_under(call, response.runs, at)
        share_repeats(draft.calls)
    if sent.provider_entries is not None:
        draft.entries = [_entry(each, f"providerEntries[{at}]", warn) for at, each in enumerate(sent.provider_entries)]
    if runs:
        add_runs(draft, runs)
    if sent.agent_runs is not None:
        draft.agent_runs = [AgentRun(**each.model_dump()) for each in sent.agent_runs]
    _mask(draft, texts)
    enhance_entries(draft, agent_id)
    return draft


class UnknownFields:
    """Tells a sender, once for each name, about top-level fields that are not read."""

    def __init__(self, *also_read: str) -> None:
        self._told = {*_KNOWN_FIELDS, *also_read}

    def warn_once(self, raw: object, warn: Warn) -> None:
        for name, value in raw.items() if isinstance(raw, dict) else ():
            if (
                name not in self._told
                and value not in (None, [])
                and not (name in _DERIVED_FIELDS and "promptTokens" in cast(dict[str, Any], raw))
                and len(self._told) < len(_KNOWN_FIELDS) + limits.LIST_NAMES
            ):
                self._told.add(name)
                cause = _REMEDIES.get(name, "is not a field of a turn")
                warn(cut(name, limits.NAME_CHARS), f"{cause}, and was left out")


def _in_camel_case(raw: dict[str, Any]) -> dict[str, Any]:
    return {_CAMEL_CASE.get(name, name): value for name, value in raw.items() if value is not None}


def _without_attachments(raw: dict[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """Also returns the turn's texts."""
    texts = texts_in(raw)
    if any(";base64," in text for text in texts):
        raw = edit_value(raw, data_urls_in)
        texts = texts_in(raw)
    return raw, texts


def _fields(sent: TurnIn, warn: Warn) -> dict[str, Any]:
    fields = {name: value for name in _TURN_FIELDS if (value := getattr(sent, name)) is not None}
    for name in fields.keys() & LIST_FIELDS:
        fields[name] = _first(fields[name], limits.LIST_NAMES, _CAMEL_CASE[name], warn)
    return fields if sent.metadata is None else fields | {"metadata": _flat(sent.metadata, warn)}


def _flat(metadata: dict[str, Any], warn: Warn) -> dict[str, Any]:
    """Joins the keys of nested objects with dots, and writes a list, or a number that JSON lacks, as text."""
    flat: dict[str, Any] = {}
    for key, value in metadata.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in _flat(value, warn).items()}
        elif value is not None:
            is_odd = isinstance(value, list) or (isinstance(value, int | float) and not abs(value) < 2**53)
            flat[key] = as_text(value) if is_odd else value
    return dict(_first(list(flat.items()), limits.METADATA_KEYS, "metadata", warn))


def _within(place: str, warn: Warn) -> Warn:
    return lambda field, message: warn(f"{place}.{field}", message)


def _within_limits(raw: dict[str, Any], warn: Warn) -> dict[str, Any]:
    """The long lists are cut before they are validated, which would otherwise take most of the time and memory."""
    if raw.get("damaged") is True:
        # Its lists are incomplete, and must not replace those of a whole copy.
        warn("damaged", "is set, so its entries and calls are left out")
        return raw | {"providerEntries": None, "modelCalls": None, "agentRuns": None}
    lists = {name: raw[name] for name in ("providerEntries", "agentRuns") if isinstance(raw.get(name), list)}
    limited = {name: _first(items, limits.TURN_ENTRIES, name, warn) for name, items in lists.items()}
    if isinstance(raw.get("modelCalls"), list):
        limited["modelCalls"] = within_call_limit(raw["modelCalls"], warn)
    return raw | limited


def _mask(draft: Draft, texts: set[str]) -> None:
    masker, calls, entries = draft.masker, draft.calls or [], draft.entries or []
    prompts = [hash(call.prompt) if call.sections else None for call in calls]
    masker.mask_by_key([draft.fields.get("metadata"), *keyed_values(entries, calls)])
    for call, before in zip(calls, prompts, strict=True):
        # Masking arguments in place moves the text that the sections which were sent point at.
        if call.sections and hash(call.prompt) != before:
            call.sections = []
    # Arguments that were sent as JSON text hold texts that were not seen yet.
    texts_in(arguments_of(calls), texts)
    if masker.scan(texts):
        mask_draft(draft)
        edit_name: Editor = masker.edits
    else:
        edit_name = _no_edits
    draft.agent_name = _name(draft.agent_name, edit_name)
    for entry in draft.entries or ():
        entry.provider_name = _name(entry.provider_name, edit_name)
    steps: list[Entry | Call | AgentRun] = [*(draft.entries or ()), *(draft.calls or ()), *(draft.agent_runs or ())]
    for step in steps:
        step.agent = cut(step.agent, limits.NAME_CHARS) if step.agent else None
    for call in draft.calls or ():
        call.model, call.model_type = (
            _name(call.model, edit_name),
            call.model_type and _name(call.model_type, edit_name),
        )


def mask_draft(draft: Draft) -> None:
    """Masks the secrets that its masker knows of."""
    edits = draft.masker.edits
    draft.fields = {name: edit_value(value, edits) for name, value in draft.fields.items()}
    draft.defaults = {name: edit_value(value, edits) for name, value in draft.defaults.items()}
    draft.entries = draft.entries and [edit_entry(entry, edits) for entry in draft.entries]
    draft.calls = draft.calls and edit_calls(draft.calls, edits)
    draft.agent_runs = draft.agent_runs and [edit_agent_run(run, edits) for run in draft.agent_runs]


def texts_of_draft(draft: Draft) -> set[str]:
    of_steps = texts_of_steps(draft.entries or [], draft.calls or [], draft.agent_runs or [])
    return texts_in([draft.fields, draft.defaults], of_steps)


def _name(name: str, editor: Editor) -> str:
    return cut(edit_value(name, editor), limits.NAME_CHARS)


def _no_edits(text: str) -> list[Edit]:
    return []


def _first(items: list[T], limit: int, field: str, warn: Warn) -> list[T]:
    if len(items) > limit:
        warn(field, f"has {len(items):,} items; the first {limit:,} are kept")
    return items[:limit]


def _entry(sent: EntryIn, field: str, warn: Warn) -> Entry:
    output = sent.output or OutputIn()
    text = output.text or ""
    return Entry(
        provider_name=sent.provider_name,
        text_length=(output.text_length or 0) if sent.pruned else len(text),
        tokens=estimate_tokens(text) if output.tokens_estimate is None else output.tokens_estimate,
        runs=sent.runs or 1,
        duration_ms=sent.duration_ms,
        error=sent.error or None,
        reached_prompt=sent.reached_prompt,
        enhanced=read_enhanced(sent.enhanced, f"{field}.enhanced", warn),
        timestamp=sent.timestamp or sent.started_at,
        started_at=sent.started_at,
        step_id=sent.step_id,
        parent_step_id=sent.parent_step_id,
        agent=sent.agent,
        partly_used=bool(sent.partly_used),
        kind=sent.kind or ("tool" if sent.provider_name.startswith(TOOL_PREFIX) else None),
        tool_call_id=sent.tool_call_id[: limits.NAME_CHARS] if sent.tool_call_id else None,
        arguments=sent.arguments,
        output=None if sent.pruned else Output(text, output.values or {}, output.data or {}),
    )
