import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from grpc.aio import AioRpcError

from reach_mesh._connection.channel import Channel
from reach_mesh._connection.channel import Principal as Principal
from reach_mesh._connection.current_task import Release, current_task
from reach_mesh._connection.settings import Settings
from reach_mesh._connection.silence import Silence
from reach_mesh._connection.status import NoAnswer
from reach_mesh._payloads.blobs import Blobs
from reach_mesh._protocol.batching import backoff
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import DEFAULT_LIMITS
from reach_mesh._runtime.loop import later
from reach_mesh._wire.pool import Method, Request, Response

_STOPPING = "this replica is stopping; use another"
_USUAL_PATIENCE = 2.0
_UNARY_TIMEOUT = 15.0
"""Longer than a router's own deadline for a store, so that its explanation arrives first."""


def closed_error() -> ReachError:
    return ReachError("CANCELED", "this connection to the mesh was closed; make a new Mesh or AsyncMesh")


class _Outage:
    """One call's failures in a row."""

    def __init__(self) -> None:
        self.since = time.monotonic()
        self.failures = 0
        self.answer: ReachError | None = None
        """The latest word of a router that was reached, which says more than another's silence."""


class Connection:
    """The routers of one mesh. Calls go to one until it fails, and then to the next, so each must be safe to repeat."""

    def __init__(self, settings: Settings) -> None:
        self.addresses = settings.addresses
        self.token = settings.token
        self.self = Principal(settings.namespace, settings.identity)
        """This program itself, outside any task. With a token, it is known only once a router has said."""
        self.script_task_id = settings.script_task_id
        """What its tasks and notices are detached from, if they come from no handler or notice of its own."""
        self.limits = DEFAULT_LIMITS
        """From the latest `Welcome` on any link."""
        self.preferred = 0
        """The index in `addresses` of the router in use."""
        self.closed = False
        self.blobs = Blobs(self)
        self._tls = settings.tls
        self._channel: Channel | None = None
        self._calls: dict[Channel, int] = {}
        self._on_close: set[Callable[[], object]] = set()

    @property
    def namespace(self) -> str:
        return self.self.namespace

    def author(self, detached: bool | None = False) -> Principal:
        """Who writes: inside a handler, its attempt, unless `detached`."""
        task = None if detached else current_task(self.namespace)
        return self.self._replace(task_id=task.task_id, fence=task.fence) if task else self.self

    def reader(self) -> Principal:
        """Who reads what may be hidden: inside a handler its attempt, and so its agent, for as long as that lasts."""
        task = current_task(self.namespace)
        return self.author(detached=task is not None and task.ending is not None)

    def context_patience(self) -> float:
        """To give up on the hub would cost a handler its attempt and its paid work, so it waits while that lasts."""
        task = current_task(self.namespace)
        return math.inf if task and not task.ending else _USUAL_PATIENCE

    def dial(self, router: int) -> Channel:
        return Channel(self.addresses[router], self.token, self._tls)

    def avoid(self, router: int) -> None:
        """Moves later calls off this router, and on to a fresh connection. Calls under way go on where they are."""
        if router == self.preferred:
            self.preferred = (router + 1) % len(self.addresses)
            self.drop_channel()

    def drop_channel(self) -> None:
        channel, self._channel = self._channel, None
        if channel and channel not in self._calls:
            channel.close()

    def retry_delay(self, failures: int) -> float:
        """The wait after `failures` in a row, which grows with each round of all the routers."""
        return backoff(math.ceil(failures / len(self.addresses)), 0.05, 2.0)

    def on_close(self, reaction: Callable[[], object]) -> Release:
        self._on_close.add(reaction)
        return lambda: self._on_close.discard(reaction)

    async def pause(self, seconds: float) -> None:
        """Sleeps, but raises as soon as the connection is closed."""
        self._raise_if_closed()
        over = asyncio.Event()
        timer, stop = later(seconds, over.set), self.on_close(over.set)
        try:
            await over.wait()
        finally:
            timer.cancel()
            stop()
        self._raise_if_closed()

    async def unary(
        self,
        method: Method[Request, Response],
        request: Request,
        *,
        principal: Principal | None = None,
        patience: float | None = None,
    ) -> Response:
        """Raises `UNAVAILABLE` once every router has been tried and `patience` seconds have passed with no answer."""
        principal = principal or self.self
        outage = _Outage()
        while True:
            with self._try(is_errand=True) as channel:
                with self._under_way(channel.unary(method, request, principal, _UNARY_TIMEOUT)) as call:
                    try:
                        response: Response = await call
                        return response
                    except AioRpcError as failure:
                        error = channel.error_of(failure)
                await self._recover(error, channel, outage, principal, patience)

    async def stream(
        self,
        method: Method[Request, Response],
        request: Callable[[], Request],
        *,
        principal: Principal | None = None,
        patience: float | None = None,
        suspends: bool = False,
    ) -> AsyncGenerator[Response, None]:
        """A server stream that is opened again after a break, or a lease of silence. Read it under `aclosing`.

        `request` is asked at each opening, so that it can say where to resume. `suspends` is for a stream whose reader
        reports its own wait: while any other is open, the handler that reads it is not parked.
        """
        principal = principal or self.self
        outage = _Outage()
        while True:
            with self._try(is_errand=not suspends) as channel:
                with self._under_way(channel.stream(method, request(), principal)) as call:
                    try:
                        while (response := await self._within_lease(call)) is not grpc.aio.EOF:
                            yield response
                            self._raise_if_closed()
                            outage = _Outage()
                        return
                    except AioRpcError as failure:
                        error = channel.error_of(failure)
                    except NoAnswer as silence:
                        error = silence
                await self._recover(error, channel, outage, principal, patience)

    async def close(self) -> None:
        """Fails every call under way, and every later one, with `CANCELED`."""
        self.closed = True
        for reaction in list(self._on_close):
            reaction()
        self.drop_channel()
        await asyncio.gather(*(channel.close() for channel in list(self._calls)))

    def _raise_if_closed(self) -> None:
        if self.closed:
            raise closed_error() from None

    @contextmanager
    def _try(self, is_errand: bool) -> Iterator[Channel]:
        """One try of a call. A channel that was dropped meanwhile closes with the last that uses it."""
        self._raise_if_closed()
        channel = self._channel = self._channel or self.dial(self.preferred)
        self._calls[channel] = self._calls.get(channel, 0) + 1
        task = current_task(self.namespace) if is_errand else None
        end_errand = task.begin_errand() if task else None
        try:
            yield channel
        finally:
            if end_errand:
                end_errand()
            self._calls[channel] -= 1
            if not self._calls[channel]:
                del self._calls[channel]
                if channel is not self._channel:
                    channel.close()

    @contextmanager
    def _under_way(self, call: Any) -> Iterator[Any]:
        stop = self.on_close(call.cancel)
        try:
            yield call
        except asyncio.CancelledError:
            # That is also how grpc.aio reports a call that `close` has cancelled.
            self._raise_if_closed()
            raise
        finally:
            stop()
            call.cancel()

    async def _within_lease(self, call: Any) -> Any:
        lease = self.limits.lease
        silent = False

        def give_up() -> None:
            nonlocal silent
            silent = call.cancel()

        silence = Silence(lease, give_up)
        try:
            return await call.read()
        except asyncio.CancelledError:
            if silent:
                raise NoAnswer("UNAVAILABLE", f"the router sent nothing for {lease:g} s") from None
            raise
        finally:
            silence.stop()

    async def _recover(
        self, error: ReachError, channel: Channel, outage: _Outage, principal: Principal, patience: float | None
    ) -> None:
        """Returns when it is time to try again, and raises if the call must fail."""
        self._raise_if_closed()
        if error.reason != "UNAVAILABLE":
            raise error
        if channel is self._channel:
            self.avoid(self.preferred)
        # However long a stream was quiet before its router stopped, the search for another begins now.
        if outage.failures == 0 and str(error) == _STOPPING:
            outage.since = time.monotonic()
        if patience is None:
            patience = self.context_patience() if principal.task_id else _USUAL_PATIENCE
        if not isinstance(error, NoAnswer):
            outage.answer = error
        outage.failures += 1
        if outage.failures >= len(self.addresses) and time.monotonic() - outage.since >= patience:
            raise outage.answer or error
        await self.pause(self.retry_delay(outage.failures))
