"""What every kind of finding provides, and what it hands back."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from observatory_app.findings.history import History
from observatory_app.models import Finding
from observatory_app.turns.records import TurnRecord

MOST_EVIDENCE = 5


class Bar(NamedTuple):
    label: str
    value: float
    text: str


@dataclass
class Candidate:
    key: str
    # This is one sentence of figures and names. It goes out in alerts, so it never quotes a turn.
    title: str
    since: int
    # These are the keys of the turns that show it. `Kind.quote` is given those turns in this order.
    turns: Sequence[int]
    # This is the time of the latest turn that shows it.
    seen_at: int
    provider_name: str = ""
    resolved_at: int | None = None
    # This orders the findings of one kind, from 0 to 1.
    weight: float = 0
    bars: Sequence[Bar] = ()
    # Any of: "chart" (a provider's counter, or "statuses"), "filter" (of the Turns page), and the kind's own.
    details: dict[str, Any] = field(default_factory=dict)


class Kind(NamedTuple):
    name: str
    find: Callable[[History], Iterable[Candidate]]
    next_step: str
    # Trouble is alerted. The other kinds are news or advice.
    is_trouble: bool = False
    # This returns the recorded text that a finding concerns, if its turns still hold it.
    quote: Callable[[Finding, Sequence[TurnRecord]], str | None] = lambda *_: None
    # This labels the button that begins a replay, for the kinds where an edit of the prompt may help.
    trial: str = ""


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def share(part: float, whole: float) -> str:
    ratio = part / whole if whole else 0
    return "under 1%" if 0 < ratio < 0.005 else "over 99%" if 0.995 <= ratio < 1 else f"{ratio:.0%}"
