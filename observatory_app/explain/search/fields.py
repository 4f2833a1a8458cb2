"""Filter fields that read ids and times as the rest of the API does."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import django_filters
from django import forms
from drf_spectacular.utils import extend_schema_field

from observatory_app.models import Agent, RoomScore, Score
from observatory_app.models.turns import metadata_label
from observatory_app.text import limits
from observatory_app.text.ids import parse_sender_id, typed_id
from observatory_app.text.json_text import storable
from observatory_app.text.times import parse_time
from observatory_app.text.words import parse_words

_SCORE_CONDITION = re.compile(
    r"(?P<name>.*?[^!<>= ]) *(?P<sign>[<>]=?|=) *(?P<value>true|false|-?(\d{1,16}(\.\d+)?|\.\d+)(e[-+]?\d{1,2})?)",
    re.IGNORECASE | re.ASCII,
)
_COMPARISONS = {"=": "value", "<": "value__lt", "<=": "value__lte", ">": "value__gt", ">=": "value__gte"}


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


@extend_schema_field({"type": "string"})
class IdFilter(ParsedFilter):
    """Takes an id, or the name or number that was sent in its place."""

    def __init__(self, parse: Callable[[object], UUID] = parse_sender_id, **options: Any) -> None:
        super().__init__(parse=lambda value: typed_id(storable(value), parse), **options)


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


def score_lookups(condition: str) -> dict[str, object]:
    if not (found := _SCORE_CONDITION.fullmatch(condition.strip())):
        return {"name": condition}
    value = found["value"].lower()
    return {"name": found["name"], _COMPARISONS[found["sign"]]: float({"true": 1, "false": 0}.get(value, value))}


def checked_score(text: str) -> str:
    """A mistyped comparison would be taken for a name, and would quietly match no turn."""
    condition = storable(text)
    is_mistyped = re.search("[<>=]", condition) and not _SCORE_CONDITION.fullmatch(condition.strip())
    named = (model.objects.filter(agent__in=Agent.objects.all(), name=condition) for model in (Score, RoomScore))
    if is_mistyped and not any(scores.exists() for scores in named):
        raise ValueError("must be a name, or a name with =, <, <=, > or >= and then a number, true or false")
    return condition


@extend_schema_field({"type": "string"})
class ScoreFilter(ParsedFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse=checked_score, **options)


def filter_name(parameter: str) -> str:
    return "metadata" if parameter.startswith("metadata.") else parameter


def metadata_pairs(data: Any) -> list[str]:
    """Returns each KEY=value of a query. A form or a command says `metadata=KEY=value` for `metadata.KEY=value`."""
    pairs: list[str] = []
    for name in data:
        if filter_name(name) == "metadata":
            values = data.getlist(name) if hasattr(data, "getlist") else data[name] or ()
            key = name.removeprefix("metadata.")
            pairs += filter(None, values) if name == "metadata" else (metadata_label(key, each) for each in values)
    return list(dict.fromkeys(map(storable, pairs)))


class MetadataWidget(forms.Widget):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return metadata_pairs(data)


class MetadataField(forms.Field):
    widget = MetadataWidget

    def validate(self, pairs: list[str]) -> None:
        if not all("=" in pair for pair in pairs):
            raise forms.ValidationError("must be KEY=value, such as release=1.4")
        if len(pairs) > limits.METADATA_KEYS:
            raise forms.ValidationError(f"must be given at most {limits.METADATA_KEYS} times")


@extend_schema_field({"type": "array", "items": {"type": "string"}})
class MetadataFilter(django_filters.Filter):
    field_class = MetadataField


def takes_several(each: django_filters.Filter) -> bool:
    """Any other filter would read only the last value of a repeated parameter."""
    return isinstance(each, MetadataFilter) or each.extra.get("widget") is CommaSeparated
