"""Opens and follows the findings that are about a share of the turns, such as those that fail."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from observatory_app.models import Finding
from observatory_app.notice.findings.errors import Hit, causes_of, showing
from observatory_app.notice.findings.history import History, Place
from observatory_app.notice.findings.kind import Bar, Candidate, Ending, covered_until
from observatory_app.notice.findings.parts import parties
from observatory_app.notice.findings.rises import Point, Rise, Rule, end_of_rise, has_risen, rises_in, sums
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord

# Older turns are added up once, so that the figures outlast the fortnight. Newer ones may still be joined by late ones.
_RECOUNTED = 7 * times.DAY
_MOST_CAUSES = 20
_ENDS_READ = 100
# A room that stays silent for hundreds of turns is trouble too, so a conversation counts again after a long run.
_MANY_PARTIES, _LONGEST_RUN = 10, 15
# This is a logarithm, as a rule's evidence is. There are fewer conversations to try than turns, so it is lower.
_EVIDENCE_OF_CONVERSATIONS = 13
# Two troubles that share one of their first turns began together.
_FIRST_TURNS = 3


@dataclass
class Rate:
    history: History
    key: str
    points: list[Point]
    rule: Rule
    # This returns the turn's error, which may be empty, or None if the turn does not show the trouble.
    error_of: Callable[[TurnRecord], str | None]
    # This counts the turns that could have shown it, from one time up to another.
    trials_between: Callable[[int, int], int]
    # This gives a candidate its title, and whatever else is the kind's own.
    describe: Callable[[Candidate, Rise], Candidate]
    # If only turns that are stored with these statuses can show it, no others are read.
    statuses: Sequence[str] = ()
    # The same goes for turns with this flag.
    flag: str = ""
    # If it is known which turns show it, these are they, oldest first.
    places: Sequence[Place] | None = None

    def find(self, known: Sequence[Finding]) -> Iterator[Candidate]:
        known = [each for each in known if each.key == self.key]
        if standing := [each for each in known if each.is_open]:
            yield from self._other_causes(standing, covered_until(known))
            return
        # The turns of earlier trouble are no part of what is usual.
        points = [point for point in self.points if point.timestamp > covered_until(known)]
        before = min(map(_baseline, known), key=lambda each: each[1] / max(each[0], 1), default=(0, 0))
        for rise in rises_in(points, self.rule, before, earlier=len(known)):
            if (hits := self._hits(rise)) and self._holds_by_conversation(rise, hits):
                yield self._opening(rise, hits)

    def follow(self, finding: Finding) -> Candidate | None:
        first = finding.since // times.QUARTER_HOUR * times.QUARTER_HOUR
        start, *carried = finding.details["counted"] or (first, -self.trials_between(first, finding.since), 0)
        points = [point for point in self.points if point.timestamp >= start]
        begun = sum(point.timestamp < finding.since for point in points)
        before = _baseline(finding)
        end, is_over = end_of_rise(points[begun:], self.rule, before, sums(points[:begun], carried))
        trials, hits = sums(points[: begun + end] if is_over else points, carried)
        if not 0 < hits <= trials:
            return None
        seen_at = max((point.timestamp for point in points[: begun + end] if point.hits), default=finding.since)
        rise = Rise(finding.since, seen_at, trials, hits, *before, points[begun + end].timestamp if is_over else None)
        settled = max(min(self.history.end - _RECOUNTED, seen_at) // times.QUARTER_HOUR * times.QUARTER_HOUR, start)
        counted = [settled, *sums([point for point in points if point.timestamp < settled], carried)]
        shown = self._hits(rise)
        candidate = self._candidate(rise, shown, finding.cause)
        candidate.details = {"counted": counted, "causes": finding.details.get("causes") or _causes(shown)}
        return self.describe(candidate, rise)

    def _holds_by_conversation(self, rise: Rise, hits: Sequence[Hit]) -> bool:
        """Where a conversation's turns are alike, each conversation counts once, unless the agent has hardly any."""
        if not self.rule.comes_in_runs or len(parties(self.history.newest_outlines)) < _MANY_PARTIES:
            return True
        turns = [hit.record.turn for hit in hits]
        conversations = {(turn.room_id or turn.entity_id, turn.timestamp // times.HOUR) for turn in turns}
        return rise.evidence * max(len(conversations) / len(hits), 1 / _LONGEST_RUN) >= _EVIDENCE_OF_CONVERSATIONS

    def _other_causes(self, standing: Sequence[Finding], covered: int) -> Iterator[Candidate]:
        """An open finding, perhaps a muted one, must not hide an outage with another error."""
        newest = [each for each in self.history.newest_outlines if each.turn.is_finished]
        hits = {hit.record.turn.pk: hit for hit in self._among(newest)}
        causes = {pk: hit.cause for pk, hit in hits.items()}
        last = max(standing, key=lambda each: each.since)
        for cause in set(causes.values()).difference(*(each.details.get("causes", ()) for each in standing)):
            points = [Point(each.turn.timestamp, 1, causes.get(each.turn.pk) == cause) for each in newest]
            for own in rises_in(points, self.rule._replace(assumes_health=True)):
                if own.ended_at is None and own.since > max(last.since, covered):
                    shown = [hit for hit in hits.values() if hit.record.turn.timestamp >= own.since]
                    yield self._opening(self._on_top_of(last, own), shown, cause)

    def _on_top_of(self, last: Finding, own: Rise) -> Rise:
        """If the rate rose further, the new trouble ends when it is back at the earlier trouble's."""
        during = sums([point for point in self.points if point.timestamp >= own.since])
        lately = sums([point for point in self.points if last.since <= point.timestamp < own.since])
        before = lately if has_risen(during, lately, self.rule) else _baseline(last)
        return Rise(own.since, own.seen_at, *max(during, (own.trials, own.hits)), *before)

    def _opening(self, rise: Rise, hits: list[Hit], cause: str | None = None) -> Candidate:
        # The count of a quarter of an hour also holds its turns from before the trouble began.
        since = hits[0].record.turn.timestamp
        start, early = since // times.QUARTER_HOUR * times.QUARTER_HOUR, self.trials_between(rise.since, since)
        trials, more = sums([point for point in self.points if start <= point.timestamp < rise.since])
        rise = rise._replace(since=since, trials=max(rise.trials - early, rise.hits))
        candidate = self._candidate(rise, hits, causes_of(hits)[0] if cause is None else cause)
        candidate.baseline = {"trials": rise.trials_before, "hits": rise.hits_before}
        candidate.details = {
            "counted": [start, -trials - early, -more],
            "causes": _causes(hits),
            "marks": [f"turn {hit.record.turn.pk}" for hit in hits[:_FIRST_TURNS]],
        }
        return self.describe(candidate, rise)

    def _candidate(self, rise: Rise, hits: list[Hit], cause: str) -> Candidate:
        return Candidate(
            self.key,
            "",
            since=rise.since,
            turns=showing(hits, cause),
            seen_at=rise.seen_at,
            cause=cause,
            ending=Ending(rise.ended_at, "The earlier rate is back.") if rise.ended_at else None,
            weight=rise.rate,
            bars=[
                Bar("Before", rise.rate_before, f"{rise.hits_before:,} of {rise.trials_before:,}"),
                Bar("During" if rise.ended_at else "Since", rise.rate, f"{rise.hits:,} of {rise.trials:,}"),
            ],
        )

    def _hits(self, rise: Rise) -> list[Hit]:
        until = rise.ended_at or self.history.end
        if self.places is not None:
            within = [each for each in self.places if rise.since <= each.timestamp <= until]
            return self._among(self.history.records(within[:_ENDS_READ] + within[_ENDS_READ:][-_ENDS_READ:]))
        return self._among(self.history.outlines(rise.since, until, statuses=self.statuses, flag=self.flag))

    def _among(self, records: Sequence[TurnRecord]) -> list[Hit]:
        return [Hit(record, error) for record in records if (error := self.error_of(record)) is not None]


def _baseline(finding: Finding) -> tuple[int, int]:
    return finding.baseline["trials"], finding.baseline["hits"]


def _causes(hits: Sequence[Hit]) -> list[str]:
    return causes_of(hits)[:_MOST_CAUSES]
