import re
from collections.abc import Callable
from dataclasses import dataclass

from reach_mesh._caller.draft import Draft
from reach_mesh._caller.pending import Stored
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote

ItemResult = Stored | ReachError

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(eq=False, slots=True)
class Item:
    """An item of `submit_many`. Its spec's `depends_on` has keys as well as ids until it is sent."""

    index: int
    draft: Draft
    claimed: str | None = None
    """Its key, unless an earlier item has the same."""
    awaited: int = 0
    """How many answers, and held items ahead on its ordering key, it still waits for."""
    behind: "Item | None" = None


class ItemGraph:
    """Lets the items of one `submit_many` name each other in `depends_on`, by key and in any order.

    An item is sent once those that it names are answered, since only then is a duplicate's id known.
    """

    def __init__(self, send: Callable[[Item], None], refuse: Callable[[Item, ReachError], None]) -> None:
        self._send = send
        self._refuse = refuse
        # By key; `None` until it is answered.
        self._results: dict[str, ItemResult | None] = {}
        self._awaiting: dict[str, list[Item]] = {}
        self._held: dict[Item, None] = {}
        self._last_held_on_ordering_key: dict[str, Item] = {}
        self._ready: list[Item] = []

    def claim(self, key: str) -> bool:
        """False if an earlier item has this key. Otherwise `answer` must follow."""
        if key in self._results:
            return False
        self._results[key] = None
        return True

    def add(self, item: Item) -> None:
        ordering_key = item.draft.ordering_key
        ahead = None if ordering_key is None else self._last_held_on_ordering_key.get(ordering_key)
        keys = [name for name in item.draft.spec.depends_on if self._may_be_answered(name)]
        if not ahead and not keys:
            self._release(item)
            return
        item.awaited = len(keys) + bool(ahead)
        self._held[item] = None
        if ahead:
            ahead.behind = item
        if ordering_key is not None:
            self._last_held_on_ordering_key[ordering_key] = item
        for key in keys:
            self._awaiting.setdefault(key, []).append(item)

    def answer(self, key: str, result: ItemResult) -> None:
        self._results[key] = result
        self._wake(key)

    def close(self) -> None:
        """No more items come, so a name that is no item's key is a task's id."""
        for name in [name for name in self._awaiting if name not in self._results]:
            self._wake(name)

    def refuse_held(self) -> None:
        """For when nothing is on its way: what is still held then can never be sent."""
        errors = [(item, self._deadlock_of(item)) for item in self._held]
        self._awaiting.clear()
        self._held.clear()
        for item, error in errors:
            self._refuse(item, error)

    def _deadlock_of(self, item: Item) -> ReachError:
        key = next((name for name in item.draft.spec.depends_on if name in self._awaiting), None)
        waits_for = "the item ahead on its ordering key" if key is None else f"the item {quote(key)}"
        advice = "and the items that they wait for form a cycle; take one of them out of depends_on"
        return ReachError("DEADLOCK", f"it waits for {waits_for}, {advice}")

    def _may_be_answered(self, name: str) -> bool:
        """The SDK's ids are UUIDs, and an item that names one is not kept waiting for a later item with such a key."""
        return self._results[name] is None if name in self._results else not _UUID.fullmatch(name)

    def _wake(self, name: str) -> None:
        idle = not self._ready
        for item in self._awaiting.pop(name, ()):
            self._count_down(item)
        # A refusal comes back here at once, and down a long chain that would overflow the stack.
        if not idle:
            return
        for item in self._ready:
            del self._held[item]
            if item.behind:
                self._count_down(item.behind)
            elif item.draft.ordering_key is not None:
                del self._last_held_on_ordering_key[item.draft.ordering_key]
            self._release(item)
        self._ready.clear()

    def _count_down(self, item: Item) -> None:
        item.awaited -= 1
        if item.awaited == 0:
            self._ready.append(item)

    def _release(self, item: Item) -> None:
        depends_on = item.draft.spec.depends_on
        ids = []
        for name in depends_on:
            result = self._results.get(name)
            if isinstance(result, ReachError):
                message = f"it depends on the item {quote(name)}, which was not stored; see that item's error"
                cause = (result.cause or result) if result.reason == "DEPENDENCY_FAILED" else result
                self._refuse(item, ReachError("DEPENDENCY_FAILED", message, cause=cause, retryable=result.retryable))
                return
            ids.append(result.id if result else name)
        if ids:
            depends_on[:] = list(dict.fromkeys(ids))
        self._send(item)
