from collections.abc import Callable, Iterable

from pydantic_core import SchemaValidator, core_schema


def sieve(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a text holds any of the patterns: one pass of pydantic's Rust regex engine, far quicker than `re`."""
    return SchemaValidator(core_schema.str_schema(pattern="|".join(patterns))).isinstance_python
