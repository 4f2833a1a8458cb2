"""Every page reads its address and its posted fields through a form, so a bad value is refused by name."""

import re
from collections.abc import Callable, Collection
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest

from observatory_app.explain.search.fields import CommaSeparated, MetadataWidget, ParsedField, filter_name, parse_flag
from observatory_app.explain.sources.ranges import BadRange, parse_range
from observatory_app.models import Turn
from observatory_app.text import limits
from observatory_app.text.cutting import clip
from observatory_app.text.json_text import storable
from observatory_app.text.patterns import Span
from observatory_app.text.words import parse_words

# These choose a place or an order, and leave no turn out of a figure.
_NO_FILTERS = {"cursor", "after", "page", "order", "zone"}


class PageForm(forms.Form):
    @classmethod
    def asked(cls, request: HttpRequest) -> dict[str, Any]:
        """Returns the values in the address."""
        form = cls(request.GET)
        for name, field in form.fields.items():
            if len(set(request.GET.getlist(name))) > 1 and not isinstance(
                field.widget, CommaSeparated | MetadataWidget | forms.MultipleHiddenInput
            ):
                raise BadRequest(f"{name} must be given only once")
        _names_read(request).update(form.fields)
        return form._checked()

    @classmethod
    def posted(cls, request: HttpRequest) -> dict[str, Any]:
        return cls(request.POST)._checked()

    def _checked(self) -> dict[str, Any]:
        for name, causes in self.errors.items():
            raise BadRequest(f"{self.fields[name].label or name} {causes[0]}")
        return self.cleaned_data


def refuse_unread_filters(request: HttpRequest) -> None:
    """A page that has not read a filter in its address would pass off the figures of all turns as those of some."""
    read = _names_read(request) | _NO_FILTERS
    for parameter, values in request.GET.lists():
        # Mail programs and chat apps add such marks to the links that they pass on.
        is_tracking = parameter.startswith("utm_") or parameter.endswith("clid")
        if filter_name(parameter) not in read and any(values) and not is_tracking:
            raise BadRequest(f"This page cannot be filtered by “{clip(parameter, limits.NAME_CHARS)}”.")


def _names_read(request: HttpRequest) -> set[str]:
    names: set[str] = vars(request).setdefault("names_read", set())
    return names


class Parsed(ParsedField):
    """It is `default` when it is absent or empty. `parse` raises a ValueError that gives the cause."""

    def __init__(self, parse: Callable[[str], object], *, default: object = None, label: str | None = None) -> None:
        super().__init__(parse=parse, required=False, label=label)
        self.default = default

    def to_python(self, value: Any) -> object:
        return self.default if value in self.empty_values else super().to_python(value)


class Button(forms.Field):
    """It is true if this button sent the form."""

    widget = forms.TextInput

    def clean(self, value: Any) -> bool:
        return value is not None


class Several(forms.Field):
    """It is the texts of all the fields that have its name."""

    widget = forms.MultipleHiddenInput

    def clean(self, value: Any) -> list[str]:
        return [storable(each) for each in value]


def text(default: str = "") -> Parsed:
    return Parsed(storable, default=default)


def search() -> Parsed:
    def parse(value: str) -> str:
        parse_words(value)
        return storable(value)

    return Parsed(parse, default="", label="The search")


def position() -> Parsed:
    def parse(value: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", value):
            raise ValueError("must be a whole number")
        return int(value)

    return Parsed(parse)


def flag() -> Parsed:
    return Parsed(parse_flag, default=False)


def choice(options: Collection[str], *, default: str = "") -> Parsed:
    def parse(value: str) -> str:
        if value not in options:
            raise ValueError(f"must be one of: {', '.join(options)}")
        return value

    return Parsed(parse, default=default)


class RangeForm(PageForm):
    start = text()
    end = text()


def chosen_range(request: HttpRequest, turn: Turn) -> Span | None:
    """Returns the words of the reply that the address points at."""
    try:
        return parse_range(RangeForm.asked(request), turn.response_text)
    except BadRange as error:
        raise BadRequest(" ".join(error.args)) from None
