import hashlib

from reach_mesh._caller.pending import is_refusal
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._context.entry_draft import EntryDraft
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote


class WriteKey:
    """What one write of a handler is known by within its task, alike in every SDK.

    That is the key that it was given, or else what it says and how often this run has said that. The parents that the
    mesh chose do not count, since a run that goes in another order would be given others.
    """

    def __init__(self, draft: EntryDraft, task: CurrentTask) -> None:
        self._task = task
        self._given = draft.message.key
        self._described = draft.described
        self._taken: tuple[str, str] | None = None

    def take(self, content: str) -> str:
        """`content` is its JSON, or the digest that an upload gave."""
        lineage = self._task.lineage
        fingerprint = hashlib.sha256((self._described + content).encode()).hexdigest()
        if key := self._given:
            if key in lineage.fingerprints:
                if lineage.fingerprints[key] == fingerprint:
                    return key
                message = f"this handler has already written another entry under the key {quote(key)}"
                raise ReachError("IDEMPOTENCY_CONFLICT", f"{message}; give each its own")
            lineage.fingerprints[key] = fingerprint
        elif failed := lineage.failed_keys.get(fingerprint):
            key = failed.pop()
        else:
            key = f"{fingerprint}#{self._task.occurrence(fingerprint)}"
        self._taken = key, fingerprint
        return key

    def give_back(self, error: BaseException) -> None:
        """For a write that failed or was cancelled, so that the handler's next try at it counts as the same write."""
        if self._taken is None:
            return
        (key, fingerprint), lineage = self._taken, self._task.lineage
        if not self._given:
            lineage.failed_keys.setdefault(fingerprint, []).append(key)
        # After an outage the entry may be stored all the same.
        elif isinstance(error, ReachError) and is_refusal(error):
            del lineage.fingerprints[key]
