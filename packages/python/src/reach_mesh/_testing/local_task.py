import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from reach_mesh._agent.failure import failure_of
from reach_mesh._caller.task_info import FinalState
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._payloads.receive import OUTPUT, show_payload
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._runtime.loop import spawn
from reach_mesh._values.json import JsonText

Work = Callable[[], Awaitable[JsonText]]


class Request(NamedTuple):
    """What tells a repeat of a call from another call under the same key."""

    id: str
    capability: str
    digest: str


class LocalTask:
    """A child that lives in memory, on the SDK's loop, and ends once."""

    def __init__(self, request: Request, work: Work) -> None:
        self.request = request
        self._state: FinalState | None = None
        self._outcome: asyncio.Future[JsonText | ReachError] = asyncio.get_running_loop().create_future()
        self._running = spawn(self._run(work))

    def cancel(self, reason: str) -> FinalState:
        if self._state:
            return self._state
        self._end("canceled", ReachError("CANCELED", reason))
        self._running.cancel(reason)
        return "canceled"

    async def result_for(self, waiter: CurrentTask) -> Any:
        """Waits as a handler does: until the task ends, or the handler is stopped."""
        stopped: asyncio.Future[ReachError] = asyncio.get_running_loop().create_future()
        resume = waiter.suspend(stopped.set_result, self.request.id)
        try:
            either: list[asyncio.Future[Any]] = [self._outcome, stopped]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            resume()
        if stopped.done():
            raise stopped.result()
        outcome = self._outcome.result()
        if isinstance(outcome, JsonText):
            return show_payload(OUTPUT, outcome)
        error = from_failure(failure_of(outcome), self.request.id)
        waiter.blame_child(error)
        raise error

    async def _run(self, work: Work) -> None:
        try:
            self._end("succeeded", await work())
        except ReachError as error:
            self._end("timed_out" if error.reason == "TIMED_OUT" else "failed", error)

    def _end(self, state: FinalState, outcome: JsonText | ReachError) -> None:
        if not self._state:
            self._state = state
            self._outcome.set_result(outcome)
