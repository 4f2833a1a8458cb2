"""A turn of many calls, each of which looks up an order that the result before it named."""

import json
import time

from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Turn
from observatory_app.record.sections.turn import section_record
from observatory_app.turns.chat import Message, ToolCall
from observatory_app.turns.records import Call, TurnRecord

_CALLS, _ITEMS = 200, 25


def measure_long_turn() -> str:
    record, began = _record(), time.process_time()
    tracer = Tracer(record)
    tracer.sentences(), tracer.handovers()
    traced = (values := ArgumentTracer(tracer)).arguments()
    seconds = time.process_time() - began
    return f"A turn of {_CALLS} calls: {seconds:.2f} s of CPU for {len(traced)} of its {len(values.values)} values"


def _record() -> TurnRecord:
    messages, calls = [Message("user", "Check every order, from ORD-1000 on.")], []
    for number in range(1000, 1000 + _CALLS):
        asked = ToolCall("check_order", {"order_id": f"ORD-{number}", "depot": "Leeds"}, f"call {number}")
        calls.append(Call(messages=messages, tool_calls=[asked]))
        items = [
            {"sku": f"K{number}{at}", "name": f"Oak shelf, model {at}", "price": number % 97 + at}
            for at in range(_ITEMS)
        ]
        result = json.dumps(
            {"order_id": f"ORD-{number}", "depot": "Leeds", "next": f"ORD-{number + 1}", "items": items}
        )
        answer = Message("tool", result, tool_call_id=asked.id, name=asked.name)
        messages = [*messages, Message("assistant", tool_calls=(asked,)), answer]
    reply = "Order ORD-1100 is in Leeds. Its item K11003 costs $36."
    calls.append(Call("reply", messages=messages, response=reply))
    record = TurnRecord(Turn(question_text=messages[0].text, response_text=reply), calls=calls)
    section_record(record)
    return record
