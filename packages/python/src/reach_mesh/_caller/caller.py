import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from typing import Any

from reach_mesh._caller.cancellations import Cancellations
from reach_mesh._caller.draft import Draft
from reach_mesh._caller.events import TaskEvent, follow_task
from reach_mesh._caller.exchange import Exchange
from reach_mesh._caller.pending import CallerParts, Pending, Stored, is_refusal
from reach_mesh._caller.submissions import RESEND
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import CurrentTask, current_notice
from reach_mesh._durable.steps import STEP
from reach_mesh._payloads.cargo import Shipped
from reach_mesh._payloads.departures import Departures
from reach_mesh._protocol.errors import ReachError
from reach_mesh._wire.task_pb2 import StepEntries

_LINGER = 2.0
"""How long `close` gives cancellations to reach a router."""


def draft_for(task: CurrentTask | None, capability: str, input: object, options: Mapping[str, Any]) -> Draft:
    """From any thread. A parent that would only draft the same child again is not retried for its refusal."""
    try:
        return Draft(capability, input, options)
    except ReachError as error:
        if task and options.get("detached") is not True:
            task.blame_child(error)
        raise


class Caller:
    """Starts tasks. Each `task` is the handler that asks, if any: the new task is its child unless it is detached.

    Cancelling a method that starts a task cancels that task, unless it is a duplicate or its parent's attempt is over.
    """

    def __init__(self, connection: Connection) -> None:
        self.exchange = Exchange(connection)
        self._connection = connection
        self._parts = CallerParts(connection, self.exchange, Cancellations(connection))
        self._departures = Departures()

    async def call(self, capability: str, input: object, options: Mapping[str, Any], task: CurrentTask | None) -> Any:
        return await self.call_draft(draft_for(task, capability, input, options), task)

    async def submit(
        self, capability: str, input: object, options: Mapping[str, Any], task: CurrentTask | None
    ) -> Stored:
        return await self.submit_draft(draft_for(task, capability, input, options), task)

    async def submit_step(self, key: str, result: object, entries: StepEntries | None, task: CurrentTask) -> Stored:
        draft = draft_for(task, STEP, result, {"key": key, "context": None})
        if entries is not None:
            draft.spec.step_entries.CopyFrom(entries)
        return await self.submit_draft(draft, task)

    async def call_draft(self, draft: Draft, task: CurrentTask | None) -> Any:
        return await self._settled(lambda pending: self.start(draft, task, True, pending))

    async def submit_draft(self, draft: Draft, task: CurrentTask | None) -> Stored:
        stored: Stored = await self._settled(lambda pending: self.start(draft, task, False, pending))
        return stored

    async def result(self, stored: Stored, waiter: CurrentTask | None) -> Any:
        """`waiter` is suspended meanwhile. Cancelling this only stops the waiting."""

        def wait(pending: Pending) -> Callable[[], None]:
            pending.wait(stored, waiter)
            return pending.abandon

        return await self._settled(wait)

    async def stream(self, draft: Draft, task: CurrentTask | None) -> AsyncGenerator[TaskEvent, None]:
        stored = await self.submit_draft(draft, task)
        events = follow_task(self._connection, stored.id, 0, not stored.duplicate, draft.parent)
        final = False
        try:
            async with aclosing(events):
                async for event in events:
                    error = event.data.error if event.type == "state" else None
                    final = error is not None or (event.type == "state" and event.data.state == "succeeded")
                    yield event
                    if error:
                        raise error
        finally:
            if not final:
                self.give_up(draft, stored)

    def give_up(self, draft: Draft, stored: Stored) -> None:
        # A child outlives its parent's attempt, and a duplicate follows a task that somebody else started.
        if not (stored.duplicate or self._connection.closed or (draft.parent and draft.parent.ending)):
            self._parts.cancellations.start(stored.id)

    def pending(self, resolve: Callable[[Any], None], reject: Callable[[ReachError], None]) -> Pending:
        return Pending(self._parts, resolve, reject)

    def start(self, draft: Draft, task: CurrentTask | None, call: bool, pending: Pending) -> Callable[[], None]:
        """Gives the function by which to give the task up. If this raises, `pending` hears nothing."""
        self._place(draft, task)
        departures = self._departures
        if draft.cargo or (not departures.idle and any(map(departures.is_busy, _lines_of(draft)))):
            return self._send_in_turn(draft, call, pending)
        pending.send(draft, call)
        return pending.abandon

    async def close(self) -> None:
        """Whatever still waits fails with `CANCELED`; its task goes on."""
        await self._parts.cancellations.finished(_LINGER)
        self.exchange.close()

    async def _settled(self, begin: Callable[[Pending], Callable[[], None]]) -> Any:
        answer = asyncio.get_running_loop().create_future()

        def resolve(result: object) -> None:
            if not answer.done():
                answer.set_result(result)

        def reject(error: ReachError) -> None:
            if not answer.done():
                answer.set_exception(error)

        abandon = begin(Pending(self._parts, resolve, reject))
        try:
            return await answer
        except asyncio.CancelledError:
            abandon()
            raise

    def _place(self, draft: Draft, task: CurrentTask | None) -> None:
        parent = None if draft.detached else task
        notice = None if task else current_notice(self._connection.namespace)
        if task and draft.detached:
            draft.spec.detached_from.task_id = task.task_id
        elif notice and notice.in_chain:
            (draft.spec.detached_from if draft.detached else draft.spec).notice_id = notice.id
        elif not task and self._connection.script_task_id:
            draft.spec.detached_from.task_id = self._connection.script_task_id
        elif notice and draft.detached:
            # The span of a notice outside any chain would otherwise take it into the publisher's trace.
            draft.spec.ClearField("trace_context")
        try:
            draft.place(parent, self._connection.limits)
        except ReachError as error:
            if parent and is_refusal(error):
                parent.blame_child(error)
            raise

    def _send_in_turn(self, draft: Draft, call: bool, pending: Pending) -> Callable[[], None]:
        cargo, parent = draft.cargo, draft.parent

        async def ship() -> Shipped | None:
            return await cargo.ship(self._connection.blobs, RESEND) if cargo else None

        def stop_listening() -> None:
            while releases:
                releases.pop()()

        def leave(shipped: Shipped | None) -> None:
            if parent and (ending := parent.ending):
                raise ending
            stop_listening()
            if shipped:
                draft.load(shipped)
            pending.send(draft, call)

        def refuse(error: BaseException | None) -> None:
            stop_listening()
            departure.cancel()
            if error is None:
                return
            refusal = error if isinstance(error, ReachError) else ReachError("INTERNAL", repr(error), cause=error)
            if parent and is_refusal(refusal):
                parent.blame_child(refusal)
            pending.failed(refusal)

        def abandon() -> None:
            departure.cancel()
            pending.abandon()

        departure = self._departures.in_turn(_lines_of(draft), ship, leave)
        departure.add_done_callback(lambda _: refuse(None if departure.cancelled() else departure.exception()))
        releases = [parent.begin_errand(), parent.on_abort(refuse)] if parent else []
        return abandon


def _lines_of(draft: Draft) -> list[str]:
    """Where its order counts: on its ordering key, in its batch, and among children whose ids follow from uploads."""
    lines = []
    if draft.ordering_key is not None:
        lines.append(f"key {draft.ordering_key}")
    if draft.spec.batch.batch:
        lines.append(f"batch {draft.spec.batch.batch}")
    if draft.parent and not draft.id:
        lines.append(f"parent {draft.parent.task_id} {draft.parent.fence}")
    return lines
