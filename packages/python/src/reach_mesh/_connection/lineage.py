from collections.abc import Iterable
from itertools import islice

from reach_mesh._protocol.limits import MAX_PARENTS
from reach_mesh._wire.task_pb2 import StepEntries


class Lineage:
    """Where one run of a handler stands in the context: what its next entry builds on, and its next child carries."""

    def __init__(self, context_id: str, fingerprints: dict[str, str] | None = None) -> None:
        self.newest = context_id
        """The last entry that it wrote, or else the task's; empty if there is neither."""
        self.fingerprints = {} if fingerprints is None else fingerprints
        """What the run has given under each key of its own choosing."""
        self.failed_keys: dict[str, list[str]] = {}
        """The default keys of its writes that failed, by what those said."""
        self._context_id = context_id
        # Those that nothing it wrote builds on, in order. Awaited children, or writes side by side, leave several.
        self._tips = dict.fromkeys([context_id] if context_id else [])
        self._linked_children: set[str] = set()
        self._forked_at: list[str] = []

    def next_parents(self) -> list[str]:
        """Any past the limit are left for the entry after."""
        return list(islice(self._tips, MAX_PARENTS))

    def last_entries(self) -> list[str]:
        """What its parent should build on."""
        return [id for id in self.next_parents() if id != self._context_id]

    def fork(self) -> "Lineage":
        """One that starts where this stands, and goes its own way."""
        fork = Lineage(self.newest, self.fingerprints)
        fork._forked_at = self.next_parents()
        fork._tips = dict.fromkeys(fork._forked_at)
        return fork

    def change(self) -> StepEntries | None:
        """How a fork differs from the lineage that it was taken from, if it has moved."""
        before = set(self._forked_at)
        added = [id for id in self._tips if id not in before][:MAX_PARENTS]
        if not added:
            return None
        built_on = [id for id in self._forked_at if id not in self._tips]
        newest = "" if self.newest == self._context_id else self.newest
        return StepEntries(added_ids=added, built_on_ids=built_on, newest_id=newest)

    def merge(self, change: StepEntries) -> None:
        self._move(change.built_on_ids, change.added_ids)
        self.newest = change.newest_id or self.newest

    def child_wrote(self, child_id: str, entry_ids: Iterable[str]) -> None:
        """A child whose result is awaited again is not linked again."""
        if child_id not in self._linked_children:
            self._linked_children.add(child_id)
            self._move((), entry_ids)

    def wrote(self, id: str, parents: Iterable[str]) -> None:
        self._move(parents, [id])
        self.newest = id

    def _move(self, built_on: Iterable[str], added: Iterable[str]) -> None:
        for id in built_on:
            self._tips.pop(id, None)
        self._tips.update(dict.fromkeys(added))
