"""An ordinary script, which knows nothing of OpenTelemetry."""

import json

from openai import OpenAI

client = OpenAI()
schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
tools = [{"type": "function", "function": {"name": "lookup", "parameters": schema}}]
messages = [
    {"role": "system", "content": "You answer for a pottery."},
    {"role": "user", "content": "Where is my teapot?"},
]


def lookup(order_id):
    return f"Parcel {order_id} left the Bristol depot on Tuesday."


def ask():
    return client.chat.completions.create(model="quotes", messages=messages, tools=tools).choices[0].message


while (answer := ask()).tool_calls:
    messages.append(answer.model_dump(exclude_none=True))
    for call in answer.tool_calls:
        result = lookup(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(answer.content)
