from collections.abc import Callable
from typing import Literal, Protocol

from reach_mesh._agent.event_buffer import EventBudget, EventBuffer, EventKind
from reach_mesh._agent.failure import mark_as_childs
from reach_mesh._agent.slots import Slots
from reach_mesh._connection.current_task import INSIDE_STEP, PARKED_CODE, Release
from reach_mesh._connection.lineage import Lineage
from reach_mesh._connection.stand_ins import StandIns
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import MAX_AWAITED_TASKS, MAX_DEPENDENCIES, MAX_SAFE_INTEGER
from reach_mesh._values.usage import Usage
from reach_mesh._wire.agent_pb2 import Assignment, Parking, Result
from reach_mesh._wire.task_pb2 import Outcome

Reaction = Callable[[ReachError], None]


class AttemptOwner(Protocol):
    @property
    def namespace(self) -> str: ...

    @property
    def stand_ins(self) -> StandIns | None: ...

    @property
    def event_budget(self) -> EventBudget: ...

    @property
    def slots(self) -> Slots: ...

    def slot_freed(self) -> None:
        """A handler that had outlasted its attempt has stopped."""

    def changed(self, attempt: "Attempt") -> None:
        """The attempt has something new to tell the router."""


class HandlerSide(Protocol):
    """The thread or loop of an attempt's handler, as the SDK's loop reaches it."""

    def stop(self) -> None: ...

    def once_caught_up(self, then: Callable[[], None]) -> None:
        """Calls back on the SDK's loop, once the handler has had its turn to act on all that it was given."""


class Attempt:
    """One assignment, until the router settles or aborts it. It is a `CurrentTask`.

    Only the SDK's loop changes it, but for `started`. A handler's thread also reads `result` and `abort_reason`.
    Since most handlers use little of it, its fields begin as the class's, and its collections are made on demand.
    """

    handler: HandlerSide | None = None
    result: Result | None = None
    abort_reason: ReachError | None = None
    events: EventBuffer | None = None
    usage: Usage | None = None
    awaits_start = False
    """Whether its handler must wait for the router to say that its accept is committed."""
    started = False
    """Whether its handler may have been called."""
    calls = 0
    """Its submits, steps and waits so far, which it would repeat if it ran again."""
    stirs = 0
    """How often its waits have changed."""
    stirs_reviewed = 0
    awaiting: list[str] | None = None
    """All that it waits for, once that has stayed the same for a while."""
    stepped = False
    """A step has finished, and the router has not been told."""

    # What the router on the current stream was told.
    accept_sent = False
    suspension_sent = False
    awaiting_sent: list[str] | None = None
    usage_sent: Usage | None = None
    result_sent = False

    _working = False
    _returned = False
    _slot: Literal["active", "lingering"] | None = None
    _waits: dict[object, tuple[Reaction, str | None]] | None = None
    _reactions: dict[object, Reaction] | None = None
    _blind_waits = 0
    """The waits and errands that no task's ending would wake it from."""
    _waiting_steps = 0
    _running_steps = 0
    _occurrences: dict[str, int] | None = None
    _lineage: Lineage | None = None

    def __init__(self, assignment: Assignment, owner: AttemptOwner) -> None:
        self.assignment = assignment
        self.fence = assignment.fence
        self._owner = owner

    @property
    def namespace(self) -> str:
        return self._owner.namespace

    @property
    def stand_ins(self) -> StandIns | None:
        return self._owner.stand_ins

    @property
    def task_id(self) -> str:
        return self.assignment.task_id

    @property
    def request_id(self) -> str:
        return self.assignment.request_id or self.task_id

    @property
    def may_have_run(self) -> bool:
        return self.assignment.attempt > 1 or self.request_id != self.task_id

    @property
    def context_id(self) -> str:
        return self._lineage.newest if self._lineage else self.assignment.context_id

    @property
    def lineage(self) -> Lineage:
        self._lineage = self._lineage or Lineage(self.assignment.context_id)
        return self._lineage

    @property
    def over(self) -> bool:
        return self.result is not None or self.abort_reason is not None

    @property
    def ending(self) -> ReachError | None:
        if self.abort_reason or self.result is None:
            return self.abort_reason
        advice = "wait for it in the handler, or pass detached=True"
        return ReachError(
            "CANCELED", f"the handler of task {self.task_id} has ended, so it can have no child; {advice}"
        )

    @property
    def suspended(self) -> bool:
        return bool(self._waits) and not (self.over or self._returned or self._running_steps)

    @property
    def parkable(self) -> bool:
        """Whether its handler may run again, would lose no step by it, and waits only for stored tasks."""
        return self.suspended and not (self.assignment.runs_once or self._blind_waits or self._waiting_steps)

    def begin_work(self) -> None:
        """It takes a slot from now until `end_work`, whenever it is not suspended."""
        self._working = True
        self._count_slot()

    def end_work(self, result: Result | None) -> None:
        """Its handler has stopped."""
        if result is not None:
            self.finish(result)
        lingered = self._slot == "lingering"
        self._working = False
        self.handler = None
        self._count_slot()
        if lingered:
            self._owner.slot_freed()

    def on_abort(self, reaction: Reaction) -> Release:
        reactions = self._reactions = {} if self._reactions is None else self._reactions
        token = object()
        reactions[token] = reaction

        def release() -> None:
            reactions.pop(token, None)

        return release

    def blame_child(self, error: ReachError) -> None:
        mark_as_childs(error)

    def heard_of(self, outcome: Outcome) -> None:
        if outcome.parent_id == self.task_id:
            self.lineage.child_wrote(outcome.task_id, outcome.entry_ids)

    def occurrence(self, fingerprint: str) -> int:
        counts = self._occurrences = self._occurrences or {}
        counts[fingerprint] = counts.get(fingerprint, 0) + 1
        return counts[fingerprint]

    def suspend(self, interrupt: Reaction, task_id: str | None) -> Release:
        if self.abort_reason:
            raise self.abort_reason
        waits = self._waits = {} if self._waits is None else self._waits
        token = object()
        waits[token] = interrupt, task_id
        if task_id:
            self.calls += 1
        self._count_wait(task_id, 1)

        def resume() -> None:
            if waits.pop(token, None):
                self._count_wait(task_id, -1)

        return resume

    def count_call(self) -> None:
        self.calls += 1

    def begin_errand(self) -> Release:
        def count(by: int) -> None:
            self._blind_waits += by
            if self._waits:
                self._waits_changed()

        count(1)
        return lambda: count(-1)

    def begin_step(self) -> Release:
        def count(by: int) -> None:
            self._running_steps += by
            if self._waits:
                self._waits_changed()

        self.calls += 1
        count(1)
        return lambda: count(-1)

    def finished_step(self) -> None:
        if not self.over:
            self.stepped = True
            self._owner.changed(self)

    def add_usage(self, more: Usage) -> None:
        if self.over:
            return
        total = self.usage or Usage()
        self.usage = Usage(
            min(total.input_tokens + more.input_tokens, MAX_SAFE_INTEGER),
            min(total.output_tokens + more.output_tokens, MAX_SAFE_INTEGER),
            min(total.cost + more.cost, MAX_SAFE_INTEGER),
        )
        self._owner.changed(self)

    def add_event(self, kind: EventKind, json: str) -> None:
        if not self.over:
            self.events = self.events or EventBuffer(self._owner.event_budget)
            self.events.add(kind, json)
            self._owner.changed(self)

    def handler_returned(self) -> None:
        """For an output that has yet to be uploaded. What its handler left waiting must not suspend the task."""
        self._returned = True
        if self._waits:
            self._waits_changed()

    def finish(self, result: Result) -> None:
        if not self.over:
            self._conclude(result)

    def abort(self, reason: ReachError, result: Result | None = None) -> None:
        """Stops a handler that still runs. With a `result`, it is the agent that ends the attempt."""
        if self.over:
            return
        self.abort_reason = reason
        if result is not None:
            # Its thread sets `started` and then reads `abort_reason`, so one of the two sees what the other did.
            self._conclude(Result(unstarted=True) if result.released and not self.started else result)
        self._count_slot()
        # First, so that an async handler is cancelled before any of its waits can fail.
        if self.handler:
            self.handler.stop()
        for interrupt, _ in list((self._waits or {}).values()):
            interrupt(reason)
        for reaction in list((self._reactions or {}).values()):
            reaction(reason)

    def awaited_ids(self) -> list[str]:
        return list(dict.fromkeys(task_id for _, task_id in (self._waits or {}).values() if task_id))

    def fell_quiet(self) -> None:
        """Has the router told what it waits for. A part would be no proof of a deadlock, so it is all or nothing."""
        if self.suspended and not self._blind_waits and len(ids := self.awaited_ids()) <= MAX_DEPENDENCIES:
            self.awaiting = ids
            self._owner.changed(self)

    def park(self, why: str) -> None:
        """Hands the task back until one of its waits is over. With too many to name, it is queued again at once."""
        if not self.parkable:
            return
        ids = self.awaited_ids()
        message = f"task {self.task_id} is parked, as {why}; it runs again from the top when its wait is over"
        parked = Parking(awaited_task_ids=ids if len(ids) <= MAX_AWAITED_TASKS else [])
        self.abort(ReachError("CANCELED", message, code=PARKED_CODE), Result(parked=parked))

    def _conclude(self, result: Result) -> None:
        result.fence = self.fence
        if self.events:
            result.events = self.events.last
        if self._lineage:
            result.entry_ids.extend(self._lineage.last_entries())
        self.result = result
        self._owner.changed(self)

    def _count_wait(self, task_id: str | None, by: int) -> None:
        if task_id is None:
            self._blind_waits += by
        elif task_id == INSIDE_STEP:
            self._waiting_steps += by
        self._waits_changed()

    def _waits_changed(self) -> None:
        if self.over:
            return
        self.stirs += 1
        self.awaiting = None
        self._count_slot()
        self._owner.changed(self)

    def _count_slot(self) -> None:
        slots = self._owner.slots
        if self._slot == "active":
            slots.active -= 1
        elif self._slot:
            slots.lingering -= 1
        if not self._working or self.suspended:
            self._slot = None
        elif self.abort_reason:
            self._slot = "lingering"
            slots.lingering += 1
        else:
            self._slot = "active"
            slots.active += 1
