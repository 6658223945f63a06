"""What a handler under test finds as `task.mesh`, and as its children's handles."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NoReturn, cast

from typing_extensions import Unpack

from reach_mesh._caller.caller import draft_for
from reach_mesh._caller.handle import AsyncTaskHandle, TaskHandle, _Handle
from reach_mesh._caller.pending import Stored
from reach_mesh._caller.task_info import FinalState
from reach_mesh._caller.task_options import TaskOptions
from reach_mesh._connection.current_task import CurrentTask, running_task
from reach_mesh._connection.settings import Settings
from reach_mesh._core import Core
from reach_mesh._mesh import AsyncMesh, Mesh
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._testing.local_children import LocalChildren
from reach_mesh._testing.local_task import LocalTask
from reach_mesh._values.time import Duration, seconds_of


class _NoCore:
    """It runs the methods that are written here. Every other reaches for a connection, and so fails."""

    run_blocking = staticmethod(lambda work, undo=None: run_blocking(work))
    run_async = staticmethod(lambda work, undo=None: run_async(work))

    def __getattr__(self, name: str) -> NoReturn:
        raise invalid("this needs a mesh, and run_handler has only calls and submits; test the handler with start_mesh")


class _UnconnectedCore(Core):
    """Of `task.mesh`. Within its handler it refuses as any core does."""

    def __init__(self) -> None:
        super().__init__(Settings((), "run_handler", "tester", None, None, None))

    async def open(self) -> NoReturn:
        raise _outside_handler()


def _outside_handler() -> ReachError:
    return invalid("task.mesh was used outside its handler, which needs a mesh; use task.call, or start_mesh")


_no_core = cast(Core, _NoCore())


class _LocalHandle(_Handle):
    def __init__(self, child: LocalTask, duplicate: bool, submitter: CurrentTask) -> None:
        super().__init__(_no_core, Stored(child.request.id, duplicate))
        self._child = child
        self._submitter = submitter

    async def _result(self, timeout: Duration | None) -> Any:
        seconds = None if timeout is None else seconds_of(timeout)
        try:
            return await asyncio.wait_for(self._child.result_for(running_task.get() or self._submitter), seconds)
        except asyncio.TimeoutError:
            raise TimeoutError(f"task {self.id} gave no result within {seconds:g} s; it is not canceled") from None

    async def _cancel(self, reason: str) -> FinalState:
        return self._child.cancel(reason or "it was canceled")


class _BlockingHandle(_LocalHandle, TaskHandle):
    pass


class _AsyncHandle(_LocalHandle, AsyncTaskHandle):
    pass


class _Local:
    def __init__(self, children: LocalChildren) -> None:
        self._core: Core = _UnconnectedCore()
        self._children = children

    def __repr__(self) -> str:
        return "<the stand-ins of run_handler>"

    def _calling(self, capability: str, input: object, options: TaskOptions) -> Callable[[], Awaitable[Any]]:
        task = _actor()
        return partial(self._children.call, draft_for(task, capability, input, options), options, task)

    def _submitting(
        self, capability: str, input: object, options: TaskOptions
    ) -> Callable[[], Awaitable[tuple[LocalTask, bool]]]:
        task = _actor()
        return partial(self._children.submit, draft_for(task, capability, input, options), options, task)


def _actor() -> CurrentTask:
    task = running_task.get()
    if task is None:
        raise _outside_handler()
    return task


class LocalMesh(_Local, Mesh):
    def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        return run_blocking(self._calling(capability, input, options))

    def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> TaskHandle:
        return _BlockingHandle(*run_blocking(self._submitting(capability, input, options)), _actor())


class AsyncLocalMesh(_Local, AsyncMesh):
    async def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        return await run_async(self._calling(capability, input, options))

    async def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> AsyncTaskHandle:
        return _AsyncHandle(*await run_async(self._submitting(capability, input, options)), _actor())
