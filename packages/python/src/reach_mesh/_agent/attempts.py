import asyncio
from collections import deque
from collections.abc import Callable

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.event_buffer import EventBudget
from reach_mesh._agent.parking import Parking
from reach_mesh._agent.slots import Slots
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.link import Link
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import FRAME_BYTES
from reach_mesh._runtime.loop import later, once_per_turn
from reach_mesh._values.usage import usage_message
from reach_mesh._wire.agent_pb2 import Assignment, AttachRequest, AttachResponse, HeldAttempt, Result

AttachLink = Link[AttachRequest, AttachResponse]

_MAX_EVENT_BYTES = 32 * 1024 * 1024
_ATTEMPT_BYTES = 256
"""An attempt's accept, suspension and usage on the wire."""
_MAX_ID_BYTES = 66
_ACCEPT_AFTER = 0.005
"""A result implies its accept, so a handler that is done by then costs one frame and not two."""


class Attempts:
    """The attempts that an instance has in hand, and the telling of them to the router, one frame for each turn."""

    stand_ins = None

    def __init__(self, connection: Connection, link: Callable[[], AttachLink]) -> None:
        self.event_budget = EventBudget(_MAX_EVENT_BYTES)
        self.slots = Slots()
        self.slot_came_free = asyncio.Event()
        self.parking = Parking(connection)
        self.by_fence: dict[str, Attempt] = {}
        self._connection = connection
        self._link = link
        self._changed: dict[Attempt, None] = {}
        self._heartbeats_owed = 0
        self._lingering_sent = 0
        self._accept_timer: asyncio.TimerHandle | None = None
        self._flush_soon = once_per_turn(self.flush)

    @property
    def namespace(self) -> str:
        return self._connection.namespace

    def add(self, assignment: Assignment) -> Attempt | None:
        """`None` if it is in hand already."""
        if assignment.fence in self.by_fence:
            return None
        # A part of a message keeps all of it in memory, and this may last for hours.
        own = Assignment()
        own.CopyFrom(assignment)
        attempt = Attempt(own, self)
        self.by_fence[attempt.fence] = attempt
        self._changed[attempt] = None
        if assignment.await_start:
            self._flush_soon()
        elif not self._accept_timer:
            self._accept_timer = later(_ACCEPT_AFTER, self._accept_all)
        return attempt

    def changed(self, attempt: Attempt) -> None:
        self._changed[attempt] = None
        self._flush_soon()

    def slot_freed(self) -> None:
        self.slot_came_free.set()
        self._flush_soon()

    def answer_heartbeat(self) -> None:
        """The answer follows every accept that is owed: the router takes back what is not accepted by then."""
        self._heartbeats_owed += 1
        self._flush_soon()

    def events_kept(self, fence: str, number: int) -> None:
        if (attempt := self.by_fence.get(fence)) and attempt.events:
            attempt.events.drop_up_to(number)

    def remove(self, fence: str, reason: ReachError | None = None) -> None:
        """The router needs to hear no more of it. With a `reason`, its handler is stopped."""
        attempt = self.by_fence.pop(fence, None)
        if not attempt:
            return
        if reason:
            attempt.abort(reason)
            self._flush_soon()
        if attempt.events:
            attempt.events.drop_up_to(attempt.events.last)
        self.parking.forget(attempt)
        self._changed.pop(attempt, None)

    def release_all(self, reason: ReachError) -> None:
        """Stops their handlers, and hands their tasks back."""
        for attempt in self.by_fence.values():
            attempt.abort(reason, Result(released=True))

    def remove_all(self, reason: ReachError) -> None:
        for fence in list(self.by_fence):
            self.remove(fence, reason)

    def introduce(self) -> list[HeldAttempt]:
        """For a new stream's first frame. All that was not acknowledged is sent again by the next flush."""
        self._heartbeats_owed = self._lingering_sent = 0
        for attempt in self.by_fence.values():
            attempt.accept_sent = attempt.result_sent = False
            attempt.awaiting_sent = attempt.usage_sent = None
            attempt.suspension_sent = attempt.suspended
            if attempt.events:
                attempt.events.rewind()
            self._changed[attempt] = None
        return [
            HeldAttempt(task_id=it.task_id, fence=it.fence, suspended=it.suspended) for it in self.by_fence.values()
        ]

    def flush(self) -> None:
        link = self._link()
        if link.writable or self._heartbeats_owed:
            self._review_waits()
            # Ahead of the results, so that the router does not fill a slot that they only seem to free. It holds an
            # aborted handler's slot only until a heartbeat is answered, so that cannot go first either.
            self._tell_lingering(link)
        while self._changed and link.writable:
            frame = self._take_frame()
            if frame.ListFields():
                link.send(frame)
        if self._heartbeats_owed and link.live:
            self._answer_heartbeats(link)

    def _accept_all(self) -> None:
        self._accept_timer = None
        self.flush()

    def _review_waits(self) -> None:
        for attempt in [it for it in self._changed if it.stirs != it.stirs_reviewed]:
            self.parking.review(attempt)
        self.parking.make_room()

    def _tell_lingering(self, link: AttachLink) -> None:
        if self.slots.lingering != self._lingering_sent:
            self._lingering_sent = self.slots.lingering
            link.send(AttachRequest(lingering=self._lingering_sent))

    def _answer_heartbeats(self, link: AttachLink) -> None:
        """It waits for no events, of which busy handlers may never run out."""
        unaccepted = [attempt for attempt in self._changed if not attempt.accept_sent]
        for attempt in unaccepted:
            attempt.accept_sent = True
        if unaccepted:
            link.send(AttachRequest(accepts=[attempt.fence for attempt in unaccepted]))
        for _ in range(self._heartbeats_owed):
            link.send(AttachRequest(heartbeat=True))
        self._heartbeats_owed = 0

    def _take_frame(self) -> AttachRequest:
        frame = AttachRequest()
        size = 0
        line = deque(self._changed)
        while line and size < FRAME_BYTES:
            attempt = line.popleft()
            size += _ATTEMPT_BYTES
            if attempt.events:
                size += _add_events(frame, attempt, FRAME_BYTES - size)
            if size >= FRAME_BYTES:
                # The rest goes behind the others, so that one talkative handler holds nobody up.
                line.append(attempt)
            elif attempt.result is not None and not attempt.result_sent:
                frame.results.append(attempt.result)
                size += attempt.result.ByteSize()
                attempt.result_sent = attempt.accept_sent = True
            size += _add_state(frame, attempt)
        self._changed = dict.fromkeys(line)
        return frame


def _add_events(frame: AttachRequest, attempt: Attempt, room: int) -> int:
    size = 0
    while size < room and attempt.events and (event := attempt.events.take_unsent()):
        if event.kind == "delta":
            frame.events.add(fence=attempt.fence, number=event.number, delta_json=event.json)
        else:
            frame.events.add(fence=attempt.fence, number=event.number, progress_json=event.json)
        size += event.size
    return size


def _add_state(frame: AttachRequest, attempt: Attempt) -> int:
    """Gives its bytes beyond `_ATTEMPT_BYTES`."""
    fence = attempt.fence
    if not attempt.accept_sent:
        attempt.accept_sent = True
        frame.accepts.append(fence)
    if attempt.stepped:
        attempt.stepped = False
        frame.stepped.append(fence)
    if attempt.usage and attempt.usage is not attempt.usage_sent:
        attempt.usage_sent = attempt.usage
        frame.usages.add(fence=fence, total=usage_message(attempt.usage))
    if attempt.result is not None:
        return 0
    suspended, awaiting = attempt.suspended, attempt.awaiting
    if suspended == attempt.suspension_sent and awaiting is attempt.awaiting_sent:
        return 0
    attempt.suspension_sent, attempt.awaiting_sent = suspended, awaiting
    frame.suspensions.add(fence=fence, suspended=suspended, awaited_task_ids=awaiting)
    return len(awaiting or ()) * _MAX_ID_BYTES
