"""The kinds of finding, most important first. Each is a module with a `KIND`."""

from observatory_app.notice.findings.kinds import (
    bad_ratings,
    cache_breaker,
    cost_jump,
    dead_weight,
    duplicate_text,
    failure_pattern,
    failures,
    flagged_calls,
    prompt_change,
    provider_errors,
    quiet,
    steered_call,
    suspect_line,
)

KINDS = {
    module.KIND.name: module.KIND
    for module in (
        failures,
        quiet,
        steered_call,
        flagged_calls,
        provider_errors,
        suspect_line,
        bad_ratings,
        failure_pattern,
        cost_jump,
        prompt_change,
        cache_breaker,
        duplicate_text,
        dead_weight,
    )
}
