from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from observatory_app.admin.base import EditableAdmin
from observatory_app.models import Price
from observatory_app.upkeep.prices import prices_changed


@admin.register(Price)
class PriceAdmin(EditableAdmin):
    list_display = ("model", "input", "output", "cached", "cache_write")
    search_fields = ("model",)

    def save_model(self, request: HttpRequest, obj: Price, form: Any, change: bool) -> None:
        names = [obj.model, *Price.objects.filter(pk=obj.pk).values_list("model", flat=True)]
        obj.save()
        self._reprice(request, names)

    def delete_model(self, request: HttpRequest, obj: Price) -> None:
        self.delete_queryset(request, Price.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Price]) -> None:
        names = list(queryset.values_list("model", flat=True))
        queryset.delete()
        self._reprice(request, names)

    def _reprice(self, request: HttpRequest, models: list[str]) -> None:
        prices_changed(models)
        messages.info(request, "Past turns of this model are priced again in the background.")
