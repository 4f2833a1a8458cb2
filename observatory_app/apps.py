from django.apps import AppConfig, apps
from django.conf import settings
from django.db.models.signals import m2m_changed, pre_delete


class ObservatoryConfig(AppConfig):
    name = "observatory_app"
    verbose_name = "Observatory"

    def ready(self) -> None:
        # Importing a module with tasks is what registers them.
        from observatory_app import enhancers
        from observatory_app.access import agent_limits
        from observatory_app.explain.meaning import readings
        from observatory_app.explain.meaning import tasks as reading_tasks  # noqa: F401
        from observatory_app.explain.sources import checking, reach_jobs, shares  # noqa: F401
        from observatory_app.notice import arguments, parameters  # noqa: F401
        from observatory_app.notice.findings import records, watching  # noqa: F401
        from observatory_app.prove.measuring import measurements
        from observatory_app.prove.replay import lifetime, tasks  # noqa: F401
        from observatory_app.record import pins, ratings, room_scores, scores, secret_marks
        from observatory_app.record.otlp import receiving
        from observatory_app.storage import derived, entry_index, search_index, signals, tallies, words
        from observatory_app.upkeep import prices, pruning, rebuild  # noqa: F401

        derived.TURN_TABLES += [entry_index.ENTRY_INDEX, search_index.SEARCH_INDEX, shares.SOURCE_SAMPLES]
        derived.TURN_TABLES.append(arguments.ARGUMENT_SAMPLES)
        derived.TOTALS_TABLES.append(tallies.TALLIES)
        words.WORD_TABLES += [
            receiving.WAITING_SPANS,
            secret_marks.SECRET_MARKS,
            ratings.NOTES,
            pins.PINS,
            scores.SCORES,
            room_scores.ROOM_SCORES,
            reach_jobs.REACHES,
            readings.READINGS,
            records.FINDINGS,
            measurements.MEASUREMENTS,
            lifetime.REPLAYS,
        ]
        signals.batch_recorded.connect(pruning.prune_after_batch)
        signals.totals_lost.connect(rebuild.start_rebuild)
        m2m_changed.connect(agent_limits.follow_membership, apps.get_model("auth.User_groups"))
        pre_delete.connect(agent_limits.follow_deleted_group, "auth.Group")
        enhancers.load_modules(settings.OBSERVATORY_ENHANCERS)
