from uuid import UUID

from django.urls import URLPattern, URLResolver, include, path, register_converter

from observatory_app.ids import ID_PATTERN
from observatory_site.pages import connect, diff, erase, overview, people, providers, turn, turn_list


class IdConverter:
    """Django's own takes lower case only."""

    regex = ID_PATTERN

    def to_python(self, value: str) -> UUID:
        return UUID(value)

    def to_url(self, value: object) -> str:
        return str(value)


register_converter(IdConverter, "id")

_of_turn = [
    path("", turn.turn_page, name="turn"),
    path("diff/", diff.diff_page, name="diff"),
    path("review/", turn.review, name="review"),
    path("entries/<int:position>/", turn.entry_page, name="entry"),
    path("calls/<int:number>/prompt.txt", turn.raw_prompt, name="raw-prompt"),
]

_of_agent: list[URLPattern | URLResolver] = [
    path("", overview.agent_overview, name="agent"),
    path("turns/", turn_list.turn_list, name="turns"),
    path("turns/<id:interaction_id>/", include(_of_turn)),
    path("export/", turn_list.export, name="export"),
    path("providers/", providers.provider_list, name="providers"),
    # The name is a parameter because it may hold anything, slashes and dots included.
    path("provider/", providers.provider_page, name="provider"),
    path("enhanced/", providers.enhanced_list, name="enhanced"),
    path("users/", people.activity_list, {"kind": "user"}, name="users"),
    path("users/<id:key>/", people.conversation, {"kind": "user"}, name="user"),
    path("users/<id:key>/erase/", erase.erase_page, name="erase"),
    path("rooms/", people.activity_list, {"kind": "room"}, name="rooms"),
    path("rooms/<id:key>/", people.conversation, {"kind": "room"}, name="room"),
]

urlpatterns = [
    path("", overview.home, name="home"),
    path("search/", overview.search, name="search"),
    path("connect/", connect.connect, name="connect"),
    path("agents/<id:agent_id>/", include(_of_agent)),
]
