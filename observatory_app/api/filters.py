"""Filter fields that read ids and times as the rest of the API does."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import django_filters
from django import forms
from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema_field
from rest_framework.request import Request

from observatory_app.api.errors import ApiError
from observatory_app.ids import ID_PATTERN, parse_id
from observatory_app.ingest.json_text import storable
from observatory_app.models import ASPECT_BITS, ProviderEntry
from observatory_app.models.entries import has_aspect
from observatory_app.storage.reading import entries_of_interaction
from observatory_app.times import parse_time


class ParsedField(forms.Field):
    def __init__(self, *, parse: Callable[[str], object], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def to_python(self, value: Any) -> object:
        try:
            return None if value in self.empty_values else self.parse(str(value))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class ParsedFilter(django_filters.Filter):
    field_class = ParsedField


@extend_schema_field({"type": "string"})
class TextFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=storable, **options)


@extend_schema_field({"type": "string", "pattern": f"^{ID_PATTERN}$"})
class IdFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=lambda value: parse_id(value.strip()), **options)


def parse_query_time(value: str) -> int:
    # The + of an offset arrives as a space when it was not escaped.
    return parse_time(value.replace(" ", "+") if "T" in value else value)


@extend_schema_field({"type": "string", "description": "Milliseconds, or ISO 8601 with an offset"})
class TimeFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=parse_query_time, field_name="timestamp", **options)


def one_of(choices: Sequence[str], **options: Any) -> django_filters.ChoiceFilter:
    messages = {"invalid_choice": f"must be one of: {', '.join(choices)}"}
    return django_filters.ChoiceFilter(choices=[(c, c) for c in choices], error_messages=messages, **options)


def parse_flag(value: str) -> bool:
    if value.lower() not in ("true", "false", "1", "0"):
        raise ValueError("must be true or false")
    return value.lower() in ("true", "1")


@extend_schema_field({"type": "boolean"})
class FlagFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=parse_flag, **options)


class PeriodFilterSet(django_filters.FilterSet):
    since = TimeFilter(lookup_expr="gte", label="From this time on")
    until = TimeFilter(lookup_expr="lt", label="Before this time")

    def __init__(self, data: Any = None, *args: Any, **kwargs: Any) -> None:
        # django-filter copies every filter and builds a form field for it, which takes longer than the query.
        in_use = {name: each for name, each in self.base_filters.items() if name in (data or ())}
        self.__dict__.update(base_filters=in_use)
        super().__init__(data, *args, **kwargs)

    def checked(self) -> dict[str, Any]:
        """The parsed values. Raises ApiError for the first bad one."""
        for field, causes in self.errors.items():
            raise ApiError.invalid(field, causes[0])
        return dict.fromkeys(type(self).base_filters) | dict(self.form.cleaned_data)


class EntryFilterSet(PeriodFilterSet):
    providerName = TextFilter(field_name="provider_name", label="Entries of this provider")
    interactionId = IdFilter(method="of_interaction", label="Entries of this turn")
    enhanced = FlagFilter(label="Entries with, or without, EnhancedData")
    aspect = one_of(list(ASPECT_BITS), method="with_aspect", label="Entries that claim this influence")

    class Meta:
        model = ProviderEntry
        fields: list[str] = []

    def of_interaction(self, rows: QuerySet[ProviderEntry], name: str, wanted: UUID) -> QuerySet[ProviderEntry]:
        return entries_of_interaction(rows, wanted)

    def with_aspect(self, rows: QuerySet[ProviderEntry], name: str, aspect: str) -> QuerySet[ProviderEntry]:
        return rows.filter(has_aspect(aspect), enhanced=True)


class FilterBackend(DjangoFilterBackend):
    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> Any:
        filterset = self.get_filterset(request, queryset, view)
        if filterset is None:
            return queryset
        filterset.checked()
        return filterset.qs
