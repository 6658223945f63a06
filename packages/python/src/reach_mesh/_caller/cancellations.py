import asyncio
from collections.abc import Awaitable

from reach_mesh._caller.submissions import RESEND
from reach_mesh._connection.connection import Connection
from reach_mesh._protocol.errors import ReachError, log
from reach_mesh._runtime.loop import spawn
from reach_mesh._wire.router_pb2 import CancelTaskRequest, RouterService

_MAX_CALLS = 64
"""A cancelled `gather` may give up thousands of calls at once."""


class Cancellations:
    """Cancels the tasks whose callers gave up. Nobody awaits these, so they are kept for `close` to finish."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._running: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_MAX_CALLS)

    def start(self, id: str, stored: Awaitable[bool] | None = None) -> None:
        """For a task that is still on its way, `stored` tells whether it arrived."""
        running = spawn(self._cancel(id, stored))
        self._running.add(running)
        running.add_done_callback(self._running.discard)

    async def finished(self, timeout: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=timeout)

    async def _cancel(self, id: str, stored: Awaitable[bool] | None) -> None:
        request = CancelTaskRequest(id=id, reason="its caller gave up")
        try:
            async with self._turns:
                await self._connection.unary(RouterService.cancel_task, request, patience=RESEND)
        except ReachError as error:
            if error.reason != "NOT_FOUND":
                log.warning('task %s may still run (%s); use "reach cancel %s"', id, error, id)
            elif stored is not None and await stored:
                await self._cancel(id, None)
