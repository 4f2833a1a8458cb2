"""Replies that people have labelled as agreeing with a text or not: BEGIN and SummEdits."""

from collections.abc import Iterator
from typing import Any

from benchmarks.sources.marked import Answer, tracer_of
from benchmarks.sources.meaning import Stopwatch
from observatory_app.explain.meaning.model import Model
from observatory_app.explain.sources.verdicts import Verdict


def measure_begin(rows: list[dict[str, Any]], model: Model | None) -> Iterator[str]:
    verdicts = (_verdicts(row["message"], row["response"], row["knowledge"], model) for row in rows)
    said = [set(each) == {Verdict.SUPPORTED} for each in verdicts]
    labels = [row["begin_label"] == "Fully attributable" for row in rows]
    yield f"Every sentence that states something is supported, against its label: {_balanced(said, labels)}"


def measure_summedits(rows: list[dict[str, Any]], model: Model | None) -> Iterator[str]:
    verdicts, stopwatch = list[list[Verdict]](), Stopwatch()
    for row in rows:
        verdicts.append(_verdicts("Summarize this.", row["summary"], row["doc"], model))
        stopwatch.note(len(verdicts[-1]))
    labels = [row["label"] == 1 for row in rows]
    for name, label in (("Right", True), ("Wrong", False)):
        differing = [Verdict.DIFFERS in each for each, own in zip(verdicts, labels, strict=True) if own == label]
        count, whole = sum(differing), len(differing)
        yield f"{name} summaries with a differs: {count / whole:.1%} ({count} of {whole})"
    passed = [{Verdict.DIFFERS, Verdict.UNSOURCED}.isdisjoint(each) for each in verdicts]
    yield f"No sentence differs or is unsourced, against its label: {_balanced(passed, labels)}"
    if sales := [at for at, row in enumerate(rows) if row["id"].startswith("sales")]:
        in_sales = _balanced([passed[at] for at in sales], [labels[at] for at in sales])
        yield f"Likewise, in sales mails and calls: {in_sales}"
    yield from stopwatch.report()


def _verdicts(question: str, reply: str, text: str, model: Model | None) -> list[Verdict]:
    sentences = tracer_of(Answer(question, reply, {}, []), {"TEXT": text}, model).sentences()
    return [each.verdict for each in sentences if each.verdict is not Verdict.NONE]


def _balanced(said: list[bool], labels: list[bool]) -> str:
    yes, no = ([one == label for one, own in zip(said, labels, strict=True) if own == label] for label in (True, False))
    rates = sum(yes) / len(yes), sum(no) / len(no)
    parts = f"{rates[0]:.0%} of {len(yes)} right, {rates[1]:.0%} of {len(no)} wrong"
    return f"{sum(rates) / 2:.1%} balanced accuracy ({parts})"
