"""Decides whether a replayed turn meets its checks, and whether that proves a fix."""

from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.models import ReplayedTurn, Status
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.replay.cases import RERUNS, Step
from observatory_app.prove.replay.courses import Course
from observatory_app.prove.replay.edits import quoted
from observatory_app.prove.replay.refusals import has_stopped
from observatory_app.prove.replay.saying import says
from observatory_app.prove.replay.tries import Tries

Proof = ReplayedTurn.Proof

_STOPPED = "A new reply declines, or has nothing to do with the question. If that is right, expect some of its words."
_NOT_REPRODUCED = "Not reproduced: the replies meet the checks with no edit too, so they do not show a fix."


class Failure(NamedTuple):
    # This is None if no one call is to blame.
    step: Step | None
    reason: str


class Checked(NamedTuple):
    failures: list[Failure]
    proof: str = ""
    remark: str = ""


def check(course: Course) -> Checked:
    if failures := list(_failures(course)):
        return Checked(failures)
    if not course.case.trial.has_edit:
        recorded = [(each.step, each.step.recorded) for each in course.tried]
        return Checked([], Proof.NOT_REPRODUCED, _NOT_REPRODUCED) if _shows_fault(course, recorded) else Checked([])
    reruns = ([(each.step, each.reruns[at]) for each in course.tried] for at in range(RERUNS))
    shown = sum(_shows_fault(course, replies) for replies in reruns)
    if not shown:
        return Checked([], Proof.NOT_REPRODUCED, _NOT_REPRODUCED)
    if shown < RERUNS:
        return Checked(
            [], Proof.UNSURE, f"Only {shown} of {RERUNS} unchanged tries show the fault, so this may be chance."
        )
    standing = [each for each in course.telling if each.step.at not in course.outdated]
    if lacking := [text for text in course.case.checks.expect if not _is_said(text, standing)]:
        return Checked([], Proof.UNSURE, f"{quoted(lacking[0])} is said only after a result that would no longer come.")
    return Checked([], Proof.FIXED)


def _failures(course: Course) -> Iterator[Failure]:
    checks, by_place = course.case.checks, {each.step.at: each for each in course.tried}
    for text in checks.expect:
        if not _is_said(text, course.telling):
            yield Failure(None, f"A new reply does not say {quoted(text)}.")
    for step in course.case.steps:
        is_outdated = step.at in course.outdated
        if tries := by_place.get(step.at):
            # An afterthought on a reply that would no longer be given can only repeat that reply.
            if not (step.is_afterthought and is_outdated):
                yield from (Failure(step, reason) for reason in _failures_of(tries, course))
        elif not (is_outdated or step.is_afterthought):
            for text in _forbidden_in([step.recorded], course):
                yield Failure(step, f"The edit does not touch this call, so it still says {quoted(text)}.")


def _failures_of(tries: Tries, course: Course) -> Iterator[str]:
    step = tries.step
    replies = [each for each in tries.new if not each.fault]
    for text in _forbidden_in(replies, course):
        yield f"A new reply says {quoted(text)}."
    if step.is_afterthought:
        return
    may_be_empty = course.case.record.turn.status == Status.ACTED and not step.recorded.said
    is_reached = course.ends_at is None or step.at <= course.ends_at
    if not tries.new or any(each.fault and not (each.fault == "empty" and may_be_empty) for each in tries.new):
        yield "A try without a reply cannot pass."
    elif any(each.is_cut for each in replies):
        yield "A new reply was cut short at the token limit, so it cannot pass."
    elif any(not each.said_and_done.strip() for each in replies):
        yield "A new reply is empty."
    elif is_reached and any(has_stopped(each, step) for each in replies):
        yield _STOPPED


def _is_said(text: str, tried: list[Tries]) -> bool:
    """In each try, some call must say it."""
    samples = max((len(each.new) for each in tried), default=0)
    return bool(samples) and all(
        any(says(each.new[at].said_and_done, text, whole_words=True) for each in tried if each.new)
        for at in range(samples)
    )


def _forbidden_in(replies: list[Reply], course: Course) -> list[str]:
    forbid = course.case.checks.forbid
    return [text for text in forbid if any(says(each.said_and_done, text, whole_words=False) for each in replies)]


def _shows_fault(course: Course, one_try: list[tuple[Step, Reply]]) -> bool:
    """A try that gave no reply shows no fault but that, so it counts only if the agent gave none either."""
    telling = {each.step.at for each in course.telling}
    replies = [reply for step, reply in one_try if step.at in telling]
    if _forbidden_in(replies, course):
        return True
    if any(reply.fault and step.recorded.said for step, reply in one_try if step.at in telling):
        return False
    expect = course.case.checks.expect
    return not all(any(says(each.said_and_done, text, whole_words=True) for each in replies) for text in expect)
