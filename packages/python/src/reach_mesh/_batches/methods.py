"""Named batches, for both sides."""

from collections.abc import Collection

from reach_mesh._batches.calls import BatchCalls, batches
from reach_mesh._batches.reports import BatchResult, BatchRetryOutcome, BatchStatus
from reach_mesh._caller.task_info import FinalState
from reach_mesh._core import Core
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values import options as rules
from reach_mesh._values.budget import Budget
from reach_mesh._values.time import Duration


class _Batch:
    def __init__(self, core: Core, name: str) -> None:
        rules.name("the batch's name", name)
        self._core = core
        self._calls = BatchCalls(core.connection, name)

    @property
    def name(self) -> str:
        return self._calls.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Batch(_Batch):
    """The tasks that were submitted under one name. All but `forget` raise `NOT_FOUND` if there are none."""

    def status(self) -> BatchStatus:
        return self._core.run_blocking(self._calls.status)

    def wait(self, timeout: Duration | None = None) -> BatchStatus:
        """Waits, through any outage, until no item is unfinished. `timeout` only stops that, with a `TimeoutError`."""
        return self._core.run_blocking(lambda: self._calls.wait(timeout))

    def results(self, *, state: FinalState | Collection[FinalState] | None = None) -> Stream[BatchResult]:
        """Yields each item as it is now, in the order of their submits. It does not wait for unfinished ones."""
        return Stream(self._core, lambda: self._calls.results(state))

    def cancel(self, reason: str = "") -> int:
        """Cancels the unfinished items, and gives their number."""
        return self._core.run_blocking(lambda: self._calls.cancel(reason))

    def retry_failed(self, *, canceled: bool = False, keys: Collection[str] | None = None) -> BatchRetryOutcome:
        """Runs the items that failed or timed out again, as new tasks in their places. It pauses on a full queue."""
        return self._core.run_blocking(lambda: self._calls.retry_failed(canceled, keys))

    def set_budget(self, budget: Budget) -> BatchStatus:
        """Raises or lowers the limits that are given. The others stay, and so does what is spent."""
        return self._core.run_blocking(lambda: self._calls.set_budget(budget))

    def forget(self) -> bool:
        """Frees the name and the keys, once every item has ended. `False` if there was no such batch."""
        return self._core.run_blocking(self._calls.forget)


class AsyncBatch(_Batch):
    """The tasks that were submitted under one name. All but `forget` raise `NOT_FOUND` if there are none."""

    async def status(self) -> BatchStatus:
        return await self._core.run_async(self._calls.status)

    async def wait(self, timeout: Duration | None = None) -> BatchStatus:
        """Waits, through any outage, until no item is unfinished. `timeout` only stops that, with a `TimeoutError`."""
        return await self._core.run_async(lambda: self._calls.wait(timeout))

    def results(self, *, state: FinalState | Collection[FinalState] | None = None) -> AsyncStream[BatchResult]:
        """Yields each item as it is now, in the order of their submits. It does not wait for unfinished ones."""
        return AsyncStream(self._core, lambda: self._calls.results(state))

    async def cancel(self, reason: str = "") -> int:
        """Cancels the unfinished items, and gives their number."""
        return await self._core.run_async(lambda: self._calls.cancel(reason))

    async def retry_failed(self, *, canceled: bool = False, keys: Collection[str] | None = None) -> BatchRetryOutcome:
        """Runs the items that failed or timed out again, as new tasks in their places. It pauses on a full queue."""
        return await self._core.run_async(lambda: self._calls.retry_failed(canceled, keys))

    async def set_budget(self, budget: Budget) -> BatchStatus:
        """Raises or lowers the limits that are given. The others stay, and so does what is spent."""
        return await self._core.run_async(lambda: self._calls.set_budget(budget))

    async def forget(self) -> bool:
        """Frees the name and the keys, once every item has ended. `False` if there was no such batch."""
        return await self._core.run_async(self._calls.forget)


class Batching(Facade):
    batches = blocking(batches)

    def batch(self, name: str) -> Batch:
        """The batch that `submit_many` filled under this name, in any program."""
        return Batch(self._core, name)


class AsyncBatching(Facade):
    batches = awaitable(batches)

    def batch(self, name: str) -> AsyncBatch:
        """The batch that `submit_many` filled under this name, in any program."""
        return AsyncBatch(self._core, name)
