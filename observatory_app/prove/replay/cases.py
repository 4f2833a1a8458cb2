"""One turn under a trial: the calls to send again, or the reason to send none."""

from dataclasses import dataclass, field
from functools import cached_property

from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.measuring.responses import Target
from observatory_app.prove.measuring.subject import target_of
from observatory_app.prove.replay.edits import calls_of_one_prompt
from observatory_app.prove.replay.trials import Trial
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import render_tool_calls
from observatory_app.turns.checks import Checks
from observatory_app.turns.histories import BrokenHistory, with_history
from observatory_app.turns.records import Call, TurnRecord
from observatory_app.turns.requests import Chat, request_for

# The first rerun is what all others are compared with. The rest are as many as the edited samples, to be fair to both.
EDITED_SAMPLES = 2
RERUNS = 1 + EDITED_SAMPLES
# A reply that is cut fails its checks, so one that is checked gets more room.
_LEAST_TOKENS, _LEAST_WITH_CHECKS, _MOST_TOKENS = 256, 1_024, 4_096


@dataclass
class Step:
    """One model call of the turn. Its requests are made anew each time, since a long turn's would fill the memory."""

    case: "Case" = field(repr=False)
    at: int

    @property
    def call(self) -> Call:
        return self.case.record.calls[self.at]

    def unchanged(self) -> Chat:
        return request_for(with_history(self.case.record, self.at))

    def edited(self) -> Chat:
        case = self.case
        return case.trial.request(with_history(case.record, self.at), case.record, is_agents_own=self._is_agents_own)

    @cached_property
    def input_tokens(self) -> tuple[int, int]:
        """These are the estimates for the unchanged request and for the edited one."""
        return self.unchanged().tokens, self.edited().tokens

    @cached_property
    def target(self) -> Target:
        return target_of(self.call, self.case.record.turn)

    @cached_property
    def recorded(self) -> Reply:
        return Reply.recorded(self.call, self.target)

    @property
    def written_tokens(self) -> int:
        return estimate_tokens(self.call.response + render_tool_calls(self.call.tool_calls))

    @cached_property
    def is_touched(self) -> bool:
        """A system prompt that is the same as the recorded one is still under test."""
        trial = self.case.trial
        is_whole_call = not trial.has_edit or trial.model or (trial.system and self._is_agents_own)
        return bool(is_whole_call) or self.edited() != self.unchanged()

    @property
    def is_afterthought(self) -> bool:
        """Nobody is sent what such a call writes, as with elizaOS's reflection or a conversation's title."""
        main_at = self.case.main_at
        return main_at is not None and self.at > main_at and self.call.purpose == "other" and not self.call.tool_calls

    @property
    def _is_agents_own(self) -> bool:
        return self.at in self.case.agents_own_calls


@dataclass
class Case:
    record: TurnRecord
    trial: Trial
    # These are the trial's, and the pin's if the pinned turns are replayed.
    checks: Checks = field(default_factory=Checks)

    @cached_property
    def steps(self) -> list[Step]:
        return [Step(self, at) for at, call in enumerate(self.record.calls) if call.has_prompt]

    @cached_property
    def touched(self) -> list[Step]:
        return [step for step in self.steps if step.is_touched]

    @cached_property
    def main_at(self) -> int | None:
        main = self.record.main_call
        return next((at for at, call in enumerate(self.record.calls) if call is main), None)

    @cached_property
    def agents_own_calls(self) -> set[int]:
        trial = self.trial
        return calls_of_one_prompt(self.record, trial.system or "") if trial.system or trial.add else set()

    @property
    def reason_to_skip(self) -> str:
        if self.record.damage:
            return "Its prompts are damaged, and cannot be read."
        if not self.steps:
            return "No model call with its prompt is on record."
        try:
            for step in self.steps:
                with_history(self.record, step.at)
        except BrokenHistory as error:
            return str(error)
        return "" if self.touched else "The edit touches none of its calls."

    @cached_property
    def token_limit(self) -> int:
        """After an edit any call may be the one that answers. The agent's own limit applies too, if it is lower."""
        least = _LEAST_WITH_CHECKS if self.checks.has_checks else _LEAST_TOKENS
        return min(least + 3 * max(step.written_tokens for step in self.steps), _MOST_TOKENS)
