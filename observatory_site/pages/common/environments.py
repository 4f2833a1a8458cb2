"""The header's switch, which narrows every page of an agent to one environment, and the metadata in an address."""

from typing import Any
from urllib.parse import quote, unquote, urlencode

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from observatory_app.explain.search.fields import MetadataField, filter_name, metadata_pairs
from observatory_app.models import Agent
from observatory_app.models.turns import ENVIRONMENT, in_environment
from observatory_app.storage.periods import values_of
from observatory_app.text import limits
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page

_COOKIE, _KEPT_SECONDS = "observatory_environment", 365 * 24 * 3600
_PREFIX = f"{ENVIRONMENT}="
_MOST_OFFERED = 50
# A place in a list belongs to the turns that were listed.
_PLACES = ("cursor", "after", "page")


class MetadataForm(forms.PageForm):
    metadata = MetadataField(required=False)


class SwitchForm(forms.PageForm):
    # This is a KEY=value, or empty for every environment.
    chosen = forms.text()
    next = forms.text()


def environments_of(request: HttpRequest, agent: Agent) -> list[str]:
    """Returns the busiest first, or none if the agent has only one."""
    if "environments" not in vars(request):
        names = [name for name, _ in values_of(agent, ENVIRONMENT).most_common()]
        vars(request)["environments"] = names if len(names) > 1 else []
    return list(vars(request)["environments"])


def asked_metadata(request: HttpRequest) -> list[str]:
    """Returns each KEY=value of the address. A page that calls this must apply them."""
    return list(MetadataForm.asked(request)["metadata"])


def narrowing(request: HttpRequest, agent: Agent) -> list[str]:
    """Returns each KEY=value that the page must apply. An environment in the address overrides the switch."""
    asked = asked_metadata(request)
    return asked if _named_in(asked) else [*switched(request, agent), *asked]


def pinned_to(request: HttpRequest, agent: Agent, environment: str) -> list[str]:
    """Returns the filter for a link that must lead to this environment, wherever the switch is."""
    return in_environment(environment) if environments_of(request, agent) else []


def metadata_query(pairs: list[str]) -> str:
    return urlencode({"metadata": pairs}, doseq=True)


def linked_query(request: HttpRequest, separator: str) -> str:
    """Returns the address's metadata as the end of a link, or nothing if it has none."""
    pairs = metadata_pairs(request.GET)
    return separator + metadata_query(pairs) if pairs else ""


def removable(request: HttpRequest) -> list[tuple[str, str]]:
    """Returns each KEY=value of the address, with the query of the same page without it."""
    pairs = metadata_pairs(request.GET)
    return [
        (pair, _query_with(request, [each for each in pairs if each != pair])) for pair in pairs[: limits.METADATA_KEYS]
    ]


def switch_of(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    pairs = metadata_pairs(request.GET)
    chosen = _named_in(pairs) or switched(request, agent)
    others = _query_with(request, [each for each in pairs if each not in chosen])
    return {
        "options": [(_PREFIX + name, name) for name in environments_of(request, agent)[:_MOST_OFFERED]],
        "chosen": chosen[0] if chosen else "",
        "name": chosen[0].removeprefix(_PREFIX) if chosen else None,
        "next": f"{request.path}?{others}" if others else request.path,
    }


@page()
@require_POST
def switch(request: HttpRequest, agent: Agent) -> HttpResponse:
    posted, home = SwitchForm.posted(request), reverse("agent", args=[agent.uuid])
    if posted["chosen"] and posted["chosen"] not in (_PREFIX + name for name in values_of(agent, ENVIRONMENT)):
        raise BadRequest(f"{agent} has no turns of that environment.")
    response = redirect(posted["next"] if posted["next"].startswith(home) else home)
    # The path keeps each agent's choice apart.
    response.set_cookie(
        _COOKIE,
        quote(posted["chosen"]),
        _KEPT_SECONDS,
        path=home,
        httponly=True,
        samesite="Lax",
        secure=request.is_secure(),
    )
    return response


def switched(request: HttpRequest, agent: Agent) -> list[str]:
    """A choice that the switch no longer offers could not be seen or undone, so it lapses."""
    pair = unquote(request.COOKIES.get(_COOKIE, ""))
    return [pair] if _named_in([pair]) and pair.removeprefix(_PREFIX) in environments_of(request, agent) else []


def _named_in(pairs: list[str]) -> list[str]:
    return [pair for pair in pairs if pair.startswith(_PREFIX)]


def _query_with(request: HttpRequest, pairs: list[str]) -> str:
    kept = [(name, values) for name, values in request.GET.lists() if filter_name(name) not in ("metadata", *_PLACES)]
    return urlencode([*kept, ("metadata", pairs)], doseq=True)
