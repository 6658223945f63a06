import asyncio
import copy
import time
from typing import cast

from reach_mesh._caller.draft import Draft
from reach_mesh._caller.submissions import Submission, Submissions, Submitter
from reach_mesh._caller.waits import Waiter, Waits
from reach_mesh._connection.connection import Connection, closed_error
from reach_mesh._connection.link import Link, LinkListener
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._runtime.loop import later, once_per_turn
from reach_mesh._wire.router_pb2 import ExchangeRequest, ExchangeResponse, RouterService

_TICK = 0.1
_MAX_WAITS_IN_FRAME = 5_000
"""With their ids at the longest, this many waits and unwaits stay well inside a frame."""


class Exchange(LinkListener[ExchangeRequest, ExchangeResponse]):
    """The one stream that carries all of a mesh's submits and waits."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._link = Link(connection, RouterService.exchange, self)
        self._submissions = Submissions()
        self._waits = Waits()
        self._flush_soon = once_per_turn(self._flush)
        # It runs only while submissions are held up.
        self._ticker: asyncio.TimerHandle | None = None
        self._outage: str | None = None
        self._unwait_frames = 0
        self._stopped: ReachError | None = None

    async def open(self) -> None:
        """Tries each router once. After a failure it may be called again."""
        self._link = Link(self._connection, RouterService.exchange, self)
        await self._link.open(0)

    def submit(self, draft: Draft, call: bool, submitter: Submitter) -> Submission:
        """The submitter of a `call` is a `Waiter` too, which waits from the moment that the task is stored."""
        self._raise_if_stopped()
        self._flush_soon()
        return self._submissions.add(draft, call, submitter, time.monotonic())

    def is_unanswered(self, submission: Submission) -> bool:
        return self._submissions.get(submission.ref) is submission

    def withdraw(self, submission: Submission) -> None:
        """It is not sent again, and its answer is ignored."""
        self._submissions.remove(submission)

    def wait(self, task_id: str, waiter: Waiter) -> None:
        self._raise_if_stopped()
        self._waits.add(task_id, waiter, held=False)
        self._flush_soon()

    def unwait(self, task_id: str, waiter: Waiter) -> None:
        self._waits.remove(task_id, waiter)
        self._flush_soon()

    def close(self) -> None:
        self._link.close()
        self.refused(closed_error())

    def welcomed(self) -> None:
        self._outage = None
        self._flush()

    def drained(self) -> None:
        self._flush()

    def broken(self, error: ReachError) -> None:
        if self._outage is None:
            self._submissions.reset()
            self._waits.reset()
        self._outage = error.message
        self._flush()

    def refused(self, error: ReachError) -> None:
        self._stopped = self._stopped or error
        if self._ticker:
            self._ticker.cancel()
        self._submissions.fail_all(error)
        self._waits.fail_all(error)

    def receive(self, frame: ExchangeResponse) -> None:
        submissions = self._submissions
        ended = set(frame.ended)
        for ref in frame.stored:
            if submission := submissions.get(ref):
                self._stored(submission, submission.draft.id, ref in ended)
        for duplicate in frame.duplicates:
            if submission := submissions.get(duplicate.ref):
                self._stored(submission, duplicate.task_id, False)
        for refusal in frame.refusals:
            if not (submission := submissions.get(refusal.ref)):
                continue
            if refusal.error.reason == "UNAVAILABLE":
                submissions.rest(submission, refusal.error.message, time.monotonic())
            else:
                submissions.remove(submission)
                submission.submitter.failed(from_failure(refusal.error))
        for outcome in frame.outcomes:
            self._waits.settle(outcome)
        if submissions.has_held:
            self._flush_soon()

    def _raise_if_stopped(self) -> None:
        if self._stopped:
            raise copy.copy(self._stopped)

    def _flush(self) -> None:
        if self._stopped:
            return
        max_tasks = self._connection.limits.max_rpc_tasks
        while self._link.writable and (self._submissions.has_due or self._waits.has_changes):
            frame = ExchangeRequest()
            for submission in self._submissions.take_due(max_tasks, time.monotonic()):
                submission.unwaits_before = self._unwait_frames
                frame.submissions.add(ref=submission.ref, task=submission.draft.spec, call=submission.call)
            self._waits.take_changes(min(max_tasks - len(frame.submissions), _MAX_WAITS_IN_FRAME), frame)
            if frame.unwaits:
                self._unwait_frames += 1
            self._link.send(frame)
        if self._submissions.has_held and not self._ticker:
            self._ticker = later(_TICK, self._tick)

    def _tick(self) -> None:
        self._ticker = None
        self._submissions.tick(time.monotonic(), self._outage)
        self._flush()

    def _stored(self, submission: Submission, task_id: str, ended: bool) -> None:
        draft = submission.draft
        own = task_id == draft.id
        self._submissions.remove(submission)
        if submission.call:
            # Two calls can name the same task, and then the unwait of one may have undone the wait of the other.
            undone = submission.unwaits_before != self._unwait_frames and (draft.parent or draft.spec.idempotency_key)
            # A duplicate's wait is one without `needs_agent`, and asking for it again is harmless.
            held = own and not undone
            self._waits.add(task_id, cast(Waiter, submission.submitter), held)
            if not held:
                self._flush_soon()
        submission.submitter.stored(None if own else task_id, ended)
