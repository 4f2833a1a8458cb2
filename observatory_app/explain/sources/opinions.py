"""What a model made of a turn's sentences. It is kept without any of their words, and amends the rules' verdicts."""

import zlib
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.rules import RULES
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.verdicts import Checker, Difference, Judgement, Verdict
from observatory_app.models import Reading, Turn
from observatory_app.storage import rows


class Opinion(NamedTuple):
    verdict: str
    # Each is a line's position and its checksum. Without any, the rules' lines stand.
    lines: list[list[int]]

    @classmethod
    def of(cls, verdict: Verdict, matches: list[Match]) -> "Opinion":
        return cls(verdict.value, [[each.at, _checksum(each.line.text)] for each in matches])


def key_of(prompts: Prompts, claim: Claim) -> str:
    return str(_checksum(repr([claim.text, claim.context.text, prompts.positions])))


def amended(prompts: Prompts, claim: Claim, matches: list[Match], judged: Judgement, opinion: Opinion) -> Judgement:
    lines, found = prompts.lines, {each.at: each for each in (*matches, *judged.matches)}
    # A later release may cut the prompts into other lines.
    if any(at >= len(lines) or _checksum(lines[at].text) != checksum for at, checksum in opinion.lines):
        return judged
    verdict = Verdict(opinion.verdict)
    chosen = [found.get(at) or prompts.match_at(at) for at, _ in opinion.lines] or list(judged.matches)
    if verdict is Verdict.DIFFERS:
        differences = [Difference(chosen[0], (0, len(claim.text)), chosen[0].line.text)]
        return Judgement(verdict, chosen, differences, judged.unsourced, is_by_meaning=True)
    backing = [] if verdict is Verdict.UNSOURCED else chosen
    return Judgement(verdict, backing, unsourced=judged.unsourced, is_by_meaning=True)


def kept_checker(turn: Turn) -> Checker:
    """Judges by the rules, and by what a model has said of this turn or of an earlier one on a trail."""
    readings: dict[int, Reading | None] = {}

    def reading_of(key: int) -> Reading | None:
        if key not in readings:
            readings[key] = rows.find_one(Reading, turn_id=key) if key else None
        return readings[key]

    def compare(prompts: Prompts, claim: Claim, matches: list[Match]) -> Judgement:
        judged = RULES.compare(prompts, claim, matches)
        reading = reading_of(prompts.record.turn.pk) if claim.is_statement else None
        kept = reading.opinions.get(key_of(prompts, claim)) if reading else None
        return amended(prompts, claim, matches, judged, Opinion(*kept)) if kept else judged

    own = reading_of(turn.pk)
    return Checker(own.model if own else RULES.name, RULES.find, compare)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
