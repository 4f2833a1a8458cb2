"""The admin's list of turns."""

from collections.abc import Iterator
from typing import Any, ClassVar, cast

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from observatory_app.admin import filters
from observatory_app.admin.base import search_text
from observatory_app.admin.lists import RecordedAdmin, turn_link, user_link
from observatory_app.models import Agent, Turn
from observatory_app.storage.reads import read_prompts
from observatory_app.storage.search_index import matching_words
from observatory_app.text.cutting import clip
from observatory_app.text.ids import id_or_none, parse_interaction_id, parse_sender_id
from observatory_app.upkeep.exports.audit import ExportAudit
from observatory_app.upkeep.exports.streams import FORMATS, export_turns


def _turn(row: Any) -> Turn:
    """Returns the row itself if it is a turn, and otherwise the turn that it points at."""
    return row if isinstance(row, Turn) else cast(Turn, row.turn)


# Each of a long turn's prompts holds its whole history, so all of them would make a page of many megabytes.
_CALLS_SHOWN = 10


class ConversationAdmin(RecordedAdmin):
    list_display: tuple[str, ...] = (
        "time",
        "agent_name",
        "user",
        "status",
        "question",
        "reply",
        "action_names",
        "explained",
    )
    list_filter: ClassVar[tuple[Any, ...]] = (
        filters.DateRangeFilter,
        filters.AgentFilter,
        filters.StatusFilter,
        filters.TurnActionFilter,
        filters.TurnProviderFilter,
        filters.RatingFilter,
        filters.FlagFilter,
        filters.PinFilter,
    )
    ordering = ("-timestamp", "-pk")
    search_fields = ("pk",)
    search_help_text = "Words from a question, thought, reply, tool call or note, or the id of a turn, user or room."
    export_formats = FORMATS

    def search(self, request: HttpRequest, rows: QuerySet[Any], words: list[str]) -> QuerySet[Any]:
        found, agents = matching_words(rows, words, via=filters.path_to_turn(rows)), Agent.objects.all()
        text = id_or_none(" ".join(words)) or search_text(request)
        named = Turn.objects.filter(
            Q(interaction_id=parse_interaction_id(text))
            | Q(agent__in=agents, entity_id=parse_sender_id(text))
            | Q(agent__in=agents, room_id=parse_sender_id(text))
        )
        return found | rows.filter(pk__in=named) if named.exists() else found

    def export_lines(self, rows: QuerySet[Any], form: str, audit: ExportAudit) -> Iterator[str]:
        return export_turns(rows if rows.model is Turn else Turn.objects.filter(pk__in=rows.values("pk")), form, audit)

    @admin.display(description="user")
    def user(self, row: Any) -> str:
        return user_link(_turn(row))

    def status(self, row: Any) -> str:
        return render_to_string("common/status.html", {"status": _turn(row).status})

    def question(self, row: Any) -> str:
        return clip(_turn(row).question_text, 100)

    def thinking(self, row: Any) -> str:
        return clip(_turn(row).thought, 100)

    def reply(self, row: Any) -> str:
        return clip(_turn(row).response_text, 100)

    @admin.display(description="actions")
    def action_names(self, row: Any) -> str:
        return clip(", ".join(_turn(row).actions), 100)

    @admin.display(description="influences")
    def explained(self, row: Any) -> str:
        return turn_link(_turn(row), "Explain")

    def conversation(self, row: Any) -> str:
        return render_to_string("admin/conversation.html", {"turn": _turn(row)})


@admin.register(Turn)
class TurnAdmin(ConversationAdmin):
    fields = readonly_fields = (
        *("time", "agent", "user", "status", "interaction_id", "room_id", "room_name", "source"),
        *("explained", "conversation", "model_calls"),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Turn]:
        return Turn.objects.prefetch_related("agent")

    def model_calls(self, turn: Turn) -> str:
        calls = list(enumerate(read_prompts(turn).calls, 1))
        return render_to_string("admin/model_calls.html", {"calls": calls[-_CALLS_SHOWN:], "total": len(calls)})
