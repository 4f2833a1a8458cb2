"""The examples in the OpenAPI document. They fit together, so that /api/docs can record a turn and read it back.

A reader may try them on a real agent. So none names the agent, counts against a turn, or replays real turns.
"""

from drf_spectacular.utils import OpenApiExample

PATH_VALUES = {
    "agentId": "0e5a3b1e-0000-4000-8000-00000000a6e7",
    "interactionId": "0e5a3b1e-0000-4000-8000-000000000001",
    "entityId": "0e5a3b1e-0000-4000-8000-00000000005e",
    "roomId": "0e5a3b1e-0000-4000-8000-000000000400",
    "name": "HOURS",
}

_HOURS = "The shop opens at nine sharp."
_QUESTION, _REPLY = "When do you open?", "We open at nine sharp."

BATCH = OpenApiExample(
    "One turn",
    request_only=True,
    value={
        "turns": [
            {
                "interactionId": PATH_VALUES["interactionId"],
                "entityId": PATH_VALUES["entityId"],
                "entityName": "Example user",
                "roomId": PATH_VALUES["roomId"],
                "questionText": _QUESTION,
                "thought": "The opening hours are in my context.",
                "responseText": _REPLY,
                "actions": ["REPLY"],
                "providerEntries": [{"providerName": PATH_VALUES["name"], "output": {"text": _HOURS}}],
                "modelCalls": [{"purpose": "reply", "prompt": f"{_HOURS}\n{_QUESTION}", "response": _REPLY}],
            }
        ]
    },
)
ENTRY = OpenApiExample(
    "One entry",
    request_only=True,
    value={
        "interactionId": PATH_VALUES["interactionId"],
        "providerName": "WEATHER",
        "output": {"text": "It is raining.", "values": {"celsius": 9}},
    },
)
SCORE = OpenApiExample("One score", request_only=True, value={"name": "example", "value": 1, "author": "example"})
MEASUREMENT = OpenApiExample("The whole reply", request_only=True, value={"method": "auto"})
REPLAY = OpenApiExample(
    "The example user's turn",
    request_only=True,
    value={
        "entityId": PATH_VALUES["entityId"],
        "replace": {"old": "nine", "new": "ten"},
        "expect": ["ten"],
        "limit": 1,
    },
)
