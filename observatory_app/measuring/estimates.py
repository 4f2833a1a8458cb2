"""Works out the most calls and tokens that a measurement can take, before it starts."""

from typing import NamedTuple

from observatory_app.llm.grammar import SCORED_TOKENS
from observatory_app.measuring.methods import lines, whatif
from observatory_app.measuring.subject import Subject
from observatory_app.models import Measurement
from observatory_app.text.tokens import estimate_tokens


class Estimate(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int


def estimate_for(subject: Subject, method: str) -> Estimate:
    whole = subject.without().tokens
    sizes = [sum(estimate_tokens(subject.text[a:b]) for a, b in spans) for spans in subject.spans.values()]
    count, bare = len(sizes), max(whole - sum(sizes), 0)
    each_left_out = count * whole - sum(sizes)
    if method == Measurement.Method.WHATIF:
        unchanged = whatif.RERUNS + min(count, whatif.SUSPECTS) * (whatif.RERUNS - whatif.FIRST_SAMPLES)
        calls = unchanged + whatif.FIRST_SAMPLES * count
        return Estimate(
            calls, unchanged * whole + whatif.FIRST_SAMPLES * each_left_out, calls * whatif.token_limit(subject)
        )
    # These calls may be as large as the whole prompt: one with the prompt unchanged, one without all the stand-ins, one
    # as the baseline for the top provider's lines, and those that leave its lines out.
    large = 3 + max(lines.most_calls(len(lines.lines_of(subject, name))) for name in subject.spans)
    calls = large + 2 * count + 1
    forced = estimate_tokens(subject.target.lead) + min(estimate_tokens(subject.target.text), SCORED_TOKENS)
    return Estimate(calls, large * whole + each_left_out + (count + 1) * bare + sum(sizes), calls * forced)
