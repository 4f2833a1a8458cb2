"""Counts where the values of each tool's parameters come from. A turn is traced once, when it is first wanted."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import DatabaseError

from observatory_app.explain.sources.arguments import Argument, ArgumentTracer
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.models import Agent, ArgumentSample, Turn
from observatory_app.models.flags import Flag
from observatory_app.storage.derived import TurnTable
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import with_prompts
from observatory_app.text import limits
from observatory_app.text.cutting import cut
from observatory_app.text.identifiers import is_identifier

logger = logging.getLogger(__name__)

_TURNS_PER_STEP = 20
_NAME = re.compile(r"[$@]?[^\W\d][\w-]*")


class Counted(NamedTuple):
    """The values of one turn that are alike in all of this."""

    tool: str
    parameter: str
    # This is an origin's kind, "other-user" or "computed".
    origin: str
    provider_name: str
    # These are the labels of the flags that the values earn.
    flags: Sequence[str]
    amount: int
    # This is the position of the first among all the values of its turn.
    number: int


def counted_in(keys: Sequence[int]) -> dict[int, list[Counted]]:
    """Returns those of the turns that have been traced."""
    samples = ArgumentSample.objects.in_bulk(keys)
    return {key: [Counted(*each) for each in samples[key].counts] for key in keys if key in samples}


def trace_arguments(agent: Agent, keys: Sequence[int], check: Callable[[], None]) -> None:
    reader = Reader()
    for at in range(0, len(keys), _TURNS_PER_STEP):
        check()
        step = keys[at : at + _TURNS_PER_STEP]
        missing = Turn.objects.filter(pk__in=set(step) - ArgumentSample.objects.in_bulk(step).keys())
        if turns := with_prompts(missing.select_related("agent")).in_bulk():
            samples = {pk: _sample(turn, reader) for pk, turn in turns.items()}
            with agent_transaction(agent.uuid):
                # A turn may have been pruned, masked or sent again since it was read.
                stored = with_prompts(Turn.objects.filter(pk__in=turns))
                same = [samples[each.pk] for each in stored if _contents(each) == _contents(turns[each.pk])]
                ArgumentSample.objects.bulk_create(same, ignore_conflicts=True)


def _contents(turn: Turn) -> tuple[bytes, bytes]:
    return bytes(turn.body.outline), bytes(turn.body.call_texts)


def _sample(turn: Turn, reader: Reader) -> ArgumentSample:
    try:
        tracer = ArgumentTracer(Tracer(read_for_tracing(turn), reader=reader, with_trails=False))
        arguments = tracer.arguments()
        names = [name for deed in tracer.deeds if deed.values for name in _parameters(deed.arguments)]
    except DatabaseError:
        raise
    except Exception as error:
        # One odd turn must not hold up the others. The error's text may quote the turn.
        logger.error("Tracing the arguments of turn %s failed with a %s", turn.interaction_id, type(error).__name__)
        arguments, names = [], []
    likenesses = [_likeness(each, names[each.number], turn) for each in arguments]
    counts = [(*each, amount, arguments[likenesses.index(each)].number) for each, amount in Counter(likenesses).items()]
    return ArgumentSample(turn_id=turn.pk, counts=counts)


def _likeness(argument: Argument, parameter: str, turn: Turn) -> tuple[str, str, str, str, tuple[str, ...]]:
    origin = argument.steering.origin if argument.steering else argument.origin
    kind: str = "other-user" if origin.is_other_user_than(turn) else origin.kind
    if argument.source.verdict is Verdict.COMPUTED and kind == "agent":
        kind = "computed"
    earned = {
        Flag.STEERED: argument.steering,
        Flag.INVENTED_ARGUMENT: argument.invented,
        Flag.DIFFERS: argument.differs,
    }
    # An erasure may have taken out the very line that a value came from.
    flags = [flag for flag, is_so in earned.items() if is_so and (turn.flags & flag.value or not turn.scrubbed)]
    return (
        cut(argument.value.deed.tool, limits.NAME_CHARS),
        parameter,
        kind,
        (origin.provider_name or "") if kind == "provider" else "",
        tuple(flag.label for flag in flags),
    )


def _parameters(value: Any, path: str = "") -> Iterator[str]:
    """Names each value as `leaves_of` does, but without positions. A key that is itself a value becomes a star."""
    if isinstance(value, dict):
        for key, each in value.items():
            name = key if _NAME.fullmatch(key) and not is_identifier(key) else "*"
            yield from _parameters(each, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for each in value:
            yield from _parameters(each, f"{path}[]")
    else:
        yield cut(path, limits.NAME_CHARS)


def _clear(agent: Agent, turn_ids: Sequence[int]) -> None:
    ArgumentSample.objects.filter(turn__in=turn_ids).delete()


# Nothing is traced while recording. A turn that is written again loses its row, and is traced anew when it is wanted.
ARGUMENT_SAMPLES = TurnTable(fill=lambda agent, records: None, clear=_clear)
