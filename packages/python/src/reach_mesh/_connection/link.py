import asyncio
import time
from collections.abc import Sequence
from typing import Any, Generic, cast

from reach_mesh._connection.connection import Connection, closed_error
from reach_mesh._connection.current_task import Release
from reach_mesh._connection.duplex import Duplex
from reach_mesh._connection.silence import Silence
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import DEFAULT_LIMITS, PROTOCOL_VERSION, limits_of
from reach_mesh._runtime.loop import later
from reach_mesh._wire.pool import Method, Request, Response
from reach_mesh._wire.stream_pb2 import Hello

_FIRST_WELCOME = 5.0
_STEADY = 1.0
"""A stream that breaks sooner than this after its welcome does not reset the backoff."""


class LinkListener(Generic[Request, Response]):
    """Its methods run in no handler's context, and must not raise."""

    features: Sequence[str] = ()
    """What `hello` announces."""

    def greeting(self) -> Request | None:
        """What goes with `hello` in the first frame of each new stream."""
        return None

    def welcomed(self) -> None:
        """A stream is live: send again whatever the last one left unanswered."""

    def receive(self, frame: Response) -> None:
        """Every frame, the one with `welcome` too."""

    def heartbeat(self) -> bool:
        """True if it takes on the answer to a heartbeat, which is otherwise sent at once."""
        return False

    def add_to_answer(self, answer: Request) -> None:
        """Adds what goes with each answer to a heartbeat."""

    def drained(self) -> None:
        """`writable` is true again."""

    def broken(self, error: ReachError) -> None:
        """A stream failed, and another will be tried."""

    def refused(self, error: ReachError) -> None:
        """The router refused a link that had opened, for a reason that no retry can help. The link is closed."""


class Link(Generic[Request, Response]):
    """A duplex stream that opens itself again for ever, on the next router and a connection of its own.

    The method's requests must have `hello` and `heartbeat`, and its responses `welcome` and `heartbeat`.
    """

    def __init__(
        self, connection: Connection, method: Method[Request, Response], listener: LinkListener[Request, Response]
    ) -> None:
        self._connection = connection
        self._method = method
        self._listener = listener
        self._stream: Duplex[Request, Response] | None = None
        self._router = 0
        self._token: str | None = None
        self._welcomed_at: float | None = None
        self._silence: Silence | None = None
        self._resting = False
        self._retry: asyncio.TimerHandle | None = None
        self._failures = 0
        self._opening: asyncio.Future[None] | None = None
        self._open_until = 0.0
        self._ending = False
        self._closed = asyncio.Event()
        self._stop_listening: Release = lambda: None

    @property
    def live(self) -> bool:
        """Whether a stream is welcomed and unbroken."""
        return self._welcomed_at is not None

    @property
    def writable(self) -> bool:
        """Whether it is live and no frame is queued. Senders that heed it gather what comes meanwhile in one frame."""
        return self._welcomed_at is not None and self._stream is not None and self._stream.idle and not self._ending

    async def open(self, patience: float) -> None:
        """Call it once. It returns at the first welcome.

        It raises, and the link is closed, on a refusal, or once every router has been tried and `patience` has passed.
        """
        if self._connection.closed or self._closed.is_set():
            raise closed_error()
        self._stop_listening = self._connection.on_close(self.close)
        opening = self._opening = asyncio.get_running_loop().create_future()
        self._open_until = time.monotonic() + patience
        try:
            self._dial(self._connection.preferred)
            await opening
        except BaseException:
            self._opening = None
            self.close()
            raise

    def send(self, frame: Request) -> None:
        """A frame must not be changed afterwards. One that is sent while the link is not live is dropped."""
        if self._stream and self.live and not self._ending:
            if cast(Any, frame).heartbeat:
                self._listener.add_to_answer(frame)
            self._stream.send(frame)

    async def end(self, timeout: float) -> None:
        """Ends this side, gives the router up to `timeout` to read what was sent, and closes."""
        if self._stream and self.live:
            if not self._ending:
                self._ending = True
                self._stream.send(None)
            timer = later(timeout, self.close)
            await self._closed.wait()
            timer.cancel()
        self.close()

    def close(self) -> None:
        """Closing the connection does this too. The listener hears nothing more."""
        self._closed.set()
        self._stop_listening()
        if self._retry:
            self._retry.cancel()
        self._hang_up()
        self._settle_opening(closed_error())

    def _settle_opening(self, error: ReachError | None) -> None:
        opening, self._opening = self._opening, None
        if opening is None or opening.done():
            return
        if error:
            opening.set_exception(error)
        else:
            opening.set_result(None)

    def _dial(self, router: int) -> None:
        connection = self._connection
        self._router = router
        self._token = connection.token() if connection.token else None
        self._stream = Duplex(
            connection.dial(router),
            self._method,
            connection.self,
            receive=self._receive,
            drained=self._drained,
            ended=self._fail,
        )
        # The wait grows with each round, so that a mesh that is merely slow is reached in the end.
        rounds = self._failures // len(connection.addresses) + 1
        self._watch_silence(min(min(connection.limits.lease, _FIRST_WELCOME) * rounds, DEFAULT_LIMITS.lease))
        first: Any = self._listener.greeting() or self._method.request()
        first.hello.CopyFrom(Hello(protocol_version=PROTOCOL_VERSION, features=self._listener.features))
        self._stream.send(first)

    def _drained(self) -> None:
        if self.writable:
            self._listener.drained()

    def _receive(self, frame: Any) -> None:
        if self._silence:
            self._silence.heard()
        if not self.live and frame.HasField("welcome"):
            self._welcomed_at = time.monotonic()
            self._connection.limits = limits_of(frame.welcome)
            self._watch_silence(self._connection.limits.lease)
            self._settle_opening(None)
            self._listener.welcomed()
        # A rest lengthens the wait for the next frame alone.
        rest = getattr(frame, "rest_ms", 0) / 1000
        if rest or self._resting:
            self._resting = rest > 0
            self._watch_silence(self._connection.limits.lease + rest)
        if frame.heartbeat and not self._listener.heartbeat():
            answer: Any = self._method.request()
            answer.heartbeat = True
            self.send(answer)
        self._listener.receive(frame)

    def _watch_silence(self, seconds: float) -> None:
        if self._silence:
            self._silence.stop()
        message = f"the router at {self._connection.addresses[self._router]} sent nothing for {seconds:g} s"
        self._silence = Silence(seconds, lambda: self._fail(ReachError("UNAVAILABLE", message)))

    def _fail(self, error: ReachError) -> None:
        if self._ending:
            self.close()
            return
        connection, now = self._connection, time.monotonic()
        steady = self._welcomed_at is not None and now - self._welcomed_at > _STEADY
        self._hang_up()
        self._failures = 1 if steady else self._failures + 1

        routers = len(connection.addresses)
        opening = self._opening is not None
        rotated = error.reason == "UNAUTHENTICATED" and connection.token and connection.token() != self._token
        # One replica's bug says nothing about this client, so it is no reason to stop.
        refused = not error.retryable and error.reason != "INTERNAL" and not rotated
        if refused or (opening and self._failures >= routers and now >= self._open_until):
            self._settle_opening(error)
            self.close()
            if not opening:
                self._listener.refused(error)
            return
        connection.avoid(self._router)
        self._retry = later(connection.retry_delay(self._failures), lambda: self._dial((self._router + 1) % routers))
        self._listener.broken(error)

    def _hang_up(self) -> None:
        if self._silence:
            self._silence.stop()
        if self._stream:
            self._stream.close()
        self._stream = self._silence = self._welcomed_at = None
