"""The logic of both kinds of board, for the SDK's loop."""

import math
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from reach_mesh._connection.connection import Connection, Principal
from reach_mesh._protocol.limits import MAX_SAFE_INTEGER
from reach_mesh._protocol.names import quote
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._values.json import JsonText, read_json, serialize, write_json
from reach_mesh._values.time import time_of
from reach_mesh._wire import board_pb2 as wire
from reach_mesh._wire.board_pb2 import BoardService


@dataclass(frozen=True, slots=True, kw_only=True)
class BoardChange:
    """One set or delete. A key's value is its latest change."""

    key: str
    value: Any
    """`None` for a delete."""
    version: int
    """Counts the changes of this key, from 1. A delete takes a version too, so none is used twice."""
    revision: int
    """Counts the changes of the whole board. `watch(after=revision)` resumes from here."""
    deleted: bool
    author: str
    """The agent whose handler made it, or else the writer's identity."""
    task_id: str | None
    """Set, like `trace_id`, if a handler made it."""
    trace_id: str | None
    changed_at: datetime


@dataclass(frozen=True, slots=True)
class AbsentBoardValue:
    """What `get` gives for a key that has no value. As `if_version`, its 0 means "only if there is still none"."""

    key: str
    value: None = None
    version: Literal[0] = 0


_MAX_LIMIT = 2**32 - 1
_counter = rules.integer(0, MAX_SAFE_INTEGER)
_WRITE_RULES = {"if_version": _counter, "detached": rules.flag}
_HISTORY_RULES = {"limit": rules.integer(1, _MAX_LIMIT), "before": rules.integer(1, MAX_SAFE_INTEGER)}


def write_value(key: str, value: object) -> JsonText:
    """On the user's thread."""
    _check_key(key)
    return serialize(_value_name(key), value, "INVALID_ARGUMENT")


class BoardCalls:
    def __init__(self, connection: Connection, project: str) -> None:
        self._connection = connection
        self.project = project

    async def get(self, key: str) -> BoardChange | AbsentBoardValue:
        _check_key(key)
        request = wire.GetBoardValueRequest(project=self.project, key=key)
        found = await self._connection.unary(BoardService.get_board_value, request, principal=self._reader())
        return _show(found.change) if found.HasField("change") else AbsentBoardValue(key)

    async def set(self, key: str, value: JsonText, if_version: int | None, detached: bool | None) -> BoardChange:
        check_arguments("board.set", locals(), _WRITE_RULES)
        most = self._connection.limits.max_inline_payload_bytes
        json = write_json(_value_name(key), value, most, "INVALID_ARGUMENT")
        written = await self._write(wire.WriteBoardRequest(key=key, value_json=json, if_version=if_version), detached)
        written.change.value_json = json
        return _show(written.change)

    async def delete(self, key: str, if_version: int | None, detached: bool | None) -> BoardChange | None:
        _check_key(key)
        check_arguments("board.delete", locals(), _WRITE_RULES)
        written = await self._write(wire.WriteBoardRequest(key=key, delete=True, if_version=if_version), detached)
        return _show(written.change) if written.HasField("change") else None

    async def values(self) -> list[BoardChange]:
        return (await self._snapshot(self._reader(), None))[0]

    async def history(self, key: str, limit: int | None, before: int | None) -> list[BoardChange]:
        _check_key(key)
        check_arguments("board.history", locals(), _HISTORY_RULES)
        request = wire.ListBoardHistoryRequest(
            project=self.project, key=key, before_version=before or 0, limit=limit or _MAX_LIMIT
        )
        changes: list[BoardChange] = []
        while True:
            part = await self._connection.unary(BoardService.list_board_history, request, principal=self._reader())
            changes += map(_show, part.changes)
            request.limit -= len(part.changes)
            if not (part.more and request.limit):
                return changes
            request.before_version = changes[-1].version

    async def watch(self, after: int | None) -> AsyncGenerator[BoardChange, None]:
        check_arguments("board.watch", locals(), {"after": _counter})
        reader = self._reader()
        if after is None:
            current, after = await self._snapshot(reader, math.inf)
            # So revisions only rise, and a program that resumes after any of them misses nothing.
            for shown in sorted(current, key=lambda change: change.revision):
                yield shown
        request = wire.WatchBoardRequest(project=self.project, after_revision=after)
        frames = self._connection.stream(BoardService.watch_board, lambda: request, principal=reader, patience=math.inf)
        async with aclosing(frames):
            async for frame in frames:
                for change in frame.changes:
                    request.after_revision = change.revision
                    yield _show(change)

    def _reader(self) -> Principal | None:
        """With a token, a handler has its task's board only as that attempt."""
        return self._connection.reader() if self._connection.token else None

    async def _write(self, request: wire.WriteBoardRequest, detached: bool | None) -> wire.WriteBoardResponse:
        request.project, request.write_id = self.project, str(uuid.uuid4())
        author = self._connection.author(detached)
        return await self._connection.unary(BoardService.write_board, request, principal=author)

    async def _snapshot(self, reader: Principal | None, patience: float | None) -> tuple[list[BoardChange], int]:
        method, request = BoardService.list_board_values, wire.ListBoardValuesRequest(project=self.project)
        changes: list[BoardChange] = []
        while True:
            part = await self._connection.unary(method, request, principal=reader, patience=patience)
            changes += map(_show, part.changes)
            if not part.more:
                return changes, part.revision
            request.revision, request.after_key = part.revision, changes[-1].key


def _check_key(key: str) -> None:
    rules.name("the board's key", key)


def _value_name(key: str) -> str:
    return f"the value of {quote(key)}"


def _show(change: wire.BoardChange) -> BoardChange:
    deleted = not change.HasField("value_json")
    return BoardChange(
        key=change.key,
        value=None if deleted else read_json(change.value_json, _value_name(change.key)),
        version=change.version,
        revision=change.revision,
        deleted=deleted,
        author=change.author,
        task_id=change.task_id or None,
        trace_id=change.trace_id or None,
        changed_at=time_of(change.changed_at_ms),
    )
