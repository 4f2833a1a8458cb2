"""Makes a call's messages whole from the rest of its turn, where the vendor kept them or the sender left them out."""

import itertools
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import (
    HISTORY,
    TOOL_PREFIX,
    TOOLS,
    WEB_SEARCH,
    Message,
    Part,
    ToolCall,
    question_position,
    render_chat,
)
from observatory_app.turns.pairs import may_answer, pairs_in
from observatory_app.turns.records import Call, Entry, Section, TurnRecord
from observatory_app.turns.requests import is_function
from observatory_app.turns.settings import KEPT_BY_OPENAI, THREAD
from observatory_app.turns.tool_runs import run_within

_CONTINUES = "A model call continues a conversation that its vendor keeps, and the earlier messages are not on record."
_NO_CALL = "A model call was given a tool's result, and the call that asked for that tool is not on record."
_NO_RESULT = "A model call's messages ask for a tool, and that tool's result is not on record."
_NO_PAGES = "A model call was given the results of its vendor's own search, and those are not on record."


class BrokenHistory(ValueError):
    """Its text is a whole sentence for the operator, and holds nothing that was recorded."""


class _Piece(NamedTuple):
    """A message, with the sections of its text counted from that text's start."""

    message: Message
    sections: Sequence[Section] = ()


def with_history(record: TurnRecord, at: int) -> Call:
    """Returns the call itself if its messages are whole, and else a copy with the messages that the model read."""
    call = record.calls[at]
    pairs = pairs_in(call.messages)
    if not (pairs.lone_calls or pairs.lone_results or _is_kept_by_vendor(call) or _lacks_pages(call.messages, call)):
        return call
    if _is_team_log(record, call):
        # Both roles have four letters, so the sections stay where they are.
        return replace(call, messages=[e._replace(role="user") if e.role == "tool" else e for e in call.messages])
    links = list(_chain(record, at % len(record.calls)))
    pieces: list[_Piece] = []
    for _, own in reversed(links):
        # Some senders list a call's instructions as its first message, and those replace the earlier ones.
        count = _count_instructions(own)
        pieces = [*own[:count], *pieces[min(count, _count_instructions(pieces)) :], *own[count:]]
    settings = {name: value for name, value in call.settings.items() if name not in (*KEPT_BY_OPENAI, THREAD)}
    whole = replace(call, plain_prompt="", settings=settings)
    # OpenAI carries over neither instructions nor tools. A thread of Anthropic's, as in `tool_runner`, keeps both.
    for (later, _), (earlier, _) in itertools.pairwise(links):
        if _is_kept_by_openai(later):
            break
        whole.tools = whole.tools or earlier.tools
        if not whole.system:
            whole.system, whole.system_sections = earlier.system, earlier.system_sections
    pieces = _with_results(pieces, record.entries)
    whole.messages = [piece.message for piece in pieces]
    if _lacks_pages(whole.messages, whole):
        raise BrokenHistory(_NO_PAGES)
    prompt, parts = render_chat(whole.messages, whole.tools)
    whole.sections = list(_sections(pieces, prompt, parts))
    whole.estimate_input(estimate_tokens(prompt))
    return whole


def _is_team_log(record: TurnRecord, call: Call) -> bool:
    """In a team of agents, a terminal speaks unasked, and the model reads that as a user's message."""
    has_tools = any(each.tools or each.tool_calls for each in record.calls) or _is_kept_by_vendor(call)
    return (
        bool(call.agent) and not has_tools and not any(each.tool_call_id or each.tool_calls for each in call.messages)
    )


def _is_kept_by_vendor(call: Call) -> bool:
    thread = call.settings.get(THREAD)
    return _is_kept_by_openai(call) or (isinstance(thread, dict) and thread.get("type") == "continue")


def _is_kept_by_openai(call: Call) -> bool:
    return any(call.settings.get(name) for name in KEPT_BY_OPENAI)


def _lacks_pages(messages: Sequence[Message], call: Call) -> bool:
    """OpenAI lists its own search without what it found, and the model would take that for a search in vain."""
    since_question = messages[question_position(messages) + 1 :]
    is_empty = any(each.role == "tool" and each.name == WEB_SEARCH and not each.text for each in since_question)
    return is_empty and not any(is_function(tool) and tool["name"] == WEB_SEARCH for tool in call.tools)


def _chain(record: TurnRecord, at: int) -> Iterator[tuple[Call, list[_Piece]]]:
    """Yields the call and then each one that it continues, with what each adds to the one before."""
    while True:
        call = record.calls[at]
        pieces = _pieces(call)
        lone = pairs_in(call.messages).lone_results
        # No response's id is recorded, so only a tool's result can show which call another continues.
        if _is_kept_by_vendor(call) and not lone:
            raise BrokenHistory(_CONTINUES)
        continues = lone and (_is_kept_by_vendor(call) or question_position(call.messages[: lone[0]]) < 0)
        askers = _askers(record.calls, at, lone)
        for position, asker in askers:
            _restore_answer(pieces, position, record.calls[asker], record.entries)
        yield call, pieces
        if not continues:
            return
        at = askers[-1][1]


def _askers(calls: list[Call], at: int, lone_results: list[int]) -> list[tuple[int, int]]:
    """Returns, last first, the position of each answer that is missing and that of the call which gave it."""
    call, first_results = calls[at], {}
    unused: list[ToolCall] = []
    for position in reversed(lone_results):
        result = call.messages[position]
        while not (asked := next((each for each in reversed(unused) if may_answer(result, each)), None)):
            if (at := at - 1) < 0:
                raise BrokenHistory(_CONTINUES if _is_kept_by_vendor(call) else _NO_CALL)
            # Without an id, another agent's call of the same tool could be taken for this one's.
            is_own = calls[at].agent == call.agent
            unused = [each for each in calls[at].tool_calls if is_own or (each.id and result.tool_call_id)]
        unused.remove(asked)
        first_results[at] = position
    return [(position, at) for at, position in first_results.items()]


def _restore_answer(pieces: list[_Piece], position: int, asker: Call, entries: list[Entry]) -> None:
    before = pieces[position - 1].message if position else None
    if before and before.role == "assistant":
        missing = tuple(each for each in asker.tool_calls if each not in before.tool_calls)
        pieces[position - 1] = pieces[position - 1]._replace(
            message=before._replace(tool_calls=before.tool_calls + missing)
        )
        return
    answer = []
    for entry in run_within([asker], entries):
        asked = ToolCall(entry.provider_name.removeprefix(TOOL_PREFIX), entry.arguments, entry.tool_call_id)
        answer += [_Piece(Message("assistant", tool_calls=(asked,))), _result(asked, entry)]
    said = Message("assistant", asker.response, tuple(asker.tool_calls))
    pieces[position:position] = [*answer, _whole_piece(said, HISTORY)]


def _with_results(pieces: list[_Piece], entries: list[Entry]) -> list[_Piece]:
    pieces = list(_without_echoes(pieces))
    for at, number in reversed(pairs_in([piece.message for piece in pieces]).lone_calls):
        asked = pieces[at].message.tool_calls[number]
        found = [each for each in entries if asked.id and each.tool_call_id == asked.id and each.text_length]
        if len(found) != 1:
            raise BrokenHistory(_NO_PAGES if asked.name == WEB_SEARCH else _NO_RESULT)
        pieces.insert(at + 1, _result(asked, found[0]))
    return pieces


def _without_echoes(pieces: list[_Piece]) -> Iterator[_Piece]:
    """The result of a search that the vendor paused opens its next answer, where it is read with a second call."""
    asked: set[str] = set()
    for piece in pieces:
        message = piece.message
        calls = tuple(each for each in message.tool_calls if each.arguments is not None or each.id not in asked)
        asked = (asked - {message.tool_call_id}) | {each.id for each in calls if each.id}
        if calls or message.text or not message.tool_calls:
            yield piece._replace(message=message._replace(tool_calls=calls))


def _result(asked: ToolCall, entry: Entry) -> _Piece:
    if entry.output is None:
        raise BrokenHistory(_NO_RESULT)
    return _whole_piece(Message("tool", entry.output.text, (), asked.id, asked.name), entry.provider_name)


def _whole_piece(message: Message, provider_name: str) -> _Piece:
    return _Piece(message, [Section(provider_name, 0, len(message.text), 0)] if message.text else [])


def _count_instructions(pieces: list[_Piece]) -> int:
    return next((at for at, piece in enumerate(pieces) if piece.message.role != "system"), len(pieces))


def _pieces(call: Call) -> list[_Piece]:
    if not call.messages:
        if not call.plain_prompt:
            raise BrokenHistory(_CONTINUES if _is_kept_by_vendor(call) else _NO_CALL)
        return [_Piece(Message("user", call.plain_prompt), call.sections)]
    texts = [part for part in render_chat(call.messages, call.tools)[1] if part.kind == "text"]
    starts = [part.start for part in texts]
    sections: list[list[Section]] = [[] for _ in texts]
    for name, start, end, _ in call.sections:
        for part in texts[max(bisect(starts, start) - 1, 0) : bisect(starts, end)]:
            if (first := max(start, part.start)) < (last := min(end, part.end)):
                sections[part.message].append(Section(name, first - part.start, last - part.start, 0))
    return list(map(_Piece, call.messages, sections))


def _sections(pieces: list[_Piece], prompt: str, parts: list[Part]) -> Iterator[Section]:
    for kind, at, start, end in parts:
        own = pieces[at].sections if kind == "text" else [(TOOLS if kind == "tools" else HISTORY, 0, end - start, 0)]
        for name, first, last, _ in own:
            yield Section(name, start + first, start + last, estimate_tokens(prompt[start + first : start + last]))
