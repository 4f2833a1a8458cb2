import json
from collections.abc import Iterable

from django.db import models
from django.db.models import F, Q, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast, NullIf, Replace, StrIndex
from django.db.models.lookups import Exact, GreaterThan

from observatory_app.models.agents import Agent
from observatory_app.models.flags import Flag
from observatory_app.models.time_bounds import mark_bounds_as_likely
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits, times

RUNNING_PATIENCE = times.HOUR
# Money is added up in whole units, so that taking a turn out again is exact.
UNITS_A_DOLLAR = 10**9
# Under this key, a turn's metadata names what its spans lacked.
MISSING = "otel.missing"
ENVIRONMENT, RELEASE = "environment", "release"
# Turns and tallies have a column for each of these keys of the metadata.
INDEXED_KEYS = (ENVIRONMENT, RELEASE)
_LABEL_BREAK = "\x1f"

# Turns are sorted by these two expressions, and each has an index. Cursors hold whole numbers, so the time taken is
# in microseconds, and 0 if unknown. Its constants are written out, since SQLite cannot match a parameter to an index.
TOKENS = F("prompt_tokens")
TIME_TAKEN = models.Func(
    F("duration_ms"),
    template="CAST(COALESCE(%(expressions)s * 1000 + 1, 0) AS BIGINT)",
    output_field=models.BigIntegerField(),
)


class Status(models.TextChoices):
    RESPONDED = "responded"
    ACTED = "acted"
    SILENT = "silent"
    FAILED = "failed"
    TIMEOUT = "timeout"
    RUNNING = "running"
    WAITING = "waiting"
    UNKNOWN = "unknown"


class Turn(OfAgent):
    """One incoming message and what the agent did about it. The bulky parts are in TurnBody."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False)
    interaction_id = models.UUIDField()
    timestamp = models.BigIntegerField()
    entity_id = models.UUIDField("user id", null=True)
    room_id = models.UUIDField(null=True)
    stored_status = models.CharField(max_length=10, choices=Status.choices)
    status_inferred = models.BooleanField(default=True)
    # This is set once an erasure has rewritten the turn, so that a later copy from the agent does not undo that.
    scrubbed = models.BooleanField(default=False)
    # This is set once it has waited for a person. What is sent afterwards goes on from there.
    has_waited = models.BooleanField(default=False)
    # While a turn is running, this is when it last showed a step.
    active_at = models.BigIntegerField(null=True)
    duration_ms = models.FloatField(null=True)
    prompt_tokens = models.BigIntegerField("prompt tokens (estimate)", default=0)
    cached_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    # This is in whole billionths of a dollar, and null if no call has a price.
    cost = models.FloatField(null=True)
    estimated_calls = models.PositiveSmallIntegerField(default=0)
    unpriced_calls = models.PositiveSmallIntegerField(default=0)
    flags = models.PositiveSmallIntegerField(default=0)
    # This is null until the background check has read the turn as it now is.
    checked_at = models.BigIntegerField(null=True)
    is_scored = models.BooleanField(default=False)
    # This is set if the sender said which actions ran, be it none.
    knows_executed = models.BooleanField(default=False)
    # The names that filters look for are joined into one text, which both databases can search in the same way.
    labels = models.TextField(default="")
    entity_name = models.CharField("user", max_length=limits.NAME_CHARS, default="")
    room_name = models.CharField("room", max_length=limits.NAME_CHARS, default="")
    source = models.CharField(max_length=limits.NAME_CHARS, default="")
    actions = models.JSONField(default=list)
    executed_actions = models.JSONField(default=list)
    providers = models.JSONField("providers requested", default=list)
    tags = models.JSONField(default=list)
    metadata = models.JSONField(default=dict)
    # These two repeat the metadata's values as text, and are empty if it has none.
    environment = models.CharField(max_length=limits.NAME_CHARS, default="")
    release = models.CharField(max_length=limits.NAME_CHARS, default="")
    error = models.TextField(default="")
    question_text = models.TextField("question", default="")
    thought = models.TextField(default="")
    response_text = models.TextField("reply", default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["interaction_id", "agent"], name="turn_identity")]
        indexes = [
            models.Index(fields=["timestamp", "id"], name="turn_by_time"),
            models.Index(fields=["agent", "timestamp", "id"], name="turn_by_agent"),
            models.Index(fields=["agent", "entity_id", "timestamp", "id"], name="turn_by_user"),
            models.Index(fields=["agent", "room_id", "timestamp", "id"], name="turn_by_room"),
            models.Index(fields=["agent", "stored_status", "timestamp", "id"], name="turn_by_status"),
            # Of two indexes that fit, SQLite mostly takes the later, and a release is the choosier.
            models.Index(
                fields=["agent", "environment", "timestamp", "id", "stored_status"], name="turn_by_environment"
            ),
            models.Index(fields=["agent", "release", "timestamp", "id"], name="turn_by_release"),
            models.Index(fields=["agent", "timestamp", "id", "flags"], condition=Q(flags__gt=0), name="turn_flagged"),
            models.Index(fields=["flags", "timestamp", "id"], condition=Q(flags__gt=0), name="turn_by_flags"),
            models.Index(fields=["agent", "id"], condition=Q(checked_at=None), name="turn_unchecked"),
            # With the time and the status in them, these two can be filtered without reading the turns.
            models.Index("agent", TOKENS, "timestamp", "id", "stored_status", name="turn_by_tokens"),
            models.Index("agent", TIME_TAKEN, "timestamp", "id", "stored_status", name="turn_by_time_taken"),
        ]
        permissions = [
            ("export_turn", "Can export recorded data"),
            ("erase_entity", "Can erase a user"),
            ("measure_turn", "Can send a turn's prompt to the measuring model"),
        ]

    def __str__(self) -> str:
        return str(self.interaction_id)

    @property
    def status(self) -> str:
        if self.stored_status == Status.RUNNING and self.is_overdue:
            return Status.TIMEOUT.value
        return self.stored_status

    @property
    def is_overdue(self) -> bool:
        return max(self.timestamp, self.active_at or 0) <= times.now() - RUNNING_PATIENCE

    @property
    def is_finished(self) -> bool:
        return self.stored_status not in (Status.RUNNING, Status.WAITING, Status.UNKNOWN)

    @property
    def cost_usd(self) -> float | None:
        return None if self.cost is None else self.cost / UNITS_A_DOLLAR

    @property
    def flag_labels(self) -> list[str]:
        return [flag.label for flag in Flag if self.flags & flag.value]

    @property
    def has_partial_prompts(self) -> bool:
        return not {"messages", "truncated", "prompts"}.isdisjoint(str(self.metadata.get(MISSING)).split(", "))

    @property
    def searched_texts(self) -> tuple[str, ...]:
        return self.question_text, self.thought, self.response_text

    def make_labels(
        self,
        providers_run: Iterable[str],
        section_only: Iterable[str],
        models_called: Iterable[str],
        tools: Iterable[str],
    ) -> str:
        named = {
            "action": [*self.actions, *self.executed_actions],
            "asked": self.providers,
            "tag": self.tags,
            "ran": providers_run,
            "in": section_only,
            "tool": tools,
            "model": models_called,
            "meta": (metadata_label(key, value) for key, value in self.metadata.items() if key not in INDEXED_KEYS),
        }
        labels = dict.fromkeys(_label(kind, name) for kind, names in named.items() for name in names)
        return _LABEL_BREAK.join(["", *labels, ""])

    def indexed_metadata(self) -> dict[str, str]:
        return {key: metadata_text(self.metadata.get(key, ""))[: limits.NAME_CHARS] for key in INDEXED_KEYS}

    @property
    def providers_run(self) -> list[str]:
        return labelled(self.labels, "ran")


mark_bounds_as_likely(Turn._meta.get_field("timestamp"))


def labelled(labels: str, kind: str) -> list[str]:
    """Returns the names of one kind among a turn's labels."""
    return [rest.partition(_LABEL_BREAK)[0] for rest in labels.split(_LABEL_BREAK + _label(kind, ""))[1:]]


def metadata_text(value: object) -> str:
    """A filter's value is text, so a number or a boolean is written as JSON has it."""
    return value if isinstance(value, str) else json.dumps(value)


def metadata_label(key: str, value: object) -> str:
    return f"{key}={metadata_text(value)}"


def are_indexed(pairs: Iterable[str]) -> bool:
    return all(pair.partition("=")[0] in INDEXED_KEYS for pair in pairs)


def has_metadata(pairs: Iterable[str], *, via: str = "", leads: bool = True) -> Q:
    """Matches turns with every KEY=value. If the keys are indexed, it matches those turns' tallies too.

    SQLite cannot know that an environment has most turns. So beside a choosier condition, such as a user or a flag,
    pass `leads=False`, which hides the column's index from it. Nor does that index lead a join.
    """
    found = Q()
    for pair in pairs:
        key, _, value = pair.partition("=")
        column = F(key) if leads and not via else Cast(via + key, models.TextField())
        found &= (
            Q(Exact(column, value[: limits.NAME_CHARS])) if key in INDEXED_KEYS else has_label("meta", pair, via=via)
        )
    return found


def in_environment(name: str) -> list[str]:
    """Returns the filter for an environment's turns. Those that name none are in the one with an empty name."""
    return [metadata_label(ENVIRONMENT, name)]


def as_id(text: Combinable) -> Cast:
    """Makes an id's text fit an id column. SQLite stores it without dashes, and PostgreSQL reads that too."""
    return Cast(
        NullIf(Replace(text, Value("-"), output_field=models.TextField()), Value(""), output_field=models.TextField()),
        models.UUIDField(),
    )


def _label(kind: str, name: str) -> str:
    return f"{kind}:{name.replace(_LABEL_BREAK, ' ')}"


def has_label(kind: str, name: str, *, via: str = "") -> Q:
    """Matches turns with this label. `make_labels` lists the kinds, and `via` is the lookup path to the turn."""
    label = Value(_LABEL_BREAK + _label(kind, name) + _LABEL_BREAK)
    # `contains` would differ between the databases, because SQLite's LIKE ignores case and PostgreSQL's does not.
    return Q(GreaterThan(StrIndex(f"{via}labels", label), 0))


def has_provider(name: str, *, via: str = "") -> Q:
    """Matches turns in which the provider ran, or is only a section, as SYSTEM is."""
    return has_label("ran", name, via=via) | has_label("in", name, via=via)


def has_status(*statuses: str, via: str = "") -> Q:
    """Matches turns that read as any of these statuses."""
    overdue, found = times.now() - RUNNING_PATIENCE, Q()
    is_alive = Q(**{f"{via}timestamp__gt": overdue}) | Q(**{f"{via}active_at__gt": overdue})
    running = Q(**{f"{via}stored_status": Status.RUNNING})
    for status in statuses:
        found |= running & is_alive if status == Status.RUNNING else Q(**{f"{via}stored_status": status})
        if status == Status.TIMEOUT:
            found |= running & ~is_alive
    return found


class Dictionary(OfAgent):
    """One turn's call texts, against which its agent's other turns are compressed. See storage/dictionaries.py."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    # With DO_NOTHING here and in TurnBody, the database refuses a delete that skips `retire_dictionaries`.
    source = models.OneToOneField(Turn, models.DO_NOTHING, related_name="+")
    size = models.PositiveIntegerField("unpacked bytes")
    packed = models.BinaryField()

    class Meta:
        verbose_name_plural = "dictionaries"
        indexes = [models.Index(fields=["agent", "id"], name="dictionary_by_agent")]

    def __str__(self) -> str:
        return f"Dictionary from turn {self.source_id}"


class TurnBody(OfAgent):
    """A turn's model calls and an outline of each entry, kept as long as the turn. See storage/packing.py."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="body")
    format = models.PositiveSmallIntegerField()
    outline = models.BinaryField()
    # An upgrade may write the outline again without the texts, and then sets this.
    outline_format = models.PositiveSmallIntegerField(null=True)
    call_texts = models.BinaryField()
    dictionary = models.ForeignKey(Dictionary, models.DO_NOTHING, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Body of turn {self.pk}"


class TurnOutputs(OfAgent):
    """The outputs of a turn's entries, kept while any of them is a step or is in the rolling window."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="outputs")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Outputs of turn {self.pk}"


class SearchText(OfAgent):
    """A turn's question, thought, reply and tool calls, and its rating's note, folded for search.

    This is a separate table because SQLite drops a table's triggers when a migration alters it, and the search index
    depends on them.
    """

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="search")
    # This is the indexed text, in which accents and the kind of white space make no difference.
    folded = models.TextField()
    # This keeps the accents and white space, for literal search. It is null if it would equal `folded`.
    literal = models.TextField(null=True)  # noqa: DJ001

    def __str__(self) -> str:
        return f"Search text of turn {self.pk}"
