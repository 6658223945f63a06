import hashlib
from collections.abc import Callable

from reach_mesh._connection.current_task import INSIDE_STEP, CurrentTask, Release, running_task
from reach_mesh._connection.lineage import Lineage
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.usage import Usage
from reach_mesh._wire.task_pb2 import Outcome


class StepScope:
    """The `CurrentTask` as a step's function sees it.

    A replay skips that function, so nothing that it does may show in the handler's counts or lineage, except through
    what is recorded with its result.
    """

    def __init__(self, outer: CurrentTask, key: str) -> None:
        self.key = key
        self.outer = outer
        """The handler's attempt, or the step that this one is part of."""
        self.namespace = outer.namespace
        self.stand_ins = outer.stand_ins
        self.task_id = outer.task_id
        self.request_id = outer.request_id
        self.fence = outer.fence
        self.may_have_run = outer.may_have_run
        self.lineage: Lineage = outer.lineage.fork()
        self._waits = 0
        self._release: Release | None = outer.begin_step()

    @property
    def context_id(self) -> str:
        return self.lineage.newest

    @property
    def usage(self) -> Usage | None:
        return self.outer.usage

    @property
    def ending(self) -> ReachError | None:
        return self.outer.ending

    def on_abort(self, reaction: Callable[[ReachError], None]) -> Release:
        return self.outer.on_abort(reaction)

    def blame_child(self, error: ReachError) -> None:
        self.outer.blame_child(error)

    def heard_of(self, outcome: Outcome) -> None:
        if outcome.parent_id == self.task_id:
            self.lineage.child_wrote(outcome.task_id, outcome.entry_ids)

    def occurrence(self, fingerprint: str) -> str:
        mark = hashlib.sha256(self.key.encode()).hexdigest()[:32]
        return f"{attempt_of(self).occurrence(f'{fingerprint}@{mark}')}@{mark}"

    def suspend(self, interrupt: Callable[[ReachError], None], task_id: str | None) -> Release:
        """A function that waits gives up the slot, or A → B → A would hang. But parking would lose its work so far."""
        resume_outer = self.outer.suspend(interrupt, task_id)
        self._waits += 1
        if self._waits == 1:
            self._hold(lambda: self.outer.suspend(lambda _: None, INSIDE_STEP))

        def resume() -> None:
            self._waits -= 1
            if not self._waits:
                self._hold(self.outer.begin_step)
            resume_outer()

        return resume

    def count_call(self) -> None:
        self.outer.count_call()

    def begin_errand(self) -> Release:
        return self.outer.begin_errand()

    def begin_step(self) -> Release:
        return self.outer.begin_step()

    def finished_step(self) -> None:
        self.outer.finished_step()

    def close(self) -> None:
        """The step is recorded, or has failed."""
        release, self._release = self._release, None
        if release:
            release()

    def _hold(self, take: Callable[[], Release]) -> None:
        if release := self._release:
            self._release = take()
            release()


def attempt_of(task: CurrentTask) -> CurrentTask:
    return attempt_of(task.outer) if isinstance(task, StepScope) else task


def actor_for(attempt: CurrentTask) -> CurrentTask:
    """Who acts when a handler uses its `task`: the step whose function led here, if there is one."""
    current = running_task.get()
    return current if current is not None and attempt_of(current) is attempt else attempt
