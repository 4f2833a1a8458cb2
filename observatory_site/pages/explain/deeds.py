"""Lays out a turn's tool calls, each value with where it came from."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from observatory_app.explain.sources.arguments import Argument
from observatory_app.explain.sources.deeds import Deed
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_app.prove.measuring.tool_calls import name_of
from observatory_site.pages.common.filters import readable
from observatory_site.pages.explain.sources import SourceView, label_of, origin_label, with_marks
from observatory_site.pages.prove.measuring import tool_call_query

# Later calls are folded away, unless something is wrong with them.
_OPEN_DEEDS = 4


@dataclass
class ValueView:
    argument: Argument
    turn: Turn
    colours: Mapping[str, str]

    @property
    def is_wrong(self) -> bool:
        return self.argument.gravity > 0

    @property
    def label(self) -> tuple[str, str]:
        argument, origin = self.argument, self.argument.origin
        if argument.steering:
            return f"steered by {origin_label(argument.steering.origin, self.turn)}", "wrong"
        if argument.invented:
            return "invented", "wrong"
        if argument.differs or argument.source.changed_at or argument.source.verdict is Verdict.COMPUTED:
            return label_of(argument.source, self.turn, self.colours)
        name = "partly " * (argument.source.verdict is Verdict.PARTIAL) + origin_label(origin, self.turn)
        return name, "none" if origin.kind == "agent" else self.colours.get(origin.provider_name or "", "template")

    @property
    def source(self) -> SourceView:
        return SourceView.of(self.argument.source, self.turn, self.colours)

    @property
    def other_sentences(self) -> list[SourceView]:
        others = (each for each in self.argument.sentences if each is not self.argument.source)
        return [SourceView.of(each, self.turn, self.colours) for each in others if each.verdict is not Verdict.NONE]

    @property
    def passage_html(self) -> str:
        steering = self.argument.steering
        return with_marks(readable(steering.origin.text), [steering.recipient]) if steering else ""


@dataclass
class DeedView:
    deed: Deed
    values: list[ValueView]
    is_open: bool
    among: Sequence[Deed]

    @property
    def measure_query(self) -> str:
        return tool_call_query(name_of(self.deed, self.among))


def deed_views(
    deeds: Sequence[Deed], arguments: Sequence[Argument], turn: Turn, colours: Mapping[str, str]
) -> list[DeedView]:
    by_deed = {key: list(group) for key, group in itertools.groupby(arguments, key=lambda each: id(each.value.deed))}
    views = []
    for at, deed in enumerate(deeds):
        values = [ValueView(each, turn, colours) for each in by_deed.get(id(deed), ())]
        views.append(DeedView(deed, values, at < _OPEN_DEEDS or any(each.is_wrong for each in values), deeds))
    return views
