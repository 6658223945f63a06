"""Reads entries as the current task's agent, or else as the program."""

from reach_mesh._connection.connection import Connection
from reach_mesh._context.entry import ContextEntry, HiddenEntry, to_context_entry
from reach_mesh._payloads.receive import CONTENT, receive
from reach_mesh._protocol.names import quote
from reach_mesh._wire.context_pb2 import ContextService, Entry, GetEntryRequest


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
