"""One running instance of an agent, on the SDK's loop, from its attach until it has left."""

import asyncio
from typing import Literal, Protocol

from reach_mesh._agent.card import CardChange, build_card
from reach_mesh._agent.definition import AgentOptions
from reach_mesh._agent.host import Host
from reach_mesh._agent.instance import Instance
from reach_mesh._agent.runner import Runner
from reach_mesh._agent.sigterm import sigterm
from reach_mesh._connection.connection import closed_error
from reach_mesh._connection.current_task import current_task
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError, log
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import all_of, post, spawn
from reach_mesh._values.time import seconds_of

CloseReason = Literal["closed", "sigterm", "drained", "refused"]
"""By `close`, by SIGTERM, by an operator's `reach drain`, or because the mesh would no longer have it."""

_DEFAULT_DRAIN = 30.0


class Companion(Protocol):
    """What opens and closes with an agent, such as its subscription to broadcasts."""

    @property
    def is_handling(self) -> bool: ...

    async def open(self) -> None: ...

    async def close(self) -> None:
        """Also after an `open` that failed, and more than once. It is waited for until the drain's deadline."""


class Served:
    def __init__(self, core: Core, name: str, options: AgentOptions, host: Host) -> None:
        """On the user's thread, since its card runs the user's types. The options must have been checked."""
        self.name = name
        self.instance = Instance(core.connection, Runner(core, host), build_card(name, options), self)
        self.reason: CloseReason | None = None
        """Set once it has begun to leave."""
        self.refusal: ReachError | None = None
        self.is_awaited = False
        self.companions: list[Companion] = []
        self._core = core
        self._host = host
        self._on_error = options.get("on_error") or self._warn
        drain_timeout = options.get("drain_timeout")
        self._drain_timeout = _DEFAULT_DRAIN if drain_timeout is None else seconds_of(drain_timeout)
        self._updating = asyncio.Lock()
        self._closed = asyncio.Event()

    @property
    def is_handling(self) -> bool:
        """Whether this is called from one of its handlers that is still at work."""
        if any(companion.is_handling for companion in self.companions):
            return True
        task = current_task(self._core.connection.namespace)
        return task is not None and task.ending is None and self.instance.holds(task.fence)

    async def open(self) -> None:
        try:
            if self._core.closing:
                raise closed_error()
            if not self.reason:
                self._core.agents.add(self)
                await all_of(self.instance.open(), *(companion.open() for companion in self.companions))
        except BaseException as error:
            # SIGTERM at this moment is no failure of the program's.
            if self.reason != "sigterm" or not isinstance(error, ReachError):
                await asyncio.shield(self._leave("closed", 0))
                raise

    async def update(self, change: CardChange) -> None:
        """It goes on if its wait is cancelled, so that the next starts from a card that routers have."""

        async def replace() -> ReachError | None:
            async with self._updating:
                try:
                    await self.instance.replace_card(change.over(self.instance.card))
                except ReachError as refusal:
                    return refusal
            return None

        if refusal := await asyncio.shield(spawn(replace())):
            raise refusal

    async def close(self, timeout: float | None) -> None:
        closed = self._leave("closed", timeout)
        # A handler that waited would wait for itself.
        if not self.is_handling:
            await asyncio.shield(closed)

    async def wait_closed(self, timeout: float | None) -> CloseReason | None:
        try:
            if not self._closed.is_set():
                await asyncio.wait_for(self._closed.wait(), timeout)
        except asyncio.TimeoutError:
            return None
        return self.reason

    def terminate(self) -> None:
        post(lambda: self.dismiss("sigterm"))

    def dismiss(self, reason: CloseReason, error: ReachError | None = None) -> None:
        """A drain that has begun keeps its deadline."""
        if error:
            self.refusal = error
            self.report(error)
        if not self.reason:
            self._leave(reason, None)

    def report(self, error: ReachError) -> None:
        self._host.tell(self._on_error, error)

    def _warn(self, error: ReachError) -> None:
        log.warning("agent %s: %s", quote(self.name), error)

    def _leave(self, reason: CloseReason, timeout: float | None) -> asyncio.Task[None]:
        self.reason = self.reason or reason
        return spawn(self._drain(self._drain_timeout if timeout is None else timeout))

    async def _drain(self, timeout: float) -> None:
        companions = [spawn(asyncio.wait([spawn(it.close())], timeout=timeout)) for it in self.companions]
        await asyncio.gather(self.instance.drain(timeout), *companions)
        self._core.agents.discard(self)
        self._closed.set()
        sigterm.remove(self)
