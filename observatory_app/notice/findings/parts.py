"""Cuts a call into its providers' sentences, so that prompts can be compared whatever their order."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import lru_cache

from observatory_app.explain.sources.voices import is_history
from observatory_app.text import times
from observatory_app.text.figures import forms_held
from observatory_app.text.sentences import sentence_spans
from observatory_app.turns.chat import TOOL_PREFIX, TOOLS, render_tools
from observatory_app.turns.records import Call, TurnRecord
from observatory_app.turns.totals import TEMPLATE

_MOST_CHARS = 100_000
_SHORT_LINE = 200
_NOW = re.compile(r"\b(today|now|current(ly)?|date|time|utc|gmt)\b", re.IGNORECASE)
ENOUGH_PARTIES = 3


def texts_by_provider(call: Call) -> dict[str, str]:
    """The text between the sections of a plain prompt is under TEMPLATE."""
    pieces: dict[str, list[str]] = {TOOLS: [render_tools(call.tools)]} if call.tools_tokens else {}
    for text, sections, _ in call.inputs:
        at = 0
        for name, start, end, _ in (*sections, (TEMPLATE, len(text), len(text), 0)):
            if not call.messages:
                pieces.setdefault(TEMPLATE, []).append(text[at:start])
            pieces.setdefault(name, []).append(text[start:end])
            at = end
    return {name: text for name, texts in pieces.items() if (text := "\n".join(texts)[:_MOST_CHARS].strip())}


def calls_by_purpose(record: TurnRecord) -> dict[str, Call]:
    """Calls of no known purpose may each do another job. A main one is mostly a reply that failed."""
    main = record.main_call
    return {call.purpose: call for call in record.calls if call.purpose != "other"} or ({"reply": main} if main else {})


def is_context(provider_name: str) -> bool:
    """History and tools' results differ in every turn by their nature."""
    return not (is_history(provider_name) or provider_name.startswith(TOOL_PREFIX))


def sentences_of(text: str) -> list[str]:
    return [sentence for line in text.split("\n") for sentence in _sentences_of_line(line.strip())]


def _sentences_of_line(line: str) -> Iterable[str]:
    if ". " in line or len(line) > _SHORT_LINE:
        return [line[start:end] for start, end in sentence_spans(line)]
    return [line] if line else []


def sentences_in(record: TurnRecord) -> Iterator[tuple[str, str]]:
    """Yields each provider's name with each of its sentences, in all of a turn's calls."""
    distinct = dict.fromkeys(item for call in record.calls for item in texts_by_provider(call).items())
    return ((name, sentence) for name, text in distinct for sentence in sentences_of(text))


def is_question(sentence: str, record: TurnRecord) -> bool:
    """A plain prompt holds the user's message in its template, perhaps behind a label."""
    question = record.turn.question_text.strip()
    return bool(question) and (sentence.rpartition(": ")[2] in question or sentence.endswith(question))


def is_clock(sentence: str, timestamp: int) -> bool:
    """Says whether it names the day of its turn, in any time zone."""
    days = _days_around(timestamp // times.DAY)
    return not forms_held(sentence).isdisjoint(days[0]) or (
        bool(_NOW.search(sentence)) and any(name in sentence for name in days[1])
    )


@lru_cache(maxsize=32)
def _days_around(day: int) -> tuple[set[str], list[str]]:
    moments = [times.to_datetime(day * times.DAY) + timedelta(days=shift) for shift in (-1, 0, 1)]
    forms = {form for each in moments for form in forms_held(f"{each:%Y-%m-%d}") if not form.isdigit()}
    return forms, [f"{each:%A}" for each in moments] + [f"{each:%B %Y}" for each in moments]


def parties(records: Iterable[TurnRecord]) -> set[object]:
    return {record.turn.room_id or record.turn.entity_id for record in records}


def is_widespread(records: Sequence[TurnRecord], others: Sequence[TurnRecord]) -> bool:
    """One conversation has its own words and length. Those say nothing of the agent, unless it has no others."""
    these, those = parties(records), parties(others)
    return len(these) >= ENOUGH_PARTIES or (len(those) < ENOUGH_PARTIES + 2 and bool(these & those))
