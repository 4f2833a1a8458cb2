"""A turn as the API and exports give it: observatory_app's record with timeline_app's review."""

from observatory_app.analysis.overlap import Overlap, text_overlap
from observatory_app.models import Turn
from observatory_app.presenting import present_call, present_entry, present_turn
from observatory_app.records import TurnRecord
from observatory_app.shapes import CallData, EntryData, TurnData
from timeline_app.reviews import present_review
from timeline_app.shapes import ReviewData


class ListedTurn(TurnData):
    promptTokens: int
    review: ReviewData | None


class WholeTurn(ListedTurn):
    providerEntries: list[EntryData]
    modelCalls: list[CallData]


class ExplainedTurn(WholeTurn):
    overlap: list[Overlap]


def present_listed(turn: Turn) -> ListedTurn:
    return {**present_turn(turn), "promptTokens": turn.prompt_tokens, "review": present_review(turn)}


def present_whole(record: TurnRecord) -> WholeTurn:
    return {
        **present_listed(record.turn),
        "providerEntries": [present_entry(record.turn, at, entry) for at, entry in enumerate(record.entries)],
        "modelCalls": [present_call(call) for call in record.calls],
    }


def present_explained(record: TurnRecord) -> ExplainedTurn:
    return {**present_whole(record), "overlap": text_overlap(record)}
