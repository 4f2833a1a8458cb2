"""Reads a page's period from its address, and sees to it that an address means the same period in every zone."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import wraps
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from observatory_app.explain.search.fields import parse_query_time
from observatory_app.explain.search.filters import with_metadata
from observatory_app.explain.sources.samples import Scope
from observatory_app.models import Agent, Turn
from observatory_app.storage.periods import is_choosy, turns_between
from observatory_app.text import times
from observatory_app.text.cutting import clip
from observatory_site.pages.common import forms
from observatory_site.pages.common.environments import asked_metadata, narrowing
from observatory_site.pages.common.views import View

_LABELS = {"since": "From", "until": "Until"}


class PeriodForm(forms.PageForm):
    period = forms.text()
    since = forms.text()
    until = forms.text()


class Preset(NamedTuple):
    label: str
    milliseconds: int


PRESETS = {
    "24h": Preset("24 hours", times.DAY),
    "7d": Preset("7 days", 7 * times.DAY),
    "30d": Preset("30 days", 30 * times.DAY),
}


@dataclass
class Period:
    """A page covers all time by default, so that it does not look empty when all of an agent's turns are old.

    It comes with the metadata that narrows the page, so that whatever keeps to the period keeps to that too.
    """

    since: int | None = None
    until: int | None = None
    preset: str = ""
    error: str = ""
    metadata: Sequence[str] = ()
    # This is the part of `metadata` that links must carry, since the switch does not.
    linked: Sequence[str] = ()
    presets = PRESETS

    @classmethod
    def ending_now(cls, preset: str) -> "Period":
        until = times.now() + 1
        return cls(until - PRESETS[preset].milliseconds, until, preset)

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Period":
        if preset := query["period"]:
            if query["since"] or query["until"]:
                return cls(error="The address has both a period and From or Until. Choose one.")
            return cls.ending_now(preset) if preset in PRESETS else cls(error=f"period must be {', '.join(PRESETS)}.")
        period = cls()
        for name, label in _LABELS.items():
            try:
                setattr(period, name, parse_query_time(text) if (text := query[name]) else None)
            except ValueError as error:
                cause = str(error) if text.isdigit() else "must be a date and time up to the year 9999"
                period.error = f"{label} {cause}: “{clip(text, 60)}”."
        if period.since is not None and period.until is not None and period.since >= period.until:
            period.error = "From must be before Until."
        return period

    @property
    def bounds(self) -> dict[str, int]:
        return {name: value for name, value in (("since", self.since), ("until", self.until)) if value is not None}

    @property
    def fixed(self) -> dict[str, int]:
        """These bounds go in the From and Until fields. A preset has none, or the form would stop it from moving."""
        return {} if self.preset else self.bounds

    @property
    def query(self) -> str:
        bounds = {name: times.for_address(value) for name, value in self.bounds.items()}
        return urlencode({**({"period": self.preset} if self.preset else bounds), "metadata": self.linked}, doseq=True)

    @property
    def scope(self) -> Scope:
        return Scope(self.since, self.until, self.metadata)

    def turns_of(self, agent: Agent) -> QuerySet[Turn]:
        return turns_between(agent, self.since, self.until, self.metadata, leads=is_choosy(agent, self.metadata))

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        lookups = {"since": "timestamp__gte", "until": "timestamp__lt"}
        return with_metadata(rows, self.metadata).filter(
            **{lookups[name]: value for name, value in self.bounds.items()}
        )


def with_period(view: View) -> View:
    """Passes `period` to the view. An address with local times first redirects to one that has their offsets."""

    @wraps(view)
    def pinning(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        asked = PeriodForm.asked(request)
        if (query := _with_offsets(request.GET)) != request.GET:
            filled = urlencode([(name, value) for name, values in query.lists() for value in values if value])
            return redirect(f"{request.path}?{filled}" if filled else request.path)
        period = Period.of(asked)
        try:
            period.metadata, period.linked = narrowing(request, arguments["agent"]), asked_metadata(request)
        except BadRequest as error:
            period.error = f"{error}."
        return view(request, period=period, **arguments)

    return pinning


def bad_period(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    """Shows the error without any figures, which would be those of some other period."""
    return render(request, "common/bad_period.html", context)


def _with_offsets(asked: QueryDict) -> QueryDict:
    query = asked.copy()
    # The control sends the preset that it showed, which From or Until replaces.
    if (preset := query.pop("period_was", None)) and not any(map(asked.get, _LABELS)):
        query.setlist("period", preset)
    zone = times.zone_named(asked.get("zone") or timezone.get_current_timezone_name())
    if zone is None:
        return query
    for name in _LABELS:
        if text := asked.get(name):
            query[name] = _with_offset(text, zone, was=asked.get(f"{name}_was", ""))
        query.pop(f"{name}_was", None)
    query.pop("zone", None)
    return query


def _with_offset(text: str, zone: tzinfo, *, was: str) -> str:
    try:
        moment = datetime.fromisoformat(text) if "-" in text else None
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo:
        return text
    # A field cannot hold milliseconds, nor say which of a repeated hour it means. Left alone, it keeps its old value.
    with suppress(ValueError, OverflowError):
        if times.to_datetime(int(was)).astimezone(zone).replace(tzinfo=None, microsecond=0) == moment:
            return times.for_address(int(was))
    return moment.replace(tzinfo=zone).isoformat()
