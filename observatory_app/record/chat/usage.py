"""Reads what a call is charged by: its counts, its service tier, and its cost if the sender knows that."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from observatory_app.record.chat.content import ToolRun
from observatory_app.record.chat.counts import Counts, fullest, read_counts
from observatory_app.record.chat.fields import as_list, as_text, first
from observatory_app.turns.chat import WEB_SEARCH
from observatory_app.turns.wire import as_count

STANDARD, LOCAL = "default", "local"
# A tier is stored as one of our own words, so that it holds nothing to mask or erase.
_TIERS = {
    **dict.fromkeys((STANDARD, "standard", "standard_only", "on_demand"), STANDARD),
    **{name: name for name in ("priority", "flex", "batch", "fast", "ultrafast", LOCAL)},
    **{"on_demand_priority": "priority", "on_demand_flex": "flex"},
}
_UNDECIDED = ("", "auto", "unspecified", "traffic_type_unspecified", "service_tier_unspecified")
_TIER_FIELDS = ("service_tier", "serviceTier.type", "serviceTier", "trafficType", "traffic_type")
_TICKS_A_DOLLAR = 10**10
_SEARCHES = {WEB_SEARCH: "webSearches", "file_search": "fileSearches"}


class Usage(NamedTuple):
    counts: Counts
    tier: str | None = None
    cost: float | None = None

    def completed_by(self, other: "Usage") -> "Usage":
        cost = other.cost if self.cost is None else self.cost
        return Usage(fullest(self.counts, other.counts), self.tier or other.tier, cost)

    def with_searches(self, runs: Iterable[ToolRun]) -> "Usage":
        """OpenAI and most tracers leave the vendor's searches out of the usage, but the answer shows them."""
        charged = Counter(_SEARCHES[run.call.name] for run in runs if _is_charged_search(run))
        return self._replace(counts=dict(charged) | self.counts) if self.counts else self


def read_usage(usage: Any, warn: Callable[[str], None], model: str = "") -> Usage:
    if not usage:
        return Usage({})
    given = usage if isinstance(usage, dict) else {}
    counts = read_counts(given, model, warn)
    found = Usage(counts if counts.keys() & {"inputTokens", "outputTokens"} else {}, _tier_in(given), _cost_in(given))
    # A stream that was cut short has the right names, but no counts yet.
    if found == Usage({}) and not any("put" in name or "prompt" in name for name in given):
        warn("has no count that is known by its name, and is left out")
    return found


def usage_in(answer: dict[str, Any]) -> Any:
    """Returns the usage of a library's answer, with what the rest of the answer says of its price."""
    about = answer.get("response_metadata")
    usage = first(answer, "usage_metadata", "usageMetadata", "usage") or first(about, "token_usage")
    if "eval_count" in answer:
        usage = {name: answer.get(name) for name in ("prompt_eval_count", "eval_count")}
    if not isinstance(usage, dict | None):
        return usage
    # LangChain keeps the vendor's own usage beside its summary.
    vendors = own if isinstance(own := first(about, "token_usage", "usage"), dict) else {}
    is_ollama = answer.get("system_fingerprint") == "fp_ollama" or first(about, "eval_count") is not None
    beside = {
        **{name: vendors.get(name) for name in ("iterations", "speed")},
        "service_tier": LOCAL if is_ollama else _tier_in(answer) or _tier_in(about) or _tier_in(vendors),
        "cost": _cost_in(vendors) or first(about, "cost"),
        "webSearches": first(vendors, "server_tool_use.web_search_requests") or _google_searches(answer),
    }
    found = {name: value for name, value in beside.items() if value}
    return found | {name: value for name, value in (usage or {}).items() if value is not None} or None


def tier_of(served: Any, request: Any) -> str | None:
    """A vendor may serve a request on another tier than it asked for. The standard one is named only in that case."""
    tier, asked = _read_tier(served), _tier_in(request)
    return (tier or asked) if {tier, asked} - {None, STANDARD} else None


def as_dollars(value: Any) -> float | None:
    """Reads a number, its text, or a breakdown with or without a total."""
    if isinstance(value, dict):
        if (total := first(value, "total", "total_cost")) is not None:
            return as_dollars(total)
        parts = [part for each in value.values() if not isinstance(each, dict) and (part := as_dollars(each))]
        return as_dollars(round(sum(parts), 12)) if parts else None
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if not isinstance(value, bool) and 0 <= amount <= 10**6 else None


def _cost_in(usage: dict[str, Any]) -> float | None:
    if ticks := as_count(usage.get("cost_in_usd_ticks")):
        return ticks / _TICKS_A_DOLLAR
    cost = as_dollars(first(usage, "cost", "estimated_cost", "raw.cost"))
    # With the user's own key, OpenRouter's cost is only its fee.
    upstream = as_dollars(first(usage, "cost_details.upstream_inference_cost")) if usage.get("is_byok") else None
    return cost if upstream is None else (cost or 0) + upstream


def _tier_in(source: Any) -> str | None:
    if not isinstance(source, dict):
        return None
    if source.get("speed") == "fast":
        return "fast"
    if "eval_count" in source:
        return LOCAL
    # Anthropic charges more for a call that must stay in one region.
    if source.get("inference_geo") not in (None, "", "global", "not_available"):
        return "other"
    # LangChain and Langfuse name the tier only in the name of a count.
    details = source.get("input_token_details")
    names = {*source, *(f"input_{name}" for name in details)} if isinstance(details, dict) else source
    counted = next((tier for tier in ("priority", "flex") if f"input_{tier}" in names), None)
    return _read_tier(first(source, *_TIER_FIELDS)) or counted


def _read_tier(value: Any) -> str | None:
    name = as_text(value).lower()
    return None if name in _UNDECIDED else _TIERS.get(name, "other")


def _is_charged_search(run: ToolRun) -> bool:
    """Opening a page that was found is free. A result without its call is of a search that the last answer began."""
    is_search = run.call.name in _SEARCHES and first(run.call.arguments, "type") in (None, "search")
    return is_search and bool(run.call.arguments) and not run.result.is_error


def _google_searches(answer: dict[str, Any]) -> int:
    source = next(iter(as_list(answer.get("candidates"))), answer.get("response_metadata"))
    queries = first(source, "groundingMetadata.webSearchQueries", "grounding_metadata.web_search_queries")
    # Before Gemini 3, all the searches of one call are charged as one.
    model = as_text(first(answer, "modelVersion", "model_version", "response_metadata.model_name"))
    return len(as_list(queries)[: 1 if "gemini-2" in model else None])
