"""Works out the most calls and tokens that a measurement can take, before it starts."""

from typing import NamedTuple

from observatory_app.models import Measurement
from observatory_app.prove.llm.grammar import SCORED_TOKENS
from observatory_app.prove.measuring.judging.arguments import Arguments
from observatory_app.prove.measuring.judging.judge import ANSWER_TOKENS, CALIBRATION_CALLS, INSTRUCTION_TOKENS
from observatory_app.prove.measuring.methods import lines, whatif
from observatory_app.prove.measuring.subject import Subject
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import SYSTEM, TOOLS


class Estimate(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int

    def plus(self, other: "Estimate") -> "Estimate":
        return Estimate(*map(sum, zip(self, other, strict=True)))


def estimate_for(subject: Subject, method: str) -> Estimate:
    whole = subject.without().tokens
    sizes = [sum(estimate_tokens(subject.text[a:b]) for a, b in spans) for spans in subject.spans.values()]
    count, bare = len(sizes), max(whole - sum(sizes), 0)
    each_left_out = count * whole - sum(sizes)
    tries = {name: lines.most_calls(len(lines.lines_of(subject, name))) for name in subject.spans}
    if method == Measurement.Method.WHATIF:
        # These are the reruns, the tries without all providers that seem idle, and those without lines of SYSTEM.
        large = whatif.RERUNS * (2 + tries.get(SYSTEM, 0))
        if subject.tool_call:
            large += whatif.RERUNS * max(
                (calls for name, calls in tries.items() if name not in (SYSTEM, TOOLS)), default=0
            )
        large += min(count, whatif.SUSPECTS) * (whatif.RERUNS - whatif.FIRST_SAMPLES)
        replies, limit = large + whatif.FIRST_SAMPLES * count, whatif.token_limit(subject)
        texts = Arguments(subject.tool_call).free_texts if subject.tool_call else [subject.whole.text]
        judgements = 2 * replies * len(texts) + CALIBRATION_CALLS * bool(texts)
        judged = judging_estimate(judgements, max(map(estimate_tokens, texts), default=0))
        return Estimate(replies, large * whole + whatif.FIRST_SAMPLES * each_left_out, replies * limit).plus(judged)
    # These calls may be as large as the whole prompt: one with the prompt unchanged, one without all the stand-ins,
    # and, for the top provider and for the system prompt, a baseline and those that leave its lines out.
    large = 3 + max(tries.values()) + (1 + tries[SYSTEM] if SYSTEM in tries else 0)
    calls = large + 2 * count + 1
    forced = estimate_tokens(subject.target.lead) + min(estimate_tokens(subject.target.text), SCORED_TOKENS)
    return Estimate(calls, large * whole + each_left_out + (count + 1) * bare + sum(sizes), calls * forced)


def judging_estimate(calls: int, reply_tokens: int) -> Estimate:
    return Estimate(calls, calls * (INSTRUCTION_TOKENS + 2 * reply_tokens), calls * ANSWER_TOKENS)
