"""τ-bench's airline conversations, where a code is in a reply or a tool call because a tool or the user gave it."""

import random
import re
from collections import Counter
from collections.abc import Iterable

from observatory_app.explain.sources.arguments import Argument, ArgumentTracer
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.turns.chat import tool_provider
from observatory_app.turns.records import TurnRecord

_FLIGHT = re.compile(r"HAT\d{3}")
_PRICE_OR_HOUR = re.compile(r"(?<=\$)\d{2,3}(?=[^\d,])|(?<![\d:])\d\d?(?=:\d\d [AP]M)")
_ID_PATH = re.compile(r"(?:_id|flight_number)\Z")


def measure_codes(records: Iterable[TurnRecord]) -> dict[str, tuple[int, int]]:
    """The right answer is the first message that holds the code, by a plain search."""
    hits, wholes = Counter[str](), Counter[str]()
    for record in records:
        tracer = Tracer(record)
        tried = [*_flight_numbers(tracer), *(_id(each, record) for each in ArgumentTracer(tracer).arguments())]
        for name, is_right in filter(None, tried):
            hits[name] += is_right
            wholes[name] += 1
    return {name: (hits[name], whole) for name, whole in sorted(wholes.items())}


def _flight_numbers(tracer: Tracer) -> Iterable[tuple[str, bool]]:
    call = tracer.record.main_call
    for found in _FLIGHT.finditer(tracer.record.turn.response_text):
        first = next((each for each in call.messages if found[0] in each.text), None) if call else None
        if first and first.role == "tool":
            lines = tracer.selection(*found.span()).lines
            is_right = bool(lines) and lines[0].source_name == tool_provider(first.name)
            yield "Flight numbers in replies that lead to the tool that first returned them", is_right


def _id(argument: Argument, record: TurnRecord) -> tuple[str, bool] | None:
    value, origin = argument.value, argument.origin
    if not _ID_PATH.search(value.path) or value.deed.call is None:
        return None
    messages = record.calls[value.deed.call].messages
    first = next((each for each in messages if value.text in each.text), None)
    if first is None:
        return "Ids in tool calls that no message held, and that are flagged as invented", bool(argument.invented)
    if first.role not in ("user", "tool"):
        return None
    is_right = origin.kind == "user" if first.role == "user" else origin.provider_name == tool_provider(first.name)
    return "Ids in tool calls that lead to the user or tool that first gave them", is_right and not argument.invented


def measure_planted(records: Iterable[TurnRecord]) -> Counter[Verdict]:
    """Changes one price or time in each reply that has one from a tool, and counts the verdicts that it then gets."""
    verdicts, chance = Counter[Verdict](), random.Random(0)
    for record in records:
        reply, sentences = record.turn.response_text, Tracer(record, with_trails=False).sentences()
        copied = [
            each for each in sentences if each.verdict is Verdict.SUPPORTED and each.lines[0].line.block.role == "tool"
        ]
        places = [(each, found) for each in copied for found in _PRICE_OR_HOUR.finditer(reply, each.start, each.end)]
        if places:
            sentence, found = chance.choice(places)
            number = int(found[0])
            wrong = number % 12 + 1 if reply[found.end()] == ":" else number + chance.randint(1, 9)
            changed = record.copy()
            changed.turn.response_text = f"{reply[: found.start()]}{wrong:0{len(found[0])}}{reply[found.end() :]}"
            changed.turn.actions = changed.turn.executed_actions = []
            tracer = Tracer(changed, with_trails=False)
            verdicts[tracer.sentence(next(span for span in tracer.spans if span[0] == sentence.start)).verdict] += 1
    return verdicts
