"""The routes that need no key."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.views import SpectacularJSONAPIView

from observatory_app.models import Agent
from observatory_site.server.failures import failure

openapi_document = SpectacularJSONAPIView.as_view()


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    Agent.objects.exists()
    return JsonResponse({"success": True, "data": {"status": "ok"}})


@csrf_exempt
def api_docs(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        return failure(request, 405, "METHOD_NOT_ALLOWED", f'Method "{request.method}" not allowed.')
    return render(request, "api_docs.html")
