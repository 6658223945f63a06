"""One connection to a mesh with all that uses it, from its opening to its close."""

import asyncio
import atexit
import copy
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any, Protocol, TypeVar

from reach_mesh._caller.caller import Caller
from reach_mesh._connection.connection import Connection, Principal, closed_error
from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._connection.settings import Settings
from reach_mesh._connection.status import HandshakeFailure
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.jobs import Undo, run_async, run_blocking, run_unawaited
from reach_mesh._runtime.loop import is_forked, spawn
from reach_mesh._wire.identity_pb2 import IdentityService, WhoAmIRequest

T = TypeVar("T")


class Member(Protocol):
    """What must finish before its mesh closes."""

    @property
    def is_handling(self) -> bool:
        """Whether the current context is that of a handler which `close` would wait for."""

    async def close(self, timeout: float | None) -> None:
        """`timeout` is that of `mesh.close`, in seconds."""


class Core:
    """It is made on any thread. Everything but the `run_` methods is for the SDK's loop."""

    def __init__(self, settings: Settings) -> None:
        self.connection = Connection(settings)
        self.caller = Caller(self.connection)
        self.agents: set[Member] = set()
        """They are closed first. Handlers that are finishing may still call, publish and write."""
        self.members: set[Member] = set()
        """They are closed after the agents, and before the connection."""
        self.closing = False
        self._parts: dict[Callable[[Core], Any], Any] = {}
        self._tidying: set[asyncio.Task[None]] = set()
        self._opening: asyncio.Task[ReachError | None] | None = None
        self._opened = False
        self._awaiting_open = 0
        self._turns = asyncio.Lock()

    def run_blocking(self, work: Callable[[], Awaitable[T]], undo: Undo[T] = None) -> T:
        """Runs it on the SDK's loop once the mesh is open, in the caller's context."""
        refuse_under_test()
        return run_blocking(lambda: self._once_open(work), undo=undo)

    def run_async(self, work: Callable[[], Awaitable[T]], undo: Undo[T] = None) -> Coroutine[Any, Any, T]:
        refuse_under_test()
        return run_async(lambda: self._once_open(work), undo=undo)

    def run_unawaited(self, work: Callable[[], Awaitable[object]]) -> None:
        refuse_under_test()
        run_unawaited(lambda: self._once_open(work))

    def part(self, make: Callable[["Core"], T]) -> T:
        """The one that `make`, such as a class, has made for this mesh."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: T = self._parts[make]
        return part

    def tidy(self, work: Coroutine[Any, Any, None], context: Context) -> asyncio.Task[None]:
        """Starts brief work that nobody need await, and that `close` must not overtake."""
        task = spawn(work, context)
        self._tidying.add(task)
        task.add_done_callback(self._tidying.discard)
        return task

    async def open(self) -> None:
        """Connects, unless it has. Those who wait for that go on in the order in which they came."""
        if self.connection.closed:
            raise closed_error()
        if self._opened and not self._awaiting_open:
            return
        opening = self._opening = self._opening or spawn(self._connect())
        self._awaiting_open += 1
        try:
            async with self._turns:
                failure = await asyncio.shield(opening)
        finally:
            self._awaiting_open -= 1
        if failure:
            raise copy.copy(failure)

    async def close(self, timeout: float | None = None) -> None:
        self.closing = True
        closed = spawn(self._close(timeout))
        # A handler that waited would wait for itself.
        if not any(member.is_handling for member in (*self.agents, *self.members)):
            await asyncio.shield(closed)

    def _once_open(self, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        ready = self._opened and not self._awaiting_open and not self.connection.closed
        return work() if ready else self._after_opening(work)

    async def _after_opening(self, work: Callable[[], Awaitable[T]]) -> T:
        await self.open()
        return await work()

    async def _connect(self) -> ReachError | None:
        """After a failure, the next call tries again."""
        connection = self.connection
        try:
            if not connection.namespace:
                me = await connection.unary(IdentityService.who_am_i, WhoAmIRequest(), patience=0)
                connection.self = Principal(me.namespace, me.identity)
            await self.caller.exchange.open()
        except ReachError as cause:
            self._opening = None
            connection.drop_channel()
            if cause.reason != "UNAVAILABLE" or isinstance(cause, HandshakeFailure):
                return cause
            advice = 'start one with "reach dev", or set REACH_URL to the address of one that runs'
            message = f"no mesh answers at {', '.join(connection.addresses)}; {advice}"
            return ReachError("UNAVAILABLE", message, cause=cause)
        self._opened = True
        _open_cores.add(self)
        return None

    async def _close(self, timeout: float | None) -> None:
        try:
            await asyncio.gather(*(agent.close(timeout) for agent in list(self.agents)))
            await asyncio.gather(*(member.close(timeout) for member in list(self.members)))
        finally:
            await self._hang_up()

    async def _hang_up(self) -> None:
        await asyncio.gather(*self._tidying, return_exceptions=True)
        await self.caller.close()
        await self.connection.close()
        _open_cores.discard(self)


_open_cores: set[Core] = set()


@atexit.register
def _hang_up_all() -> None:
    """For meshes that were never closed, so that a call given up with Ctrl-C is still canceled.

    No agent is drained, as the interpreter starts no more threads. The mesh hands their tasks to other instances.
    """

    async def hang_up() -> None:
        await asyncio.gather(*(core._hang_up() for core in list(_open_cores)))

    if _open_cores and not is_forked():
        run_blocking(hang_up)
