"""What vendors' compatible endpoints refuse, by their manuals and their users' reports. Each is an `intercept`."""

import json
import re


def refusal(message, param=None):
    return 400, {"error": {"message": message, "param": param}}, {}


def calls_in(body):
    return [call for message in body["messages"] for call in message.get("tool_calls", ())]


def functions_in(body):
    return [each["function"] for each in (*body.get("tools", ()), *calls_in(body))]


def any_vendor(body):
    waiting = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return refusal("A message with role 'tool' must answer a preceding message with 'tool_calls'.")
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    return refusal("A message with 'tool_calls' must be followed by tool messages.") if waiting else None


def openai(body):
    if "max_tokens" in body:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens")
    if unknown := next((name for name in ("top_k", "thinking") if name in body), None):
        return refusal(f"Unknown parameter: '{unknown}'.", unknown)
    if any(len(call["id"]) > 40 or call.keys() - {"id", "type", "function"} for call in calls_in(body)):
        return refusal("Invalid 'messages[1].tool_calls[0]'.")
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each["name"]) for each in functions_in(body)):
        return refusal("Invalid 'tools[0].function.name': string does not match pattern.")
    if '"OBJECT"' in json.dumps(body):
        return refusal("'OBJECT' is not valid under any of the given schemas.")
    return any_vendor(body)


def gpt_5_6(body):
    if body.get("tools") and body.get("reasoning_effort") != "none":
        return refusal(
            "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            "reasoning_effort",
        )
    return openai(body)


def gemini_3(body):
    def refused(message):
        return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}], {}

    if unknown := next((name for name in ("top_k", "frequency_penalty", "thinking") if name in body), None):
        return refused(f'Invalid JSON payload received. Unknown name "{unknown}": Cannot find field.')
    if "$ref" in json.dumps(body.get("tools")):
        return refused("Unknown name \"$ref\" at 'tools[0].function_declarations[0].parameters': Cannot find field.")
    signatures = {call.get("extra_content", {}).get("google", {}).get("thought_signature") for call in calls_in(body)}
    if signatures - {"skip_thought_signature_validator"}:
        return refused("Function call is missing a thought_signature in functionCall parts.")
    return any_vendor(body)


def anthropic(body):
    ids = [call["id"] for call in calls_in(body)]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]+", each) for each in ids):
        return refusal("`tool_use` ids must be unique, and match a pattern.")
    if not all(call["function"]["arguments"].startswith("{") for call in calls_in(body)):
        return refusal("tool_use.input: Input should be a valid dictionary")
    if "temperature" in body and "top_p" in body:
        return refusal("`temperature` and `top_p` cannot both be specified for this model.")
    if budget := body.get("thinking", {}).get("budget_tokens"):
        if body["max_tokens"] <= budget:
            return refusal("`max_tokens` must be greater than `thinking.budget_tokens`.")
        if ids:
            return refusal("Expected `thinking` or `redacted_thinking`, but found `tool_use`.")
    return any_vendor(body)


def mistral(body):
    if wrong := [call["id"] for call in calls_in(body) if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"])]:
        return refusal(f"Tool call id was {wrong[0]} but must be a-z, A-Z, 0-9, with a length of 9.")
    return any_vendor(body)


def deepseek(body):
    if any(each["role"] == "assistant" and not each.get("reasoning_content") for each in body["messages"]):
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    return any_vendor(body)
