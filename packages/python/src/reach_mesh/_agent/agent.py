"""What `serve` gives: one running instance of an agent."""

import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import overload

from typing_extensions import Self, Unpack

from reach_mesh._agent.card import change_of
from reach_mesh._agent.definition import CARD_RULES, CardOptions
from reach_mesh._agent.served import CloseReason, Served
from reach_mesh._agent.sigterm import sigterm
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._values import options as rules
from reach_mesh._values.time import Duration, seconds_of

_TIMEOUT_RULES = {"timeout": rules.duration()}


def _seconds(owner: str, timeout: Duration | None) -> float | None:
    rules.check_options(owner, {"timeout": timeout}, _TIMEOUT_RULES)
    return None if timeout is None else seconds_of(timeout)


class _AgentBase:
    def __init__(self, served: Served) -> None:
        self._served = served

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, instance {self.id}>"

    @property
    def name(self) -> str:
        return self._served.name

    @property
    def id(self) -> str:
        """What a task's `instance` option takes."""
        return self._served.instance.id

    @property
    def healthy(self) -> bool:
        """False while it has no live stream to a router. It reconnects by itself."""
        return self._served.instance.live

    def _updating(self, parts: CardOptions) -> Callable[[], Awaitable[None]]:
        rules.check_options("update", parts, CARD_RULES)
        return partial(self._served.update, change_of(parts))

    def _waiting(self, timeout: Duration | None) -> Callable[[], Awaitable[CloseReason | None]]:
        if threading.current_thread() is threading.main_thread():
            self._served.is_awaited = True
        return partial(self._served.wait_closed, _seconds("wait_closed", timeout))


class Agent(_AgentBase):
    """An instance that a `Mesh` serves. As a context manager, it is closed on leaving."""

    def update(self, **parts: Unpack[CardOptions]) -> None:
        """Replaces these parts of its card, and returns once every router has them. A refused card changes nothing."""
        run_blocking(self._updating(parts))

    def close(self, timeout: Duration | None = None) -> None:
        """Takes no more work, parks its suspended handlers, gives the others `timeout` to finish, and leaves the mesh.

        By default that is its `drain_timeout`. In one of its own handlers, it only begins to.
        """
        run_blocking(partial(self._served.close, _seconds("close", timeout)))
        sigterm.restore()

    @overload
    def wait_closed(self, timeout: None = None) -> CloseReason: ...
    @overload
    def wait_closed(self, timeout: Duration) -> CloseReason | None: ...
    def wait_closed(self, timeout: Duration | None = None) -> CloseReason | None:
        """Blocks until it has left the mesh, and says why it did; or gives `None` after `timeout`."""
        return run_blocking(self._waiting(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncAgent(_AgentBase):
    """An instance that an `AsyncMesh` serves. As a context manager, it is closed on leaving."""

    async def update(self, **parts: Unpack[CardOptions]) -> None:
        """Replaces these parts of its card, and returns once every router has them. A refused card changes nothing."""
        await run_async(self._updating(parts))

    async def close(self, timeout: Duration | None = None) -> None:
        """Takes no more work, parks its suspended handlers, gives the others `timeout` to finish, and leaves the mesh.

        By default that is its `drain_timeout`. In one of its own handlers, it only begins to.
        """
        await run_async(partial(self._served.close, _seconds("close", timeout)))
        sigterm.restore()

    @overload
    async def wait_closed(self, timeout: None = None) -> CloseReason: ...
    @overload
    async def wait_closed(self, timeout: Duration) -> CloseReason | None: ...
    async def wait_closed(self, timeout: Duration | None = None) -> CloseReason | None:
        """Waits until it has left the mesh, and says why it did; or gives `None` after `timeout`."""
        return await run_async(self._waiting(timeout))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
