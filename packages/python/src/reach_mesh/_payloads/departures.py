import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import copy_context
from typing import TypeVar

from reach_mesh._runtime.loop import spawn

Ready = TypeVar("Ready")
Result = TypeVar("Result")


class Departures:
    """Keeps things in the order in which they were asked for, on each of their lines, though some must upload first."""

    def __init__(self) -> None:
        self._last: dict[str, asyncio.Task[None]] = {}

    @property
    def idle(self) -> bool:
        """While it is, nothing has anything to wait for."""
        return not self._last

    def is_busy(self, line: str) -> bool:
        return line in self._last

    def in_turn(
        self, lines: Sequence[str], prepare: Callable[[], Awaitable[Ready]], leave: Callable[[Ready], Result]
    ) -> asyncio.Task[Result]:
        """Prepares at once, and calls `leave` when all before it on these lines have left, failed or been cancelled."""
        before = {self._last[line] for line in lines if line in self._last}

        async def go() -> Result:
            ready = await prepare()
            if before:
                await asyncio.wait(before)
            return leave(ready)

        async def clear() -> None:
            await asyncio.wait({left, *before})
            before.clear()
            for line in lines:
                if self._last.get(line) is over:
                    del self._last[line]

        left = spawn(go(), copy_context())
        over = spawn(clear())
        self._last.update(dict.fromkeys(lines, over))
        return left

    async def flushed(self) -> None:
        """Returns when all that were given so far have left or failed."""
        if self._last:
            await asyncio.wait(set(self._last.values()))
