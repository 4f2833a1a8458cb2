"""Runs one call again, and tells a change that the edit made from one that happens anyway."""

import re
from dataclasses import dataclass, field

from observatory_app.models import ReplayedTurn
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.writing import FAULTS, Writer
from observatory_app.prove.measuring.judging.judge import Judge
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.measuring.judging.wording import figures_of, missing, share_kept
from observatory_app.prove.replay.cases import EDITED_SAMPLES, RERUNS, Step
from observatory_app.text.folding import fold_loosely
from observatory_app.turns.requests import Chat

Verdict = ReplayedTurn.Verdict

# These are the fault of one request, so the other calls and turns can still run.
_OF_ONE_REQUEST = ("CONTEXT_TOO_LONG", "PROMPT_CUT", "REFUSED")
_VARIES = "The replies vary too much to tell, even with no edit."
_LEAST_RESEMBLANCE = 0.25


@dataclass
class Tries:
    """What the model wrote for one call."""

    step: Step
    verdict: str = Verdict.INCONCLUSIVE
    reasons: list[str] = field(default_factory=list)
    is_chance: bool = False
    # With no edit there are no reruns: the new replies are compared with the recorded one.
    reruns: list[Reply] = field(default_factory=list)
    new: list[Reply] = field(default_factory=list)

    @property
    def is_unlike_the_record(self) -> bool:
        """A model that refuses everything, or knows nothing, gives the same reply after any edit."""
        recorded = self.step.recorded.said
        is_unlike = all(share_kept(recorded, each.said, "") < _LEAST_RESEMBLANCE for each in self.reruns)
        return bool(recorded and self.reruns) and is_unlike


def try_step(step: Step, judge: Judge, editing: Writer) -> Tries:
    """The judge's own model writes the reruns, and `editing` writes the replies to the edited request."""
    try:
        reruns = _replies(step, judge, judge.writer, step.unchanged(), range(RERUNS))
        if step.case.trial.has_edit:
            new = _replies(step, judge, editing, step.edited(), range(RERUNS, RERUNS + EDITED_SAMPLES))
            tries = Tries(step, reruns=reruns, new=new)
        else:
            tries = Tries(step, new=reruns)
        _compare(tries, judge)
    except ModelError as error:
        if error.code not in _OF_ONE_REQUEST:
            raise
        return Tries(step, reasons=[error.message])
    return tries


def _replies(step: Step, judge: Judge, writer: Writer, chat: Chat, samples: range) -> list[Reply]:
    limit = step.case.token_limit
    written = (judge.calls.write(writer, chat, sample=f"{step.at}.{each}", most_tokens=limit) for each in samples)
    return [Reply.written(each, step.target) for each in written]


def _compare(tries: Tries, judge: Judge) -> None:
    reruns, new = ([each.with_prose_as_text() for each in side] for side in (tries.reruns, tries.new))
    if faults := sorted({each.fault for each in (*reruns, *new) if each.fault}):
        tries.reasons = [f"A try gave no reply: {FAULTS[fault]}." for fault in faults]
    elif reruns:
        _with_the_reruns(tries, judge, reruns, new)
    elif not tries.step.recorded.said:
        tries.reasons = ["The recorded call has no response to compare with."]
    elif (agrees := _agreement(judge, tries.step.recorded.with_prose_as_text(), new)) is None:
        tries.reasons = ["Only some of the new replies differ from the recorded one."]
    else:
        tries.verdict = Verdict.SAME if agrees else Verdict.CHANGED


def _with_the_reruns(tries: Tries, judge: Judge, reruns: list[Reply], new: list[Reply]) -> None:
    first, *others = reruns
    usual, edited = (_agreement(judge, first, each) for each in (others, new))
    # Both tests treat the other reruns and the edited samples alike, so with no real effect they hold equally often.
    if (usual, edited) == (True, False) or _stand_apart(judge, reruns, new):
        tries.verdict = Verdict.CHANGED
        return
    tries.is_chance = (usual, edited) == (False, True) or _stand_apart(judge, [first, *new], others)
    if edited:
        tries.verdict = Verdict.SAME
    else:
        tries.reasons = ["Only some of the new replies differ." if usual else _VARIES]


def _agreement(judge: Judge, first: Reply, others: list[Reply]) -> bool | None:
    """Returns True if all the others say the same as the first, False if none does, and otherwise None."""
    answers = {judge.is_same(first, each) for each in others}
    return answers.pop() if len(answers) == 1 else None


def _stand_apart(judge: Judge, these: list[Reply], those: list[Reply]) -> bool:
    return _differ_in_fact(judge, these, those) or (judge.way == "wording" and _differ_steadily(these, those))


def _differ_steadily(these: list[Reply], those: list[Reply]) -> bool:
    """If each side repeats itself word for word, even one other word is no noise, and it may be "closed" for "open"."""
    one, other = ({tuple(re.findall(r"\w+", fold_loosely(each.text))) for each in side} for side in (these, those))
    return len(one) == len(other) == 1 and one != other


def _differ_in_fact(judge: Judge, these: list[Reply], those: list[Reply]) -> bool:
    """However their wording varies, each side may have a figure, or a tool call, that the other never has."""
    for side, other in ((these, those), (those, these)):
        first, *rest = (figures_of(each.text, judge.question) for each in side)
        in_all = [figure for figure in first if not any(missing([figure], each) for each in rest)]
        if missing(in_all, [figure for each in other for figure in figures_of(each.text, judge.question)]):
            return True
    is_steady = all(each.acts_like(these[0]) for each in these)
    return is_steady and not any(each.acts_like(these[0]) for each in those)
