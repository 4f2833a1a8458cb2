"""Quick tests of whether a text is worth a closer look."""

from collections.abc import Callable, Iterable

from pydantic_core import SchemaValidator, core_schema


def matcher_for(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Returns a test of whether a text holds any of the patterns. Pydantic's Rust engine is far quicker than `re`."""
    return SchemaValidator(core_schema.str_schema(pattern="|".join(patterns))).isinstance_python
