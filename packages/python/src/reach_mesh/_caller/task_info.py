from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from reach_mesh._caller.task_options import Delivery, Priority, deliveries, priorities
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._values.budget import BudgetStatus, to_budget_status
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._values.usage import Usage, to_usage
from reach_mesh._wire import task_pb2 as wire

FinalState = Literal["succeeded", "failed", "timed_out", "canceled"]
"""These never change."""
TaskState = Literal["waiting", "queued", "assigned", "running", "suspended", FinalState]
AttemptOutcome = Literal[FinalState, "lost", "released", "declined", "deferred", "parked"]
"""The last four handed the task back, and do not count against `max_attempts`."""

task_states: "EnumNames[TaskState, wire.TaskState.ValueType]" = EnumNames(wire.TaskState)
_attempt_outcomes: "EnumNames[AttemptOutcome, wire.AttemptOutcome.ValueType]" = EnumNames(wire.AttemptOutcome)


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptInfo:
    number: int
    """From 1."""
    agent: str
    agent_version: str
    instance: str
    version: str
    """The version of the capability that ran."""
    started_at: datetime
    ended_at: datetime | None
    outcome: AttemptOutcome | None
    """`None` while it runs."""
    error: ReachError | None
    usage: Usage | None
    folded: int
    """How many parked attempts just before this one are no longer listed. `usage` includes theirs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class WaitingFor:
    """Why a task has not ended."""

    reason: str
    """Such as "delay", "dependency", "order", "agent" or "slot". A newer mesh may give others."""
    message: str
    until: datetime | None
    """When the wait ends by itself."""
    next_step: str | None
    """What a person can do about it."""
    task_ids: list[str]
    """The first few of the tasks that it waits for."""
    place: int | None
    """Its place in its queue, from 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selector:
    """The options that narrowed who may take a task."""

    agent: str | None
    instance: str | None
    agent_tags: list[str]
    version: str | None


@dataclass(frozen=True, slots=True)
class Approval:
    by: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Fence:
    """The `allow` of the task whose id is `set_by`."""

    allow: list[str]
    set_by: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskInfo:
    id: str
    capability: str
    state: TaskState
    input: Any
    """Lists leave out both `input` and `output`."""
    output: Any
    error: ReachError | None
    waiting_for: WaitingFor | None
    agent: str | None
    """The agent of its latest attempt."""
    attempts: list[AttemptInfo]
    created_at: datetime
    ended_at: datetime | None
    selector: Selector
    session: str | None
    labels: dict[str, str]
    trace_id: str
    """Shared by its whole tree."""
    parent_id: str | None
    root_id: str | None
    """A root has neither this nor a `parent_id`, and its `hops` are 0."""
    hops: int
    caller: str
    """Who submitted it; for a child, its parent's agent."""
    context_id: str | None
    project: str | None
    max_attempts: int
    delay: timedelta
    priority: Priority
    delivery: Delivery
    idempotency_key: str | None
    depends_on: list[str]
    ordering_key: str | None
    on_complete: str | None
    webhook: str | None
    batch: str | None
    request_id: str
    """What its handler gets as `task.request_id`."""
    retry_of: str | None
    """The final task that this one runs again."""
    cached_from: str | None
    """The task whose run gave this one's result, through the result cache."""
    fallback_from: str | None
    """The capability that was asked for, if its breaker was open and its fallback was used."""
    key: str | None
    """A child's name within its parent, if it was given one."""
    reused_from: str | None
    """The child of an earlier, failed run whose result this one took over without running."""
    approval: Approval | None
    """Who let it run, if it was held for approval."""
    usage: Usage | None
    """Of all its attempts; `None` if none reported any."""
    budgets: list[BudgetStatus]
    """Every budget that it spends from, the outermost first. Lists have none; a trace's has those not inherited."""
    fences: list[Fence]
    """Every `allow` that bounds what it may call, its own included, the outermost first."""
    started_by: str | None
    """The task whose notice or `on_complete` started this one."""


def to_task_info(task: wire.Task, input: Any = None, output: Any = None) -> TaskInfo:
    who = task.selector
    return TaskInfo(
        id=task.id,
        capability=task.capability,
        state=task_states.name_of(task.state),
        input=input,
        output=output,
        error=from_failure(task.error, task.id) if task.HasField("error") else None,
        waiting_for=to_waiting_for(task.waiting_for) if task.HasField("waiting_for") else None,
        agent=task.agent or None,
        attempts=[_to_attempt_info(attempt) for attempt in task.attempts],
        created_at=time_of(task.created_at_ms),
        ended_at=time_if_set(task.ended_at_ms),
        selector=Selector(
            agent=who.agent or None,
            instance=who.instance or None,
            agent_tags=list(who.agent_tags),
            version=who.version or None,
        ),
        session=task.session or None,
        labels=dict(task.labels),
        trace_id=task.trace_id,
        parent_id=task.parent_id or None,
        root_id=task.root_id or None,
        hops=task.hops,
        caller=task.caller,
        context_id=task.context_id or None,
        project=task.project or None,
        max_attempts=task.max_attempts,
        delay=timedelta(milliseconds=task.delay_ms),
        priority=priorities.name_of(task.priority, "normal"),
        delivery=deliveries.name_of(task.delivery, "at_least_once"),
        idempotency_key=task.idempotency_key or None,
        depends_on=list(task.depends_on),
        ordering_key=task.ordering_key or None,
        on_complete=task.on_complete or None,
        webhook=task.webhook or None,
        batch=task.batch or None,
        request_id=task.request_id or task.id,
        retry_of=task.retry_of or None,
        cached_from=task.cached_from or None,
        fallback_from=task.fallback_from or None,
        key=task.key or None,
        reused_from=task.reused_from or None,
        approval=Approval(task.approval.by, time_of(task.approval.at_ms)) if task.HasField("approval") else None,
        usage=to_usage(task.usage) if task.HasField("usage") else None,
        budgets=[to_budget_status(status) for status in task.budgets],
        fences=[Fence(list(fence.patterns), fence.set_by) for fence in task.fences],
        started_by=task.started_by or None,
    )


def to_waiting_for(waiting: wire.WaitingFor) -> WaitingFor:
    return WaitingFor(
        reason=waiting.reason,
        message=waiting.message,
        until=time_if_set(waiting.until_at_ms),
        next_step=waiting.next_step or None,
        task_ids=list(waiting.task_ids),
        place=waiting.place or None,
    )


def _to_attempt_info(attempt: wire.Attempt) -> AttemptInfo:
    return AttemptInfo(
        number=attempt.number,
        agent=attempt.agent,
        agent_version=attempt.agent_version,
        instance=attempt.instance,
        version=attempt.version,
        started_at=time_of(attempt.started_at_ms),
        ended_at=time_if_set(attempt.ended_at_ms),
        outcome=_attempt_outcomes.name_of(attempt.outcome) if attempt.outcome else None,
        error=from_failure(attempt.error) if attempt.HasField("error") else None,
        usage=to_usage(attempt.usage) if attempt.HasField("usage") else None,
        folded=attempt.folded,
    )


def error_of(outcome: wire.Outcome) -> ReachError:
    """The error of a task that did not succeed."""
    if outcome.HasField("error"):
        return from_failure(outcome.error, outcome.task_id)
    message = f"the router gave task {outcome.task_id} neither an output nor an error"
    return ReachError("INTERNAL", message, task_id=outcome.task_id)
