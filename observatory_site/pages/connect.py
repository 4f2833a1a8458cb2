"""This page explains how to connect an agent, and can make an API key for it."""

from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from observatory_app.keys import make_key_once
from observatory_app.models import ApiKey, Scope
from observatory_site.pages.common import page


def connect_context(request: HttpRequest) -> dict[str, Any]:
    public = settings.OBSERVATORY_PUBLIC_URL
    address = public.geturl() if public else f"{request.scheme}://{request.get_host()}"
    return {"address": address, "sample_agent": uuid4(), "sample_turn": uuid4()}


@page()
def connect(request: HttpRequest) -> HttpResponse:
    context = connect_context(request)
    if request.method == "POST":
        if not request.user.has_perm("observatory_app.add_apikey"):
            raise PermissionDenied
        name = f"Made by {request.user.get_username()} on {timezone.localtime():%Y-%m-%d %H:%M %Z}"
        new_key = make_key_once(request, ApiKey(name=name, scopes=[Scope.READ, Scope.WRITE]))
        context |= {"key": new_key.text, "is_repeat": new_key.is_repeat}
    return render(request, "pages/connect.html", context)
