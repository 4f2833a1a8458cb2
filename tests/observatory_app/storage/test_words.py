from django.apps import apps
from django.db import models

from observatory_app.jobs.queue import start_schedules
from observatory_app.jobs.tasks import TASKS
from observatory_app.models import Job
from observatory_app.storage.words import WORD_TABLES

# Masking and erasure write a turn again, and with it these.
PARTS_OF_A_TURN = {"Turn", "TurnBody", "TurnOutputs", "Dictionary"}
DERIVED = {"ProviderEntry", "Enhancement", "SearchText", "SourceSample", "ArgumentSample", "Tally", "RareCount"}
# These hold settings, hashes, counts and operators' names.
WITHOUT_USERS_WORDS = {
    *("Agent", "ApiKey", "AuditRecord", "DropReport", "Erasure"),
    *("Identity", "Job", "Price", "Submission", "TraceOutline"),
}
TEXT_FIELDS = (models.CharField, models.TextField, models.JSONField, models.BinaryField)


def test_every_table_that_could_hold_users_words_has_registered():
    tables = [model for app in ("observatory_app", "timeline_app") for model in apps.get_app_config(app).get_models()]
    with_text = {each.__name__ for each in tables if any(isinstance(f, TEXT_FIELDS) for f in each._meta.fields)}
    registered = {model.__name__ for table in WORD_TABLES for model in table.models}

    assert with_text - registered == PARTS_OF_A_TURN | DERIVED | WITHOUT_USERS_WORDS


def test_the_schedule_of_a_dropped_task_goes(db):
    Job.objects.create(task="expire-scores", key="", due_at=0)

    start_schedules()

    assert set(Job.objects.values_list("task", flat=True)) == {name for name, task in TASKS.items() if task.every}
