from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from observatory_app import times


class ReadOnlyAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def local_time(timestamp: int | None) -> str:
    if timestamp is None:
        return ""
    moment = timezone.localtime(times.to_datetime(timestamp))
    zone = timezone.get_current_timezone_name()
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), zone, f"{moment:%Y-%m-%d %H:%M:%S}"
    )
