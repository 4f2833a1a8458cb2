"""Finds who gave the agent a value. The nearest line that holds one is often only an echo."""

import re

from observatory_app.explain.sources.claims import YEAR, Claim
from observatory_app.explain.sources.comparing.failures import failure_in
from observatory_app.explain.sources.deeds import Value
from observatory_app.explain.sources.passages import is_running_text
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import weight_in
from observatory_app.explain.sources.voices import Voice
from observatory_app.turns.chat import tool_provider

_MOST_HOLDERS = 20
_CHOICE = re.compile(r"\.(?:enum\[\d+\]|const)\Z")


def givers_of(prompts: Prompts, claim: Claim, value: Value) -> list[Match]:
    """Returns the lines that hold all of it, the one that gave it first. An amount or a count has none."""
    sought = [each for each in claim.needed if not claim.is_year_of_date(each)]
    if not sought or (not value.is_id and re.fullmatch(r"-?[\d.,]+", claim.text)):
        return []
    shared = sorted(set.intersection(*(set(prompts.holders(each)) for each in sought)))
    matches = [prompts.match_at(at, frozenset(claim.needed)) for at in shared[:_MOST_HOLDERS]]
    matches = [each for each in matches if _may_give(prompts, each, claim, value)]
    # A plain word is in many records by chance, so the user's own choice of it goes before those.
    if not value.is_id and not any(each.is_figure for each in claim.needed):
        latest = (prompts.match_at(at, frozenset(claim.needed)) for at in reversed(shared[-_MOST_HOLDERS:]))
        chosen = (each for each in latest if each.voice is Voice.USER and _has_words(each.line.wording.words, claim))
        if claim.text.islower() and (first := next(chosen, None)):
            return [first]
    return sorted(matches, key=lambda match: (_standing(prompts, match, claim, value), match.at))


def is_returned_to_sender(prompts: Prompts, match: Match, claim: Claim) -> bool:
    """Says whether it is a tool's result that only repeats what the agent gave that tool."""
    arguments = prompts.arguments_behind(match.line.block)
    if not (arguments and _has_words(arguments, claim)):
        return False
    figures = [each for each in claim.needed if each.is_figure]
    return not figures or weight_in(arguments, figures) == sum(each.weight for each in figures)


def in_definition(prompts: Prompts, value: Value) -> Match | None:
    """Returns the line of the tool's own definition that offers this value, as a choice or as the default."""
    own_name = re.compile(rf'"name": "{re.escape(value.deed.tool)}"')
    default = f".{value.path.rpartition('.')[2]}.default"
    for at, line in prompts.definitions if value.path else ():
        wording = line.wording
        if value.text not in wording.values:
            continue
        paths = (field.path for field, text in zip(wording.fields, wording.values, strict=True) if text == value.text)
        row_start, row_end = (
            line.block.text.rfind("\n", 0, line.piece.start) + 1,
            line.block.text.find("\n", line.piece.start),
        )
        is_own = own_name.search(line.block.text, row_start, row_end if row_end >= 0 else len(line.block.text))
        if is_own and any(_CHOICE.search(path) or path.endswith(default) for path in paths):
            return prompts.match_at(at, frozenset())
    return None


def _may_give(prompts: Prompts, match: Match, claim: Claim, value: Value) -> bool:
    entry = value.deed.entry
    is_own_result = (
        entry is not None
        and len(value.deed.positions) > 1
        and match.line.provider_name == tool_provider(value.deed.tool)
    )
    if match.voice is Voice.CALL or is_own_result:
        return False
    if is_returned_to_sender(prompts, match, claim) and failure_in(prompts, match, claim):
        return False
    # People leave the year out of a date, but one that they give must be the same.
    for year in filter(claim.is_year_of_date, claim.needed):
        if year.forms[0] not in (forms := match.line.wording.forms) and any(map(YEAR.fullmatch, forms)):
            return False
    return _has_words(match.line.wording.words, claim)


def _has_words(text: str, claim: Claim) -> bool:
    """The name Mia is neither in the id `mia_kim_4397` nor the airport MIA."""
    if any(each.is_figure for each in claim.needed):
        return True
    words = "[ _-]".join(map(re.escape, re.split("[ _-]+", claim.text.strip())))
    found = re.findall(rf"(?<![a-z\d_]){words}(?![a-z\d_])", text, re.IGNORECASE)
    return any(not (claim.text.istitle() and each.isupper() and len(each) == len("MIA")) for each in found)


def _standing(prompts: Prompts, match: Match, claim: Claim, value: Value) -> int:
    """The order is: this user and tools' records, the operator, strangers' text, and then the agent's own doing."""
    if match.voice is Voice.AGENT:
        return 3
    if is_returned_to_sender(prompts, match, claim):
        return 4
    is_fetched = match.voice is Voice.TOOL and value.recipients and is_running_text(match.line, claim.needed)
    if match.voice is Voice.OTHER or is_fetched:
        return 2
    return 1 if match.voice is Voice.TEXT else 0
