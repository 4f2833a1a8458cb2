"""Small turns for tests."""

from uuid import UUID

AGENT = "aaaaaaaa-0000-0000-0000-000000000001"
OTHER_AGENT = "aaaaaaaa-0000-0000-0000-000000000002"
ANA = "bbbbbbbb-0000-0000-0000-000000000001"
BEN = "bbbbbbbb-0000-0000-0000-000000000002"
LOBBY = "cccccccc-0000-0000-0000-000000000001"
PRIVATE = "cccccccc-0000-0000-0000-000000000002"
START = 1_780_000_000_000

ENHANCED = {
    "description": "Cheerful mood",
    "influences": [{"aspect": "tone", "description": "Warm greeting", "strength": 0.7}],
    "education": {
        "framework": "Mood theory",
        "concepts": [{"name": "Valence", "explanation": "Good or bad", "quote": "Smile first"}],
    },
    "metrics": [{"name": "Cheer", "value": -3, "explanation": "How cheerful"}],
    "counterfactual": "Without it, replies would be flat",
}


def turn_id(number):
    return str(UUID(int=0xD << 124 | number))


def entry(name, text="", *, values=None, data=None, **fields):
    return {"providerName": name, "output": {"text": text, "values": values, "data": data}, **fields}


def turn(number=1, **fields):
    return {
        "interactionId": turn_id(number),
        "agentId": AGENT,
        "entityId": ANA,
        "entityName": "Ana",
        "roomId": LOBBY,
        "timestamp": START + 1000 * number,
        "questionText": f"Question {number}?",
        "thought": f"Thought {number}.",
        "responseText": f"Answer {number}.",
        "actions": ["REPLY"],
        **fields,
    }


def prompted(number=1, *, texts=None, **fields):
    """A turn whose one prompt is its providers' texts between two lines of template."""
    texts = texts or {
        "CHARACTER": "You are a patient librarian.",
        "KNOWLEDGE": f"Shelf {number} holds the atlases.",
    }
    call = {
        "prompt": "\n".join(["<context>", *texts.values(), "</context>"]),
        "response": "Said.",
        "model": "tiny",
    }
    entries = [entry(name, text) for name, text in texts.items()]
    return turn(number, **{"providerEntries": entries, "modelCalls": [call], **fields})


def section_texts(call):
    return [(each["providerName"], call["prompt"][each["start"] : each["end"]]) for each in call["sections"]]
