"""Makes a draft from one parsed turn, by validating, masking and enhancing it."""

from typing import TypeVar
from uuid import UUID

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from observatory_app import limits
from observatory_app.ingest.drafts import Draft, Warn
from observatory_app.ingest.enhancements import enhance_entries, read_enhanced
from observatory_app.text.cutting import cut
from observatory_app.text.edits import edit_value
from observatory_app.text.masking import Masker
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.edits import LIST_FIELDS, MESSAGE_FIELDS, NAME_FIELDS, edit_call, edit_entry
from observatory_app.turns.records import Call, Entry, Output, Section
from observatory_app.turns.wire import CallIn, EntryIn, OutputIn, Refusal, TurnIn

_TURN_FIELDS = (
    "entity_id",
    "room_id",
    "timestamp",
    "duration_ms",
    *NAME_FIELDS,
    *MESSAGE_FIELDS,
    *LIST_FIELDS,
)

T = TypeVar("T")


def make_draft(raw: object, *, agent_id: UUID, warn: Warn) -> Draft:
    """Raises Refusal if the turn is invalid or names another agent."""
    raw = _within_limits(raw, warn)
    try:
        sent = TurnIn.model_validate(raw)
    except ValidationError as error:
        raise Refusal.of(error) from None
    if sent.agent_id not in (None, agent_id):
        raise Refusal("agentId", f"is {sent.agent_id}, but the turn was sent to agent {agent_id}")

    masker = Masker()
    for entry in sent.provider_entries or ():
        if entry.output:
            masker.mask_by_key([entry.output.values, entry.output.data])
    has_secrets = masker.scan([raw])
    fields = {name: value for name in _TURN_FIELDS if (value := getattr(sent, name)) is not None}
    for name in fields.keys() & LIST_FIELDS:
        fields[name] = _first(fields[name], limits.LIST_NAMES, to_camel(name), warn)
    draft = Draft(
        interaction_id=sent.interaction_id,
        agent_name=_name(sent.agent_name or "", masker),
        status=sent.status,
        fields=fields,
        entries=None,
        calls=None,
        masker=masker,
        warn=warn,
    )
    if sent.model_calls is not None:
        draft.calls = [_call(call, f"modelCalls[{at}]", draft) for at, call in enumerate(sent.model_calls)]
    if sent.provider_entries is not None:
        draft.entries = [
            _entry(entry, f"providerEntries[{at}]", draft) for at, entry in enumerate(sent.provider_entries)
        ]
    if has_secrets:
        _mask(draft)
    enhance_entries(draft, agent_id)
    return draft


def _within_limits(raw: object, warn: Warn) -> object:
    """The long lists are cut before they are validated, which would otherwise take most of the time and memory."""
    if not isinstance(raw, dict):
        return raw
    if raw.get("damaged") is True:
        # Its lists are incomplete, and must not replace those of a whole copy.
        warn("damaged", "is set, so its entries and calls are left out")
        return raw | {"providerEntries": None, "modelCalls": None}
    limited = {"providerEntries": limits.TURN_ENTRIES, "modelCalls": limits.TURN_CALLS}
    return raw | {
        field: _first(raw[field], limit, field, warn)
        for field, limit in limited.items()
        if isinstance(raw.get(field), list)
    }


def _mask(draft: Draft) -> None:
    edits = draft.masker.edits
    draft.fields = {name: edit_value(value, edits) for name, value in draft.fields.items()}
    draft.entries = draft.entries and [edit_entry(entry, edits) for entry in draft.entries]
    draft.calls = draft.calls and [edit_call(call, edits) for call in draft.calls]


def _first(items: list[T], limit: int, field: str, warn: Warn) -> list[T]:
    if len(items) > limit:
        warn(field, f"has {len(items):,} items; the first {limit:,} are kept")
    return items[:limit]


def _name(name: str, masker: Masker) -> str:
    return cut(edit_value(name, masker.edits), limits.NAME_CHARS)


def _entry(sent: EntryIn, field: str, draft: Draft) -> Entry:
    output = sent.output or OutputIn()
    text = output.text or ""
    return Entry(
        provider_name=_name(sent.provider_name, draft.masker),
        text_length=(output.text_length or 0) if sent.pruned else len(text),
        tokens=estimate_tokens(text) if output.tokens_estimate is None else output.tokens_estimate,
        runs=sent.runs or 1,
        duration_ms=sent.duration_ms,
        error=sent.error or None,
        reached_prompt=sent.reached_prompt,
        enhanced=read_enhanced(sent.enhanced, f"{field}.enhanced", draft.warn),
        timestamp=sent.timestamp,
        output=None if sent.pruned else Output(text, output.values or {}, output.data or {}),
    )


def _call(sent: CallIn, field: str, draft: Draft) -> Call:
    prompt = sent.prompt or ""
    sections: list[Section] = []
    for given in sent.sections or ():
        if not (sections[-1].end if sections else 0) <= given.start < given.end <= len(prompt):
            draft.warn(f"{field}.sections", "overlap or lie outside the prompt, and were found afresh")
            sections = []
            break
        tokens = estimate_tokens(prompt[given.start : given.end])
        sections.append(Section(_name(given.provider_name, draft.masker), given.start, given.end, tokens))
    return Call(
        purpose=sent.purpose or "other",
        purpose_inferred=sent.purpose is None,
        model=_name(sent.model or "", draft.masker),
        duration_ms=sent.duration_ms,
        input_tokens=sent.usage.input_tokens if sent.usage else None,
        output_tokens=sent.usage.output_tokens if sent.usage else None,
        error=sent.error or None,
        prompt_tokens=0,
        sections=sections,
        system=sent.system or "",
        prompt=prompt,
        response=sent.response or "",
    )
