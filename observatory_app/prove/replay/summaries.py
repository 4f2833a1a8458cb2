"""Says in a few sentences what a replay found, and how sure that is."""

import math
from dataclasses import dataclass

from django.db.models import Count, Q

from observatory_app.models import Agent, Replay, ReplayedTurn
from observatory_app.prove.replay.lifetime import replays_of
from observatory_app.prove.replay.savings import Saving
from observatory_app.prove.replay.trials import Trial
from observatory_app.text.display import counted, dollars, percent
from observatory_app.text.intervals import wilson

Verdict = ReplayedTurn.Verdict

_SIGNIFICANCE = 0.05
_NOTABLE_SHARE = 0.005


@dataclass
class Summary:
    replay: Replay
    trial: Trial
    changed: int
    inconclusive: int
    same: int
    skipped: int
    waiting: int
    by_chance: int
    passes: int
    failures: int
    unlike: int
    fixed: int
    unsure: int
    not_reproduced: int
    with_own_checks: int

    @classmethod
    def of(cls, replay: Replay) -> "Summary":
        conditions = {verdict: Q(verdict=verdict) for verdict in Verdict.values} | {
            "waiting": Q(verdict=""),
            "by_chance": Q(is_chance=True),
            "passes": Q(passed=True),
            "failures": Q(passed=False),
            "unlike": Q(is_unlike=True),
            **{proof.name.lower(): Q(proof=proof) for proof in ReplayedTurn.Proof},
            "with_own_checks": Q(pin_checks__has_key="expect"),
        }
        counts = replay.turns.aggregate(**{f"_{name}": Count("pk", filter=each) for name, each in conditions.items()})
        return cls(replay, Trial.stored(replay.trial), **{name[1:]: count for name, count in counts.items()})

    @property
    def compared(self) -> int:
        return self.changed + self.same

    @property
    def ran(self) -> int:
        return self.compared + self.inconclusive

    @property
    def turns(self) -> int:
        return self.ran + self.skipped + self.waiting

    @property
    def finished(self) -> int:
        return self.turns - self.waiting

    @property
    def gone(self) -> int:
        return self.replay.chosen - self.turns

    @property
    def has_checks(self) -> bool:
        return self.trial.has_checks or bool(self.with_own_checks)

    @property
    def passed(self) -> bool | None:
        """A test that ran no turn, or only some, has not passed."""
        if not self.has_checks or (self.replay.is_active and not self.failures):
            return None
        return bool(self.passes) and not (self.failures or self.waiting)

    @property
    def sentence(self) -> str:
        title = self.trial.title
        if not self.ran:
            return f"{title}: no turn has run yet." if self.waiting else f"{title}, every turn was skipped."
        if not self.compared:
            found = f"none of {counted(self.ran, 'reply')} could be compared"
        elif self.trial.has_edit:
            found = (
                f"{self.changed:,} of {counted(self.compared, 'reply')} changed, against {self.by_chance:,} by chance"
            )
        else:
            found = f"{self.changed:,} of {counted(self.compared, 'reply')} differed from what was recorded"
        if self.compared and self.inconclusive:
            found += f", and {counted(self.inconclusive, 'more is,more are')} inconclusive"
        so_far = " so far" if self.waiting else ""
        return f"{title}{so_far}, {'; '.join(filter(None, [found, self._saving]))}."

    @property
    def checks_sentence(self) -> str:
        if not self.has_checks:
            return ""
        checked = self.passes + self.failures
        if not checked:
            return "" if self.waiting else "Failed: no turn was checked."
        met = f"{self.passes:,} of {counted(checked + self.waiting, 'turn')} met the checks"
        if self.failures:
            parts = [f"Failed: {self.failures:,} of {counted(checked, 'turn')} did not meet the checks."]
        else:
            parts = [f"So far, {met}." if self.waiting else f"Passed: {met}."]
        if self.fixed:
            parts.append(f"{counted(self.fixed, 'is a proven fix,are proven fixes')}.")
        if self.not_reproduced:
            count = counted(self.not_reproduced, "was,were")
            parts.append(f"{count} not reproduced: with no edit the fault does not show either, which proves no fix.")
        if self.unsure:
            parts.append(f"{self.unsure:,} passed without proof of a fix.")
        if unchecked := self.ran - checked:
            parts.append(f"{counted(unchecked, 'more was,more were')} run, but not checked.")
        if self.skipped:
            parts.append(f"{counted(self.skipped, 'more was,more were')} skipped, and not checked.")
        return " ".join(parts)

    @property
    def interval(self) -> tuple[float, float] | None:
        """This is Wilson's 95% interval for the share of compared replies that changed."""
        if not (count := self.compared):
            return None
        low, high = wilson(self.changed / count, count)
        return round(low, 4), round(high, 4)

    @property
    def is_beyond_chance(self) -> bool:
        """This is an exact sign test: with no real effect, a change is as likely as its look-alike in the reruns."""
        either = self.changed + self.by_chance
        as_many = sum(math.comb(either, count) for count in range(self.changed, either + 1))
        return as_many / (1 << either) <= _SIGNIFICANCE

    @property
    def uncertainty(self) -> str:
        if self.interval is None:
            return ""
        low, high = map(percent, self.interval)
        parts = [f"Of turns like these, between {low} and {high} would change (95% interval)."]
        # A proven fix is not in doubt, however few there are.
        if self.trial.has_edit and (self.changed > self.fixed or self.is_beyond_chance):
            within = (
                "Chance could explain that many changes." if self.by_chance else "Too few changed to rule out chance."
            )
            parts.insert(0, "More replies changed than chance explains." if self.is_beyond_chance else within)
        if self.inconclusive:
            parts.append("That leaves out the inconclusive ones, any of which may have changed.")
        if self.unlike:
            parts.append(
                f"But in {self.unlike:,} of the {self.same:,} that stayed the same, this model does not answer as the "
                "agent did even with no edit, so the agent's reply may still change."
            )
        return " ".join(parts)

    @property
    def _saving(self) -> str:
        share, monthly = Saving(*self.replay.saving)
        is_notable = abs(share) >= _NOTABLE_SHARE
        tokens = f"it {'saves' if share > 0 else 'adds'} {percent(abs(share))} of input tokens" if is_notable else ""
        if tokens and self.skipped:
            tokens += " in these turns"
        if not monthly or not (is_notable or self.trial.model):
            return tokens
        money = f"about {_rounded(abs(monthly))} a month"
        if tokens and (share > 0) == (monthly > 0):
            return f"{tokens}, {money}"
        return ", and ".join(filter(None, [tokens, f"it {'saves' if monthly > 0 else 'adds'} {money}"]))


def latest_replay(agent: Agent, *, without: str = "", line: str = "") -> Summary | None:
    """Returns the latest finished replay whose only edit was to leave this provider out, or to change this line."""
    for replay in replays_of(agent).filter(state=Replay.State.DONE).order_by("-created_at"):
        trial = Trial.stored(replay.trial)
        if without:
            is_it = trial.without == [without] and not trial.replace
        else:
            is_it = bool(trial.replace) and not trial.without and all(each.old in line for each in trial.replace)
        if is_it and not (trial.model or trial.system or trial.add) and (summary := Summary.of(replay)).ran:
            return summary
    return None


def _rounded(amount: float) -> str:
    return f"${float(f'{amount:.2g}'):,.0f}" if amount >= 10 else dollars(amount)
