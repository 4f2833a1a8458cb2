from django.apps import AppConfig


class TimelineConfig(AppConfig):
    name = "timeline_app"
    verbose_name = "Timeline"

    def ready(self) -> None:
        from observatory_app import signals
        from timeline_app import receivers

        signals.turns_stored.connect(receivers.record_entries)
        signals.turns_pruning.connect(receivers.prune_entries)
