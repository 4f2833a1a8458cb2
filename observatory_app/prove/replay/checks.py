"""Decides whether a replayed turn meets its checks."""

from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.models import Status
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.replay.cases import Step
from observatory_app.prove.replay.courses import Course
from observatory_app.prove.replay.edits import quoted
from observatory_app.prove.replay.refusals import has_stopped
from observatory_app.prove.replay.saying import says
from observatory_app.prove.replay.tries import Tries

_STOPPED = "A new reply declines, or has nothing to do with the question. If that is right, expect some of its words."


class Failure(NamedTuple):
    # This is None if no one call is to blame.
    step: Step | None
    reason: str


def failures_in(course: Course) -> Iterator[Failure]:
    checks, by_place = course.case.checks, {each.step.at: each for each in course.tried}
    for text in checks.expect:
        if not is_said(text, course.telling):
            yield Failure(None, f"A new reply does not say {quoted(text)}.")
    for step in course.case.steps:
        is_outdated = step.at in course.outdated
        if tries := by_place.get(step.at):
            # An afterthought on a reply that would no longer be given can only repeat that reply.
            if not (step.is_afterthought and is_outdated):
                yield from (Failure(step, reason) for reason in _failures_of(tries, course))
        elif not step.is_afterthought:
            # It may only have repeated a fault that an earlier call no longer makes.
            earlier = [each.step.recorded for each in course.tried if each.step.at < step.at and is_outdated]
            for text in (e for e in forbidden_in([step.recorded], course) if e not in forbidden_in(earlier, course)):
                yield Failure(step, f"The edit does not touch this call, so it still says {quoted(text)}.")


def _failures_of(tries: Tries, course: Course) -> Iterator[str]:
    step = tries.step
    replies = [each for each in tries.new if not each.fault]
    for text in forbidden_in(replies, course):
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


def is_said(text: str, tried: list[Tries]) -> bool:
    """In each try, some call must say it."""
    samples = max((len(each.new) for each in tried), default=0)
    return bool(samples) and all(
        any(says(each.new[at].said_and_done, text, whole_words=True) for each in tried if each.new)
        for at in range(samples)
    )


def forbidden_in(replies: list[Reply], course: Course) -> list[str]:
    forbid = course.case.checks.forbid
    return [text for text in forbid if any(says(each.said_and_done, text, whole_words=False) for each in replies)]
