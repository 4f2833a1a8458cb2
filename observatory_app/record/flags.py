"""Works out which flags a turn's own content earns."""

from observatory_app.explain.sources.unsourced import has_unsourced_figure
from observatory_app.models import Status, Turn
from observatory_app.models.flags import CHECKED_FLAGS, Flag
from observatory_app.turns.records import TurnRecord

# These need no running: the first is the reply itself, and the others are the choice to do nothing.
PASSIVE_ACTIONS = {"REPLY", "IGNORE", "NONE", "STOP"}


def flag_record(record: TurnRecord) -> None:
    turn, failed = record.turn, [entry for entry in record.entries if entry.error]
    # A running turn is written many times, and what it has said so far is not its reply.
    has_reply = turn.response_text and turn.stored_status != Status.RUNNING
    earned = {
        Flag.BAD_SCORE: turn.flags & Flag.BAD_SCORE.value,
        Flag.UNSOURCED: has_reply and record.calls and has_unsourced_figure(record),
        Flag.PROVIDER_ERROR: any(entry.kind != "tool" for entry in failed),
        Flag.TOOL_ERROR: any(entry.kind == "tool" for entry in failed),
        Flag.ACTION_NOT_RUN: turn.is_finished and actions_not_run(turn),
    }
    turn.flags = turn.flags & CHECKED_FLAGS | sum(flag.value for flag, is_earned in earned.items() if is_earned)


def actions_not_run(turn: Turn) -> list[str]:
    """A sender that never says what ran has left that unknown, and not undone."""
    if not (turn.executed_actions or turn.knows_executed):
        return []
    done = {*PASSIVE_ACTIONS, *map(str.upper, turn.executed_actions)}
    return [action for action in turn.actions if action.upper() not in done]


def has_acted(turn: Turn) -> bool:
    return any(action.upper() not in PASSIVE_ACTIONS for action in turn.executed_actions)
