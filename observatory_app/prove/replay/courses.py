"""The course of a replayed turn: where it first goes another way, and which later calls would then not come."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from observatory_app.prove.replay.cases import Case, Step
from observatory_app.prove.replay.tries import Tries, Verdict
from observatory_app.text.json_parts import spellings

# This much of a reply is enough to know it again in a later prompt.
_OPENING_CHARS = 80


@dataclass
class Course:
    case: Case
    tried: list[Tries]

    @cached_property
    def telling(self) -> list[Tries]:
        """An afterthought that comes out otherwise is no change in what the agent says or does."""
        return [each for each in self.tried if not each.step.is_afterthought] or self.tried

    @property
    def verdict(self) -> str:
        verdicts = {each.verdict for each in self.telling}
        return next(each for each in (Verdict.CHANGED, Verdict.INCONCLUSIVE, Verdict.SAME) if each in verdicts)

    @cached_property
    def first_change(self) -> Tries | None:
        """Other words beside the same tool calls count only if no later call does something else."""
        changed = [each for each in self.telling if each.verdict == Verdict.CHANGED]
        return next((each for each in changed if not _keeps_its_tool_calls(each)), next(iter(changed), None))

    @cached_property
    def outdated(self) -> dict[int, int]:
        """Leads from each call whose recorded input would no longer come to the earlier call that is the cause."""
        causes: dict[int, int] = {}
        for tries in self.telling:
            if tries.step.at not in causes:
                later = (step for step in self.case.steps if step.at > tries.step.at and step.at not in causes)
                causes |= {step.at: tries.step.at for step in _undone_by(tries, later)}
        return causes

    @cached_property
    def ends_at(self) -> int | None:
        """This is the call at which the agent now answers in words, where it had called a tool and gone on."""
        for tries in self.telling:
            is_own = tries.step.call.agent == self.case.steps[-1].call.agent
            if is_own and tries.step.recorded.tool_calls and not any(each.tool_calls for each in tries.new):
                return tries.step.at
        return None

    def at_call(self, step: Step, sentence: str) -> str:
        return f"Call {step.at + 1}: {sentence}" if len(self.case.record.calls) > 1 else sentence


def _keeps_its_tool_calls(tries: Tries) -> bool:
    old, *_ = tries.reruns or [tries.step.recorded]
    return bool(old.tool_calls) and all(old.with_prose_as_text().acts_like(e.with_prose_as_text()) for e in tries.new)


def _undone_by(tries: Tries, later: Iterable[Step]) -> list[Step]:
    """Returns those of the later calls that were given something which none of the new replies would bring about."""
    recorded, new = tries.step.recorded.with_prose_as_text(), [e.with_prose_as_text() for e in tries.new if not e.fault]
    if not new:
        return []
    if recorded.tool_calls:
        is_kept = any(set(recorded.tool_calls) <= set(each.tool_calls) for each in new)
        return [] if is_kept else list(later)
    if not any(map(recorded.acts_like, new)):
        return list(later)
    if tries.verdict != Verdict.CHANGED or not recorded.text:
        return []
    if tries.step.target.part == "decision":
        return list(later)
    forms = spellings(recorded.text[:_OPENING_CHARS])
    return [step for step in later if _was_given(step, forms)]


def _was_given(step: Step, forms: Iterable[str]) -> bool:
    texts = [step.call.plain_prompt, *(each.text for each in step.call.messages)]
    return any(form in text for form in forms for text in texts)
