"""A lineage whose contents need not fit in memory."""

import codecs
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from reach_mesh._context.entry import ContextEntry, HiddenEntry, to_context_entry
from reach_mesh._context.reader import check_read, relatives
from reach_mesh._core import Core
from reach_mesh._payloads.receive import CONTENT, fetch_payload, inline_json_of
from reach_mesh._protocol.limits import SALT_BYTES
from reach_mesh._protocol.names import byte_length
from reach_mesh._values import options as rules
from reach_mesh._values.json import read_json
from reach_mesh._wire.blob_pb2 import BlobService, ReadChunkRequest
from reach_mesh._wire.context_pb2 import ContextService, Entry, GetEntryRequest
from reach_mesh._wire.task_pb2 import Payload


@dataclass(frozen=True, slots=True)
class UnreadFile:
    pointer: str
    """A JSON Pointer to the `null` that stands for it."""
    name: str | None
    media_type: str | None
    size: int


class _Unread:
    def __init__(self, core: Core, payload: Payload) -> None:
        self._core = core
        self._payload = payload

    @property
    def bytes(self) -> int:
        """The size of its JSON text."""
        if not self._payload.HasField("blob"):
            return byte_length(inline_json_of(self._payload))
        text = self._payload.blob
        return byte_length(text.prefix + text.suffix) + text.blob.size

    @property
    def files(self) -> list[UnreadFile]:
        """Its files and other bytes, which `context.get` fetches."""
        attachments = self._payload.attachments
        return [UnreadFile(it.pointer, it.name or None, it.media_type or None, it.blob.size) for it in attachments]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.bytes} bytes and {len(self._payload.attachments)} files>"

    async def _json(self) -> str:
        if not self._payload.HasField("blob"):
            return inline_json_of(self._payload)
        text = (await fetch_payload(self._core.connection.blobs, CONTENT, Payload(blob=self._payload.blob))).text
        read_json(text, *CONTENT)  # No router has checked what is in a blob.
        return text

    async def _start(self) -> str:
        if not self._payload.HasField("blob"):
            return inline_json_of(self._payload)
        text = self._payload.blob
        chunk = await self._core.connection.unary(BlobService.read_chunk, ReadChunkRequest(blob_id=text.blob.id))
        # It holds back a character that is cut.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return text.prefix + decoder.decode(chunk.data[SALT_BYTES if text.blob.unsalted_id else 0 :])


class UnreadContent(_Unread):
    """A content whose large parts stay in the hub until they are asked for."""

    def json(self) -> str:
        """Its JSON text, as it was written."""
        return self._core.run_blocking(self._json)

    def start(self) -> str:
        """The start of that, for which at most 512 KiB are fetched."""
        return self._core.run_blocking(self._start)


class AsyncUnreadContent(_Unread):
    """A content whose large parts stay in the hub until they are asked for."""

    async def json(self) -> str:
        """Its JSON text, as it was written."""
        return await self._core.run_async(self._json)

    async def start(self) -> str:
        """The start of that, for which at most 512 KiB are fetched."""
        return await self._core.run_async(self._start)


async def walk(
    core: Core, id: str, down: bool, content: bool, unread: type[_Unread]
) -> AsyncGenerator[ContextEntry | HiddenEntry, None]:
    check_read("context.walk", id, content)
    rules.flag('option "down" of context.walk', down)
    connection = core.connection

    def show(entry: Entry) -> ContextEntry | HiddenEntry:
        if entry.hidden:
            return HiddenEntry(id=entry.id, parents=list(entry.parent_ids))
        return to_context_entry(entry, unread(core, entry.content) if entry.HasField("content") else None)

    if down:
        request = GetEntryRequest(id=id, omit_content=not content, allow_hidden=True)
        yield show((await connection.unary(ContextService.get_entry, request, principal=connection.reader())).entry)
    async with aclosing(relatives(connection, id, content, down)) as entries:
        async for entry in entries:
            yield show(entry)
