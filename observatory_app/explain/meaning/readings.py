"""Has the model read a turn, and keeps what it made of it for as long as the turn stays the same."""

import logging
from collections.abc import Callable

from django.db import DatabaseError

from observatory_app.explain.meaning.judging import MeaningReader
from observatory_app.explain.meaning.model import Model, ModelProblem
from observatory_app.explain.sources.checking import flags_earned, save_flags
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.jobs.leases import Stopped
from observatory_app.models import Agent, ArgumentSample, Reading, SourceSample, Turn
from observatory_app.models.flags import CHECKED_FLAGS
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.storage.words import WordTable
from observatory_app.turns.fingerprints import fingerprint

logger = logging.getLogger(__name__)


def is_read(turn: Turn, name: str) -> bool:
    return Reading.objects.filter(turn=turn, model=name).exists()


def read_turn(model: Model, key: int, before_sentence: Callable[[], None] = lambda: None) -> None:
    turns = with_prompts(Turn.objects.filter(pk=key).select_related("agent"))
    if (turn := turns.first()) is None or is_read(turn, model.name):
        return
    reader, version, flags = MeaningReader(model, before_sentence), _version(turn), turn.flags & CHECKED_FLAGS
    try:
        earned = flags_earned(read_for_tracing(turn), Reader(), reader.checker)
        # An erasure may have taken out the very line that a reply came from.
        flags = flags if turn.scrubbed else earned
    except (ModelProblem, DatabaseError, Stopped):
        raise
    except Exception as error:
        # One odd turn must not hold up all those behind it. The error's text may quote the turn.
        logger.error("Reading turn %s failed with a %s", turn.interaction_id, type(error).__name__)
    with agent_transaction(turn.agent.uuid) as agent:
        if (now := turns.first()) and _version(now) == version:
            kept = {"model": model.name, "version": version, "opinions": reader.opinions}
            Reading.objects.update_or_create(turn=turn, defaults=kept)
            save_flags(agent, {turn.pk: flags})
            for sample in (SourceSample, ArgumentSample):
                sample.objects.filter(turn=turn).delete()


def forget_readings(agent: Agent) -> None:
    """The rules then check those turns again."""
    with agent_transaction(agent.uuid):
        read = Reading.objects.filter(turn__agent=agent)
        Turn.objects.filter(pk__in=read.values("turn")).update(checked_at=None)
        for table in (SourceSample, ArgumentSample):
            table.objects.filter(turn__in=read.values("turn")).delete()
        read.delete()


def _version(turn: Turn) -> str:
    return fingerprint(read_prompts(turn), turn.response_text, turn.is_finished)


def _discard_outdated(turn_ids: list[int]) -> None:
    """A turn that was masked, scrubbed or sent again otherwise is checked anew."""
    versions = dict(Reading.objects.filter(turn__in=turn_ids).values_list("turn", "version"))
    if not versions:
        return
    changed = [
        turn.pk for turn in with_prompts(Turn.objects.filter(pk__in=versions)) if _version(turn) != versions[turn.pk]
    ]
    Reading.objects.filter(turn__in=changed).delete()
    Turn.objects.filter(pk__in=changed).update(checked_at=None)


READINGS = WordTable([Reading], turns_changed=_discard_outdated)
