"""Answers whose spans people have marked with their passages: Verifiability-Granular and QuoteSum."""

import re
from collections import Counter
from typing import Any, NamedTuple

from benchmarks.sources.meaning import read_by
from observatory_app.explain.meaning.model import Model
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Turn
from observatory_app.record.sections.turn import section_record
from observatory_app.turns.records import Call, Entry, Output, TurnRecord

_MARK = re.compile(r"\[ (\d+) (.*?) ?\]", re.DOTALL)


class Answer(NamedTuple):
    question: str
    reply: str
    passages: dict[str, str]
    # Each has its start and end in the reply, and the name of its passage.
    spans: list[tuple[int, int, str]]


def read_answer(row: dict[str, Any]) -> Answer:
    texts = row.get("passages") or [f"{row[f'title{at}']}: {row[f'source{at}']}".strip(": ") for at in range(1, 9)]
    reply, spans, at = "", [], 0
    for mark in _MARK.finditer(row["summary"]):
        reply += row["summary"][at : mark.start()]
        spans.append((len(reply), len(reply) + len(mark[2]), f"P{mark[1]}"))
        reply, at = reply + mark[2], mark.end()
    passages = {f"P{number}": text for number, text in enumerate(texts, 1) if text.strip()}
    return Answer(row["question"], reply + row["summary"][at:], passages, spans)


def measure_marked(answers: list[Answer], model: Model | None) -> dict[str, tuple[int, int]]:
    """Returns each figure as a count and its whole."""
    hits, wholes = Counter[str](), Counter[str]()

    def count(name: str, is_hit: object) -> None:
        hits[name] += bool(is_hit)
        wholes[name] += 1

    for number, answer in enumerate(answers):
        others = answers[number + len(answers) // 2 :] + answers
        other = next(each for each in others if not set(each.passages.values()) & set(answer.passages.values()))
        own, mismatched = tracer_of(answer, answer.passages, model), tracer_of(answer, other.passages, model)
        for start, end, name in answer.spans:
            best = own.selection(start, end).lines[:1]
            count("Marked spans whose best line is in the right passage", best and best[0].line.provider_name == name)
            count("Marked spans for which no line is named", not best)
            count("With another question's passages: spans given a source", mismatched.selection(start, end).lines)
        sentences = mismatched.sentences()
        for sentence in sentences:
            count("With another question's passages: sentences given a source", sentence.lines)
        count("With another question's passages: replies with any source", any(each.lines for each in sentences))
    return {name: (hits[name], whole) for name, whole in wholes.items()}


def tracer_of(answer: Answer, passages: dict[str, str], model: Model | None) -> Tracer:
    entries = [Entry(name, output=Output(text, {}, {})) for name, text in passages.items()]
    call = Call("reply", system="\n\n".join(passages.values()), plain_prompt=answer.question, response=answer.reply)
    record = TurnRecord(Turn(question_text=answer.question, response_text=answer.reply), entries, [call])
    section_record(record)
    return read_by(model, record)
