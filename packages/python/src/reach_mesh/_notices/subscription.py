import asyncio
import uuid
from collections import deque
from collections.abc import Callable
from functools import partial

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.link import Link, LinkListener
from reach_mesh._notices.recipient import Recipient
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import once_per_turn, spawn
from reach_mesh._values import options as rules
from reach_mesh._values.time import Duration, seconds_of
from reach_mesh._wire import notice_pb2 as wire
from reach_mesh._wire.notice_pb2 import SubscribeRequest, SubscribeResponse

MAX_CONCURRENCY = 64
_OPENING = 2.0
_DRAIN = 30.0
_GOODBYE = 2.0


class LiveSubscription(LinkListener[SubscribeRequest, SubscribeResponse]):
    """One subscription, on a stream of its own so that a slow handler holds back no other. It is for the SDK's loop."""

    def __init__(
        self,
        connection: Connection,
        pattern: str,
        recipient: Recipient,
        group: str | None,
        concurrency: int,
        on_closed: Callable[["LiveSubscription"], None],
    ) -> None:
        self._connection = connection
        self._pattern = pattern
        self._recipient = recipient
        self._concurrency = concurrency
        self._on_closed = on_closed
        self._membership: wire.GroupMembership | None = None
        if group:
            self._membership = wire.GroupMembership(name=group, concurrency=concurrency, member_id=str(uuid.uuid4()))
        self._link = Link(connection, wire.NoticeService.subscribe, self)
        self._waiting: deque[wire.Delivery] = deque()
        """Received and not started. The router's window bounds it."""
        self._running: dict[str, asyncio.Future[None]] = {}
        """By receipt."""
        self._answered: dict[str, bool] = {}
        """A member's latest answers, in case a router died with them and the next sends those deliveries again."""
        self._answers = SubscribeRequest()
        self._send_answers_soon = once_per_turn(self._send_answers)
        self._cursor = ""
        """Outside a group: every notice before it has been started, and none after it."""
        self._closing: asyncio.Task[None] | None = None
        self._closed = asyncio.Event()

    @property
    def is_handling(self) -> bool:
        return self._recipient.is_handling

    async def open(self) -> None:
        try:
            await self._link.open(_OPENING)
        except BaseException:
            self.begin_closing()
            raise

    def begin_closing(self) -> None:
        self._closing = self._closing or spawn(self._drain())

    async def close(self) -> None:
        self.begin_closing()
        # A handler that waited would wait for itself.
        if self._closing and not self.is_handling:
            await asyncio.shield(self._closing)

    async def wait_closed(self, timeout: Duration | None) -> bool:
        rules.check_options("wait_closed", {"timeout": timeout}, {"timeout": rules.duration()})
        try:
            await asyncio.wait_for(self._closed.wait(), None if timeout is None else seconds_of(timeout))
        except asyncio.TimeoutError:
            pass
        return self._closed.is_set()

    def greeting(self) -> SubscribeRequest:
        # The new stream sends them again.
        self._waiting.clear()
        after = "" if self._membership is not None else self._cursor
        spec = wire.SubscriptionSpec(pattern=self._pattern, group=self._membership, after=after)
        return SubscribeRequest(subscription=spec, leaving=self._closing is not None)

    def receive(self, frame: SubscribeResponse) -> None:
        if frame.gap:
            fault = "it fell behind what the mesh retains, and may have missed notices; handle them faster"
            self._recipient.report(ReachError("NOT_FOUND", f"{self._name} has a gap: {fault}"))
        for delivery in frame.deliveries:
            if delivery.receipt in self._answered:
                self._answer(delivery.receipt, self._answered[delivery.receipt])
            elif delivery.receipt not in self._running:
                self._waiting.append(delivery)
        if frame.cursor and not self._waiting:
            self._cursor = frame.cursor
        self._start()

    def refused(self, error: ReachError) -> None:
        self._recipient.report(error)
        self.begin_closing()

    @property
    def _name(self) -> str:
        return f"the subscription to {quote(self._pattern)}"

    def _start(self) -> None:
        if self._recipient.is_gone and not self._closing:
            # It would otherwise hold its share of a group's notices for ever.
            self.refused(invalid(f"{self._name} has ended, since the event loop of its handler has closed"))
        while self._waiting and not self._closing and len(self._running) < self._concurrency:
            delivery = self._waiting.popleft()
            receipt = self._cursor = delivery.receipt
            self._running[receipt] = asyncio.get_running_loop().create_future()
            self._recipient.handle(self._connection.namespace, delivery.notice, partial(self._ended, receipt))

    def _ended(self, receipt: str, succeeded: bool) -> None:
        self._running.pop(receipt).set_result(None)
        self._answer(receipt, succeeded)
        self._start()

    def _answer(self, receipt: str, succeeded: bool) -> None:
        if self._membership is not None:
            self._answered[receipt] = succeeded
            # The mesh can lack only answers that still fill a slot, and those are the latest.
            if len(self._answered) > 2 * MAX_CONCURRENCY:
                del self._answered[next(iter(self._answered))]
        (self._answers.done if succeeded else self._answers.failed).append(receipt)
        self._send_answers_soon()

    def _send_answers(self) -> None:
        if self._answers.done or self._answers.failed:
            self._link.send(self._answers)
            self._answers = SubscribeRequest()

    async def _drain(self) -> None:
        self._link.send(SubscribeRequest(leaving=True))
        if self._running and not self._recipient.is_gone:
            await asyncio.wait(self._running.values(), timeout=_DRAIN)
        self._send_answers()
        await self._link.end(_GOODBYE)
        self._on_closed(self)
        self._closed.set()
