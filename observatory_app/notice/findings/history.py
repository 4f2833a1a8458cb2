"""The last fortnight of one environment, as the kinds of finding read it. No part of it grows with the store."""

import itertools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from django.db.models import Max, Q, QuerySet

from observatory_app.explain.sources.checking import unchecked
from observatory_app.explain.sources.samples import Scope
from observatory_app.explain.sources.shares import Shares, source_shares, trace_sample
from observatory_app.models import Agent, Finding, Rating, Score, Status, Tally, Turn
from observatory_app.models.flags import Flag, has_flag
from observatory_app.models.turns import ENVIRONMENT, RUNNING_PATIENCE, in_environment
from observatory_app.notice.arguments import counted_in, trace_arguments
from observatory_app.notice.findings.patterns.outcomes import (
    Outcome,
    is_high_bad,
    rated,
    rated_good,
    scored_outcomes,
    scores_of,
)
from observatory_app.notice.findings.patterns.samples import MOST_GOOD, Sample, Unit, read_sample
from observatory_app.record.scores import FEEDBACK
from observatory_app.storage.paging import TURN_ORDER, newest_first, oldest_first
from observatory_app.storage.periods import totals_between, turns_between, values_of
from observatory_app.storage.reads import read_outline, read_prompts, with_outlines, with_prompts
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import Counts, Totals

WINDOW = 14 * times.DAY
MOST_TURNS = 100_000
SAMPLE_SIZE = 250
# The newest turns are counted one by one, so that an outage shows before its quarter of an hour is over.
SINGLY_COUNTED = 300
SOURCES_SAMPLED = 100
_NEWEST, _MOST_BAD = 40, 150
_MOST_SCORES = 4
# A look traces only some of the steered turns, and the next one goes on from there.
_MOST_STEERED, _TRACED_AT_ONCE = 1_000, 200
# A sender's clock may be a little ahead.
_AHEAD = times.HOUR
# While servers are restarted one by one, an environment's old name and its new one overlap, or leave a gap.
_HANDOVER = times.HOUR
_COUNTERS = ("turns", "runs", "entries", "errors", "empty", "microseconds")

# Each name has its counts over time, oldest first.
Points = dict[str, list[tuple[int, Counts]]]


class Place(NamedTuple):
    timestamp: int
    pk: int


class History:
    """It ends at the environment's latest turn up to `now`, so that old turns can be examined as well as new ones."""

    def __init__(
        self, agent: Agent, now: int, check: Callable[[], None] = lambda: None, *, environment: str = ""
    ) -> None:
        self.agent, self.now, self._check = agent, now, check
        self.environment, self.metadata = environment, in_environment(environment)
        # A quick look sets this to the providers that it is about.
        self.providers: Collection[str] | None = None
        # This is set while turns are arriving, so that the latest so far may not be the latest that there is.
        self.is_filling = False
        self._records: dict[int, TurnRecord | None] = {}
        self._samples: dict[Outcome, Sample] = {}
        self._known: dict[str, list[Finding]] = {}

    @property
    def all_turns(self) -> QuerySet[Turn]:
        """The environment's turns, of any age."""
        return Turn.objects.filter(agent=self.agent, environment=self.environment)

    @cached_property
    def end(self) -> int:
        moments = newest_first(self.all_turns.filter(timestamp__lte=self.now + _AHEAD), TURN_ORDER)
        return moments.values_list("timestamp", flat=True).first() or 0

    @property
    def start(self) -> int:
        return (self.end - WINDOW) // times.QUARTER_HOUR * times.QUARTER_HOUR

    @cached_property
    def places(self) -> list[Place]:
        """Oldest first."""
        rows = newest_first(self._turns(), TURN_ORDER).values_list("timestamp", "pk")[:MOST_TURNS]
        return [Place(*row) for row in rows][::-1]

    @cached_property
    def even_sample(self) -> list[TurnRecord]:
        return self.records(_spread(self.places, SAMPLE_SIZE))

    @cached_property
    def sample(self) -> list[TurnRecord]:
        """It is denser towards the end, so that a change is seen soon."""
        lately = _spread(self.places[-len(self.places) // 10 :], _NEWEST)
        return self.records(sorted({*_spread(self.places, SAMPLE_SIZE), *lately, *self.places[-_NEWEST:]}))

    @property
    def newest(self) -> list[TurnRecord]:
        return self.records(self.places[-_NEWEST:])

    @cached_property
    def bad(self) -> list[Place]:
        """The turns that were rated or scored bad, oldest first."""
        return [Place(*row) for row in rated(self._turns(are_rare=True), "bad", MOST_TURNS)]

    @property
    def bad_sample(self) -> list[TurnRecord]:
        return self.records(self.bad[-_MOST_BAD:])

    @cached_property
    def good(self) -> list[Place]:
        """The turns that were rated good or scored good, oldest first."""
        bad = [pk for _, pk in reversed(self.bad)]
        return [Place(*row) for row in rated_good(self.agent, self._turns(are_rare=True), bad, self.start, MOST_TURNS)]

    @property
    def good_sample(self) -> list[TurnRecord]:
        """It covers the same time as `bad_sample`."""
        since = self.bad[-_MOST_BAD].timestamp if len(self.bad) > _MOST_BAD else self.start
        return self.records(_spread([each for each in self.good if each.timestamp >= since], MOST_GOOD))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Bad ratings, which take in turns' thumbs, and the scores last given for which 0 or false may be a failure."""
        scores = (each for each in scored_outcomes(self.agent) if each != Outcome(FEEDBACK))
        return [Outcome(), *itertools.islice((e for e in scores if not is_high_bad(self.agent, e)), _MOST_SCORES)]

    def judged_sample(self, outcome: Outcome) -> Sample:
        if outcome not in self._samples:
            self._check()
            self._samples[outcome] = read_sample(self.agent, self._turns(), outcome, self.metadata)
        return self._samples[outcome]

    def judged_at(self, outcome: Outcome, units: Sequence[Unit]) -> int:
        """Returns when one of these turns or rooms was last given this outcome."""
        keys = [unit.turn.pk for unit in units]
        if outcome.is_ratings:
            return self.rated_at(keys)
        given = Q(turn__in=keys) if outcome.unit == "turn" else Q(room_id__in=[unit.turn.room_id for unit in units])
        return scores_of(self.agent, self._turns(), outcome).filter(given).aggregate(at=Max("timestamp"))["at"] or 0

    @cached_property
    def long_running(self) -> list[int]:
        """When the turns began that would be overdue if they were not still sending steps."""
        overdue = self.now - RUNNING_PATIENCE
        running = self._turns(are_rare=True).filter(
            stored_status=Status.RUNNING, timestamp__lte=overdue, active_at__gt=overdue
        )
        return list(running.values_list("timestamp", flat=True))

    @cached_property
    def checked(self) -> list[Place]:
        """The turns whose flags the check has set, oldest first."""
        earliest = min((each.pk for each in self.places), default=0)
        waiting = set(unchecked(self.agent).filter(pk__gte=earliest).values_list("pk", flat=True))
        return [each for each in self.places if each.pk not in waiting]

    def flagged(self, flag: str, most: int = MOST_TURNS) -> list[Place]:
        """Returns the newest checked turns that have it, oldest first."""
        turns = newest_first(self._turns(are_rare=True).filter(has_flag(flag)).exclude(checked_at=None), TURN_ORDER)
        return [Place(*row) for row in turns.values_list("timestamp", "pk")[:most]][::-1]

    @cached_property
    def steered_calls(self) -> dict[str, list[Place]]:
        """Leads from each tool to the turns in which a call of it was steered, oldest first."""
        places, by_tool = self.flagged(Flag.STEERED.label, _MOST_STEERED), defaultdict(list)
        counted = counted_in([each.pk for each in places])
        missing = [each.pk for each in places if each.pk not in counted][-_TRACED_AT_ONCE:]
        trace_arguments(self.agent, missing, self._check)
        counted |= counted_in(missing)
        for place in places:
            for tool in {each.tool for each in counted.get(place.pk, ()) if Flag.STEERED.label in each.flags}:
                by_tool[tool].append(place)
        return dict(by_tool)

    @cached_property
    def is_renamed(self) -> bool:
        """Says whether another environment's turns began as this one's ended, as when an agent first names its own."""
        turns = oldest_first(Turn.objects.filter(agent=self.agent), TURN_ORDER).values_list("timestamp", flat=True)
        others = values_of(self.agent, ENVIRONMENT, self.end).keys() - {self.environment}
        return any(abs((turns.filter(environment=name).first() or 0) - self.end) <= _HANDOVER for name in others)

    def rated_at(self, keys: Collection[int]) -> int:
        """Returns when one of these turns was last rated or scored bad."""
        verdicts = Rating.objects.filter(turn__in=keys, value="bad"), Score.objects.filter(turn__in=keys, is_bad=True)
        return max(each.aggregate(at=Max("timestamp"))["at"] or 0 for each in verdicts)

    def after(self, moment: int) -> list[Place]:
        return self.places[bisect_right(self.places, moment, key=lambda place: place.timestamp) :]

    def first_after(self, moment: int) -> int | None:
        """Returns the time of the next turn, even if that was before the fortnight."""
        turns = self.all_turns.filter(timestamp__gt=moment, timestamp__lte=self.end)
        return oldest_first(turns, TURN_ORDER).values_list("timestamp", flat=True).first()

    def between(self, one: TurnRecord, other: TurnRecord) -> list[Place]:
        """Returns the turns after the one, up to and with the other."""
        first, last = (bisect_left(self.places, (each.turn.timestamp, each.turn.pk)) for each in (one, other))
        return self.places[first + 1 : last + 1]

    def records(self, places: Sequence[Place]) -> list[TurnRecord]:
        """Returns the finished, readable ones, with their prompts."""
        self._check()
        if unread := [pk for _, pk in places if pk not in self._records]:
            self._records |= dict.fromkeys(unread) | {each.turn.pk: each for each in self._read(unread)}
        records = (self._records[pk] for _, pk in places)
        return [each for each in records if each and each.turn.is_finished and not each.damage]

    def outlines(self, since: int, until: int, *, statuses: Collection[str] = (), flag: str = "") -> list[TurnRecord]:
        """Returns the first and the last turns of a stretch, oldest first."""
        turns = with_outlines(
            self._turns(are_rare=bool(statuses or flag)).filter(timestamp__gte=since, timestamp__lte=until)
        )
        turns = turns.filter(stored_status__in=statuses) if statuses else turns
        turns = turns.filter(has_flag(flag)) if flag else turns
        ends = {*oldest_first(turns, TURN_ORDER)[:SINGLY_COUNTED], *newest_first(turns, TURN_ORDER)[:_NEWEST]}
        return [read_outline(turn) for turn in sorted(ends, key=lambda turn: (turn.timestamp, turn.pk))]

    def totals(self, since: int, until: int) -> Totals:
        return totals_between(self.agent, since, until, metadata=self.metadata)

    def points(self, kind: str, names: Collection[str] | None = None) -> Points:
        by_name: defaultdict[str, dict[int, Counts]] = defaultdict(dict)
        for name, start, counts in self._quarters(kind, names):
            # Each release has its own tallies.
            by_name[name].setdefault(start, Counts()).add(counts)
        singly: Points = defaultdict(list)
        for timestamp, totals in self._singly_counted:
            for name, counts in totals.by_kind[kind].items():
                if quarter := by_name.get(name, {}).get(timestamp // times.QUARTER_HOUR * times.QUARTER_HOUR):
                    quarter.add(counts, -1)
                    singly[name].append((timestamp, counts))
        return {
            name: sorted([*(each for each in quarters.items() if each[1].turns > 0), *singly[name]], key=lambda p: p[0])
            for name, quarters in by_name.items()
        }

    def source_shares(self, since: int) -> Shares:
        scope = Scope(since, self.end + 1, self.metadata)
        trace_sample(self.agent, scope, SOURCES_SAMPLED, lambda *_: self._check())
        return source_shares(self.agent, scope, SOURCES_SAMPLED)

    def known(self, kind: str) -> list[Finding]:
        """Returns the open findings and those that reach into the fortnight, as this look has left them."""
        return self._known[kind] if kind in self._known else self.reread(kind)

    def reread(self, kind: str) -> list[Finding]:
        findings = Finding.objects.filter(Q(is_open=True) | Q(covers_until__gte=self.start), agent=self.agent)
        self._known[kind] = list(findings.filter(environment=self.environment, kind=kind).order_by("since", "pk"))
        return self._known[kind]

    def _quarters(self, kind: str, names: Collection[str] | None) -> Iterator[tuple[str, int, Counts]]:
        tallies = Tally.objects.filter(agent=self.agent, kind=kind, span=times.QUARTER_HOUR)
        tallies = tallies.filter(environment=self.environment, start__gte=self.start, start__lte=self.end)
        rows = (tallies if names is None else tallies.filter(name__in=names)).values_list("name", "start", *_COUNTERS)
        for name, start, *values in rows:
            yield name, start, Counts(**dict(zip(_COUNTERS, map(round, values), strict=True)))

    @cached_property
    def _singly_counted(self) -> list[tuple[int, Totals]]:
        return [(record.turn.timestamp, Totals([record])) for record in self.newest_outlines]

    @cached_property
    def newest_outlines(self) -> list[TurnRecord]:
        return [*map(read_outline, newest_first(with_outlines(self._turns()), TURN_ORDER)[:SINGLY_COUNTED])][::-1]

    def _read(self, keys: list[int]) -> list[TurnRecord]:
        return [read_prompts(turn) for turn in with_prompts(Turn.objects.filter(pk__in=keys)).iterator(50)]

    def _turns(self, *, are_rare: bool = False) -> QuerySet[Turn]:
        """`are_rare` says that the caller will keep only those with a status, a flag or a rating."""
        return turns_between(self.agent, self.start, self.end + 1, self.metadata, leads=not are_rare)


def _spread(places: list[Place], size: int) -> list[Place]:
    return places if len(places) <= size else [places[at * (len(places) - 1) // (size - 1)] for at in range(size)]
