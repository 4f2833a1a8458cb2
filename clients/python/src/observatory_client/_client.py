import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, cast, overload
from urllib.parse import urlencode

from observatory_client._api import Api, Failure, ObservatoryError
from observatory_client._calls import Purpose
from observatory_client._encoding import Masker
from observatory_client._ids import Id, as_id, as_interaction_id
from observatory_client._log import Log
from observatory_client._providers import Enhancer, as_provider
from observatory_client._recorder import CLOSE_TIMEOUT, Recorder
from observatory_client._shapes import ProviderEntry, Summary, TimelineEntry, TimelineStats
from observatory_client._snapshot import as_text, snapshot
from observatory_client._turn import Turn
from observatory_client._wrappers import Function, as_agent, as_model, as_tool

_TIMELINE, _ENTRIES = "/plugins/timeline/timeline", "/plugins/observatory"


class Observatory:
    """One agent's link to a server. Make one and share it between threads and tasks."""

    def __init__(
        self,
        agent_name: str,
        *,
        agent_id: Id | None = None,
        url: str | None = None,
        api_key: str | None = None,
        secrets: Iterable[str | None] = (),
        capture_data: bool | None = None,
        queue_bytes: int = 32 * 2**20,
        read_timeout: float = 5.0,
        strict: bool = False,
    ) -> None:
        self.agent_id = as_id(agent_name if agent_id is None else agent_id)
        self._agent_name, self._read_timeout, self._strict = as_text(agent_name), read_timeout, strict
        self._log = Log()
        url, api_key = _setting(url, "OBSERVATORY_URL"), _setting(api_key, "OBSERVATORY_API_KEY")
        if capture_data is None:
            capture_data = _setting(None, "OBSERVATORY_CAPTURE_DATA").lower() in ("true", "1", "yes", "on")
        self._api: Api | None = None
        try:
            self._api = Api(url, api_key, self.agent_id)
        except ObservatoryError as error:
            if strict:
                raise
            self._log.once("settings", f"{error}. No turn is sent to a server.", logging.ERROR)
        masker = Masker([api_key, *([secrets] if isinstance(secrets, str) else secrets)])
        self._recorder = Recorder[Turn](
            self._api, masker=masker, queue_bytes=queue_bytes, capture_data=capture_data, log=self._log
        )

    def turn(
        self,
        question: str = "",
        *,
        entity_id: Id | None = None,
        entity_name: str | None = None,
        room_id: Id | None = None,
        room_name: str | None = None,
        source: str | None = None,
        interaction_id: Id | None = None,
        tags: Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
    ) -> Turn:
        """Returns a turn, to use as a `with` or `async with` block around all that the agent does about one message."""
        facts = {
            "agentName": self._agent_name,
            "questionText": as_text(question),
            "entityId": _optional_id(entity_id),
            "entityName": _name(entity_name, entity_id),
            "roomId": _optional_id(room_id),
            "roomName": _name(room_name, room_id),
            "source": as_text(source),
        }
        return Turn(self._recorder, _optional_id(interaction_id, as_interaction_id), facts, tags, metadata)

    @property
    def current_turn(self) -> Turn | None:
        """Returns the turn in whose block this code runs, or None."""
        return self._recorder.open_turns.current()

    @overload
    def provider(self, name: Function, /) -> Function: ...
    @overload
    def provider(
        self, name: str | None = None, /, *, enhance: Enhancer | None = None
    ) -> Callable[[Function], Function]: ...
    def provider(self, name: Any = None, /, *, enhance: Enhancer | None = None) -> Any:
        """Records what a function, sync or async, returns during a turn. The name defaults to its own, in capitals."""
        if callable(name):
            return as_provider(name, self._recorder, None, enhance)
        return lambda function: as_provider(function, self._recorder, name, enhance)

    def model(self, method: Function, /, *, purpose: Purpose | None = None) -> Function:
        """Returns an SDK's `create`, `parse` or `stream`, wrapped so that each call of it during a turn is recorded."""
        return as_model(method, self._recorder, purpose)

    @overload
    def tool(self, name: Function, /) -> Function: ...
    @overload
    def tool(self, name: str | None = None, /) -> Callable[[Function], Function]: ...
    def tool(self, name: Any = None, /) -> Any:
        """Records each run of a function during a turn, with its arguments. The name defaults to its own."""
        if callable(name):
            return as_tool(name, self._recorder, None)
        return lambda function: as_tool(function, self._recorder, name)

    @overload
    def agent(self, name: Function, /) -> Function: ...

    @overload
    def agent(self, name: str | None = None, /) -> Callable[[Function], Function]: ...

    def agent(self, name: Any = None, /) -> Any:
        """Records each run of a function as a named agent, with the steps that it takes inside it."""
        if callable(name):
            return as_agent(name, self._recorder, None)
        return lambda function: as_agent(function, self._recorder, name)

    def score(
        self,
        interaction_id: Id,
        name: str,
        value: float,
        *,
        comment: str | None = None,
        author: Id | None = None,
        bad: bool | None = None,
        room_id: Id | None = None,
    ) -> None:
        """Scores a turn with a number or a boolean, in the background. "feedback" with False is a thumb down."""
        with self._log.guard():
            score = {"name": name, "value": value, "comment": comment, "bad": bad, "roomId": _optional_id(room_id)}
            turn = {"interactionId": as_interaction_id(interaction_id)}
            self._recorder.send_score(turn, snapshot(score) | {"author": as_text(author)})

    def score_room(
        self,
        room_id: Id,
        name: str,
        value: float,
        *,
        comment: str | None = None,
        author: Id | None = None,
        bad: bool | None = None,
    ) -> None:
        """Scores a whole conversation with a number or a boolean, in the background."""
        with self._log.guard():
            score = snapshot({"name": name, "value": value, "comment": comment, "bad": bad})
            self._recorder.send_score({"roomId": as_id(room_id)}, score | {"author": as_text(author)})

    def timeline(self, entity_id: Id | None = None, limit: int = 50) -> list[TimelineEntry]:
        """Returns one user's timeline, or all users' together, newest first."""
        path = f"{_TIMELINE}/recent" if entity_id is None else f"{_TIMELINE}/entity/{as_id(entity_id)}"
        return cast(list[TimelineEntry], self._read(path, limit=limit).get("entries", []))

    def timeline_stats(self, entity_id: Id) -> TimelineStats | None:
        return self._read(f"{_TIMELINE}/entity/{as_id(entity_id)}/stats").get("stats")

    def timeline_context(
        self, entity_id: Id, *, room_id: Id | None = None, all_rooms: bool = False, timeout: float = 0.5
    ) -> str:
        """Returns the user's last ten interactions as text for a prompt. Use `all_rooms` only in a private chat."""
        path = f"{_TIMELINE}/entity/{as_id(entity_id)}/context"
        room = None if all_rooms else _optional_id(room_id)
        return str(self._read(path, timeout=timeout, roomId=room, allRooms=all_rooms).get("text", ""))

    def entries(
        self,
        *,
        provider_name: str | None = None,
        interaction_id: Id | None = None,
        enhanced: bool = False,
        limit: int = 50,
    ) -> list[ProviderEntry]:
        """Returns the provider entries in the server's window, newest first."""
        query: dict[str, Any] = {
            "providerName": provider_name,
            "interactionId": _optional_id(interaction_id, as_interaction_id),
            "enhanced": enhanced,
        }
        return cast(list[ProviderEntry], self._read(f"{_ENTRIES}/entries", limit=limit, **query).get("entries", []))

    def summary(self) -> Summary | None:
        return cast(Summary, self._read(f"{_ENTRIES}/summary")) or None

    def report(self, entity_id: Id, room_id: Id) -> str:
        """Returns the answer to "What's influencing you?" for that user's last finished turn in that room."""
        return str(self._read(f"{_ENTRIES}/report", entityId=as_id(entity_id), roomId=as_id(room_id)).get("text", ""))

    def flush(self, timeout: float = CLOSE_TIMEOUT) -> bool:
        """Sends the queued turns now, and returns whether the queue emptied in time."""
        sender = self._recorder.sender
        return sender is not None and sender.flush(timeout, patient=True)

    def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        """Flushes the queue and stops sending. It is also called when the process exits."""
        self._recorder.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, path: str, *, timeout: float | None = None, **query: Any) -> dict[str, Any]:
        if self._api is None:
            return {}
        timeout, started = timeout or self._read_timeout, time.monotonic()
        sender = self._recorder.sender
        # Flushing first lets the read see a turn that has just ended.
        if sender and not sender.is_failing:
            sender.flush(timeout / 2, patient=False)
        timeout = max(timeout - (time.monotonic() - started), timeout / 2)
        given = {key: "true" if v is True else v for key, v in query.items() if v is not None and v is not False}
        try:
            url = f"{path}?{urlencode(given, errors='replace')}"
            return cast(dict[str, Any], self._api.request(url, timeout=timeout))
        except Failure as failure:
            if self._strict:
                raise ObservatoryError(str(failure), failure.status) from None
            # A key may have the scope to write and lack the one to read.
            is_request_specific = failure.status in (400, 403)
            self._log.once(str(failure) if is_request_specific else failure.kind, str(failure))
            return {}


def _setting(given: str | None, variable: str) -> str:
    return str(os.environ.get(variable, "") if given is None else given).strip()


def _optional_id(value: Id | None, convert: Callable[[Id], str] = as_id) -> str | None:
    return None if value is None or value == "" else convert(value)


def _name(given: str | None, identity: Id | None) -> str:
    """Returns the given name. Without one, an id that is not a UUID serves as the name."""
    is_name = identity is not None and as_id(identity) != str(identity).lower()
    return as_text(given) or (str(identity) if is_name else "")
