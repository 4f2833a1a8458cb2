from django.apps import AppConfig
from django.conf import settings


class ObservatoryConfig(AppConfig):
    name = "observatory_app"
    verbose_name = "Observatory"

    def ready(self) -> None:
        from observatory_app import enhancers, pruning, signals
        from observatory_app.measuring.measurements import discard_outdated

        signals.batch_recorded.connect(pruning.prune_after_batch)
        signals.turns_stored.connect(discard_outdated)
        enhancers.load_modules(settings.OBSERVATORY_ENHANCERS)
