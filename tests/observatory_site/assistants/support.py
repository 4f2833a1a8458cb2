import json
import re

STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def post(api, message, **headers):
    headers = {"Accept": "application/json, text/event-stream", **headers}
    return api.client.post("/api/mcp", {"jsonrpc": "2.0", "id": 1, **message}, "application/json", headers=headers)


def _call(api, tool, arguments):
    result = post(api, {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}).json()["result"]
    [content] = result["content"]
    return content["text"], result["isError"]


def ask(api, tool, **arguments):
    text, is_error = _call(api, tool, arguments)
    assert not is_error, text
    return text


def refusal(api, tool, **arguments):
    text, is_error = _call(api, tool, arguments)
    assert is_error, text
    return text


def strings(text):
    return [json.loads(each) for each in STRING.findall(text)]


def unquoted(text):
    return STRING.sub("", text)


def next_argument(text, name):
    found = re.search(rf"\b{name}=([\w-]+)", unquoted(text))
    return found and found[1]
