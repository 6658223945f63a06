"""`context.export` and `context.import_`, for both sides."""

import asyncio
import io
import os
from collections.abc import Callable, Collection
from typing import TypeVar

from reach_mesh._connection.connection import Connection
from reach_mesh._context.transfer.exporting import export_context
from reach_mesh._context.transfer.files import Place
from reach_mesh._context.transfer.hub import Hub
from reach_mesh._context.transfer.importing import import_context
from reach_mesh._context.transfer.summaries import ExportSummary, ImportSummary
from reach_mesh._facade import Facade
from reach_mesh._protocol.errors import invalid
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments, listed

T = TypeVar("T")


def _check_place(what: str, place: object, method: str, mode: str) -> None:
    is_path = isinstance(place, str | os.PathLike) and place != ""
    if not is_path and (isinstance(place, io.TextIOBase) or not hasattr(place, method)):
        raise rules.mistyped(what, place, f'a path, or a binary file such as open(path, "{mode}") gives')


def _export(hub: Hub, destination: Place, project: str | None, ids: Collection[str] | None) -> ExportSummary:
    _check_place("the export's destination", destination, "write", "wb")
    check_arguments("context.export", locals(), {"project": rules.name, "ids": rules.list_of(rules.an_id)})
    if ids is not None and not ids:
        raise invalid('the export\'s "ids" is empty; leave it out to export everything')
    return export_context(hub, destination, project or "", listed(ids))


def _import(hub: Hub, source: Place, dry_run: bool) -> ImportSummary:
    _check_place("the import's source", source, "read", "rb")
    check_arguments("context.import_", locals(), {"dry_run": rules.flag})
    return import_context(hub, source, dry_run)


async def _on_thread(hub: Hub, transfer: Callable[[], T]) -> T:
    """Cancelling the wait ends the transfer at its next call of the hub."""
    try:
        return await asyncio.to_thread(transfer)
    finally:
        hub.given_up = True


class Transferring(Facade):
    def export(
        self, destination: Place, *, project: str | None = None, ids: Collection[str] | None = None
    ) -> ExportSummary:
        """Writes all that the reader can see, or a project, or some entries, with their ancestors.

        A path appears only once it is whole. A binary file stays open.
        """
        return _export(Hub(self._core, Connection.reader), destination, project, ids)

    def import_(self, source: Place, *, dry_run: bool = False) -> ImportSummary:
        """Checks a whole export, from a path or a binary file, and then stores it. A repeat changes nothing."""
        return _import(Hub(self._core, Connection.author), source, dry_run)


class AsyncTransferring(Facade):
    async def export(
        self, destination: Place, *, project: str | None = None, ids: Collection[str] | None = None
    ) -> ExportSummary:
        """Writes all that the reader can see, or a project, or some entries, with their ancestors.

        A path appears only once it is whole. A binary file stays open, and is written on another thread.
        """
        hub = Hub(self._core, Connection.reader)
        return await _on_thread(hub, lambda: _export(hub, destination, project, ids))

    async def import_(self, source: Place, *, dry_run: bool = False) -> ImportSummary:
        """Checks a whole export, from a path or a binary file, and then stores it. A repeat changes nothing."""
        hub = Hub(self._core, Connection.author)
        return await _on_thread(hub, lambda: _import(hub, source, dry_run))
