"""Reads entries as the current task's agent, or else as the program."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, cast

from reach_mesh._connection.connection import Connection
from reach_mesh._context.entry import ContextEntry, HiddenEntry, to_context_entry
from reach_mesh._core import Core
from reach_mesh._payloads.receive import CONTENT, receive
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import all_of
from reach_mesh._values import options as rules
from reach_mesh._wire.context_pb2 import ContextService, Entry, GetEntryRequest
from reach_mesh._wire.pool import Method

_SHOWN_AT_ONCE = 256
"""So that a long chain holds up the SDK's loop for only a moment at a time."""


async def read_link(connection: Connection, id: str, patience: float | None = None) -> ContextEntry | HiddenEntry:
    """One that is hidden is no error."""
    request = GetEntryRequest(id=id, allow_hidden=True)
    found = await connection.unary(ContextService.get_entry, request, principal=connection.reader(), patience=patience)
    return await show_entry(connection, found.entry, patience)


async def show_entry(connection: Connection, entry: Entry, patience: float | None = None) -> ContextEntry | HiddenEntry:
    if entry.hidden:
        return HiddenEntry(id=entry.id, parents=list(entry.parent_ids))
    role = CONTENT._replace(what=f"the content of the entry {quote(entry.id)}")
    return to_context_entry(entry, await receive(connection, role, entry.content, patience))


async def show_entries(connection: Connection, entries: Sequence[Entry]) -> list[ContextEntry | HiddenEntry]:
    shown: list[ContextEntry | HiddenEntry] = []
    for start in range(0, len(entries), _SHOWN_AT_ONCE):
        shown += await all_of(*(show_entry(connection, entry) for entry in entries[start : start + _SHOWN_AT_ONCE]))
    return shown


def check_read(owner: str, id: str, content: bool) -> None:
    rules.an_id("the entry's id", id)
    rules.flag(f'option "content" of {owner}', content)


async def get(core: Core, id: str, *, content: bool = True) -> ContextEntry:
    """Raises `PERMISSION_DENIED` if it is hidden from the reader. Without `content`, that is `None`."""
    check_read("context.get", id, content)
    connection, request = core.connection, GetEntryRequest(id=id, omit_content=not content)
    found = await connection.unary(ContextService.get_entry, request, principal=connection.reader())
    return cast(ContextEntry, await show_entry(connection, found.entry))


async def chain(core: Core, id: str, *, content: bool = True) -> list[ContextEntry | HiddenEntry]:
    """The entry and all its ancestors, each once, oldest first."""
    check_read("context.chain", id, content)
    return await show_entries(core.connection, [it async for it in relatives(core.connection, id, content, False)])


async def descendants(core: Core, id: str, *, content: bool = True) -> list[ContextEntry | HiddenEntry]:
    """All that builds on the entry, at any remove, each once, oldest first."""
    check_read("context.descendants", id, content)
    return await show_entries(core.connection, [it async for it in relatives(core.connection, id, content, True)])


async def relatives(connection: Connection, id: str, content: bool, down: bool) -> AsyncGenerator[Entry, None]:
    """An entry's chain or its descendants, each once, though the stream starts over after a break."""
    method: Method[Any, Any] = ContextService.get_descendants if down else ContextService.get_chain
    request = method.request(id=id, omit_content=not content)
    given: set[str] = set()
    async with aclosing(connection.stream(method, lambda: request, principal=connection.reader())) as frames:
        async for frame in frames:
            for entry in frame.entries:
                if entry.id not in given:
                    given.add(entry.id)
                    yield entry
