"""Rewrites the schemas of tools and answers for endpoints that read another dialect than the agent's."""

from collections.abc import Callable
from typing import Any

from pydantic.alias_generators import to_camel

Schema = dict[str, Any]

_HOLD_NAMED = ("properties", "$defs", "definitions")
_HOLD_OTHERS = ("items", "anyOf", "oneOf", "allOf", "additionalProperties")
_PLAIN = ("type", "description", "enum", "required", "properties", "items", "anyOf", "minimum", "maximum")
# A schema that refers to itself has no end, so references are written out only this far.
_MOST_REFERENCES = 200


def as_json_schema(schema: Any) -> Any:
    """Gemini's own dialect, which is known by its types in capitals, is one that no other endpoint takes."""
    is_geminis = isinstance(schema, dict) and isinstance(schema.get("type"), str) and schema["type"].isupper()
    return _rewritten(schema, _from_gemini) if is_geminis else schema


def plain_schema(schema: Any) -> Any:
    """Keeps only the keywords that every endpoint knows."""
    references = iter(range(_MOST_REFERENCES))

    def plain(node: Schema, path: tuple[str, ...]) -> Schema:
        if isinstance(reference := node.get("$ref"), str):
            group, _, name = reference.removeprefix("#/").partition("/")
            found = schema[group].get(name) if isinstance(schema.get(group), dict) else None
            is_usable = isinstance(found, dict) and reference not in path and next(references, None) is not None
            node = (found if is_usable and found else {"type": "object"}) | node
        kept = {key: value for key, value in node.items() if key in _PLAIN}
        if "oneOf" in node:
            kept["anyOf"] = node["oneOf"]
        if isinstance(node.get("const"), str):
            kept["enum"] = [node["const"]]
        if isinstance(kept.get("type"), list):
            kept["type"] = next((each for each in kept["type"] if each != "null"), "string")
        return {"items": {}} | kept if kept.get("type") == "array" else kept

    return _rewritten(schema, plain)


def _from_gemini(node: Schema, _: tuple[str, ...]) -> Schema:
    named = {to_camel(key) if "_" in key else key: value for key, value in node.items() if value is not None}
    named.pop("propertyOrdering", None)
    if isinstance(kind := named.get("type"), str):
        named["type"] = [kind.lower(), "null"] if named.pop("nullable", False) else kind.lower()
    return named


def _rewritten(node: Any, change: Callable[[Schema, tuple[str, ...]], Schema], path: tuple[str, ...] = ()) -> Any:
    """`change` gets each schema, with the references that led to it. Names of properties are never keywords."""
    if isinstance(node, list):
        return [_rewritten(each, change, path) for each in node]
    if not isinstance(node, dict):
        return node
    changed, path = change(node, path), (*path, str(node.get("$ref")))
    for key, value in changed.items():
        if key in _HOLD_NAMED and isinstance(value, dict):
            changed[key] = {name: _rewritten(each, change, path) for name, each in value.items()}
        elif key in _HOLD_OTHERS:
            changed[key] = _rewritten(value, change, path)
    return changed
