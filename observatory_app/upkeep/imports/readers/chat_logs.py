"""A conversation, which is an object with a list of messages in any library's form."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic_core import to_json

from observatory_app.record.chat.content import is_item
from observatory_app.record.chat.fields import as_text, first, first_name
from observatory_app.record.chat.messages import message_content, read_messages, unwrapped
from observatory_app.record.chat.usage import usage_in
from observatory_app.record.otlp.attributes import parsed
from observatory_app.record.scores import listed_scores
from observatory_app.text.ids import parse_sender_id
from observatory_app.text.times import parse_event_time
from observatory_app.upkeep.imports.exchanges import Exchange, turn_of
from observatory_app.upkeep.imports.files import Item
from observatory_app.upkeep.imports.readers.base import Reader
from observatory_app.upkeep.imports.rooms import find_room, room_names, turn_id
from observatory_app.upkeep.imports.teams import recast_team
from observatory_app.upkeep.imports.threads import Said, Thread, time_or_none

T = TypeVar("T")

_FIELDS = ("id", "model", "tools", "system", "user", "timestamp", "scores")
_SPEAKER = ("role", "author.role", "sender", "from", "speaker", "author", "type")
_WORDS = ("content", "parts", "text", "message", "value", "body")
_TIME = ("timestamp", "startedAt", "created_at", "createdAt", "create_time", "time")
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "claude", "gemini", "bard", "bing"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
_SECONDS = re.compile(r"\d{10}(\.\d+)?")


class ChatLogs(Reader):
    expects = "a chat log (messages)"

    def knows(self, value: dict[str, Any]) -> bool:
        return messages_key(value) is not None

    def messages(self, items: list[Any]) -> Iterable[Any]:
        return items

    def read(self, item: Item, place: str) -> None:
        log, key = item.value, messages_key(item.value) or ""
        agent_id, user, began = self.intake.agent_of(log), log.get("user"), log.get("timestamp")
        began = None if began is None else _checked("timestamp", parse_event_time, _in_milliseconds(began))
        _checked("user", parse_sender_id, "nobody" if user in (None, "") else user)
        thread = self._thread(log, key, place)
        if not (exchanges := thread.exchanges()):
            raise ValueError(f"{key} must be a list with a user's or an assistant's message in it")
        if (own_id := log.get("id")) in (None, ""):
            # Without an id, the same conversation must still become the same room when it is imported again.
            names = [f"chat-{hashlib.sha256(to_json(log)).hexdigest()[:12]}"]
        else:
            names = room_names(own_id, thread)
        self.intake.flush_rooms([_checked("id", parse_sender_id, name) for name in names])
        room = find_room(agent_id, names, user, thread)
        if room.has_more:
            self.intake.found += len(exchanges)
            self.intake.warn(
                place, "the conversation", "is already stored with more turns or steps, and stays as it is"
            )
            return
        if room.name != names[0]:
            self.intake.warn(place, "id", f"is that of another conversation, so this one is the room {room.name!r}")
        outcomes = self.intake.score_fields
        # Unknown fields are passed on, so that the intake can name them.
        rest = {name: value for name, value in log.items() if name not in (*_FIELDS, key, *outcomes)}
        scores = [*listed_scores(log.get("scores") or []), *self._scores_from(log, outcomes, place)]
        for number, said in enumerate(exchanges):
            turn = turn_of(Exchange(thread, said), is_open=said is exchanges[-1])
            # A millisecond each keeps the turns in their order.
            turn["timestamp"] = turn["timestamp"] or (began and began + number)
            turn |= {"interactionId": str(turn_id(parse_sender_id(room.name), number, user)), "roomId": room.name}
            turn |= {"roomScores": scores} if scores and said is exchanges[-1] else {}
            self.intake.add_turn(rest | _known(turn, rest) | {"entityId": user}, place)

    def _scores_from(self, log: dict[str, Any], fields: Iterable[str], place: str) -> Iterator[dict[str, Any]]:
        for field in fields:
            if (value := first(log, field, f"metadata.{field}")) is None:
                self.intake.warn_once(place, field, "is missing, so this log and any like it get no such score")
            else:
                self.intake.score_fields_found.add(field)
                yield {"name": field.rpartition(".")[2], "value": value}

    def _thread(self, log: dict[str, Any], key: str, place: str) -> Thread:
        warn = partial(self.intake.warn_once, place, key)
        thread = Thread(
            call={"model": log.get("model"), "system": log.get("system"), "tools": parsed(log.get("tools"))}
        )
        items = self.messages(log[key]) if isinstance(log[key], list) else ()
        said: list[Said] = []
        for at, item in enumerate(items):
            sent = _in_common_form(item, f"{key}[{at}]")
            for message in read_messages([sent], warn):
                # The Responses API lists the tool calls of one answer as items of their own.
                if "role" not in sent and message.tool_calls and said and said[-1].is_call:
                    earlier = said[-1].message
                    said[-1].message = earlier._replace(tool_calls=earlier.tool_calls + message.tool_calls)
                else:
                    said.append(Said(message, start=_time(sent, warn)))
                    said[-1].agent = message.name if message.role == "assistant" else None
            if "role" in sent and said and said[-1].is_call and sent["role"] == "assistant":
                said[-1].call = _call_fields(sent)
                said[-1].thought = "\n".join(filter(None, message_content(sent).reasoning))
        digest = hashlib.sha256(to_json(log.get("system")))
        called: dict[str | None, str] = {}
        for each in recast_team(said):
            called.update((asked.id, asked.name) for asked in each.message.tool_calls)
            if each.message.role == "tool" and not each.message.name:
                each.message = each.message._replace(name=called.get(each.message.tool_call_id))
            digest.update(
                to_json([each.message.role, each.message.text, [asked[:2] for asked in each.message.tool_calls]])
            )
            each.key = digest.hexdigest()[:10]
            thread.add(each)
        return thread


def messages_key(log: dict[str, Any]) -> str | None:
    """Of several lists, as in a chosen and a rejected answer, none can be told to be the conversation."""
    if "messages" in log:
        return "messages"
    keys = [name for name, value in log.items() if isinstance(value, list) and value and _is_message(value[0])]
    return keys[0] if len(keys) == 1 else None


def _is_message(item: Any) -> bool:
    message = unwrapped(item) if isinstance(item, dict) else {}
    is_spoken = first(message, *_SPEAKER[:-1]) is not None or _role(message.get("type")) is not None
    return is_spoken and not message.keys().isdisjoint(_WORDS)


def _role(speaker: Any) -> str | None:
    return _ROLES.get(as_text(speaker).strip().lower().removesuffix("chunk").removesuffix("message"))


def _in_common_form(item: Any, field: str) -> dict[str, Any]:
    message = unwrapped(item)
    if "role" not in message and is_item(message):
        return message
    speaker, words = first(message, *_SPEAKER), first(message, *_WORDS)
    if (role := _role(speaker)) is None:
        said = "has no role" if speaker is None else f"has the role {as_text(speaker)[:40]!r}"
        raise ValueError(f"{field} {said}; expected system, user, assistant or tool")
    has_calls = first(message, "tool_calls", "toolCalls", "function_call", "refusal", "additional_kwargs")
    if message.keys().isdisjoint(_WORDS) and not has_calls:
        raise ValueError(f"{field} has no text; expected it under one of {', '.join(_WORDS)}")
    # A text may be wrapped once more, as a message or as a list of parts.
    words = first(words, "content", "parts") or words if role != "tool" and not first(words, "type") else words
    name = first_name(message, "name", "tool_name", "agent" if role == "assistant" else "name")
    return message | {"role": role, "name": name} | ({} if "parts" in message else {"content": words})


def _time(message: dict[str, Any], warn: Callable[[str], None]) -> int | None:
    if (value := first(message, *_TIME)) is None:
        return None
    time = time_or_none(_in_milliseconds(value))
    if time is None and (time := time_or_none(f"{value}Z")):
        warn("has times without an offset, which are read as UTC")
    elif time is None:
        warn("has times that are neither ISO 8601 nor counted from 1970, which are left out")
    return time


def _in_milliseconds(time: Any) -> Any:
    return round(float(time) * 1000) if _SECONDS.fullmatch(str(time)) else time


def _call_fields(message: dict[str, Any]) -> dict[str, Any]:
    fields = {
        "model": first_name(message, "model", "response_metadata.model_name", "response_metadata.model"),
        "usage": usage_in(message),
        "costUsd": first(message, "costUsd", "cost"),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _known(turn: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """What the log itself says of its turns stays where its messages say nothing."""
    return {
        name: value for name, value in turn.items() if name not in given or (value is not None and name != "status")
    }


def _checked(field: str, parse: Callable[[object], T], value: object) -> T:
    try:
        return parse(value)
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None
