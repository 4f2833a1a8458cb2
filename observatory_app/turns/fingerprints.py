"""Tells whether a later copy of a turn has changed what something was worked out from."""

import hashlib

from pydantic_core import to_json

from observatory_app.turns.records import TurnRecord


def fingerprint(record: TurnRecord, *more: object) -> str:
    """It is of the question, and of all that the calls were sent and answered."""
    digest = hashlib.sha256(to_json([record.turn.question_text, *more]))
    for call in record.calls:
        sent = [call.system, call.plain_prompt, call.messages, call.tools, call.settings]
        digest.update(to_json([sent, call.response, call.tool_calls]))
    return digest.hexdigest()
