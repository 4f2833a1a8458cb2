"""What a measurement will cost at most, worked out before any call."""

from typing import NamedTuple

from observatory_app.measuring import lines, whatif
from observatory_app.measuring.forcing import SCORED_TOKENS
from observatory_app.measuring.subject import Subject
from observatory_app.models import Measurement
from observatory_app.records import estimate_tokens


class Cost(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int


def cost_of(subject: Subject, method: str) -> Cost:
    whole = estimate_tokens(subject.system + subject.prompt)
    sizes = [sum(estimate_tokens(subject.prompt[a:b]) for a, b in spans) for spans in subject.spans.values()]
    count, bare = len(sizes), max(whole - sum(sizes), 0)
    each_left_out = count * whole - sum(sizes)
    if method == Measurement.Method.WHATIF:
        unchanged = whatif.RERUNS + min(count, whatif.SUSPECTS) * (whatif.RERUNS - whatif.FIRST_SAMPLES)
        calls = unchanged + whatif.FIRST_SAMPLES * count
        return Cost(
            calls, unchanged * whole + whatif.FIRST_SAMPLES * each_left_out, calls * whatif.token_limit(subject)
        )
    # The whole prompt, the stand-ins left out together, and a baseline and the calls for the top provider's lines.
    large = 3 + max(lines.most_calls(len(lines.lines_of(subject, name))) for name in subject.spans)
    calls = large + 2 * count + 1
    forced = estimate_tokens(subject.target.lead) + min(estimate_tokens(subject.target.text), SCORED_TOKENS)
    return Cost(calls, large * whole + each_left_out + (count + 1) * bare + sum(sizes), calls * forced)
