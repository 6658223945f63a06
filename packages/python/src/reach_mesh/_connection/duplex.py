import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Generic

import grpc
from grpc.aio import AioRpcError

from reach_mesh._connection.channel import Channel, Principal
from reach_mesh._protocol.errors import ReachError, log
from reach_mesh._runtime.loop import spawn
from reach_mesh._wire.pool import Method, Request, Response

_PROBE_TIMEOUT = 2.0


class Duplex(Generic[Request, Response]):
    """One bidirectional call on a channel of its own. It mends two habits of grpc.aio.

    A second write while one is pending fails in gRPC's core, so frames queue for one writer. And a write that meets the
    end of the call replaces the router's status with an internal error, so the status is then asked for again.
    """

    def __init__(
        self,
        channel: Channel,
        method: Method[Request, Response],
        principal: Principal,
        *,
        receive: Callable[[Response], None],
        drained: Callable[[], None],
        ended: Callable[[ReachError], None],
    ) -> None:
        self._channel = channel
        self._start = partial(channel.duplex, method, principal)
        self._receive = receive
        self._drained = drained
        self._ended = ended
        self._unsent: deque[Request | None] = deque()
        self._wanted = asyncio.Event()
        self._answered = False
        self._closed = False
        self._call = self._start()
        self._tasks = (spawn(self._read()), spawn(self._write()))

    @property
    def idle(self) -> bool:
        """Whether no frame waits behind the one that is being written."""
        return not self._unsent

    def send(self, frame: Request | None) -> None:
        """`None` ends this side."""
        self._unsent.append(frame)
        self._wanted.set()

    def close(self) -> None:
        """No callback is called afterwards."""
        self._closed = True
        self._call.cancel()
        for task in self._tasks:
            task.cancel()
        self._channel.close()

    async def _write(self) -> None:
        call = self._call
        try:
            while await self._wanted.wait():
                while self._unsent:
                    frame = self._unsent.popleft()
                    await (call.done_writing() if frame is None else call.write(frame))
                self._wanted.clear()
                self._tell(self._drained)
        except (AioRpcError, asyncio.InvalidStateError, grpc.aio.BaseError):
            pass  # The call is over, and the reader says why.

    async def _read(self) -> None:
        try:
            frame: Any
            while not self._closed and (frame := await self._call.read()) is not grpc.aio.EOF:
                self._answered = True
                self._tell(self._receive, frame)
            error = self._unavailable("ended the stream")
        except AioRpcError as failure:
            error = await self._explain(failure)
        self._tell(self._ended, error)

    async def _explain(self, failure: AioRpcError) -> ReachError:
        if failure.code() != grpc.StatusCode.INTERNAL or failure.trailing_metadata():
            return self._channel.error_of(failure)
        # After an answer, the next stream will meet the same refusal, if there was one, with no write in its way.
        if not self._answered:
            # The call ended before its first frame was read, so one that writes nothing will end in the same way.
            self._call = self._start()
            try:
                await asyncio.wait_for(self._call.read(), _PROBE_TIMEOUT)
            except AioRpcError as real:
                return self._channel.error_of(real)
            except asyncio.TimeoutError:
                pass
        return self._unavailable("broke the stream")

    def _unavailable(self, what: str) -> ReachError:
        return ReachError("UNAVAILABLE", f"{self._channel.peer} {what}")

    def _tell(self, callback: Callable[..., None], *args: object) -> None:
        if self._closed:
            return
        try:
            callback(*args)
        except Exception:
            # Whatever was being done is in doubt, and a new stream starts from what both sides know.
            log.exception("the SDK failed on its stream to %s", self._channel.peer)
            if callback is not self._ended:
                self._tell(self._ended, self._unavailable("sent what this SDK failed on"))
