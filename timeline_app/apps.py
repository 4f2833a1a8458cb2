from django.apps import AppConfig


class TimelineConfig(AppConfig):
    name = "timeline_app"
    verbose_name = "Timeline"

    def ready(self) -> None:
        from observatory_app.storage import derived
        from timeline_app import activity, timeline_index

        derived.TURN_TABLES.append(timeline_index.TIMELINE_INDEX)
        derived.TOTALS_TABLES.append(activity.ACTIVITY)
