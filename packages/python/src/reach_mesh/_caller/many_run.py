import asyncio
from collections.abc import Callable
from typing import NamedTuple

from reach_mesh._caller.caller import Caller
from reach_mesh._caller.draft import Draft
from reach_mesh._caller.item_graph import Item, ItemGraph, ItemResult
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.names import check_id, quote


class Refused(NamedTuple):
    """An item that could not be drafted. Those that name its `key` must hear of that."""

    error: ReachError
    key: str | None


class ManyRun:
    """One `submit_many` under way, on the SDK's loop. A bad item fails alone."""

    def __init__(self, caller: Caller, task: CurrentTask | None) -> None:
        self._caller = caller
        self._task = task
        self._graph = ItemGraph(self._send, self._settle)
        self._results: dict[int, ItemResult] = {}
        self._count = 0
        self._on_their_way: dict[Item, Callable[[], None]] = {}
        self._bytes_in_flight = 0
        self._answered = asyncio.Event()
        # Set once an item has waited its whole minute in vain, so that the rest do not each wait theirs.
        self._outage: str | None = None

    def add(self, draft: Draft | Refused) -> None:
        index = self._count
        self._count += 1
        claimed = draft.key if draft.key is not None and self._graph.claim(draft.key) else None
        if isinstance(draft, Refused):
            self._results[index] = draft.error
            if claimed is not None:
                self._graph.answer(claimed, draft.error)
            return
        item = Item(index, draft, claimed)
        # In a batch or under a parent, the mesh takes two items with one key for one task.
        if draft.key is None or claimed or draft.spec.batch.batch or (self._task and not draft.detached):
            self._graph.add(item)
        else:
            self._settle(item, invalid(f"an earlier item has the key {quote(draft.key)}; give each its own"))

    async def in_flight_at_most(self, size: int) -> None:
        while self._bytes_in_flight > size:
            self._answered.clear()
            await self._answered.wait()

    async def finish(self) -> list[ItemResult]:
        self._graph.close()
        await self.in_flight_at_most(0)
        self._graph.refuse_held()
        return [self._results[index] for index in range(self._count)]

    def abandon(self) -> None:
        """Gives up the items that are not yet answered. Those that are stored stay so."""
        while self._on_their_way:
            self._on_their_way.popitem()[1]()

    def _settle(self, item: Item, result: ItemResult) -> None:
        self._results[item.index] = result
        if item.claimed is not None:
            self._graph.answer(item.claimed, result)

    def _send(self, item: Item) -> None:
        def answered(result: ItemResult) -> None:
            self._on_their_way.pop(item, None)
            self._bytes_in_flight -= size
            if isinstance(result, ReachError) and result.reason == "UNAVAILABLE":
                self._outage = self._outage or f"it was never sent, as an earlier item failed: {result.message}"
            self._settle(item, result)
            self._answered.set()

        draft = item.draft
        try:
            if self._outage:
                raise ReachError("UNAVAILABLE", self._outage)
            for name in draft.spec.depends_on:
                check_id("no item has this key, and the dependency", name)
            pending = self._caller.pending(answered, answered)
            self._on_their_way[item] = self._caller.start(draft, self._task, False, pending)
        except ReachError as error:
            self._settle(item, error)
            return
        size = draft.bytes + (draft.cargo.bytes if draft.cargo else 0)
        self._bytes_in_flight += size
