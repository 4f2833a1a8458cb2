"""Closes the two ways in which Django's admin reads rows past their managers."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import get_content_type_for_model
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest

from observatory_app.models import Agent, ApiKey
from observatory_app.models.visibility import is_limited


class AdminSite(admin.AdminSite):
    def get_urls(self) -> list[Any]:
        """No row has a "View on site" link, and that route's errors would tell which rows exist."""
        return [route for route in super().get_urls() if getattr(route, "name", None) != "view_on_site"]

    def get_log_entries(self, request: HttpRequest) -> QuerySet[Any]:
        """An operator's recent actions may date from before their limit."""
        entries = super().get_log_entries(request)
        if not is_limited():
            return entries
        visible = Q()
        for model in (Agent, ApiKey):
            keys = model.objects.order_by().values(key=Cast("pk", CharField()))
            visible |= Q(content_type=get_content_type_for_model(model), object_id__in=keys)
        return entries.filter(visible)
