"""Has Django's admin wait for pending turns, and closes the two ways in which it reads rows past their managers."""

from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import get_content_type_for_model
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest

from observatory_app.models import Agent, ApiKey
from observatory_app.models.visibility import is_limited
from observatory_app.storage.catching_up import catch_up_all


class AdminSite(admin.AdminSite):
    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def after_catching_up(*args: Any, **kwargs: Any) -> Any:
            catch_up_all()
            return view(*args, **kwargs)

        return super().admin_view(after_catching_up, cacheable)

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
