"""Describes our envelope, API keys and ids to drf-spectacular."""

import re
from functools import cache
from typing import Any, Literal, NotRequired, cast

from drf_spectacular.contrib.django_filters import DjangoFilterExtension
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiExample, OpenApiParameter
from pydantic import BaseModel, ConfigDict, create_model
from typing_extensions import TypedDict

from observatory_app.api.examples import PATH_VALUES
from observatory_app.text.ids import ID_PATTERN

ID_SCHEMA = {"type": "string", "pattern": f"^{ID_PATTERN}$"}
METADATA = OpenApiParameter("metadata", str, many=True, description="KEY=value; in a query, also metadata.KEY=value")
_FAILURES = {
    "400": "Bad input; the message names the cause",
    "401": "No key, or an unknown or revoked one",
    "403": "Another agent's key, or a missing scope or permission",
    "404": "No such thing",
    "429": "Too many requests; see Retry-After",
    "503": "The database is busy, full or away, or too many exports are running; see Retry-After",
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
    """The parameter takes an id, or the name or number that was sent in its place."""
    return OpenApiParameter(name, str, description=description)


def _path_parameter(name: str) -> OpenApiParameter:
    examples = [OpenApiExample("Example", PATH_VALUES[name])] if name in PATH_VALUES else []
    return OpenApiParameter(name, ID_SCHEMA if name == "agentId" else str, OpenApiParameter.PATH, examples=examples)


class ApiSchema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        parameters = [_path_parameter(name) for name in re.findall(r"\{(\w+)\}", self.path)]
        pages = getattr(self.view, "pagination_class", None)
        if pages and self.method == "GET":
            limit = {"type": "integer", "minimum": 1, "maximum": pages.max_limit}
            parameters.append(OpenApiParameter("limit", limit, default=pages.default_limit))
            parameters.append(OpenApiParameter("cursor", str, description="A nextCursor"))
        return parameters

    def get_filter_backends(self) -> list[Any]:
        """An action has filters only if it says `filters=True`."""
        return []

    def get_operation(self, *arguments: Any, **options: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*arguments, **options)
        if operation is not None:
            content = {"application/json": {"schema": self.resolve_serializer(cast(Any, Failure), "response").ref}}
            for status, description in (_FAILURES | (_BODY_FAILURES if self.method == "POST" else {})).items():
                operation["responses"].setdefault(status, {"content": content, "description": description})
        return operation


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

    def resolve_filter_field(
        self, auto_schema: Any, model: Any, filterset_class: Any, field_name: str, filter_field: Any
    ) -> Any:
        """The library drops the label of a filter whose type it does not know."""
        parameters = super().resolve_filter_field(auto_schema, model, filterset_class, field_name, filter_field)
        return [{"description": str(filter_field.label), **each} for each in parameters]
