"""The scope that a key needs, and the permission that an operator needs, for each kind of request."""

from typing import NamedTuple

from observatory_app.models import Scope


class Access(NamedTuple):
    scope: str
    permission: str


READ = Access(Scope.READ, "observatory_app.view_turn")
WRITE = Access(Scope.WRITE, "observatory_app.add_turn")
EXPORT = Access(Scope.READ, "observatory_app.export_turn")
CLEAR = Access(Scope.DELETE, "observatory_app.delete_providerentry")
ERASE = Access(Scope.DELETE, "observatory_app.erase_entity")
MEASURE = Access(Scope.MEASURE, "observatory_app.measure_turn")
RESOLVE = Access(Scope.WRITE, "observatory_app.mute_finding")
PIN = Access(Scope.WRITE, "observatory_app.add_review")

EVERY_ACCESS = (READ, WRITE, EXPORT, CLEAR, ERASE, MEASURE, RESOLVE, PIN)

# Only operators rate turns, so there is no scope for it.
RATE_PERMISSION = "observatory_app.add_review"
