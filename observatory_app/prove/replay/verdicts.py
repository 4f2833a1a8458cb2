"""Runs one turn again, call by call, and puts the result as it is stored."""

from typing import Literal, NamedTuple, cast

from typing_extensions import TypedDict

from observatory_app.prove.llm.writing import Writer
from observatory_app.prove.measuring.judging.judge import Judge
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.replay.arguments import ToolPair, side_by_side
from observatory_app.prove.replay.cases import Case
from observatory_app.prove.replay.checks import Failure, failures_in
from observatory_app.prove.replay.courses import Course
from observatory_app.prove.replay.proofs import Proven, proof_of
from observatory_app.prove.replay.tries import Tries, Verdict, try_step

_SHOWN_CHARS = 4_000
_MOST_REASONS = 20
_UNLIKE_THE_RECORD = "Even with no edit, this model's replies are unlike the recorded one."


class ReplayedCall(TypedDict):
    # This is its position in the turn's `modelCalls`. It is null in the result of a release that ran only one call.
    call: int | None
    agent: str | None
    verdict: Literal["same", "changed", "inconclusive"]
    # The result opens on this call: the first that changed, or else one that failed a check, or else the main one.
    leads: bool
    # This is the earlier call after whose change this one's recorded input would no longer come.
    outdatedBy: int | None
    recorded: str | None
    reruns: list[str]
    replies: list[str]
    tools: list[ToolPair]


class Outcome(NamedTuple):
    """Its fields are those of ReplayedTurn."""

    verdict: str
    reasons: list[str]
    is_chance: bool
    passed: bool | None
    proof: str
    is_unlike: bool
    calls: list[ReplayedCall]


def replay_turn(case: Case, judge: Judge, editing: Writer) -> Outcome:
    course = Course(case, [try_step(step, judge, editing) for step in case.touched])
    failures = list(failures_in(course)) if case.checks.has_checks else []
    passed = not failures if case.checks.has_checks else None
    proven = proof_of(course) if passed else Proven()
    is_unlike = course.verdict == Verdict.SAME and any(each.is_unlike_the_record for each in course.telling)
    reasons = [
        *(course.at_call(step, reason) if step else reason for step, reason in failures),
        *(course.at_call(each.step, reason) for each in course.telling for reason in _remarks(each, course)),
    ]
    closing = [_outdated(course), _UNLIKE_THE_RECORD * is_unlike, proven.remark]
    leading = _leading(course, failures)
    return Outcome(
        verdict=course.verdict,
        reasons=[*reasons[:_MOST_REASONS], *filter(None, closing)],
        is_chance=course.verdict != Verdict.CHANGED and any(each.is_chance for each in course.telling),
        passed=passed,
        proof=proven.proof,
        is_unlike=is_unlike,
        calls=[_present(each, course, leads=each is leading) for each in course.tried],
    )


def _remarks(tries: Tries, course: Course) -> list[str]:
    is_unsaid = any(each.is_cut for each in tries.new) and not course.case.checks.has_checks
    return tries.reasons + ["A new reply reached the token limit, so only its beginning was read."] * is_unsaid


def _outdated(course: Course) -> str:
    later = sorted(step.at for step in course.case.steps if step.at in course.outdated and not step.is_afterthought)
    if not later:
        return ""
    which = f"Call {later[0] + 1} rests" if len(later) == 1 else f"{len(later):,} later calls rest"
    cause = course.outdated[later[0]] + 1
    return f"{which} on a result of call {cause} that would no longer come, so what follows call {cause} is not known."


def _leading(course: Course, failures: list[Failure]) -> Tries:
    failed = {step.at for step, _ in failures if step}
    candidates = [
        *filter(None, [course.first_change]),
        *(each for each in course.tried if each.step.at in failed),
        *(each for each in course.tried if each.step.at == course.case.main_at),
        course.telling[-1],
    ]
    return candidates[0]


def _present(tries: Tries, course: Course, *, leads: bool) -> ReplayedCall:
    step, new = tries.step, [each for each in tries.new if not each.fault]
    # If the new replies differ among themselves, one that departs from the record is the one to see.
    departing = next((each for each in new if each.tool_uses != step.recorded.tool_uses), next(iter(new), None))
    return {
        "call": step.at,
        "agent": step.call.agent,
        "verdict": cast(Literal["same", "changed", "inconclusive"], str(tries.verdict)),
        "leads": leads,
        "outdatedBy": course.outdated.get(step.at),
        "recorded": step.recorded.shown[:_SHOWN_CHARS],
        "reruns": _shown(tries.reruns),
        "replies": _shown(tries.new),
        "tools": side_by_side(step.recorded, departing) if departing else [],
    }


def _shown(replies: list[Reply]) -> list[str]:
    return [each.shown[:_SHOWN_CHARS] for each in replies]
