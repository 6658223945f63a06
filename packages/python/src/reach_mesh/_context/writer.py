import asyncio
import uuid
from functools import lru_cache

from reach_mesh._connection.connection import Principal
from reach_mesh._connection.current_task import CurrentTask, current_task
from reach_mesh._connection.in_handler import errand, unless_aborted
from reach_mesh._connection.lanes import Lanes, lane_of
from reach_mesh._context.entry import ContextEntry, to_context_entry
from reach_mesh._context.entry_draft import EntryDraft
from reach_mesh._context.reader import show_entry
from reach_mesh._context.write_key import WriteKey
from reach_mesh._core import Core
from reach_mesh._payloads.cargo import Shipped, write_payload
from reach_mesh._payloads.departures import Departures
from reach_mesh._payloads.receive import CONTENT, show_payload
from reach_mesh._protocol.errors import ReachError, from_failure, log
from reach_mesh._protocol.names import new_id
from reach_mesh._values import options as rules
from reach_mesh._wire import context_pb2 as wire
from reach_mesh._wire.context_pb2 import ContextService
from reach_mesh._wire.task_pb2 import Payload

_Written = tuple[wire.WriteResult, wire.WriteEntriesResponse]

_MAX_WRITTEN_ENTRIES = 1000
_OVERHEAD_BYTES = 256
"""Counted for each entry: its framing, and what waits for it."""


@lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    log.warning("%s", message)


class EntryWriter:
    """Writes that are made while one is under way go as one call, and become one insert. It is for `core.part`."""

    is_handling = False

    def __init__(self, core: Core) -> None:
        self._connection = core.connection
        self._lanes = Lanes("context entries", lambda: _MAX_WRITTEN_ENTRIES, self._send)
        self._departures = Departures()
        core.members.add(self)

    async def close(self, timeout: float | None) -> None:
        await self._departures.flushed()
        await self._lanes.flushed()

    async def write(self, draft: EntryDraft) -> ContextEntry:
        connection = self._connection
        task = None if draft.detached else current_task(connection.namespace)
        author = connection.author(draft.detached)
        # A write also waits between its requests, and its handler must not be parked there either.
        with errand(connection):
            result, call = await self._store(draft, task, author)
            if result.warning:
                (draft.on_warning or _warn_once)(result.warning)
            earlier = None
            if result.duplicate:
                request = wire.GetEntryRequest(id=result.id, allow_hidden=True)
                found = await connection.unary(ContextService.get_entry, request, principal=author)
                earlier = await show_entry(connection, found.entry)
        if task:
            task.lineage.wrote(result.id, earlier.parents if earlier else draft.message.parent_ids)
        if isinstance(earlier, ContextEntry):
            return earlier
        return to_context_entry(_stored(draft.message, result, call, author), show_payload(CONTENT, draft.content))

    async def _store(self, draft: EntryDraft, task: CurrentTask | None, author: Principal) -> _Written:
        connection, message = self._connection, draft.message
        content = write_payload(CONTENT.what, draft.content, connection.limits, CONTENT.malformed)
        has_audience = message.HasField("visible_to")
        # The hub refuses a key that stands beside an id, or outside a handler.
        key = WriteKey(draft, task) if task and not message.id else None
        if not (task or message.id or message.key):
            # Anyone can see an id, so that of an entry with an audience must not tell its time.
            message.id = str(uuid.uuid4()) if has_audience else new_id()
        if task and draft.inherits_parents:
            message.parent_ids.extend(task.lineage.next_parents())

        async def ship() -> Shipped:
            if isinstance(content, str):
                return Shipped(Payload(json=content), content)
            # Not all in the namespace may read it, so nobody must find its blobs by hashing a guess.
            shipping = content.ship(connection.blobs, secret=has_audience or connection.token is not None)
            return await (unless_aborted(connection, shipping) if task else shipping)

        def leave(shipped: Shipped) -> asyncio.Future[_Written | ReachError]:
            message.content.CopyFrom(shipped.payload)
            if key:
                message.key = key.take(shipped.digest)
            return self._lanes.add(author, message, message.ByteSize() + _OVERHEAD_BYTES)

        try:
            if isinstance(content, str) and not self._departures.is_busy(lane_of(author)):
                answer = leave(await ship())
            else:
                answer = await self._departures.in_turn([lane_of(author)], ship, leave)
            written = await answer
            if isinstance(written, ReachError):
                raise written
        except BaseException as error:
            if key:
                key.give_back(error)
            raise
        return written

    async def _send(self, author: Principal, entries: list[wire.NewEntry]) -> list[_Written | ReachError]:
        request = wire.WriteEntriesRequest(entries=entries)
        call = await self._connection.unary(ContextService.write_entries, request, principal=author)
        return [from_failure(result.error) if result.HasField("error") else (result, call) for result in call.results]


def _stored(
    sent: wire.NewEntry, result: wire.WriteResult, call: wire.WriteEntriesResponse, author: Principal
) -> wire.Entry:
    """As the hub has it, without a read."""
    return wire.Entry(
        id=result.id,
        type=sent.type,
        summary=sent.summary,
        tags=sent.tags,
        parent_ids=sent.parent_ids,
        visible_to=sent.visible_to if sent.HasField("visible_to") else None,
        author=call.author,
        task_id=author.task_id,
        trace_id=call.trace_id,
        project=result.project,
        retention=result.retention,
        created_at_ms=call.created_at_ms,
        expires_at_ms=result.expires_at_ms,
    )


async def erase(core: Core, id: str) -> None:
    """Removes the entry's content, summary and tags for good. It keeps its place in every chain."""
    rules.an_id("the entry's id", id)
    connection = core.connection
    await connection.unary(ContextService.erase_entry, wire.EraseEntryRequest(id=id), principal=connection.author())
