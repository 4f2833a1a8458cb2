from uuid import UUID

from django.urls import URLPattern, URLResolver, include, path, register_converter

from observatory_app.text.ids import ID_PATTERN
from observatory_site.pages.common import environments, handouts
from observatory_site.pages.explain import conversations, diff, reach, reading, running, search, turn, turn_list
from observatory_site.pages.notice import compare, cost, enhancements, findings, overview, patterns, providers
from observatory_site.pages.prove import measuring, pins, replay_form, replays
from observatory_site.pages.record import connect, rating, review, room_scores
from observatory_site.pages.upkeep import erasure


class IdConverter:
    """This matches an id in either case, whereas Django's `uuid` converter matches only lower case."""

    regex = ID_PATTERN

    def to_python(self, value: str) -> UUID:
        return UUID(value)

    def to_url(self, value: object) -> str:
        return str(value)


register_converter(IdConverter, "id")

_of_turn = [
    path("", turn.turn_page, name="turn"),
    path("assistant.txt", handouts.turn_text, name="turn-text"),
    path("diff/", diff.diff_page, name="diff"),
    path("review/", rating.rate, name="rate"),
    path("pin/", pins.pin, name="pin"),
    path("reading/", reading.reading, name="reading"),
    path("running/", running.running, name="running"),
    path("source/", turn.source_panel, name="source"),
    path("delete/", turn.delete_damaged_turn, name="delete-damaged"),
    path("calls/<int:number>/", turn.call_page, name="call"),
    path("entries/<int:position>/", turn.entry_page, name="entry"),
    path("calls/<int:number>/prompt.txt", turn.raw_prompt, name="raw-prompt"),
    path("measure/", measuring.measure, name="measure"),
    path("measure/cancel/", measuring.cancel, name="measure-cancel"),
    path("measure/progress/", measuring.progress, name="measure-progress"),
]

_of_agent: list[URLPattern | URLResolver] = [
    path("", overview.agent_overview, name="agent"),
    path("environment/", environments.switch, name="environment"),
    path("turns/", turn_list.turn_list, name="turns"),
    path("turns/<id:interaction_id>/", include(_of_turn)),
    path("export/", turn_list.export, name="export"),
    path("providers/", providers.provider_list, name="providers"),
    path("compare/", compare.compare_page, name="compare"),
    path("cost/", cost.cost_page, name="cost"),
    path("review/", review.review_next, name="review"),
    path("findings/", findings.finding_list, name="findings"),
    path("findings/alerts/", findings.choose_alerts, name="choose-alerts"),
    path("findings/patterns/", patterns.pattern_page, name="patterns"),
    path("findings/test-alert/", findings.send_test_alert, name="test-alert"),
    path("findings/<int:finding_id>/", findings.finding_page, name="finding"),
    path("findings/<int:finding_id>/assistant.txt", handouts.finding_text, name="finding-text"),
    path("findings/<int:finding_id>/resolve/", findings.resolve_finding, name="resolve"),
    path("findings/<int:finding_id>/mute/", findings.mute, name="mute"),
    path("replays/", replays.replay_list, name="replays"),
    path("replays/new/", replay_form.new_replay, name="new-replay"),
    path("replays/<id:replay_id>/", replays.replay_page, name="replay"),
    path("replays/<id:replay_id>/cancel/", replays.cancel, name="replay-cancel"),
    path("replays/<id:replay_id>/resume/", replays.resume, name="replay-resume"),
    path("reach/", reach.count_reach, name="count-reach"),
    path("reach/<id:reach_id>/", reach.reach_page, name="reach"),
    path("reach/<id:reach_id>/export/", reach.export_reach, name="export-reach"),
    # The provider's name goes in the query, because it may hold slashes and dots that would break a path.
    path("provider/", providers.provider_page, name="provider"),
    path("enhanced/", enhancements.enhanced_list, name="enhanced"),
    path("users/", conversations.activity_list, {"kind": "user"}, name="users"),
    path("users/<id:key>/", conversations.conversation, {"kind": "user"}, name="user"),
    path("users/<id:key>/erase/", erasure.erase_page, name="erase"),
    path("erasures/<id:erasure_id>/", erasure.erasure_page, name="erasure"),
    path("rooms/", conversations.activity_list, {"kind": "room"}, name="rooms"),
    path("rooms/<id:key>/", conversations.conversation, {"kind": "room"}, name="room"),
    path("rooms/<id:key>/score/", room_scores.score_room, name="score-room"),
]

urlpatterns = [
    path("", overview.home, name="home"),
    path("search/", search.search, name="search"),
    path("connect/", connect.connect, name="connect"),
    path("connect/arrivals/", connect.arrivals, name="connect-arrivals"),
    path("connect/<int:after>/<slug:mark>/", connect.with_key, name="connect-key"),
    path("agents/<id:agent_id>/", include(_of_agent)),
]
