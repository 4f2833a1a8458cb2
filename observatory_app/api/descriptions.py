"""What the answers' fields mean, for the OpenAPI document. A field whose name says it all is not listed."""

from typing import Any

_OF_A_TURN = {
    "responseText": "What was really sent",
    "actions": "Those that the model chose",
    "executedActions": "Those that ran",
    "providers": "Those that the model asked for",
    "promptTokens": "The input tokens of all its calls, as reported or else estimated",
    "costUsd": "Null if no call has a price",
    "review": "The operator's rating",
}
_OF_A_VERDICT = {
    "lines": "Best first. For `differs`, the first is the one that it goes against",
    "differences": "Such as 90 days in the reply against 30 days in the line",
    "working": "For `computed`, such as 120 × 3",
    "byMeaning": "The model judged it, and not the rules",
}
_OF_A_SENTENCE = _OF_A_VERDICT | {
    "unsourced": "The figures, codes and links that no prompt holds",
    "fromModel": "False for text that an action added",
}
_OF_AN_ENTRY = {
    "runs": "How many runs gave this output. `durationMs` is their total",
    "reachedPrompt": "Its text is in some call's input. Null without a prompt or a text",
    "partlyUsed": "Only some of its text was found there",
    "pruned": "Its text, values and data are gone",
}
_ERROR_CODES = (
    "KEY_REFUSED or NO_CREDIT, which are not retried; RATE_LIMITED or ENDPOINT_FAILED, after five retries; "
    "UNREACHABLE, after three tries; TIMEOUT; CONTEXT_TOO_LONG or PROMPT_CUT, if the prompt does not fit; "
    "REFUSED or BAD_ANSWER, as for a wrong model name or address; PROMPT_REFUSED, by moderation; NO_REPLY; "
    "CANNOT_SCORE or SCORES_DISTORTED, when a what-if still works; MODEL_CHANGED, since the work was asked for; "
    "or INTERNAL_ERROR"
)
_PROXY = "The model is not known to be the agent's own"

FIELDS: dict[str, dict[str, str]] = {
    "ListedTurn": _OF_A_TURN,
    "WholeTurn": _OF_A_TURN | {"damaged": "Some of what was stored cannot be read any more"},
    "TurnList": {
        "count": "The size of this page",
        "scanned": "With `context`: the turns read, at most 2,000. So an empty page may still have a `nextCursor`",
    },
    "EntryData": _OF_AN_ENTRY,
    "RecordedEntry": _OF_AN_ENTRY,
    "EntryOutput": {"textLength": "In code points", "tokensEstimate": "The sender's, or else UTF-8 bytes ÷ 4"},
    "InfluenceClaim": {"strength": "From 0 to 1"},
    "EnhancedData": {"counterfactual": "What would be different without this provider"},
    "CallData": {
        "prompt": "For a chat call, a plain rendering of its tools and messages",
        "sections": "The providers' parts of `prompt`, in order and never overlapping",
        "systemSections": "The same for `system`",
        "costSource": "The sender's own cost, the usage at the model's price, or an estimate",
    },
    "TokenUsage": {"cachedTokens": "Part of `inputTokens`", "reasoningTokens": "Part of `outputTokens`"},
    "TurnDiff": {
        "template": "The text outside any provider, in which {NAME} stands for one. Null unless both have a call",
        "comparable": "False if the turns made no call of the same kind, so that two different jobs are compared",
    },
    "Sources": {
        "checkedBy": "`rules`, or the name of the model that read it for meaning",
        "checkerProblem": "Why that model cannot read",
        "sources": "One for each sentence of the reply, or only one for the range from `start` to `end`",
        "handovers": "Each sentence of a sub-agent's answer that differs from its source",
        "complete": "False if the turn is past a limit of tracing",
    },
    "SourceData": _OF_A_SENTENCE,
    "HandoverData": _OF_A_SENTENCE,
    "ArgumentData": _OF_A_VERDICT
    | {
        "call": "The position of the model call that wrote it",
        "invented": "The ids in it that nobody gave the model",
        "steered": "Set if a recipient came only from foreign text",
        "sentences": "For a text. The gravest gives the verdict",
    },
    "LineData": {
        "providerName": "QUESTION or TEMPLATE for text that no provider wrote",
        "path": "Its place in JSON",
        "origin": "Only if the line repeats something said earlier",
    },
    "OriginData": {
        "echoes": "The replies and calls that it passed through",
        "ending": "Why the origin is unknown",
        "agent": "The named agent that first said it",
        "given": "What that agent was given, if it changed it",
    },
    "ReachData": {
        "turns": "Their prompts held the text",
        "repeated": "Their replies passed it on",
        "echoed": "The part of `repeated` whose prompts no longer held it",
        "acted": "A tool call drew on it",
        "nextCursor": "A request reads for five seconds or 2,000 turns. Add up the parts",
    },
    "SourcedRow": {
        "meanMs": "For one run",
        "unusedShare": "Of its output, the part that was found in no prompt",
        "sourceShare": "Of the sentences with a source, its part. Null until a sample is traced",
    },
    "UsageRowData": {"p50Ms": "From a sample, so a user with few turns may have none"},
    "FindingData": {
        "environment": "Null if its turns name none",
        "text": "The line, error or metadata value concerned",
        "ending": "The evidence that closed it",
        "previousId": "The earlier finding of the same trouble",
        "partOf": "The finding with the same cause, under which pages show it",
    },
    "PatternList": {
        "unit": "Rooms or turns, whichever have the score more often",
        "total": "In the sample, as is `bad`",
        "withLines": "How many were read for lines",
        "drawnFrom": "All that were looked through",
    },
    "PatternData": {
        "name": "For `repeat`, the tool that was called twice with the same arguments, or `any tool`",
        "interval": "The 95% interval of `rate`",
        "examples": "The ids of bad rooms or turns",
        "alike": "Weaker patterns that pick nearly the same ones",
    },
    "SideData": {"failed": "With timeouts", "exact": "If false, some figures are scaled up from `sampledTurns`"},
    "FigureData": {"a": "Null if nothing was measured, as is `b`", "doubt": "Why no difference is claimed"},
    "ChangeData": {
        "change": "`added` is in b alone, and `removed` in a alone",
        "providerName": "Null for the template",
    },
    "ReplayData": {
        "proxy": _PROXY,
        "passed": "Whether the checks are met. Null without any",
        "changedShare": "Wilson's 95% interval, without the inconclusive turns",
        "savedTokenShare": "Of the input tokens of the turns that ran. Negative if the edit adds",
        "hasMore": "Older turns may match too",
    },
    "ReplayCounts": {"byChance": "Turns whose unchanged reruns stood apart in the way that makes a turn `changed`"},
    "ReplayedTurnData": {"replies": "Those of the call that `leads`, as are `reruns`"},
    "ReplayedCall": {
        "leads": "It is the first call at which the agent would act differently",
        "outdatedBy": "The earlier call after whose change this input would no longer come",
    },
    "MeasurementRequest": {"method": "`auto` scores if the endpoint can"},
    "MeasurementData": {
        "providers": "Empty until it is done, and then the largest effect first",
        "cutoff": "For scoring, in nats. A loss of 2.3 is ten times less likely",
        "together": "For scoring, what all providers give together",
        "resemblance": "For a what-if, how much of the recorded reply the `reruns` have",
        "proxy": _PROXY,
    },
    "MeasuredProvider": {
        "effect": "The loss in nats, or in a what-if the share of the reply that is lost",
        "leftOut": "For scoring, the loss without it",
        "alone": "For scoring, what it gives by itself",
    },
    "ExplainedToolCall": {"madeBy": "The model call whose input was measured"},
    "MeasurementError": {"code": _ERROR_CODES},
    "Erased": {
        "scrubbedTurns": "Other users' turns that were changed",
        "leftovers": "What a plain search still finds",
        "replies": "Other turns that hold a reply that only this user got, or its beginning",
        "notice": "Set if their name is no longer known",
    },
    "TimelineEntryData": {"id": "The turn's `interactionId`"},
}


def describe_fields(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """It is a hook of drf-spectacular. A name that the document lacks raises, so this list cannot go stale."""
    for component, fields in FIELDS.items():
        for name, description in fields.items():
            result["components"]["schemas"][component]["properties"][name]["description"] = description
    return result
