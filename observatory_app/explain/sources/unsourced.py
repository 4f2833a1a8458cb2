"""Tells whether a reply has a figure that no prompt holds. This runs for every recorded turn, so it reads little."""

import re

from observatory_app.explain.sources.comparing.rules import RULES
from observatory_app.explain.sources.prompts import calls_before_reply
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.text.figures import as_read, figures_in
from observatory_app.text.sentences import without_list_mark
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.repeats import input_texts

_GOES_ON = re.compile(r"\w|[.,:/-]\w")
_GOES_BEFORE = re.compile(r"(?:\w|\w[.,:/-])\Z")


def has_unsourced_figure(record: TurnRecord) -> bool:
    """Only a sentence with a figure that no prompt has in any spelling is traced, to see whether it was worked out."""
    reply = record.turn.response_text
    if not any(figures_in(reply)):
        return False
    tracer = Tracer(record, checker=RULES, with_trails=False)
    texts = list(input_texts([record.calls[at] for at in calls_before_reply(record)]))
    for start, end in tracer.traced_spans:
        sentence = without_list_mark(reply[start:end])
        telling = (each for each in figures_in(sentence) if each.is_telling)
        uncopied = (
            each for each in telling if not any(_holds(text, sentence[each.start : each.end]) for text in texts)
        )
        unheld = (each for each in uncopied if not tracer.prompts.holders(Feature(as_read(each, sentence).forms, 1)))
        doubtful = {(start + each.start, start + each.end) for each in unheld}
        if doubtful and not doubtful.isdisjoint(tracer.sentence((start, end)).unsourced):
            return True
    return False


def _holds(text: str, figure: str) -> bool:
    at = text.find(figure)
    while at >= 0 and (_GOES_ON.match(text, at + len(figure)) or _GOES_BEFORE.search(text, max(at - 2, 0), at)):
        at = text.find(figure, at + 1)
    return at >= 0
