from django.apps import AppConfig
from django.conf import settings


class ObservatoryConfig(AppConfig):
    name = "observatory_app"
    verbose_name = "Observatory"

    def ready(self) -> None:
        # Importing a module with tasks is what registers them.
        from observatory_app import enhancers, pruning, rebuild, signals  # noqa: F401
        from observatory_app.measuring.measurements import discard_outdated
        from observatory_app.storage import derived, entry_index, search_index, tallies

        derived.TURN_TABLES += [entry_index.ENTRY_INDEX, search_index.SEARCH_INDEX]
        derived.TOTALS_TABLES.append(tallies.TALLIES)
        signals.batch_recorded.connect(pruning.prune_after_batch)
        signals.turns_rewritten.connect(discard_outdated)
        enhancers.load_modules(settings.OBSERVATORY_ENHANCERS)
