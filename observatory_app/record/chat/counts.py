"""Reads the counts of a usage, so that every kind of token is part of `inputTokens` or of `outputTokens`."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from observatory_app.record.chat.fields import as_list, first
from observatory_app.turns.wire import as_count

Counts = dict[str, int]

# These are the counts that a price can depend on, each with its name in genai-prices.
UNITS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cachedTokens": "cache_read_tokens",
    "cacheWriteTokens": "cache_write_tokens",
    "reasoningTokens": "output_reasoning_tokens",
    "cacheWrite1hTokens": "cache_write_1h_tokens",
    "audioInputTokens": "input_audio_tokens",
    "audioOutputTokens": "output_audio_tokens",
    "audioCachedTokens": "cache_audio_read_tokens",
    "imageInputTokens": "input_image_tokens",
    "imageOutputTokens": "output_image_tokens",
    "imageCachedTokens": "cache_image_read_tokens",
    "videoInputTokens": "input_video_tokens",
    "videoOutputTokens": "output_video_tokens",
    "videoCachedTokens": "cache_video_read_tokens",
    "citationOutputTokens": "output_citation_tokens",
    "webSearches": "web_searches",
    "fileSearches": "storage_searches",
}
# A call has a field for each of these, and keeps the others only if they are not 0.
MAIN = ("inputTokens", "outputTokens", "cachedTokens", "cacheWriteTokens", "reasoningTokens")
NAMES = (*UNITS, "compactionInputTokens", "compactionOutputTokens", "otherModelTokens")

# A vendor's usage is known by any of these fields, and read by its extractor in genai-prices.
_VENDORS = (
    ("google", "default", ("promptTokenCount",)),
    ("aws", "default", ("cacheReadInputTokens", "cacheWriteInputTokens")),
    ("perplexity", "default", ("citation_tokens", "num_search_queries")),
    ("cohere", "default", ("billed_units",)),
    ("openai", "chat", ("prompt_tokens",)),
    ("anthropic", "default", ("cache_read_input_tokens", "cache_creation_input_tokens", "server_tool_use")),
    ("openai", "responses", ("input_tokens_details",)),
    ("openai", "realtime", ("input_token_details.text_tokens",)),
)
_REQUIRED = dict.fromkeys(
    ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens", "inputTokens", "outputTokens"), 0
)
_TIERED = ("", "priority_", "flex_")
# It has no extractor for frameworks, for Ollama, or for what a gateway adds to a vendor's usage.
_OTHER_NAMES = {
    "inputTokens": ("input_tokens", "prompt_tokens", "promptTokens", "prompt_eval_count", "inputTokens.total"),
    "outputTokens": ("output_tokens", "completion_tokens", "completionTokens", "eval_count", "outputTokens.total"),
    "cachedTokens": (
        *("cached_tokens", "cachedInputTokens", "cached_input_tokens", "prompt_cache_hit_tokens", "cache_read_tokens"),
        *("cache_read_input_tokens", "inputTokenDetails.cacheReadTokens", "inputTokens.cacheRead"),
        *(f"input_token_details.{tier}cache_read" for tier in _TIERED),
    ),
    "cacheWriteTokens": (
        *("cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens", "cacheCreationInputTokens"),
        *("inputTokenDetails.cacheWriteTokens", "inputTokens.cacheWrite"),
        *(f"input_token_details.{tier}cache_creation" for tier in _TIERED),
    ),
    "cacheWrite5mTokens": ("input_token_details.ephemeral_5m_input_tokens",),
    "cacheWrite1hTokens": (
        "input_token_details.ephemeral_1h_input_tokens",
        "cache_creation.ephemeral_1h_input_tokens",
        "raw.cache_creation.ephemeral_1h_input_tokens",
        "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
    ),
    "reasoningTokens": (
        *("reasoning_tokens", "reasoning_output_tokens", "outputTokenDetails.reasoningTokens"),
        *("output_tokens_details.reasoning_tokens", "output_tokens_details.thinking_tokens", "outputTokens.reasoning"),
        *(f"output_token_details.{tier}reasoning" for tier in _TIERED),
    ),
    "audioInputTokens": ("input_token_details.audio", "input_audio_tokens"),
    "audioOutputTokens": ("output_token_details.audio", "output_audio_tokens"),
    "audioCachedTokens": ("cache_audio_read_tokens",),
    "imageOutputTokens": ("completion_tokens_details.image_tokens",),
    "webSearches": ("server_tool_use.web_search_requests", "details.web_search_requests"),
    "totalTokens": ("total_tokens",),
}
_READ_AS = {name: (name, *_OTHER_NAMES.get(name, ())) for name in (*NAMES, *_OTHER_NAMES)}
_OUTER_NAMES = {name: {path.partition(".")[0] for path in paths} for name, paths in _READ_AS.items()}


def read_counts(usage: dict[str, Any], model: str, warn: Callable[[str], None]) -> Counts:
    if "prompt_token_count" in usage:
        usage = _in_camel_case(usage)
    counts = _listed_apart(usage) if usage.keys() & {"input", "output"} else _named(usage, warn)
    # An extractor is given a 0 for a count that it requires, which must not pass for a reported one.
    counts |= {name: count for name, count in _extracted(usage).items() if count or name not in MAIN[:2]}
    if written := counts.pop("cacheWrite5mTokens", 0) + counts.get("cacheWrite1hTokens", 0):
        counts["cacheWriteTokens"] = max(written, counts.get("cacheWriteTokens", 0))
    is_from_xai = "grok" in model.lower() and "completion_tokens" in usage
    _add_what_is_beside(counts, counts.pop("totalTokens", 0), is_from_xai, "gemini" in model.lower())
    _add_iterations(counts, [each for each in as_list(usage.get("iterations")) if isinstance(each, dict)])
    return {name: count for name, count in counts.items() if count or name in MAIN}


def fullest(counts: Counts, others: Counts) -> Counts:
    """Of two reports of one call, each may leave out a kind of token."""
    return {name: max(counts.get(name, 0), others.get(name, 0)) for name in counts | others}


def within_totals(counts: Counts) -> Counts:
    """Lowers the cache's and the reasoning's counts until they fit into the totals that they are part of."""
    given, cached = counts.get("inputTokens", 0), counts.get("cachedTokens", 0)
    room = {
        "cachedTokens": given,
        "cacheWriteTokens": max(given - cached, 0),
        "cacheWrite1hTokens": min(counts.get("cacheWriteTokens", 0), max(given - cached, 0)),
        "reasoningTokens": counts.get("outputTokens", 0),
    }
    return {name: min(count, room.get(name, count)) for name, count in counts.items()}


def _named(usage: dict[str, Any], warn: Callable[[str], None]) -> Counts:
    counts = {}
    for name, paths in _READ_AS.items():
        if usage.keys().isdisjoint(_OUTER_NAMES[name]):
            continue
        values = (first(usage, path) for path in paths)
        if (value := next((each for each in values if not isinstance(each, dict | None)), None)) is None:
            continue
        if (count := as_count(value)) is None:
            warn("has a count that is not a number of tokens, which is left out")
        else:
            counts[name] = count
    return counts


def _extracted(usage: dict[str, Any]) -> Counts:
    vendor = next((each[:2] for each in _VENDORS if first(usage, *each[2]) is not None), None)
    if vendor is None:
        return {}
    whole = _REQUIRED | _with_whole_numbers(usage)
    with suppress(ValueError):
        _, found = _extractor(*vendor).extract({"usage": whole, "usageMetadata": whole, "response": {"usage": whole}})
        return {name: vars(found)[unit] for name, unit in UNITS.items() if unit in vars(found)}
    return {}


@cache
def _extractor(vendor: str, flavor: str) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    extractors = get_snapshot().find_provider(None, vendor, None).extractors
    return next(each for each in extractors or () if each.api_flavor == flavor)


def _with_whole_numbers(value: Any) -> Any:
    """Leaves out what is no count, but for the labels by which an extractor finds an item of a list."""
    if isinstance(value, list):
        return [_with_whole_numbers(each) for each in value if isinstance(each, dict)]
    if not isinstance(value, dict):
        return as_count(value)
    fields = {name: each if name in ("modality", "ttl") else _with_whole_numbers(each) for name, each in value.items()}
    return {name: each for name, each in fields.items() if isinstance(each, int | str | dict | list)}


def _in_camel_case(value: Any) -> Any:
    """Google's Python library renames the fields of its API."""
    if isinstance(value, dict):
        return {to_camel(name): _in_camel_case(each) for name, each in value.items()}
    return list(map(_in_camel_case, value)) if isinstance(value, list) else value


def _listed_apart(usage: dict[str, Any]) -> Counts:
    """In Langfuse's form, `input` and `output` leave out the kinds of token that are listed beside them."""
    listed = {to_snake(name): as_count(value) or 0 for name, value in usage.items() if "cost" not in name.lower()}

    def total(*words: str, without: tuple[str, ...] = ()) -> int:
        named = (name for name in listed if any(word in name for word in words))
        return sum(listed[name] for name in named if not any(word in name for word in without))

    # The writes are listed by their lifetime too, and a priority tier's tokens are not taken out of the totals.
    written = max(total("cache_creation", "cache_write", without=("ephemeral",)), total("ephemeral"))
    cached = max(total("cache_read", "cached", without=("content",)), total("cached_content"))
    given, said = listed.get("input", 0), listed.get("output", 0)
    if listed.get("total") != given + said:
        given = total("input", without=("priority", "cache", "ephemeral"))
        given += 0 if total("priority") else written + total("cache_read", "cached", without=("content",))
        said = total("output", "reasoning", "thoughts", without=("priority",))
    kinds = {
        "cachedTokens": cached,
        "cacheWriteTokens": written,
        "cacheWrite1hTokens": total("ephemeral_1"),
        "reasoningTokens": total("reasoning", "thoughts"),
        "audioInputTokens": total("input_audio"),
        "audioOutputTokens": total("output_audio"),
        "webSearches": total("web_search"),
    }
    return {"inputTokens": given, "outputTokens": said} | {name: count for name, count in kinds.items() if count}


def _add_what_is_beside(counts: Counts, total: int, is_from_xai: bool, is_from_gemini: bool) -> None:
    """Some senders leave the cache out of the input, or the reasoning out of the output. Their figures show it."""
    given, said = counts.get("inputTokens"), counts.get("outputTokens")
    cached, thought = (
        counts.get("cachedTokens", 0) + counts.get("cacheWriteTokens", 0),
        counts.get("reasoningTokens", 0),
    )
    rest = total - given - said if total and given is not None and said is not None else None
    is_thought_beside = is_from_xai if rest is None else rest in (thought, cached + thought)
    if given is not None and (cached > given or rest == cached + thought * is_thought_beside):
        counts["inputTokens"] += cached
    if said is not None and thought and (thought > said or is_thought_beside):
        counts["outputTokens"] += thought
    elif is_from_gemini and rest and rest > 0 and not thought and counts["inputTokens"] == given:
        # Gemini's imitation of OpenAI's API has the thinking only in the total.
        counts["reasoningTokens"] = rest
        counts["outputTokens"] += rest


def _add_iterations(counts: Counts, iterations: list[dict[str, Any]]) -> None:
    """Anthropic's totals leave out what it took to compact the history, and the work of an adviser or a fallback."""
    parts = [(each.get("type"), read_counts(each | {"iterations": None}, "", lambda _: None)) for each in iterations]
    for part in (part for kind, part in parts if kind == "compaction"):
        own = {f"compaction{side}Tokens": part.get(f"{side.lower()}Tokens", 0) for side in ("Input", "Output")}
        counts |= {name: counts.get(name, 0) + count for name, count in (part | own).items()}
    if any(kind not in ("message", "compaction") for kind, _ in parts):
        listed = sum(part.get(name, 0) for _, part in parts for name in MAIN[:2])
        counts["otherModelTokens"] = max(listed - sum(counts.get(name, 0) for name in MAIN[:2]), 0)
