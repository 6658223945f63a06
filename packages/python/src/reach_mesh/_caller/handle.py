import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, cast

from reach_mesh._caller.events import TaskEvent, follow_task
from reach_mesh._caller.feedback import FeedbackReceipt, give_feedback
from reach_mesh._caller.pending import Stored
from reach_mesh._caller.task_info import FinalState, TaskInfo, task_states, to_task_info
from reach_mesh._connection.current_task import PARKED_CODE, CurrentTask, current_task
from reach_mesh._core import Core
from reach_mesh._payloads.receive import INPUT, OUTPUT, receive
from reach_mesh._protocol.limits import MAX_ERROR_BYTES, MAX_SAFE_INTEGER
from reach_mesh._protocol.names import cut_text
from reach_mesh._runtime.loop import all_of
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values.options import check_options, duration, flag, integer, text
from reach_mesh._values.time import Duration, seconds_of
from reach_mesh._wire.router_pb2 import CancelTaskRequest, GetTaskRequest, RouterService


class _Handle:
    """The logic of both handles, for the SDK's loop."""

    __slots__ = ("_core", "_stored")

    def __init__(self, core: Core, stored: Stored) -> None:
        self._core = core
        self._stored = stored

    @property
    def id(self) -> str:
        return self._stored.id

    @property
    def duplicate(self) -> bool:
        """True if the submit stored nothing, because its key was this earlier task's."""
        return self._stored.duplicate

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r}, duplicate={self.duplicate})"

    def _waiter(self) -> CurrentTask | None:
        return None if self._stored.detached else current_task(self._core.connection.namespace)

    async def _result(self, timeout: Duration | None) -> Any:
        if timeout is None:
            return await self._core.caller.result(self._stored, self._waiter())
        duration()('option "timeout" of result', timeout)
        waiter, seconds = self._waiter(), seconds_of(timeout)
        # Parked, the handler would be woken by the task alone, and not by this timeout.
        end_errand = waiter.begin_errand() if waiter else None
        try:
            return await asyncio.wait_for(self._core.caller.result(self._stored, waiter), seconds)
        except asyncio.TimeoutError:
            raise TimeoutError(f"task {self.id} gave no result within {seconds:g} s; it is not canceled") from None
        finally:
            if end_errand:
                end_errand()

    async def _get(self, payloads: bool) -> TaskInfo:
        flag('option "payloads" of get', payloads)
        connection = self._core.connection
        task = (await connection.unary(RouterService.get_task, GetTaskRequest(id=self.id))).task
        if not payloads:
            return to_task_info(task)
        both = await all_of(receive(connection, INPUT, task.input), receive(connection, OUTPUT, task.output))
        return to_task_info(task, *both)

    async def _cancel(self, reason: str) -> FinalState:
        text("the reason", reason)
        waiter = self._waiter()
        # A parked handler's `finally` must leave alone what its next run will wait for.
        if waiter and (ending := waiter.ending) and ending.code == PARKED_CODE:
            raise ending
        request = CancelTaskRequest(id=self.id, reason=cut_text(reason, MAX_ERROR_BYTES))
        response = await self._core.connection.unary(RouterService.cancel_task, request)
        return cast(FinalState, task_states.name_of(response.state))

    async def _watch(self, after: int | None) -> AsyncGenerator[TaskEvent, None]:
        check_options("watch", {"after": after}, {"after": integer(0, MAX_SAFE_INTEGER)})
        async with aclosing(follow_task(self._core.connection, self.id, after or 0, False, self._waiter())) as events:
            async for event in events:
                yield event


class TaskHandle(_Handle):
    """A stored task. Any program can make one from the id, with `mesh.task(id)`."""

    __slots__ = ()

    def result(self, timeout: Duration | None = None) -> Any:
        """Waits, through any outage, for the output, or raises the task's error.

        Ctrl-C only stops the waiting, as does `timeout`, with a `TimeoutError`.
        """
        return self._core.run_blocking(lambda: self._result(timeout))

    def get(self, *, payloads: bool = True) -> TaskInfo:
        """The task as it is now. Without `payloads`, `input` and `output` are `None`, and are not transferred."""
        return self._core.run_blocking(lambda: self._get(payloads))

    def cancel(self, reason: str = "") -> FinalState:
        """Cancels the task and its descendants. It gives "canceled", or the state in which the task had ended first."""
        return self._core.run_blocking(lambda: self._cancel(reason))

    def feedback(self, score: float) -> FeedbackReceipt | None:
        """Scores a task that has ended, once, from 0 to 1. It gives `None` if the outcome was no agent's doing."""
        return self._core.run_blocking(lambda: give_feedback(self._core.connection, self.id, score))

    def watch(self, *, after: int | None = None) -> Stream[TaskEvent]:
        """The task's events, from the first or those `after` a `seq`, up to its final state, whichever that is."""
        return Stream(self._core, lambda: self._watch(after))


class AsyncTaskHandle(_Handle):
    """A stored task. Any program can make one from the id, with `mesh.task(id)`."""

    __slots__ = ()

    async def result(self, timeout: Duration | None = None) -> Any:
        """Waits, through any outage, for the output, or raises the task's error.

        Cancelling it only stops the waiting, as does `timeout`, with a `TimeoutError`.
        """
        return await self._core.run_async(lambda: self._result(timeout))

    async def get(self, *, payloads: bool = True) -> TaskInfo:
        """The task as it is now. Without `payloads`, `input` and `output` are `None`, and are not transferred."""
        return await self._core.run_async(lambda: self._get(payloads))

    async def cancel(self, reason: str = "") -> FinalState:
        """Cancels the task and its descendants. It gives "canceled", or the state in which the task had ended first."""
        return await self._core.run_async(lambda: self._cancel(reason))

    async def feedback(self, score: float) -> FeedbackReceipt | None:
        """Scores a task that has ended, once, from 0 to 1. It gives `None` if the outcome was no agent's doing."""
        return await self._core.run_async(lambda: give_feedback(self._core.connection, self.id, score))

    def watch(self, *, after: int | None = None) -> AsyncStream[TaskEvent]:
        """The task's events, from the first or those `after` a `seq`, up to its final state, whichever that is."""
        return AsyncStream(self._core, lambda: self._watch(after))
