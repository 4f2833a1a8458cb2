from uuid import uuid4

from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.model_jobs import ModelJob
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent


class Replay(ModelJob):
    """Recorded turns, run again after an edit."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    created_at = models.BigIntegerField()
    # This is a `replay.trials.Trial`: the edit and the checks.
    trial = models.JSONField()
    # This describes the filters without any value that could be a user's words.
    chosen_by = models.TextField()
    chosen = models.PositiveIntegerField()
    # This is set when older turns may match too.
    has_more = models.BooleanField()
    # This is a `replay.savings.Saving`, worked out from the recorded calls.
    saving = models.JSONField()
    compared_by = models.CharField(max_length=10, default="")
    # This is set if it took the pinned turns, each with its own checks.
    is_suite = models.BooleanField(default=False)
    is_proxy = models.BooleanField(default=False)
    notes = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Replay {self.pk}"


class ReplayedTurn(OfAgent):
    class Verdict(models.TextChoices):
        CHANGED = "changed"
        INCONCLUSIVE = "inconclusive"
        SAME = "same"
        SKIPPED = "skipped"

    class Proof(models.TextChoices):
        FIXED = "fixed"
        UNSURE = "unsure"
        NOT_REPRODUCED = "not-reproduced"

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="turns")
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")
    # This is a hash of what was replayed, which shows when a later copy of the turn has changed it.
    # It is empty if an earlier release worked it out in another way.
    fingerprint = models.CharField(max_length=64)
    # In a suite, these are its pin's `expect` and `forbid` as they were at the start.
    pin_checks = models.JSONField(default=dict)
    # This is empty until the turn has run.
    verdict = models.CharField(max_length=12, choices=Verdict.choices, default="")
    # This is set when the reruns of the unchanged call differed in the way that would have counted as a change.
    is_chance = models.BooleanField(default=False)
    passed = models.BooleanField(null=True)
    # This is set when the replies stayed the same, but even the reruns are unlike the recorded reply.
    is_unlike = models.BooleanField(default=False)
    # For a turn that passed, this says whether the unchanged reruns showed the fault.
    proof = models.CharField(max_length=14, choices=Proof.choices, default="")
    # These say why it was skipped or inconclusive, and which checks it failed.
    reasons = models.JSONField(default=list)
    # Each is a `replay.verdicts.ReplayedCall`.
    calls = models.JSONField(default=list)
    finished_calls = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Turn {self.turn_id} of replay {self.replay_id}"
