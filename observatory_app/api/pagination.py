from collections.abc import Sequence
from typing import Any

from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from observatory_app.api.errors import ApiError, success
from observatory_app.storage.paging import TURN_ORDER, Position, decode_cursor, take_page


class KeysetPagination(BasePagination):
    items_name = "entries"
    order: Sequence[str] = TURN_ORDER
    default_limit = 50
    max_limit = 1000
    next_cursor: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        page = take_page(queryset, self.order, limit=self.limit(request), after=self.position(request))
        self.next_cursor = page.next_cursor
        return page.rows

    def get_paginated_response(self, data: Any, **more: object) -> Response:
        return success({**more, "count": len(data), self.items_name: data, "nextCursor": self.next_cursor})

    def limit(self, request: Request) -> int:
        sent = request.query_params.get("limit") or str(self.default_limit)
        if not (sent.isascii() and sent.isdigit() and len(sent) < 10 and 1 <= int(sent) <= self.max_limit):
            raise ApiError.invalid("limit", f"must be a whole number between 1 and {self.max_limit}")
        return int(sent)

    def position(self, request: Request) -> Position | None:
        cursor = request.query_params.get("cursor")
        try:
            return decode_cursor(cursor, self.order) if cursor else None
        except ValueError as error:
            raise ApiError.invalid("cursor", str(error)) from None
