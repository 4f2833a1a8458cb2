"""Serves a generated fortnight to the kinds of finding, since storing millions of turns would take hours."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from benchmarks.findings.fortnights import Fortnight
from observatory_app.explain.sources.shares import Shares
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Agent, Finding
from observatory_app.notice.findings.history import SINGLY_COUNTED, SOURCES_SAMPLED, History, Place
from observatory_app.notice.findings.patterns.outcomes import NEWEST_TURNS, Judged, Outcome
from observatory_app.notice.findings.patterns.samples import MOST_UNITS, Sample, Unit, balanced
from observatory_app.notice.findings.patterns.traits import traits_in
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import Counts, Totals


class InMemory(History):
    def __init__(self, fortnight: Fortnight, now: int, known: dict[str, list[Finding]] | None = None) -> None:
        """`known` has the findings of earlier looks by kind, and gains this one's."""
        now = now // times.QUARTER_HOUR * times.QUARTER_HOUR - 1
        super().__init__(Agent(), now)
        self._fortnight, self._kept = fortnight, {} if known is None else known
        self._all = fortnight.records[: bisect_right(fortnight.records, now, key=_time)]
        self.end = _time(self._all[-1])
        self._all = self._all[bisect_left(self._all, self.start, key=_time) :]
        self.places = [Place(each.turn.timestamp, each.turn.pk) for each in self._all]
        self.bad = [each for each in self.places if each.pk in fortnight.bad]
        self.long_running, self.is_renamed = [], False
        self.good, self.outcomes = [], [Outcome()]
        self.newest_outlines = self._all[-SINGLY_COUNTED:]

    def flagged(self, flag: str, most: int = 0) -> list[Place]:
        """The generated agents call no tools."""
        return []

    def judged_sample(self, outcome: Outcome) -> Sample:
        bad = {pk for _, pk in self.bad}
        drawn = balanced([Judged(pk, pk in bad) for _, pk in self.places[-NEWEST_TURNS:]], MOST_UNITS)
        keys = {each.key for each in drawn}
        units = [Unit(each.turn.pk in bad, [each], traits_in([each])) for each in self._all if each.turn.pk in keys]
        return Sample(outcome, units, len(bad), len(self.places))

    def rated_at(self, keys: Collection[int]) -> int:
        return self.end

    def first_after(self, moment: int) -> int | None:
        return next((each.timestamp for each in self.after(moment)), None)

    def outlines(self, since: int, until: int, *, statuses: Collection[str] = (), flag: str = "") -> list[TurnRecord]:
        within = self._within(since, until + 1)
        within = [each for each in within if not statuses or each.turn.stored_status in statuses]
        return within[:SINGLY_COUNTED] + within[SINGLY_COUNTED:][-40:]

    def totals(self, since: int, until: int) -> Totals:
        until = min(until, self.now + 1)
        first = min(-(-since // times.QUARTER_HOUR) * times.QUARTER_HOUR, until)
        last = max(until // times.QUARTER_HOUR * times.QUARTER_HOUR, first)
        totals = Totals([*self._within(since, first), *self._within(last, until)])
        for start, each in self._fortnight.quarters.items():
            if first <= start < last:
                totals.add(each)
        return totals

    def source_shares(self, since: int) -> Shares:
        shares, replied = (
            Shares(),
            [each.turn.pk for each in self._all if each.turn.response_text and each.turn.timestamp >= since],
        )
        for record in self._read(self._fortnight.chance.sample(replied, min(len(replied), SOURCES_SAMPLED))):
            shares.sourced += Counter(each.lines[0].source_name for each in Tracer(record).sentences() if each.lines)
            shares.turns_with.update(record.calls[0].tokens_by_provider().keys())
        return shares

    def known(self, kind: str) -> list[Finding]:
        findings = self._kept.setdefault(kind, [])
        findings[:] = [each for each in findings if (each.covers_until or self.end) >= self.start]
        return findings

    def _within(self, since: int, until: int) -> list[TurnRecord]:
        return self._all[bisect_left(self._all, since, key=_time) : bisect_left(self._all, until, key=_time)]

    def _quarters(self, kind: str, names: Collection[str] | None) -> Iterator[tuple[str, int, Counts]]:
        for start, totals in self._fortnight.quarters.items():
            for name, counts in totals.by_kind[kind].items() if self.start <= start <= self.end else ():
                if names is None or name in names:
                    yield name, start, replace(counts)

    def _read(self, keys: list[int]) -> list[TurnRecord]:
        return [self._fortnight.with_prompt(pk) for pk in keys]


def _time(record: TurnRecord) -> int:
    return record.turn.timestamp
