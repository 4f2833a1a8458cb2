"""Decides whether a turn that met its checks proves a fix."""

from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.models import ReplayedTurn
from observatory_app.prove.measuring.judging.replies import Reply, key_and_value
from observatory_app.prove.measuring.judging.wording import figures_of, share_kept
from observatory_app.prove.replay.cases import RERUNS, Step
from observatory_app.prove.replay.checks import forbidden_in, is_said
from observatory_app.prove.replay.courses import Course
from observatory_app.prove.replay.edits import quoted
from observatory_app.prove.replay.saying import says
from observatory_app.prove.replay.tries import Tries

Proof = ReplayedTurn.Proof

_NOT_REPRODUCED = "Not reproduced: the replies meet the checks with no edit too, so they do not show a fix."
_MUCH_THE_SAME = 0.5


class Proven(NamedTuple):
    proof: str = ""
    remark: str = ""


def proof_of(course: Course) -> Proven:
    if not course.case.trial.has_edit:
        recorded = [(each.step, each.step.recorded) for each in course.telling]
        return Proven(Proof.NOT_REPRODUCED, _NOT_REPRODUCED) if _shows_fault(course, recorded) else Proven()
    reruns = ([(each.step, each.reruns[at]) for each in course.telling if each.reruns] for at in range(RERUNS))
    if not (shown := sum(_shows_fault(course, replies) for replies in reruns)):
        return Proven(Proof.NOT_REPRODUCED, _NOT_REPRODUCED)
    if shown < RERUNS:
        return Proven(Proof.UNSURE, f"Only {shown} of {RERUNS} unchanged tries show the fault, so this may be chance.")
    doubt = next(_doubts(course), "")
    return Proven(Proof.UNSURE, doubt) if doubt else Proven(Proof.FIXED)


def _shows_fault(course: Course, one_try: list[tuple[Step, Reply]]) -> bool:
    """A try that gave no reply shows no fault but that, so it counts only if the agent gave none either."""
    replies = [reply for _, reply in one_try]
    if forbidden_in(replies, course):
        return True
    if any(reply.fault and step.recorded.said for step, reply in one_try):
        return False
    expect = course.case.checks.expect
    return not all(any(says(each.said_and_done, text, whole_words=True) for each in replies) for text in expect)


def _doubts(course: Course) -> Iterator[str]:
    expect = course.case.checks.expect
    standing = [each for each in course.telling if each.step.at not in course.outdated]
    answering = [each for each in standing if each.step.at in (course.case.main_at, course.ends_at)] or standing[-1:]
    for text in expect:
        if not is_said(text, standing):
            yield f"{quoted(text)} is said only after a result that would no longer come."
        elif not (is_said(text, answering) or _names_a_deed(text, standing)):
            yield f"{quoted(text)} is said on the way, but not in the reply."
    if not expect and any(map(_gives_less, answering)):
        yield "The fault is gone, but the new reply may not answer at all. An expect would show whether it does."


def _names_a_deed(text: str, tried: list[Tries]) -> bool:
    uses = [use for each in tried for reply in each.new for use in reply.tool_uses]
    keys = [key_and_value(path, "") for use in uses for path in use.values if path]
    return any(says(text, name, whole_words=True) for name in (*keys, *(use.tool for use in uses)))


def _gives_less(tries: Tries) -> bool:
    """Saying nothing meets any forbid. So the reply must keep its wording, or have a figure in place of the old."""
    recorded, question = tries.step.recorded, tries.step.case.record.turn.question_text
    if recorded.tool_uses or not recorded.text:
        return False
    had_figure = bool(figures_of(recorded.text, question))
    return not all(
        (had_figure and figures_of(each.text, question)) or share_kept(recorded.text, each.text, "") >= _MUCH_THE_SAME
        for each in tries.new
    )
