"""Where users' functions run, which is never on the SDK's loop."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextvars import Context
from functools import cache, partial
from typing import Any, TypeVar

from reach_mesh._agent.workers import Workers
from reach_mesh._protocol.errors import log
from reach_mesh._runtime.jobs import Home, loop_home
from reach_mesh._runtime.loop import spawn

T = TypeVar("T")

_workers = Workers("reach-mesh-handler")


def is_async(function: Any) -> bool:
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


class Host:
    """Threads for plain functions, and one event loop for async ones."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None, home: Home | None = None) -> None:
        self._loop = loop
        self._home = home

    @classmethod
    def here(cls) -> "Host":
        """With the running loop. Any other host shares a loop that has a thread to itself."""
        return cls(asyncio.get_running_loop(), loop_home())

    @property
    def is_gone(self) -> bool:
        return self._loop is not None and self._loop.is_closed()

    def on_thread(self, job: Callable[[], None]) -> None:
        """The job starts in an empty context, and must not raise."""
        _workers.run(partial(Context().run, job))

    def on_loop(self, letter: Callable[[], object]) -> None:
        (self._home or _shared_home())(letter)

    def tell(self, callback: Callable[[T], object], value: T) -> None:
        """Calls a function of either kind, later, and logs what it raises."""

        async def finish(pending: Awaitable[object]) -> None:
            try:
                await pending
            except Exception:
                log.exception("the callback %r failed", callback)

        def begin() -> None:
            try:
                pending = callback(value)
            except BaseException:
                log.exception("the callback %r failed", callback)
            else:
                if inspect.isawaitable(pending):
                    self.on_loop(lambda: spawn(finish(pending)))

        self.on_thread(begin)


_starting = threading.Lock()


def _shared_home() -> Home:
    with _starting:
        return _start_shared_loop()


@cache
def _start_shared_loop() -> Home:
    """There is one for the process, so that handlers can share clients that are bound to a loop."""

    async def find_home() -> Home:
        return loop_home()

    loop = asyncio.new_event_loop()
    threading.Thread(target=_keep_running, args=(loop,), name="reach-mesh-handlers", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(find_home(), loop).result()


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            # asyncio lets these out of any task. That task has failed, and every other handler must go on.
            log.exception("a task on the handlers' loop tried to end the process")
