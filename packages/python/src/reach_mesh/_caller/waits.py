import copy
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from reach_mesh._protocol.errors import ReachError
from reach_mesh._wire.router_pb2 import ExchangeRequest
from reach_mesh._wire.task_pb2 import Outcome


class Waiter(Protocol):
    @property
    def needs_agent(self) -> bool:
        """Whether the task should fail with `NO_AGENT` rather than wait for one."""

    def ended(self, outcome: Outcome) -> None: ...

    def failed(self, error: ReachError) -> None: ...


@dataclass(slots=True)
class _Wait:
    waiters: dict[Waiter, None]
    held: bool | None = None
    """The `needs_agent` of the wait that the router holds, or `None` if it holds none."""


class Waits:
    """Who waits for which task, and what the router has yet to be told of that. It holds one wait for each id."""

    def __init__(self) -> None:
        self._by_task: dict[str, _Wait] = {}
        self._changed: dict[str, None] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def add(self, task_id: str, waiter: Waiter, held: bool) -> None:
        """`held` says that the router already waits with `needs_agent`, as it does for a call that it has stored."""
        wait = self._by_task.get(task_id)
        if wait is None:
            wait = self._by_task[task_id] = _Wait({})
        wait.waiters[waiter] = None
        if held:
            wait.held = True
        else:
            self._changed[task_id] = None

    def remove(self, task_id: str, waiter: Waiter) -> None:
        if wait := self._by_task.get(task_id):
            wait.waiters.pop(waiter, None)
            self._review(task_id, wait)

    def settle(self, outcome: Outcome) -> None:
        task_id = outcome.task_id
        if wait := self._by_task.pop(task_id, None):
            self._changed.pop(task_id, None)
            for waiter in wait.waiters:
                waiter.ended(outcome)

    def reset(self) -> None:
        """The stream broke, and its router's waits went with it."""
        for task_id, wait in list(self._by_task.items()):
            wait.held = None
            self._review(task_id, wait)

    def take_changes(self, max_tasks: int, frame: ExchangeRequest) -> None:
        """Adds what is to be said of at most `max_tasks` tasks to the frame. It counts as sent."""
        for task_id in list(islice(self._changed, max_tasks)):
            del self._changed[task_id]
            wait = self._by_task[task_id]
            wanted = any(waiter.needs_agent for waiter in wait.waiters) if wait.waiters else None
            if wanted == wait.held:
                continue
            # The router merges waits, so one can only be weakened by dropping it first.
            if wait.held is not None and not wanted:
                frame.unwaits.append(task_id)
            if wanted is None:
                del self._by_task[task_id]
            else:
                frame.waits.add(task_id=task_id, needs_agent=wanted)
            wait.held = wanted

    def fail_all(self, error: ReachError) -> None:
        waiters = [waiter for wait in self._by_task.values() for waiter in wait.waiters]
        self._by_task.clear()
        self._changed.clear()
        for waiter in waiters:
            waiter.failed(copy.copy(error))

    def _review(self, task_id: str, wait: _Wait) -> None:
        if wait.waiters or wait.held is not None:
            self._changed[task_id] = None
        else:
            del self._by_task[task_id]
            self._changed.pop(task_id, None)
