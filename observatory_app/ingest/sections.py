"""Cuts each prompt into the sections that providers wrote."""

import re
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass, replace

from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.records import Call, Section, TurnRecord

Span = tuple[int, int]

# elizaOS fills in {{name1}} and the like between a provider's text and the prompt.
_PLACEHOLDER = re.compile(r"\{\{\{?\w{1,40}\}?\}\}")
_LONGEST_FILLING = 100
# A text shorter than this, such as "none", turns up in a prompt by chance.
_SHORT_CHARS = 20
_MOST_REPEATS = 50
# Python's string search switches to an algorithm that skips ahead when the needle has 100 characters or more.
_PROBE_CHARS = 128


@dataclass(slots=True)
class _ProviderText:
    """One output text, with the providers that gave it."""

    text: str
    # This is the text without its outer white space, which templates often trim.
    core: str
    has_placeholders: bool
    names: list[str]
    is_reached: bool = False

    @classmethod
    def of(cls, text: str) -> "_ProviderText":
        core = text.strip()
        return cls(text, core, "{" in core and "{{" in core, [])


def section_record(record: TurnRecord) -> None:
    """Sets each call's sections and each entry's `reached_prompt`. Sections that are already there are kept."""
    by_text: dict[str, _ProviderText] = {}
    for entry in record.entries:
        if entry.output and (text := entry.output.text) and not text.isspace():
            provided = by_text.get(text) or by_text.setdefault(text, _ProviderText.of(text))
            if entry.provider_name not in provided.names:
                provided.names.append(entry.provider_name)
    # The longest texts are placed first, so that a provider which quotes another keeps its whole text.
    longest_first = sorted(by_text.values(), key=lambda provided: -len(provided.core))
    record.calls = [_with_sections(call, longest_first) for call in record.calls]
    for system in {call.system for call in record.calls}:
        for provided in longest_first:
            provided.is_reached = provided.is_reached or bool(_occurrences(provided, system))
    for entry in record.entries:
        if entry.output is not None:
            known = by_text.get(entry.output.text)
            entry.reached_prompt = known.is_reached if known and record.calls else None


def _with_sections(call: Call, texts: list[_ProviderText]) -> Call:
    prompt, sections = call.prompt, list(call.sections)
    taken = [(section.start, section.end) for section in sections]
    for provided in texts:
        if not (spans := _occurrences(provided, prompt)):
            continue
        provided.is_reached = True
        free = [span for span in spans if _is_free(span, taken)]
        if len(provided.core) < _SHORT_CHARS:
            alone = [span for span in spans if _fills_line(span, prompt)]
            free = [span for span in free if span in alone] if alone else free[: len(provided.names)]
            if not alone and any(section.provider_name in provided.names for section in call.sections):
                continue
        # Providers that gave the same text share its occurrences in rotation.
        for index, span in enumerate(free):
            start, end = (
                span if len(provided.core) == len(provided.text) else _with_white_space(span, provided, prompt, taken)
            )
            insort(taken, (start, end))
            name = provided.names[index % len(provided.names)]
            sections.append(Section(name, start, end, estimate_tokens(prompt[start:end])))
    sections.sort(key=lambda section: section.start)
    return replace(call, sections=sections, prompt_tokens=estimate_tokens(prompt))


def _with_white_space(span: Span, provided: _ProviderText, prompt: str, taken: list[Span]) -> Span:
    start = span[0] - (len(provided.text) - len(provided.text.lstrip()))
    whole = (start, start + len(provided.text))
    return whole if start >= 0 and prompt.startswith(provided.text, start) and _is_free(whole, taken) else span


def _occurrences(provided: _ProviderText, prompt: str) -> list[Span]:
    """Returns the spans where the text appears exactly or, failing that, with its placeholders filled in."""
    spans = _exact(provided.core, prompt) if len(provided.core) <= len(prompt) else []
    return list(_filled_in(provided.core, prompt)) if not spans and provided.has_placeholders else spans


def _exact(text: str, prompt: str) -> list[Span]:
    # Python preprocesses the needle for every search, so a long text is found sooner by a short piece from its middle.
    offset = max(len(text) - _PROBE_CHARS, 0) // 2
    probe, end = text[offset : offset + _PROBE_CHARS], 0
    spans: list[Span] = []
    while len(spans) < _MOST_REPEATS and (start := prompt.find(probe, end + offset) - offset) >= 0:
        if not prompt.startswith(text, start) and (start := prompt.find(text, start)) < 0:
            break
        end = start + len(text)
        if len(text) >= _SHORT_CHARS or not (_splits_word(prompt, start) or _splits_word(prompt, end)):
            spans.append((start, end))
    return spans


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
