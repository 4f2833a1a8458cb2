"""The tables that hold users' words beside the turns. Each registers once, for expiry, masking and erasure.

A row that is about one turn also has a foreign key to it, and so goes with it.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Model, QuerySet

from observatory_app.models import Agent, Turn
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.paging import in_chunks
from observatory_app.text.edits import Editor, edit_value


class Removal(NamedTuple):
    """Words that must go, because they are a secret or an erased user's."""

    agent: Agent
    # This is given the turn that a text is about.
    editor_for: Callable[[Turn], Editor]
    dry_run: bool = False


class WordTable(NamedTuple):
    models: Sequence[type[Model]]
    # This edits or deletes the rows that hold the words, and returns how many there are.
    remove_words: Callable[[Removal], int] = lambda _: 0
    # This runs under the agent's lock when an erasure begins, and deletes what is that user's own.
    forget_user: Callable[[Agent, UUID], None] = lambda *_: None
    # This is given the keys of stored turns that have just been merged with, masked or scrubbed.
    turns_changed: Callable[[list[int]], None] = lambda _: None
    # This runs under the agent's lock, and is given the turns that have just been deleted.
    turns_removed: Callable[[Agent, Sequence[Turn]], None] = lambda *_: None
    # This runs every minute. While nothing has expired it must only read, so that no writer waits for it.
    expire: Callable[[], None] = lambda: None


WORD_TABLES: list[WordTable] = []


def edit_columns(
    removal: Removal,
    rows: QuerySet[Any],
    columns: Sequence[str],
    turn_of: Callable[[Any], Turn],
    *,
    then: Callable[[Any], None] = lambda _: None,
) -> int:
    """Edits the texts in these columns, and returns the number of rows that change.

    `then` is given each of those in the transaction that saves it, so that no copy of its words is left.
    """
    changed = 0
    for row in itertools.chain.from_iterable(in_chunks(rows, ["pk"], size=200)):
        editor = removal.editor_for(turn_of(row))
        stored = {name: getattr(row, name) for name in columns}
        edited = {name: _within_column(row, name, edit_value(value, editor)) for name, value in stored.items()}
        if edited != stored:
            changed += 1
            if not removal.dry_run:
                with agent_transaction(removal.agent.uuid):
                    # A row that was saved again meanwhile has been masked on its way in.
                    rows.filter(pk=row.pk, **stored).update(**edited)
                    then(row)
    return changed


def _within_column(row: Any, name: str, value: Any) -> Any:
    most_chars = row._meta.get_field(name).max_length
    return value[:most_chars] if most_chars else value
