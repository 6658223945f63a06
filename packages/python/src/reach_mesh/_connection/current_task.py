"""On whose behalf a call is made. Both variables reach the SDK's loop with each call, in a copy of its context."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from reach_mesh._connection.lineage import Lineage
from reach_mesh._connection.stand_ins import StandIns, method_called
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.usage import Usage
from reach_mesh._wire.task_pb2 import Outcome

Release = Callable[[], None]
"""Ends what gave it, and must be called once."""

INSIDE_STEP = ""
"""In place of a task's id for `suspend`: a step's function is waiting, and parking would lose its work so far."""
PARKED_CODE = "PARKED"
"""The `code` of the `ending` of an attempt that was parked."""


class CurrentTask(Protocol):
    """The attempt whose handler is running, as the calls that it makes need it.

    It is for the SDK's loop, but for `namespace`, `stand_ins` and `blame_child`.
    """

    @property
    def namespace(self) -> str: ...

    @property
    def stand_ins(self) -> StandIns | None:
        """Set if the handler is under `run_handler`."""

    @property
    def task_id(self) -> str: ...

    @property
    def request_id(self) -> str:
        """Its `task_id`, unless the task runs another again."""

    @property
    def fence(self) -> str: ...

    @property
    def may_have_run(self) -> bool:
        """Whether an earlier attempt, or an earlier run, may have recorded steps."""

    @property
    def context_id(self) -> str:
        """What a child carries: the newest entry that this run wrote, or else the task's. Empty with neither."""

    @property
    def lineage(self) -> Lineage: ...

    @property
    def usage(self) -> Usage | None:
        """All that this attempt has reported."""

    @property
    def ending(self) -> ReachError | None:
        """Set once the attempt is over, however it ended."""

    def on_abort(self, reaction: Callable[[ReachError], None]) -> Release:
        """`reaction` is called if the attempt is stopped before its handler ends."""

    def blame_child(self, error: ReachError) -> None:
        """Marks an error as a child's, so that the task is not retried if its handler lets it through."""

    def heard_of(self, outcome: Outcome) -> None:
        """Notes a task that it waited for. If that is its child, its next entry builds on what that wrote last."""

    def occurrence(self, fingerprint: str) -> int | str:
        """How often this run has asked for `fingerprint`, counting this time. Each step counts apart."""

    def suspend(self, interrupt: Callable[[ReachError], None], task_id: str | None) -> Release:
        """Reports the handler as suspended, waiting for `task_id` if that is known to be stored.

        `interrupt` is called if the attempt is aborted meanwhile; if it already is, this raises the reason.
        """

    def count_call(self) -> None:
        """Notes a submit, which the handler would repeat if it were parked. Waits and steps count themselves."""

    def begin_errand(self) -> Release:
        """Keeps the handler from being parked while one of its branches awaits the mesh's answer."""

    def begin_step(self) -> Release:
        """Keeps the handler from counting as suspended, and so from being parked."""

    def finished_step(self) -> None:
        """Restarts the idle timeout."""


@dataclass(frozen=True, slots=True)
class CurrentNotice:
    """The notice whose handler is running. The tasks and notices that it starts name it, and so join its chain."""

    namespace: str
    id: str
    in_chain: bool
    """If not, it has nothing to hand down to a task, and naming it would only cost the router a read."""


running_task: ContextVar[CurrentTask | None] = ContextVar("reach_mesh.task", default=None)
running_notice: ContextVar[CurrentNotice | None] = ContextVar("reach_mesh.notice", default=None)


def current_task(namespace: str) -> CurrentTask | None:
    """The task whose handler led here, unless it belongs to another namespace. One under test belongs to all."""
    task = running_task.get()
    return task if task is not None and (task.namespace == namespace or task.stand_ins) else None


def current_stand_ins() -> StandIns | None:
    task = running_task.get()
    return None if task is None else task.stand_ins


def refuse_under_test(method: str = "") -> None:
    if stand_ins := current_stand_ins():
        stand_ins.refuse(method or method_called())


def current_notice(namespace: str) -> CurrentNotice | None:
    notice = running_notice.get()
    return notice if notice is not None and notice.namespace == namespace else None
