"""The methods that start and follow tasks, for both sides."""

from collections.abc import AsyncIterable, Callable, Iterable
from functools import partial
from typing import Any

from typing_extensions import Unpack

from reach_mesh._caller import task_list
from reach_mesh._caller.caller import draft_for
from reach_mesh._caller.draft import Draft
from reach_mesh._caller.events import TaskEvent
from reach_mesh._caller.handle import AsyncTaskHandle, TaskHandle
from reach_mesh._caller.pending import Stored
from reach_mesh._caller.submit_many import submit_many, submit_many_async
from reach_mesh._caller.task_options import SubmitManyOptions, TaskOptions, TaskRequest
from reach_mesh._connection.current_task import CurrentTask, current_stand_ins, current_task, running_task
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.jobs import Home, loop_home, thread_home
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values.options import an_id


class _Starter(Facade):
    def _actor(self) -> CurrentTask | None:
        """The handler that asks, if any. It is asked on the SDK's loop, in the caller's context."""
        return current_task(self._core.connection.namespace)

    def _draft(self, capability: str, input: object, options: TaskOptions, home: Callable[[], Home]) -> Draft:
        draft = draft_for(running_task.get(), capability, input, options)
        draft.call_back_at(home)
        return draft


class Calls(_Starter):
    """What a mesh and a handler's task have in common."""

    def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        """Runs a task and gives its output, or `NO_AGENT` if no instance matches for 15 s. Ctrl-C cancels the task."""
        if stand_ins := current_stand_ins():
            return stand_ins.mesh.call(capability, input, **options)
        draft = self._draft(capability, input, options, thread_home)
        return self._core.run_blocking(lambda: self._core.caller.call_draft(draft, self._actor()))

    def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> TaskHandle:
        """Returns once the task is stored. The task waits for an agent for as long as it takes."""
        if stand_ins := current_stand_ins():
            return stand_ins.mesh.submit(capability, input, **options)
        draft, core = self._draft(capability, input, options, thread_home), self._core
        undo = partial(core.caller.give_up, draft)
        return TaskHandle(core, core.run_blocking(lambda: core.caller.submit_draft(draft, self._actor()), undo))


class AsyncCalls(_Starter):
    """What a mesh and a handler's task have in common."""

    async def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        """Runs a task and gives its output, or `NO_AGENT` if no instance matches for 15 s. Cancelling cancels it."""
        if stand_ins := current_stand_ins():
            return await stand_ins.async_mesh.call(capability, input, **options)
        draft = self._draft(capability, input, options, loop_home)
        return await self._core.run_async(lambda: self._core.caller.call_draft(draft, self._actor()))

    async def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> AsyncTaskHandle:
        """Returns once the task is stored. The task waits for an agent for as long as it takes."""
        if stand_ins := current_stand_ins():
            return await stand_ins.async_mesh.submit(capability, input, **options)
        draft, core = self._draft(capability, input, options, loop_home), self._core
        undo = partial(core.caller.give_up, draft)
        return AsyncTaskHandle(core, await core.run_async(lambda: core.caller.submit_draft(draft, self._actor()), undo))


class Tasks(Calls):
    tasks = blocking(task_list.tasks)

    def stream(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Stream[TaskEvent]:
        """A call that yields its events. The last is the final state, after which a task's error is raised.

        The task starts with the loop, and leaving the loop early cancels it.
        """
        draft, core = self._draft(capability, input, options, thread_home), self._core
        return Stream(core, lambda: core.caller.stream(draft, self._actor()))

    def submit_many(
        self, items: Iterable[TaskRequest], **options: Unpack[SubmitManyOptions]
    ) -> list[TaskHandle | ReachError]:
        """Gives a handle or an error for each item, in order. If `items` raises, earlier items stay submitted."""
        results = submit_many(self._core, items, options)
        return [one if isinstance(one, ReachError) else TaskHandle(self._core, one) for one in results]

    def task(self, id: str) -> TaskHandle:
        """The handle of any task."""
        an_id("the task's id", id)
        return TaskHandle(self._core, Stored(id))


class AsyncTasks(AsyncCalls):
    tasks = awaitable(task_list.tasks)

    def stream(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> AsyncStream[TaskEvent]:
        """A call that yields its events. The last is the final state, after which a task's error is raised.

        The task starts with the loop, and leaving the loop early cancels it.
        """
        draft, core = self._draft(capability, input, options, loop_home), self._core
        return AsyncStream(core, lambda: core.caller.stream(draft, self._actor()))

    async def submit_many(
        self, items: Iterable[TaskRequest] | AsyncIterable[TaskRequest], **options: Unpack[SubmitManyOptions]
    ) -> list[AsyncTaskHandle | ReachError]:
        """Gives a handle or an error for each item, in order. If `items` raises, earlier items stay submitted."""
        results = await submit_many_async(self._core, items, options)
        return [one if isinstance(one, ReachError) else AsyncTaskHandle(self._core, one) for one in results]

    def task(self, id: str) -> AsyncTaskHandle:
        """The handle of any task."""
        an_id("the task's id", id)
        return AsyncTaskHandle(self._core, Stored(id))
