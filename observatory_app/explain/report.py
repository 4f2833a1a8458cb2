"""Answers "What's influencing you?". The agent may say the answer in public, so it quotes no provider's output."""

from collections import Counter

from observatory_app.explain.sources.lines import QUESTION, TEMPLATE
from observatory_app.explain.sources.sources import Source, Support, credited_to
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_app.text.display import rounded
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.shapes import EnhancedData

NOTHING_RECORDED = "I have no finished turn of yours on record here yet. Ask me something, then ask again."
_SAID_BY = {"user": "An earlier message", "agent": "An earlier reply of mine", "unknown": "Something said earlier"}
_AFTER_NAME = {
    Verdict.DIFFERS: ", but what I said differs from my source",
    Verdict.PARTIAL: ", in part",
    Verdict.COMPUTED: ", with a figure that I worked out",
}


def write_report(record: TurnRecord | None) -> str:
    if record is None:
        return NOTHING_RECORDED
    return "\n".join([*_drawn_on(record), _sizes(record)])


def _drawn_on(record: TurnRecord) -> list[str]:
    tracer = Tracer(record)
    sentences = [each for each in tracer.sentences() if each.verdict is not Verdict.NONE]
    if not sentences or not tracer.prompts.lines:
        return []
    names = Counter(_standing(each, record.turn) for each in sentences if each.lines)
    if not names:
        return ["No line that I was given matches the wording of my reply."]
    lines = [f"• {name}: {count} of {len(sentences)}" for name, count in names.most_common()]
    if rest := len(sentences) - names.total():
        lines.append(f"• No line that I was given: {rest} of {len(sentences)}")
    return ["What my reply drew on, by its sentences:", *lines]


def _standing(source: Source, turn: Turn) -> str:
    verdict = Verdict.DIFFERS if source.changed_at else source.verdict
    return _name_of(source.lines[0], turn) + _AFTER_NAME.get(verdict, "")


def _name_of(support: Support, turn: Turn) -> str:
    name, origin = credited_to(support, turn), support.origin
    if name == QUESTION:
        return "Your message"
    name = "The prompt's own instructions" if name == TEMPLATE else name
    if origin is None or origin.turn == turn:
        return name
    if origin.kind == "provider":
        return f"{name}, by way of an earlier reply of mine"
    return f"{_SAID_BY[origin.kind]}, in {name}"


def _sizes(record: TurnRecord) -> str:
    call = record.main_call
    tokens: Counter[str] = Counter()
    if call:
        tokens = call.tokens_by_provider()
        total = tokens.total() + call.template_tokens
        lines = [f"What went into that turn, by share of my prompt (about {total:,} tokens):"]
    else:
        for entry in record.entries:
            tokens[entry.provider_name] += entry.tokens
        total = tokens.total()
        lines = [
            f"No prompt is on record for that turn. My providers, by share of their output (about {total:,} tokens):"
        ]
    if not record.entries and not tokens:
        return "No providers are on record for that turn."

    # When a provider has several entries, the enhancement shown is from one that reached a prompt, if there is one.
    by_reach = sorted(record.entries, key=lambda entry: bool(entry.reached_prompt))
    enhanced = {entry.provider_name: entry.enhanced for entry in by_reach if entry.enhanced}
    present = +tokens
    for name, count in sorted(present.items(), key=lambda item: (-item[1], item[0])):
        lines.append(f"• {name}: {_percent(count, total)}")
        lines += _explain(enhanced.get(name))
    if call and call.template_tokens:
        lines.append(f"• The prompt's own instructions: {_percent(call.template_tokens, total)}")
    if absent := sorted({entry.provider_name for entry in record.entries} - present.keys()):
        lines.append(f"Ran, but added no text to it: {', '.join(absent)}.")
        for name in absent:
            if name in enhanced:
                lines += [f"• {name}", *_explain(enhanced[name])]
    return "\n".join(lines)


def _percent(part: int, whole: int) -> str:
    if whole > part >= whole * 0.995:
        return "over 99%"
    return f"{part / whole:.0%}" if part * 200 > whole else "under 1%"


def _explain(enhanced: EnhancedData | None) -> list[str]:
    if enhanced is None:
        return []
    lines = [enhanced["description"]]
    for claim in enhanced["influences"]:
        lines.append(_joined(f"Claims {claim['aspect']} {claim['strength']:.0%}", claim.get("description")))
    education = enhanced.get("education", {})
    if framework := education.get("framework"):
        lines.append(f"Framework: {framework}")
    for concept in education.get("concepts", ()):
        quote = f" “{concept['quote']}”" if concept.get("quote") else ""
        lines.append(_joined(concept["name"], concept.get("explanation")) + quote)
    for metric in enhanced.get("metrics", ()):
        lines.append(_joined(f"{metric['name']} = {rounded(metric['value'])}", metric.get("explanation")))
    if counterfactual := enhanced.get("counterfactual"):
        lines.append(counterfactual)
    return ["  " + line.replace("\n", "\n  ") for line in lines]


def _joined(head: str, tail: str | None) -> str:
    return f"{head}: {tail}" if tail else head
