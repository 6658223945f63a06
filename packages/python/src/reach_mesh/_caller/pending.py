import asyncio
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from reach_mesh._caller.cancellations import Cancellations
from reach_mesh._caller.draft import Draft
from reach_mesh._caller.exchange import Exchange
from reach_mesh._caller.submissions import Submission
from reach_mesh._caller.task_info import error_of
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import CurrentTask, Release
from reach_mesh._payloads.receive import OUTPUT, inline_json_of, names_blobs, receive
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.loop import spawn
from reach_mesh._values.json import read_json
from reach_mesh._wire.task_pb2 import TASK_STATE_SUCCEEDED, Outcome


class Stored(NamedTuple):
    """What a handle knows of its task."""

    id: str
    duplicate: bool = False
    detached: bool = False
    """A handler that waits for such a task is not suspended."""
    ended: bool = False
    """True for a child that had ended when it was rejoined."""


class CallerParts(NamedTuple):
    connection: Connection
    exchange: Exchange
    cancellations: Cancellations


def is_refusal(error: ReachError) -> bool:
    """An outage, an abort or a closed connection says nothing against the task, so its parent is retried."""
    return error.reason not in ("UNAVAILABLE", "CANCELED")


class Pending:
    """One `submit`, `call` or `result` that has not settled. It settles once, and afterwards only tidies up."""

    __slots__ = (
        "_answered",
        "_download",
        "_handler",
        "_is_call",
        "_parts",
        "_reject",
        "_resolve",
        "_resume_handler",
        "_settled",
        "_submission",
        "_task_id",
    )

    def __init__(
        self, parts: CallerParts, resolve: Callable[[Any], None], reject: Callable[[ReachError], None]
    ) -> None:
        """A submit resolves with a `Stored`, and the others with the output."""
        self._parts = parts
        self._resolve = resolve
        self._reject = reject
        self._task_id = ""
        # Set only while the task is this one's to cancel: it started the task, which has not ended.
        self._submission: Submission | None = None
        self._handler: CurrentTask | None = None
        self._resume_handler: Release | None = None
        # For a task that was given up on its way: told whether it was stored after all.
        self._answered: asyncio.Future[bool] | None = None
        self._download: asyncio.Task[None] | None = None
        self._is_call = False
        self._settled = False

    @property
    def needs_agent(self) -> bool:
        """Only the call that started a task may have it fail for want of an agent."""
        return self._is_call and self._submission is not None

    def send(self, draft: Draft, call: bool) -> None:
        self._task_id = draft.id
        self._is_call = call
        self._submission = self._parts.exchange.submit(draft, call, self)
        parent = self._handler = draft.parent
        if call:
            self._suspend(None)
        elif parent:
            parent.count_call()
            self._resume_handler = parent.begin_errand()

    def wait(self, task: Stored, handler: CurrentTask | None) -> None:
        self._task_id = task.id
        self._parts.exchange.wait(task.id, self)
        self._handler = handler
        # A handler is not parked on a task that has ended: it would be woken at once, and might never get past it.
        self._suspend(None if task.ended else task.id)
        if task.ended and handler:
            handler.count_call()

    def abandon(self) -> None:
        """Its user has given up, which cancels a task that this started."""
        self._settle()
        self._parts.exchange.unwait(self._task_id, self)
        # A child outlives its parent's attempt, whose end is what cancels an async handler.
        if self._submission and not (self._handler and self._handler.ending):
            self._cancel(self._submission)

    def stored(self, earlier_id: str | None, ended: bool) -> None:
        assert self._submission
        draft = self._submission.draft
        self._tell_canceller(earlier_id is None)
        if earlier_id is not None:
            self._task_id, self._submission = earlier_id, None
        if self._settled:
            self._parts.exchange.unwait(self._task_id, self)
            return
        if earlier_id is not None and draft.on_duplicate:
            draft.on_duplicate(earlier_id)
        if draft.on_stored:
            draft.on_stored(self._task_id)
        if not self._is_call:
            self._succeed(Stored(self._task_id, earlier_id is not None, draft.detached, ended))
        elif self._handler and ended:
            self._handler.count_call()
        else:
            # Only now is there a task to wake it, should it be parked.
            self._suspend(self._task_id)

    def ended(self, outcome: Outcome) -> None:
        self._submission = None
        # Text that Python cannot read fails this call alone, and not the stream.
        try:
            if outcome.state != TASK_STATE_SUCCEEDED:
                raise error_of(outcome)
            if self._handler:
                self._handler.heard_of(outcome)
            if not names_blobs(outcome.output):
                self._succeed(read_json(inline_json_of(outcome.output), *OUTPUT))
            elif not self._settled:
                # Parked now, it would be woken at once, only to begin the download again.
                self._download = spawn(self._fetch(outcome))
                self._suspend(None)
        except ReachError as error:
            error.task_id = error.task_id or self._task_id
            if self._handler:
                self._handler.blame_child(error)
            self.failed(error.with_traceback(None))

    def failed(self, error: ReachError) -> None:
        self._tell_canceller(False)
        self._fail(error)

    def _fail(self, error: ReachError) -> None:
        if not self._settle():
            return
        if self._handler and is_refusal(error):
            self._handler.blame_child(error)
        self._reject(error)

    def _succeed(self, result: object) -> None:
        if self._settle():
            self._resolve(result)

    async def _fetch(self, outcome: Outcome) -> None:
        try:
            self._succeed(await receive(self._parts.connection, OUTPUT, outcome.output, math.inf))
        except ReachError as error:
            error.task_id = self._task_id
            self._fail(error)

    def _suspend(self, stored_id: str | None) -> None:
        if not self._handler:
            return
        self._resume()
        try:
            self._resume_handler = self._handler.suspend(self._interrupt, stored_id)
        except ReachError as reason:
            self._interrupt(reason)

    def _resume(self) -> None:
        resume, self._resume_handler = self._resume_handler, None
        if resume:
            resume()

    def _interrupt(self, reason: ReachError) -> None:
        self._fail(reason)
        self._parts.exchange.unwait(self._task_id, self)

    def _cancel(self, submission: Submission) -> None:
        _, exchange, cancellations = self._parts
        if submission.sends == 0:
            exchange.withdraw(submission)
        elif exchange.is_unanswered(submission):
            self._answered = asyncio.get_running_loop().create_future()
            cancellations.start(self._task_id, self._answered)
        else:
            cancellations.start(self._task_id)

    def _tell_canceller(self, stored: bool) -> None:
        if self._answered and not self._answered.done():
            self._answered.set_result(stored)

    def _settle(self) -> bool:
        """False if it had settled before."""
        if self._settled:
            return False
        self._settled = True
        if self._download:
            self._download.cancel()
        self._resume()
        return True
