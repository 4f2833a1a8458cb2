"""Finds where a search matched in turns' tool calls, which a list of turns does not otherwise show."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from observatory_app.models import Turn
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text.words import missing_words
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.tool_texts import said_beside_tools, searched_values

_SHOWN = 3


class ToolMatch(NamedTuple):
    # This is None for what the agent said beside a call.
    tool: str | None
    text: str


def tool_matches(turns: Iterable[Turn], words: Sequence[str]) -> dict[int, list[ToolMatch]]:
    """Returns them by the turns' keys. Unpacking is slow, so it skips a turn whose row shows all the words anyway."""
    unseen = {turn.pk: missing for turn in turns if words and (missing := missing_words(words, _shown_texts(turn)))}
    packed = with_prompts(Turn.objects.filter(pk__in=unseen))
    return {turn.pk: _matches(read_prompts(turn), unseen[turn.pk]) for turn in packed}


def _shown_texts(turn: Turn) -> list[str]:
    return [*turn.searched_texts, turn.rating.note if hasattr(turn, "rating") else ""]


def _matches(record: TurnRecord, words: list[str]) -> list[ToolMatch]:
    """Each match holds a word that those before it lack."""
    texts = [ToolMatch(tool, value) for value, tool in searched_values(record).items()]
    texts += [ToolMatch(None, text) for text in said_beside_tools(record)]
    found: list[ToolMatch] = []
    for each in texts:
        if (missing := missing_words(words, [each.text])) != words:
            found.append(each)
            words = missing
        if not words or len(found) == _SHOWN:
            break
    return found
