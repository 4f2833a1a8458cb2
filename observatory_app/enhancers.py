"""The enhancer registry. An enhancer explains one provider's entries; see docs/api.md."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from observatory_app.turns.shapes import EntryData, TurnData


@dataclass(frozen=True)
class ProviderEnhancer:
    provider_name: str
    enhance: Callable[[EntryData, TurnData], Mapping[str, Any] | None]


_registry: dict[str, ProviderEnhancer] = {}


def register_enhancer(enhancer: ProviderEnhancer) -> None:
    """Registers an enhancer, replacing any earlier one for the same provider."""
    _registry[enhancer.provider_name] = enhancer


def unregister_enhancer(provider_name: str) -> bool:
    return _registry.pop(provider_name, None) is not None


def has_enhancer(provider_name: str) -> bool:
    return provider_name in _registry


def find_enhancer(provider_name: str) -> ProviderEnhancer | None:
    return _registry.get(provider_name)


def load_modules(module_names: Iterable[str]) -> None:
    for name in module_names:
        try:
            importlib.import_module(name)
        except Exception as error:
            raise ImproperlyConfigured(
                f"OBSERVATORY_ENHANCERS names {name!r}, which failed to load: {error!r}. "
                "Install it, or add its folder to PYTHONPATH."
            ) from error
