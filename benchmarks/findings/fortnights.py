"""Seeded fortnights of a help desk: a daily and weekly rhythm, conversations, noise, and at most one problem."""

import math
import random
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from observatory_app.models import Turn
from observatory_app.text import times
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.records import Call, Entry, Section, TurnRecord
from observatory_app.turns.totals import Totals

END = 1_790_000_000_000 // times.DAY * times.DAY + 20 * times.HOUR
_MISLEADING = "a line in 8% of turns gets 45% of them rated bad"
_DISLIKED = "bad ratings rise by twelve points"
# Each problem has the kind of finding that should report it, and the provider that it should name.
PROBLEMS = {
    "a quarter of turns fail": ("failures", ""),
    "an outage of 12 turns": ("failures", ""),
    "85% of turns go silent": ("failures", ""),
    "a provider fails 30% of its runs": ("provider-errors", "WEATHER"),
    "a provider comes back empty": ("provider-errors", "WEATHER"),
    "a provider takes ten times as long": ("provider-errors", "WEATHER"),
    "one sentence of the rules changes": ("prompt-change", "RULES"),
    "the model changes": ("prompt-change", ""),
    _MISLEADING: ("suspect-line", "KNOWLEDGE"),
    _DISLIKED: ("bad-ratings", ""),
    "a provider doubles the tokens": ("cost-jump", "RULES"),
    "shuffled actions come first": ("cache-breaker", "ACTIONS"),
    "two providers hold one passage": ("duplicate-text", "RULES"),
    "a large provider is never drawn on": ("dead-weight", "LEGAL"),
    "the agent stops for 20 hours": ("quiet", ""),
}
_WORDS = [a + b + c for a in "bdfgklmnprstvz" for b in ("ara", "elo", "imu", "ota", "uve") for c in "lnrst"]
_TOPICS = 25


class Moment(NamedTuple):
    timestamp: int
    user: int
    topic: int
    # This is its place in its conversation.
    depth: int
    is_chatter: bool


class Fortnight:
    def __init__(self, seed: str, turns_a_day: int, problem: str = "", *, days: int = 14, lasts: int = 0) -> None:
        """With more `days`, the problem still begins in the first fortnight. It ends after `lasts` days, if given."""
        self.chance, self._turns_a_day, self._problem = random.Random(seed), turns_a_day, problem
        chance = self.chance
        self.onset = END - round((days - 14 + chance.uniform(2.5, 6)) * times.DAY)
        self.start, self.over = END - days * times.DAY, self.onset + lasts * times.DAY if lasts else END + 1
        self._failing, self._erring, self._bad = (
            chance.uniform(0, 0.04),
            chance.uniform(0, 0.02),
            chance.uniform(0.005, 0.04),
        )
        self._day_noise = [chance.lognormvariate(0, 0.25) for _ in range(16)]
        self._rules, self._legal, self._actions = self._lines(90), self._lines(130), self._lines(8)
        self._articles = [self._lines(4) for _ in range(_TOPICS)]
        self._chatter = self._lines(200)
        moments = sorted(self._moments())
        if problem == "an outage of 12 turns":
            self.onset = moments[-12].timestamp
        elif problem == "the agent stops for 20 hours":
            self.onset = END - 20 * times.HOUR
            moments = [each for each in moments if each.timestamp < self.onset]
        self.bad: set[int] = set()
        self._texts: list[list[str]] = []
        self.records = [self._record(pk, moment) for pk, moment in enumerate(moments)]

    @cached_property
    def quarters(self) -> dict[int, Totals]:
        by_quarter: dict[int, list[TurnRecord]] = {}
        for record in self.records:
            by_quarter.setdefault(record.turn.timestamp // times.QUARTER_HOUR * times.QUARTER_HOUR, []).append(record)
        return {start: Totals(records) for start, records in by_quarter.items()}

    def with_prompt(self, pk: int) -> TurnRecord:
        self.records[pk].calls[0].plain_prompt = "\n".join(self._texts[pk])
        return self.records[pk]

    def _lines(self, count: int) -> list[str]:
        return [" ".join(self.chance.choices(_WORDS, k=9)).capitalize() + "." for _ in range(count)]

    def _moments(self) -> Iterator[Moment]:
        chance, chatter, weekend = self.chance, self.chance.uniform(0, 0.3), self.chance.uniform(0.5, 1)
        swing, users = chance.uniform(0.3, 1), max(self._turns_a_day // 3, 20)
        for start in range(self.start, END, times.HOUR):
            day = start // times.DAY
            rhythm = (1 - swing * math.cos(2 * math.pi * (start % times.DAY) / times.DAY)) * self._day_noise[day % 16]
            an_hour, at = self._turns_a_day / 24 / 3 * rhythm * (weekend if day % 7 < 2 else 1) + 1e-9, start
            while (at := at + round(chance.expovariate(an_hour) * times.HOUR)) < start + times.HOUR:
                user, topic, is_chatter = (
                    int(users * chance.random() ** 2),
                    int(_TOPICS * chance.random() ** 1.5),
                    chance.random() < chatter,
                )
                length = 1 + int(chance.expovariate(0.4))
                turns = (Moment(at + depth * 40_000, user, topic, depth, is_chatter) for depth in range(length))
                yield from (each for each in turns if each.timestamp < END)

    def _has(self, problem: str, moment: Moment) -> bool:
        return problem == self._problem and self.onset <= moment.timestamp < self.over

    def _had(self, problem: str, moment: Moment) -> bool:
        """Some problems are there from the first turn on."""
        return problem == self._problem and moment.timestamp < self.over

    def _provided(self, moment: Moment, is_misled: bool) -> dict[str, str]:
        rules = list(self._rules)
        if self._has("one sentence of the rules changes", moment):
            rules[40] = self._legal[0]
        rules += self._legal if self._has("a provider doubles the tokens", moment) else []
        rules += self._articles[0] if self._had("two providers hold one passage", moment) else []
        actions = {"ACTIONS": "\n".join(self.chance.sample(self._actions, 8))}
        article = self._articles[moment.topic] if moment.topic % 4 else []
        return {
            **(actions if self._had("shuffled actions come first", moment) else {}),
            "RULES": "\n".join(rules),
            **({"LEGAL": "\n".join(self._legal)} if self._had("a large provider is never drawn on", moment) else {}),
            **({"GUIDE": "\n".join(self._articles[0])} if self._problem == "two providers hold one passage" else {}),
            **actions,
            "TIME": f"{times.to_datetime(moment.timestamp):Today is %A %d %B %Y.%nIt is %H:%M.}",
            "WEATHER": ""
            if self._has("a provider comes back empty", moment)
            else f"Forecast.\nWind {self.chance.randrange(30)} knots.",
            "PROFILE": f"The customer is number {moment.user}, and likes {_WORDS[moment.user % 300]}.",
            "KNOWLEDGE": "\n".join([*article, *(["The last boat leaves at 22:45."] if is_misled else [])]),
            "RECENT_MESSAGES": "\n".join(self._chatter[moment.user % 150 :][: 1 + 3 * min(moment.depth, 10)]),
        }

    def _entry(self, name: str, text: str, moment: Moment) -> Entry:
        is_remote, noise = name in ("WEATHER", "KNOWLEDGE"), self._day_noise[moment.timestamp // times.DAY % 16]
        entry = Entry(
            name, len(text), len(text) // 4, duration_ms=self.chance.lognormvariate(4, 0.8) * noise if is_remote else 1
        )
        is_broken = name == "WEATHER" and self._has("a provider fails 30% of its runs", moment)
        if is_remote and self.chance.random() < (0.3 if is_broken else self._erring * noise):
            entry.error, entry.text_length = "timed out", 0
        if name == "WEATHER" and self._has("a provider takes ten times as long", moment):
            entry.duration_ms = 10 * (entry.duration_ms or 0)
        return entry

    def _status(self, moment: Moment) -> str:
        failing = self._failing * self._day_noise[(moment.timestamp // times.DAY + 5) % 16]
        failing = 0.25 if self._has("a quarter of turns fail", moment) else failing
        if self._has("an outage of 12 turns", moment) or self.chance.random() < failing:
            return "failed"
        silent = 0.85 if self._has("85% of turns go silent", moment) else 0.8 if moment.is_chatter else 0.02
        return "silent" if self.chance.random() < silent else "responded"

    def _record(self, pk: int, moment: Moment) -> TurnRecord:
        is_misled = self._had(_MISLEADING, moment) and self.chance.random() < 0.08
        # The line spreads to every prompt, where nothing sets the badly rated turns apart any more.
        is_misled |= self._had(_MISLEADING, moment) and moment.timestamp > self.start + 21 * times.DAY
        texts, status = self._provided(moment, is_misled), self._status(moment)
        entries = [self._entry(name, text, moment) for name, text in texts.items()]
        call, at = Call("reply", model="gpt-4.1" if self._has("the model changes", moment) else "gpt-4o"), 0
        self._texts.append([texts[entry.provider_name] for entry in entries if entry.text_length])
        for entry in (each for each in entries if each.text_length):
            call.sections.append(Section(entry.provider_name, at, at + entry.text_length, entry.tokens))
            at += entry.text_length + 1
        known = self._articles[moment.topic] if moment.topic % 4 else self._rules
        reply = f"{self.chance.choice(known)} {self.chance.choice(self._rules)}" if status == "responded" else ""
        call.prompt_tokens, call.response_tokens = at // 4, estimate_tokens(reply)
        call.input_cost, call.output_cost = call.prompt_tokens * 2.5e-6, self.chance.lognormvariate(4, 0.7) * 1e-5
        user = UUID(int=moment.user + 1)
        turn = Turn(
            pk=pk, timestamp=moment.timestamp, entity_id=user, room_id=user, stored_status=status, response_text=reply
        )
        turn.prompt_tokens, turn.cost = call.tokens, call.cost_units
        # From the fourth week on, a jump in cost must be followed without all the prices.
        turn.unpriced_calls = self._has("a provider doubles the tokens", moment) and (
            moment.timestamp > self.start + 21 * times.DAY
        )
        # One customer in twenty is hard to please.
        usual = self._bad * (8 if moment.user % 20 == 3 else 1) + 0.12 * self._has(_DISLIKED, moment)
        if reply and self.chance.random() < (0.45 if is_misled else usual):
            self.bad.add(pk)
        return TurnRecord(turn, entries, [call])
