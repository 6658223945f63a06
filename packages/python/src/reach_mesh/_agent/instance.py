import asyncio
import math
import os
import socket
from typing import Literal, NamedTuple, Protocol

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.attempts import AttachLink, Attempts
from reach_mesh._agent.card import Card
from reach_mesh._agent.drain import Drain, agent_closed_error
from reach_mesh._agent.runner import Runner
from reach_mesh._agent.vitals import VitalsMeter
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.link import Link, LinkListener
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._protocol.limits import DEFAULT_LIMITS
from reach_mesh._protocol.names import new_id
from reach_mesh._runtime.loop import later, spawn
from reach_mesh._wire.agent_pb2 import AgentService, AttachRequest, AttachResponse, Introduction, Result

_ATTACH_PATIENCE = DEFAULT_LIMITS.lease
"""How long `serve` waits for a mesh that is away."""
_STOP_LOOKS = 10
_STOP_LOOK_EVERY = 0.01
"""A handler that obeys its cancellation has stopped within this many looks, this far apart."""


class InstanceListener(Protocol):
    def report(self, error: ReachError) -> None:
        """Trouble that has no caller."""

    def dismiss(self, reason: Literal["closed", "drained", "refused"], error: ReachError | None = None) -> None:
        """It can take no more work, and must now be drained."""


class _Offer(NamedTuple):
    """A card that no router has confirmed yet."""

    card: Card
    answer: asyncio.Future[ReachError | None]

    def settle(self, refusal: ReachError | None) -> None:
        if not self.answer.done():
            self.answer.set_result(refusal)


class Instance(LinkListener[AttachRequest, AttachResponse]):
    """An instance's side of the Attach stream."""

    features = ("await-start", "rest")

    def __init__(self, connection: Connection, runner: Runner, card: Card, listener: InstanceListener) -> None:
        self.id = new_id()
        self.card = card
        self._connection = connection
        self._runner = runner
        self._listener = listener
        self._vitals = VitalsMeter()
        self._link = self._new_link()
        self._attempts = Attempts(connection, lambda: self._link)
        self._offer: _Offer | None = None
        self._greeted_with: Card | None = None
        self._failures = 0
        self._drain: Drain | None = None

    @property
    def live(self) -> bool:
        return self._link.live

    def holds(self, fence: str) -> bool:
        return fence in self._attempts.by_fence

    async def open(self) -> None:
        await self._link.open(_ATTACH_PATIENCE)

    async def replace_card(self, card: Card) -> None:
        """One at a time. If the card is refused, the old one stays."""
        if self._drain:
            raise agent_closed_error()
        offer = self._offer = _Offer(card, asyncio.get_running_loop().create_future())
        self._link.send(AttachRequest(card=card.message))
        if refusal := await offer.answer:
            raise refusal

    async def drain(self, timeout: float) -> None:
        """It may be called again, with a nearer deadline."""
        if not self._drain:
            self._link.send(AttachRequest(drain=True))
            self._drain = Drain(self._attempts, lambda: self._link)
        await self._drain.within(timeout)
        if self._offer:
            self._offer.settle(agent_closed_error())

    def greeting(self) -> AttachRequest:
        card = self._greeted_with = self._offer.card if self._offer else self.card
        held = self._attempts.introduce()
        instance = Introduction(
            id=self.id, card=card.message, host=socket.gethostname(), pid=os.getpid(), attempts=held
        )
        return AttachRequest(instance=instance, drain=self._drain is not None, vitals=self._vitals.read())

    def welcomed(self) -> None:
        self._failures = 0
        if self._offer and self._offer.card is self._greeted_with:
            self._adopt_offer()
        elif self._offer:
            self._link.send(AttachRequest(card=self._offer.card.message))
        if self._drain:
            self._link.send(AttachRequest(drain=True))
        self._attempts.flush()

    def heartbeat(self) -> bool:
        self._attempts.answer_heartbeat()
        if complaint := self._attempts.slots.review(self.card.concurrency):
            self._listener.report(complaint)
        return True

    def add_to_answer(self, answer: AttachRequest) -> None:
        answer.vitals.CopyFrom(self._vitals.read())

    def drained(self) -> None:
        self._attempts.flush()

    def broken(self, error: ReachError) -> None:
        self._failures += 1
        # A move to another router is routine; a whole round of them that fails is worth a word.
        if self._failures == len(self._connection.addresses) + 1:
            self._listener.report(ReachError("UNAVAILABLE", f"it reaches no router, and keeps trying: {error}"))
        if self._drain:
            self._drain.confirmed = False
            self._drain.check()

    def refused(self, error: ReachError) -> None:
        offer, self._offer = self._offer, None
        if offer:
            # A bad card ends the stream, so the old card needs a new one. The update fails once that is live.
            self._link = self._new_link()
            spawn(self._reopen()).add_done_callback(lambda _: offer.settle(error))
            return
        self._attempts.remove_all(error)
        self._listener.dismiss("refused", ReachError(error.reason, f"it has stopped: {error}", cause=error))
        if self._drain:
            self._drain.check()

    def receive(self, frame: AttachResponse) -> None:
        attempts = self._attempts
        # First, so that the handlers that they stop are counted before any other starts.
        for abort in frame.aborts:
            known = abort.HasField("reason")
            reason = from_failure(abort.reason) if known else ReachError("CANCELED", "the attempt is over")
            attempts.remove(abort.fence, reason)
        if frame.assignments:
            self._take(frame)
        for fence in frame.starts:
            if (attempt := attempts.by_fence.get(fence)) and attempt.awaits_start:
                attempt.awaits_start = False
                self._start(attempt)
        for fence in frame.settled:
            attempts.remove(fence)
        for kept in frame.events_kept:
            attempts.events_kept(kept.fence, kept.number)
        if frame.card_replaced:
            self._adopt_offer()
        if frame.leave:
            self._listener.dismiss("drained")
        if self._drain:
            self._drain.confirmed |= frame.drained
            self._drain.check()

    def _new_link(self) -> AttachLink:
        return Link(self._connection, AgentService.attach, self)

    async def _reopen(self) -> None:
        try:
            await self._link.open(math.inf)
        except ReachError as again:
            if not self._drain:
                self.refused(again)

    def _take(self, frame: AttachResponse) -> None:
        if self._runner.host.is_gone and not self._drain:
            self._listener.dismiss("closed", ReachError("CANCELED", "it has stopped, as its event loop was closed"))
        aborted = {abort.fence for abort in frame.aborts}
        overdue = self._drain is not None and self._drain.overdue
        for assignment in frame.assignments:
            attempt = None if aborted and assignment.fence in aborted else self._attempts.add(assignment)
            if attempt and assignment.await_start and not overdue:
                attempt.awaits_start = True
            elif attempt:
                self._start(attempt)

    def _start(self, attempt: Attempt, looks: int = 0) -> None:
        """A router may fill an aborted handler's slot before it hears that the handler goes on.

        The new attempt then goes back, so that retries never pile up on a slow agent.
        """
        if attempt.over:
            return
        capability = attempt.assignment.capability
        offered = self._offer.card.routines.get(capability) if self._offer else None
        routine = offered or self.card.routines.get(capability)
        crowded = self._attempts.slots.are_full(self.card.concurrency)
        if crowded and looks < _STOP_LOOKS:
            later(_STOP_LOOK_EVERY, lambda: self._start(attempt, looks + 1))
        elif routine and not crowded and not (self._drain and self._drain.overdue) and not self._runner.host.is_gone:
            self._runner.start(attempt, routine)
        else:
            attempt.finish(Result(unstarted=True))

    def _adopt_offer(self) -> None:
        offer, self._offer = self._offer, None
        if offer:
            self.card = offer.card
            offer.settle(None)
