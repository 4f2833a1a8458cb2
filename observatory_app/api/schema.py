"""Teaches drf-spectacular our envelope, keys and ids."""

from functools import cache
from typing import Any, Literal, NotRequired

from drf_spectacular.contrib.django_filters import DjangoFilterExtension
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import BaseModel, ConfigDict, create_model
from typing_extensions import TypedDict

from observatory_app.ids import ID_PATTERN

ID_SCHEMA = {"type": "string", "pattern": f"^{ID_PATTERN}$"}
_FAILURES = {
    "400": "Bad input; the message names the cause",
    "401": "No key, or an unknown or revoked one",
    "403": "Another agent's key, or a missing scope or permission",
    "404": "No such thing",
    "429": "Too many requests; see Retry-After",
    "503": "The database is busy, full or away; see Retry-After",
}
_BODY_FAILURES = {"413": "Over a size limit; send less at once", "415": "An unknown Content-Encoding"}


class Error(TypedDict):
    code: str
    message: str
    details: NotRequired[Any]


class Failure(BaseModel):
    model_config = ConfigDict(defer_build=True)

    success: Literal[False]
    error: Error


@cache
def enveloped(data: Any) -> type[BaseModel]:
    config = ConfigDict(defer_build=True)
    return create_model(f"{data.__name__}Answer", __config__=config, success=(Literal[True], ...), data=(data, ...))


def id_parameter(name: str, description: str) -> OpenApiParameter:
    return OpenApiParameter(name, ID_SCHEMA, description=description)


class ApiSchema(AutoSchema):
    def _is_list_view(self, serializer: Any = None) -> bool:
        # Our answers name their whole shape, so spectacular must not wrap them in a list of its own.
        return False

    def _get_pagination_parameters(self) -> list[Any]:
        paginator = self._get_paginator()
        return list(paginator.get_schema_operation_parameters(self.view)) if paginator and self.method == "GET" else []

    def _resolve_path_parameters(self, variables: Any) -> list[Any]:
        return [
            {
                "in": "path",
                "name": name,
                "required": True,
                "schema": ID_SCHEMA if name.endswith("Id") else {"type": "string"},
            }
            for name in variables
        ]

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        failures = _FAILURES | (_BODY_FAILURES if self.method == "POST" else {})
        described = {
            status: self._get_response_for_code(OpenApiResponse(Failure, description), status, direction=direction)
            for status, description in failures.items()
        }
        return {**described, **super()._get_response_bodies(direction)}


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = "observatory_app.api.access.KeyAuthentication"
    name = "apiKey"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {
            "type": "apiKey",
            "in": "header",
            "name": "X-API-KEY",
            "description": "Or as Authorization: Bearer",
        }


class FilterScheme(DjangoFilterExtension):
    target_class = "observatory_app.api.filters.FilterBackend"
    priority = 1
