"""Lists what is flagged, with its evidence, so that someone can read whether each flag is real."""

from collections.abc import Iterator

from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.explain.sources.sources import Source
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.text.cutting import clip
from observatory_app.turns.records import TurnRecord


def flags_in(record: TurnRecord) -> Iterator[str]:
    tracer = Tracer(record, with_trails=False)
    for source in (*tracer.sentences(), *(each.source for each in tracer.handovers())):
        if source.differences:
            yield f"differs: {_difference(source)}"
    for argument in ArgumentTracer(tracer).arguments():
        name = f"{argument.value.deed.tool} {argument.value.path}"
        if argument.differs:
            yield f"differs: {name}: {_difference(argument.source)}"
        yield from (f"invented-argument: {name}: {each}" for each in argument.invented)
        if argument.steering:
            yield f"steered: {name}: {clip(argument.steering.origin.text, 300)}"


def _difference(source: Source) -> str:
    pairs, line = ", ".join(f"{each.said} / {each.line}" for each in source.differences), source.lines[0].line
    return f"{clip(source.text, 300)} [{pairs}] {line.provider_name}: {clip(line.text, 400)}"
