"""The top of the turn page: what the agent did and said, and the source of the part that is chosen."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.http import Http404, HttpRequest

from observatory_app.explain.sources.arguments import Argument, ArgumentTracer
from observatory_app.explain.sources.sources import Source
from observatory_app.explain.sources.tracing import Handover, Tracer
from observatory_app.turns.records import TurnRecord
from observatory_site.pages.common import forms
from observatory_site.pages.common.forms import chosen_range
from observatory_site.pages.explain.deeds import ValueView, deed_views
from observatory_site.pages.explain.prompts import Mark
from observatory_site.pages.explain.reply import reply_html
from observatory_site.pages.explain.sources import SourceView, first_to_show, mark_of

_MOST_HANDOVERS = 5


class ValueForm(forms.PageForm):
    value = forms.position()


class Answer:
    def __init__(self, request: HttpRequest, record: TurnRecord, colours: Mapping[str, str]) -> None:
        self.tracer, self._turn, self._colours = Tracer(record), record.turn, colours
        self._values = ArgumentTracer(self.tracer)
        self._span, self._number = chosen_range(request, record.turn), ValueForm.asked(request)["value"]

    @cached_property
    def sources(self) -> list[Source]:
        return self.tracer.sentences()

    @cached_property
    def arguments(self) -> list[Argument]:
        return self._values.arguments()

    @cached_property
    def handovers(self) -> list[Handover]:
        return self.tracer.handovers()[:_MOST_HANDOVERS]

    @property
    def is_asked(self) -> bool:
        return self._span is not None or self._number is not None

    @cached_property
    def chosen(self) -> Source | Argument | None:
        """Unless the address says otherwise, the page opens on what is most wrong."""
        if self._span:
            return self.tracer.selection(*self._span)
        if self._number is not None:
            if self._number >= len(self._values.values):
                raise Http404("This turn's tool calls have no such value.")
            return self._values.argument(self._values.values[self._number])
        sentence, value = first_to_show(self.sources), max(self.arguments, key=lambda each: each.gravity, default=None)
        return value if value and (value.gravity or not sentence) else sentence

    @property
    def marks(self) -> list[Mark]:
        chosen = self.chosen.source if isinstance(self.chosen, Argument) else self.chosen
        sources = [*filter(None, [chosen]), *self.sources]
        return [mark for source in sources for support in source.lines if (mark := mark_of(support))]

    def panel(self) -> dict[str, Any]:
        chosen = self.chosen
        context: dict[str, Any] = {"tracer": self.tracer, "is_whole": self.tracer.is_whole and self._values.is_whole}
        if isinstance(chosen, Argument):
            value = ValueView(chosen, self._turn, self._colours)
            return context | {"value": value, "chosen": value.source}
        return context | {"chosen": chosen and SourceView.of(chosen, self._turn, self._colours)}

    def whole(self) -> dict[str, Any]:
        sentence = self.chosen if isinstance(self.chosen, Source) else None
        has_lines = bool(self._turn.response_text and self.tracer.prompts.lines)
        context = {
            "reply": reply_html(self._turn, self.sources if has_lines else [], sentence, self._colours),
            "has_lines": has_lines,
            "deeds": deed_views(self._values.deeds, self.arguments, self._turn, self._colours),
            "chosen_value": self.chosen.value if isinstance(self.chosen, Argument) else None,
            "handovers": [(each, SourceView.of(each.source, self._turn, self._colours)) for each in self.handovers],
            "has_panel": has_lines or bool(self.arguments),
        }
        return context | self.panel()
