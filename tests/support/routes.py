"""Every path of the URL configuration, with its parameters filled in."""

import re

from django.urls import URLResolver, get_resolver

from tests.support.turns import AGENT, ANA, turn_id

FILLINGS = {
    "agent": AGENT,
    "interaction": turn_id(1),
    "entity": ANA,
    "erasure": ANA,
    "reach": ANA,
    "replay": ANA,
    "key": ANA,
    "app_label": "auth",
    "form": "csv",
}


def routes(patterns=None, prefix="/"):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", _filling, str(each.pattern).strip("^$"))
        yield from routes(each.url_patterns, path) if isinstance(each, URLResolver) else [path]


def _filling(found):
    return next((value for name, value in FILLINGS.items() if (found[1] or found[2]).startswith(name)), "1")
