"""What each provider costs, and how much of that is wasted."""

from typing_extensions import TypedDict

from observatory_app.storage.tallies import TEMPLATE, Totals, Usage


class ProviderUsage(TypedDict):
    providerName: str
    turns: int
    runs: int
    entries: int
    promptTokens: int
    promptShare: float
    durationMs: float
    errors: int
    emptyEntries: int
    enhancedEntries: int
    unusedEntries: int
    unusedTokens: int
    unusedShare: float | None


class ProviderReport(TypedDict):
    providers: list[ProviderUsage]
    turns: int
    promptTokens: int
    templateTokens: int


def provider_report(totals: Totals) -> ProviderReport:
    """Dearest first. Every token count is an estimate."""
    usage = totals.usage
    all_tokens = sum(each.prompt_tokens for each in usage.values())
    template = usage.pop(TEMPLATE, Usage())
    rows = [_row(name, each, all_tokens) for name, each in usage.items()]
    return {
        "providers": sorted(rows, key=lambda row: (-row["promptTokens"], row["providerName"])),
        "turns": totals.statuses.total(),
        "promptTokens": all_tokens,
        "templateTokens": template.prompt_tokens,
    }


def _row(name: str, usage: Usage, all_tokens: int) -> ProviderUsage:
    judged = usage.used + usage.unused
    return {
        "providerName": name,
        "turns": usage.turns,
        "runs": usage.runs,
        "entries": usage.entries,
        "promptTokens": usage.prompt_tokens,
        "promptShare": usage.prompt_tokens / all_tokens if all_tokens else 0,
        "durationMs": usage.microseconds / 1000,
        "errors": usage.errors,
        "emptyEntries": usage.empty,
        "enhancedEntries": usage.enhanced,
        "unusedEntries": usage.unused,
        "unusedTokens": usage.unused_tokens,
        "unusedShare": usage.unused / judged if judged else None,
    }
