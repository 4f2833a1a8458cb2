"""The reasons why a turn deserves a look."""

from enum import Enum

from django.db.models import F, Q
from django.db.models.lookups import GreaterThan

ANY = "any"


class Flag(Enum):
    """Each value is a bit of `Turn.flags`, and must never change."""

    BAD_SCORE = 1
    UNSOURCED = 2
    PROVIDER_ERROR = 4
    TOOL_ERROR = 8
    ACTION_NOT_RUN = 16
    DIFFERS = 32
    INVENTED_ARGUMENT = 64
    STEERED = 128

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


FLAGS = {flag.label: flag for flag in Flag}
# These are set by the check in the background, and not when a turn is recorded.
CHECKED_FLAGS = Flag.DIFFERS.value | Flag.INVENTED_ARGUMENT.value | Flag.STEERED.value


def has_flag(*labels: str, via: str = "") -> Q:
    # The first condition follows from the second, but it is the one that leads to the index.
    return Q(GreaterThan(F(f"{via}flags").bitand(_bits(labels)), 0), **{f"{via}flags__gt": 0})


def has_rare_flag(*labels: str) -> Q:
    """Matches as `has_flag` does. It lists each combination of flags, so that an index leads straight to a rare one."""
    return Q(flags__gt=0, flags__in=[each for each in range(1 << len(Flag)) if each & _bits(labels)])


def _bits(labels: tuple[str, ...]) -> int:
    return sum(flag.value for label, flag in FLAGS.items() if label in labels or ANY in labels)


def is_bad(via: str = "") -> Q:
    """A bad score counts as a bad rating, unless an operator has rated the turn."""
    is_unrated = Q(**{f"{via}rating__isnull": True})
    return Q(**{f"{via}rating__value": "bad"}) | (has_flag(Flag.BAD_SCORE.label, via=via) & is_unrated)
