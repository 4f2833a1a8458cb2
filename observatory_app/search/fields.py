"""Filter fields that read ids and times as the rest of the API does."""

from collections.abc import Callable, Sequence
from typing import Any

import django_filters
from django import forms
from drf_spectacular.utils import extend_schema_field

from observatory_app.ids import ID_PATTERN, parse_id
from observatory_app.text.json_text import storable
from observatory_app.text.words import parse_words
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


@extend_schema_field({"type": "string"})
class WordsFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=parse_words, **options)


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


class CommaSeparated(forms.Widget):
    """Reads `status=a&status=b` as `status=a,b`."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return ",".join(data.getlist(name)) if hasattr(data, "getlist") else data.get(name) or ""


def parse_choices(text: str, choices: Sequence[str]) -> list[str]:
    chosen = {each.strip() for each in text.split(",")} - {""}
    if not chosen <= set(choices):
        raise ValueError(f"must be one of: {', '.join(choices)}")
    return [choice for choice in choices if choice in chosen]


def any_of(choices: Sequence[str], **options: Any) -> ParsedFilter:
    schema = {"type": "array", "items": {"type": "string", "enum": list(choices)}}
    made = ParsedFilter(parse=lambda text: parse_choices(text, choices), widget=CommaSeparated, **options)
    return extend_schema_field(schema)(made)


def parse_flag(value: str) -> bool:
    if value.lower() not in ("true", "false", "1", "0"):
        raise ValueError("must be true or false")
    return value.lower() in ("true", "1")


@extend_schema_field({"type": "boolean"})
class FlagFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=parse_flag, **options)
