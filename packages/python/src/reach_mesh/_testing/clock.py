import asyncio
import heapq
import itertools
import time

from reach_mesh._agent.host import Host
from reach_mesh._agent.slots import Slots
from reach_mesh._runtime.loop import post, spawn

_HEAD_START = 1.0
"""A stand-in that has not answered after this many real seconds is taken to be waiting, and loses its race."""
_TURNS = 10
"""Of a loop: more than a result takes to come through `gather` or `wait`, and lead to the next call."""


class Clock:
    """Time that passes without being waited for. It is for the SDK's loop.

    Waits end one at a time, the earliest first, once the handlers have done what they can without them.
    """

    def __init__(self, host: Host) -> None:
        self.stand_ins = Slots()
        self._host = host
        self._now = 0.0
        self._patient_until = 0.0
        self._waits: list[tuple[float, int, asyncio.Future[None]]] = []
        self._order = itertools.count()
        self._ticking = False

    def stand_in_started(self) -> None:
        self._patient_until = time.monotonic() + _HEAD_START

    async def wait(self, ms: float) -> None:
        end: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waits, (self._now + ms, next(self._order), end))
        if not self._ticking:
            self._ticking = True
            spawn(self._tick())
        await end

    async def _tick(self) -> None:
        while any(not end.done() for *_, end in self._waits):
            was_busy = self._is_busy()
            await self._let_handlers_act()
            if was_busy or self._is_busy():
                await asyncio.sleep(0.001)
                continue
            until, _, end = heapq.heappop(self._waits)
            if not end.done():
                self._now = until
                end.set_result(None)
        self._ticking = False

    def _is_busy(self) -> bool:
        return self.stand_ins.active > 0 and time.monotonic() < self._patient_until

    async def _let_handlers_act(self) -> None:
        acted = asyncio.Event()

        async def act() -> None:
            try:
                await _pass_turns()
            finally:
                post(acted.set)

        await _pass_turns()
        self._host.on_loop(lambda: spawn(act()))
        await acted.wait()
        await _pass_turns()


async def _pass_turns() -> None:
    for _ in range(_TURNS):
        await asyncio.sleep(0)
