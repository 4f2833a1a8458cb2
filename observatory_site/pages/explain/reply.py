"""Lays out a reply as its user saw it, sentence by sentence, each with its source or its verdict."""

from collections.abc import Mapping, Sequence

from django.utils.html import format_html

from observatory_app.explain.sources.sources import Source
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Turn
from observatory_site.pages.common.markdown import joined, looks_of, styled
from observatory_site.pages.explain.sources import faults_of, label_of


def reply_html(turn: Turn, sources: Sequence[Source], chosen: Source | None, colours: Mapping[str, str]) -> str:
    """The labels are drawn by CSS, so that the text of the element is exactly the reply, to select and to copy."""
    reply, pieces, at = turn.response_text, [], 0
    looks = looks_of(reply)
    for source in sources:
        if source.verdict is Verdict.NONE and source.is_from_model:
            continue
        name, colour = label_of(source, turn, colours)
        is_chosen = chosen is not None and (chosen.start, chosen.end) == (source.start, source.end)
        pieces += [
            styled(reply, (at, source.start), looks),
            format_html(
                '<span class="sentence {}">{}<a href="?start={}&amp;end={}#source" data-name="{}" '
                'aria-label="Source: {}" aria-current="{}"></a></span>',
                *(colour, styled(reply, (source.start, source.end), [*looks, *faults_of(source)])),
                *(source.start, source.end, name, name, "true" if is_chosen else "false"),
            ),
        ]
        at = source.end
    return joined([*pieces, styled(reply, (at, len(reply)), looks)])
