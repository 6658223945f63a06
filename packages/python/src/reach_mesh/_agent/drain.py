import asyncio
from collections.abc import Callable

from reach_mesh._agent.attempts import AttachLink, Attempts
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.loop import later, spawn

_FAREWELL = 2.0
"""How long a router gets to read the last frames."""
_UNWINDING = 1.0
"""How long stopped handlers get for their `finally` blocks, since the process may end next."""


def agent_closed_error() -> ReachError:
    return ReachError("CANCELED", "the agent was closed; call serve() for a new one")


class Drain:
    """An instance's leaving, from when it asks for no more work until its stream has ended."""

    def __init__(self, attempts: Attempts, link: Callable[[], AttachLink]) -> None:
        self.confirmed = False
        """Whether the router on the current stream has said that no assignment follows."""
        self.overdue = False
        self._attempts = attempts
        self._link = link
        self._settled = asyncio.Event()
        self._hung_up = False
        """The router did not answer in time, by when handlers have had their chance to stop too."""
        self._last_call: asyncio.TimerHandle | None = None
        self._done = spawn(self._leave())
        attempts.parking.drain()

    async def within(self, timeout: float) -> None:
        """Returns when it is over. Of several deadlines, the nearest holds."""
        deadline = later(timeout, self._cut_short)
        self.check()
        await asyncio.shield(self._done)
        deadline.cancel()

    def check(self) -> None:
        """For whenever an attempt may have settled, or the stream broken."""
        live = self._link().live
        no_more_work = self.confirmed or not live
        if (no_more_work and not self._attempts.by_fence) or (self.overdue and not live):
            self._settled.set()

    def _cut_short(self) -> None:
        if self.overdue or self._done.done():
            return
        self.overdue = True
        self._attempts.release_all(ReachError("CANCELED", "the agent is closing, and its time to finish is up"))
        self._last_call = later(_FAREWELL, self._hang_up)
        self.check()

    def _hang_up(self) -> None:
        self._hung_up = True
        self._link().close()
        self._settled.set()

    async def _leave(self) -> None:
        await self._settled.wait()
        unwound = spawn(self._unwind())
        await self._link().end(_FAREWELL)
        self._attempts.remove_all(agent_closed_error())
        await unwound
        if self._last_call:
            self._last_call.cancel()

    async def _unwind(self) -> None:
        attempts = self._attempts

        async def all_stopped() -> None:
            while attempts.slots.lingering:
                attempts.slot_came_free.clear()
                await attempts.slot_came_free.wait()

        stopped = spawn(all_stopped())
        await asyncio.wait([stopped], timeout=0 if self._hung_up else _UNWINDING)
        stopped.cancel()
