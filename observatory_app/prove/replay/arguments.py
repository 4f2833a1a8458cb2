"""Sets the tool calls of an old and a new reply side by side."""

import itertools

from typing_extensions import TypedDict

from observatory_app.prove.measuring.judging.replies import Reply, ToolUse

_MOST_VALUES, _SHOWN_CHARS = 100, 1_000


class ValuePair(TypedDict):
    path: str
    old: str | None
    new: str | None


class ToolPair(TypedDict):
    tool: str
    inOld: bool
    inNew: bool
    values: list[ValuePair]


def side_by_side(old: Reply, new: Reply) -> list[ToolPair]:
    """Calls that are the same on both sides are paired first, so that one more call does not shift all the others."""
    olds, news = old.tool_uses, new.tool_uses
    same = []
    for use in list(olds):
        if use in news:
            same.append(_pair(use.tool, olds.pop(olds.index(use)), news.pop(news.index(use))))
    differing = [
        _pair(tool, *pair)
        for tool in dict.fromkeys(use.tool for use in (*olds, *news))
        for pair in itertools.zip_longest(*([use for use in side if use.tool == tool] for side in (olds, news)))
    ]
    return differing + same


def _pair(tool: str, old: ToolUse | None, new: ToolUse | None) -> ToolPair:
    before, after = (use.values if use else {} for use in (old, new))
    paths = sorted(before | after, key=lambda path: before.get(path) == after.get(path))[:_MOST_VALUES]
    values: list[ValuePair] = [
        {"path": path, "old": _shown(before.get(path)), "new": _shown(after.get(path))} for path in paths
    ]
    return {"tool": tool, "inOld": old is not None, "inNew": new is not None, "values": values}


def _shown(value: str | None) -> str | None:
    return value and value[:_SHOWN_CHARS]
