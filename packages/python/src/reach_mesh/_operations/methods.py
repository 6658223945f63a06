"""An operator's methods, for both sides."""

import builtins

from typing_extensions import Unpack

from reach_mesh._caller.handle import AsyncTaskHandle, TaskHandle
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._operations.drain import drain
from reach_mesh._operations.find_letters import DeadLetterSelection, get_letter, list_letters
from reach_mesh._operations.pauses import pause, pauses, resume
from reach_mesh._operations.replays import ReplayOutcome, drop, drop_many, replay, replay_many, retry
from reach_mesh._operations.schedules import schedules


class DeadLetters(Facade):
    """Root tasks that ended `failed` or `timed_out`, and any task that ended with `OUTCOME_UNKNOWN`."""

    list = blocking(list_letters)
    get = blocking(get_letter)
    drop = blocking(drop)
    drop_many = blocking(drop_many)

    def replay(self, id: str, *, from_start: bool = False) -> TaskHandle:
        """As `mesh.retry`, but of two replays at once, only one runs the task."""
        return TaskHandle(self._core, self._core.run_blocking(lambda: replay(self._core, id, from_start)))

    def replay_many(
        self, *, dry_run: bool = False, from_start: bool = False, **selection: Unpack[DeadLetterSelection]
    ) -> builtins.list[ReplayOutcome[TaskHandle]]:
        """Replays those that are there when it starts, oldest task first. Dependents wait for the new tasks."""
        core = self._core
        return core.run_blocking(lambda: replay_many(core, selection, dry_run, from_start, TaskHandle))


class AsyncDeadLetters(Facade):
    """Root tasks that ended `failed` or `timed_out`, and any task that ended with `OUTCOME_UNKNOWN`."""

    list = awaitable(list_letters)
    get = awaitable(get_letter)
    drop = awaitable(drop)
    drop_many = awaitable(drop_many)

    async def replay(self, id: str, *, from_start: bool = False) -> AsyncTaskHandle:
        """As `mesh.retry`, but of two replays at once, only one runs the task."""
        return AsyncTaskHandle(self._core, await self._core.run_async(lambda: replay(self._core, id, from_start)))

    async def replay_many(
        self, *, dry_run: bool = False, from_start: bool = False, **selection: Unpack[DeadLetterSelection]
    ) -> builtins.list[ReplayOutcome[AsyncTaskHandle]]:
        """Replays those that are there when it starts, oldest task first. Dependents wait for the new tasks."""
        core = self._core
        return await core.run_async(lambda: replay_many(core, selection, dry_run, from_start, AsyncTaskHandle))


class Operating(Facade):
    pause = blocking(pause)
    resume = blocking(resume)
    pauses = blocking(pauses)
    drain = blocking(drain)
    schedules = blocking(schedules)

    @property
    def dead_letters(self) -> DeadLetters:
        return DeadLetters(self._core)

    def retry(self, id: str, *, from_start: bool = False) -> TaskHandle:
        """Runs a final task again as a new root task, with the same `request_id`, and removes its dead letter.

        What succeeded within a task that failed is reused, unless `from_start`.
        """
        return TaskHandle(self._core, self._core.run_blocking(lambda: retry(self._core, id, from_start)))


class AsyncOperating(Facade):
    pause = awaitable(pause)
    resume = awaitable(resume)
    pauses = awaitable(pauses)
    drain = awaitable(drain)
    schedules = awaitable(schedules)

    @property
    def dead_letters(self) -> AsyncDeadLetters:
        return AsyncDeadLetters(self._core)

    async def retry(self, id: str, *, from_start: bool = False) -> AsyncTaskHandle:
        """Runs a final task again as a new root task, with the same `request_id`, and removes its dead letter.

        What succeeded within a task that failed is reused, unless `from_start`.
        """
        return AsyncTaskHandle(self._core, await self._core.run_async(lambda: retry(self._core, id, from_start)))
