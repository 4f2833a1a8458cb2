"""Cuts each prompt into the sections that providers wrote."""

import re
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import replace

from observatory_app.records import Call, Entry, Section, TurnRecord, estimate_tokens

Span = tuple[int, int]

# elizaOS fills in {{name1}} and the like between a provider's text and the prompt.
_PLACEHOLDER = re.compile(r"\{\{\{?\w{1,40}\}?\}\}")
_LONGEST_FILLING = 100
# A text shorter than this, such as "none", turns up in a prompt by chance.
_SHORT_CHARS = 20
_MOST_REPEATS = 50


def section_record(record: TurnRecord) -> None:
    """Set each call's sections and each entry's `reached_prompt`. Sections already there are kept."""
    speakers: dict[str, list[str]] = {}
    for entry in record.entries:
        if entry.output and entry.output.text.strip():
            names = speakers.setdefault(entry.output.text, [])
            if entry.provider_name not in names:
                names.append(entry.provider_name)
    # Longest first, so that a provider which quotes another keeps its whole text.
    speakers = {text: speakers[text] for text in sorted(speakers, key=len, reverse=True)}
    reached: set[str] = set()
    record.calls = [_with_sections(call, speakers, reached) for call in record.calls]
    for system in {call.system for call in record.calls}:
        reached.update(text for text in speakers if text not in reached and _occurrences(text, system))
    record.entries = [_with_reach(entry, reached, bool(record.calls)) for entry in record.entries]


def _with_reach(entry: Entry, reached: set[str], has_calls: bool) -> Entry:
    if entry.output is not None:
        text = entry.output.text
        entry.reached_prompt = text in reached if has_calls and text.strip() else None
    return entry


def _with_sections(call: Call, speakers: dict[str, list[str]], reached: set[str]) -> Call:
    prompt, sections = call.prompt, list(call.sections)
    taken = [(section.start, section.end) for section in sections]
    for text, names in speakers.items():
        spans = _occurrences(text, prompt)
        if not spans:
            continue
        reached.add(text)
        free = [span for span in spans if _is_free(span, taken)]
        if len(text) < _SHORT_CHARS:
            alone = [span for span in spans if _fills_line(span, prompt)]
            free = [span for span in free if span in alone] if alone else free[: len(names)]
            if not alone and any(section.provider_name in names for section in call.sections):
                continue
        # Providers that said the same thing take its occurrences in turn.
        for index, (start, end) in enumerate(free):
            insort(taken, (start, end))
            sections.append(Section(names[index % len(names)], start, end, estimate_tokens(prompt[start:end])))
    sections.sort(key=lambda section: section.start)
    return replace(call, sections=sections, prompt_tokens=estimate_tokens(prompt))


def _occurrences(text: str, prompt: str) -> list[Span]:
    """Where the text stands: exactly, else without its outer white space, else with placeholders filled."""
    spans = list(_exact(text, prompt))
    if not spans and (text[0].isspace() or text[-1].isspace()):
        spans = list(_exact(text.strip(), prompt))
    if not spans and "{{" in text:
        spans = list(_filled_in(text.strip(), prompt))
    return spans


def _exact(text: str, prompt: str) -> Iterator[Span]:
    end = 0
    for _ in range(_MOST_REPEATS):
        start = prompt.find(text, end)
        if start < 0:
            return
        end = start + len(text)
        if len(text) >= _SHORT_CHARS or not (_splits_word(prompt, start) or _splits_word(prompt, end)):
            yield start, end


def _filled_in(text: str, prompt: str) -> Iterator[Span]:
    pieces = [piece for piece in _PLACEHOLDER.split(text) if piece]
    if sum(map(len, pieces)) < _SHORT_CHARS:
        return
    covered = 0
    for start, end in _exact(pieces[0], prompt):
        for piece in pieces[1:]:
            at = prompt.find(piece, end, end + _LONGEST_FILLING + len(piece))
            if at < 0:
                break
            end = at + len(piece)
        else:
            if start >= covered:
                covered = end
                yield start, end


def _splits_word(prompt: str, at: int) -> bool:
    pair = prompt[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and at > 0 and pair.isascii() and pair.isalnum()


def _fills_line(span: Span, prompt: str) -> bool:
    start, end = span
    return (start == 0 or "\n" in prompt[start - 1 : start + 1]) and (
        end == len(prompt) or "\n" in prompt[end - 1 : end + 1]
    )


def _is_free(span: Span, taken: list[Span]) -> bool:
    at = bisect(taken, span)
    return (at == 0 or taken[at - 1][1] <= span[0]) and (at == len(taken) or span[1] <= taken[at][0])
