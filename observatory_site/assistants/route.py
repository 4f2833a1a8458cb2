"""POST /api/mcp, which is MCP over HTTP."""

import io
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, permissions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from observatory_app.api.access import KeyAuthentication
from observatory_app.api.bodies import read_body
from observatory_app.api.errors import ApiError
from observatory_app.models import ApiKey, Scope
from observatory_site.assistants.extra import NO_SDK, has_sdk
from observatory_site.assistants.inside import api_inside

_REFUSED = -32600


class HasUsefulKey(permissions.BasePermission):
    """This only opens the door. Each route that a tool asks checks the key's scope, agent and rate for itself."""

    def has_permission(self, request: Request, view: APIView) -> bool:
        if not isinstance(request.auth, ApiKey):
            raise exceptions.NotAuthenticated("Send an API key as X-API-KEY or as Authorization: Bearer.")
        if not {Scope.READ, Scope.MEASURE} & set(request.auth.scopes):
            raise exceptions.PermissionDenied("That API key lacks the scope 'read'.")
        return True


@extend_schema(exclude=True)
class McpView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = [HasUsefulKey]
    http_method_names = ["post"]

    def handle_exception(self, exc: Exception) -> Response:
        """An MCP client shows the cause of a refusal only if it comes as an error of JSON-RPC."""
        response = super().handle_exception(exc)
        error = {"code": _REFUSED, "message": response.data["error"]["message"], "data": response.data["error"]}
        response.data = {"jsonrpc": "2.0", "id": None, "error": error}
        return response

    def post(self, request: Request) -> HttpResponse:
        if request.query_params:
            raise ApiError("UNKNOWN_PARAMETER", "This route takes no parameters.")
        if not has_sdk():
            raise ApiError("MCP_NOT_INSTALLED", NO_SDK, status=501)

        # The SDK takes most of a second to import, which a server that no assistant asks should not pay.
        from observatory_site.assistants.server import answer_post

        api, body = api_inside(request._request), read_body(request.stream or io.BytesIO(), request.headers)
        address = urlsplit(api.address)
        headers = {
            name: value.encode("latin-1")
            for name, value in request.headers.items()
            if name.lower().startswith(("accept", "content-type", "mcp-", "origin"))
        }
        answer = async_to_sync(answer_post)(api, headers, body, f"{address.scheme}://{address.netloc}")
        return HttpResponse(answer.content, status=answer.status_code, content_type=answer.headers.get("Content-Type"))
