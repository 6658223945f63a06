from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reach_mesh._caller.task_info import TaskState, WaitingFor, task_states, to_waiting_for
from reach_mesh._core import Core
from reach_mesh._diagnosis.choice import RoutingChoice, to_choice
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._values import options as rules
from reach_mesh._values.json import read_json
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire import diagnosis_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class CurrentAttempt:
    number: int
    agent: str
    instance: str
    host: str | None
    """`None`, like `pid`, while the registry does not answer."""
    pid: int | None
    started_at: datetime
    last_event_at: datetime | None
    """When it last sent progress or a delta."""
    progress: Any
    """Its last, unless that is over 4 KiB, or lies behind a long run of deltas."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExplanationStep:
    id: str
    capability: str
    state: TaskState
    depth: int
    """0 for the task that was asked about. The nearest earlier step of a lesser depth waits for this one."""
    waiting_for: WaitingFor | None
    error: ReachError | None
    attempt: CurrentAttempt | None
    """Set if an instance has the task."""
    repeated: bool
    """An earlier step is the same task."""
    truncated: bool
    """It waits for more tasks than the steps show."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    id: str
    state: TaskState
    waiting_for: WaitingFor | None
    """The task's own wait."""
    message: str
    """The conclusion, for people."""
    next_step: str
    blocker: ExplanationStep | None
    """The step at which the wait begins, which may be the task's own. `None` for a final task, and in a deadlock."""
    deadlock: list[str]
    """The ids of tasks of which each waits for the next, and the last for the first."""
    steps: list[ExplanationStep]
    """The task itself, then depth first those that it waits for. At most 50."""
    choice: RoutingChoice | None
    """`None` if no instance will ever be chosen for it."""


async def why(core: Core, id: str) -> Explanation:
    """What a task waits for, followed down to the task that blocks; or how it ended. Either way, what to do."""
    rules.an_id("the task's id", id)
    told = await core.connection.unary(wire.DiagnosisService.explain_task, wire.ExplainTaskRequest(id=id))
    steps = [_to_step(step) for step in told.steps]
    return Explanation(
        id=id,
        state=steps[0].state,
        waiting_for=steps[0].waiting_for,
        message=told.message,
        next_step=told.next_step,
        blocker=next((step for step in steps if step.id == told.blocker_id), None),
        deadlock=list(told.deadlock_ids),
        steps=steps,
        choice=to_choice(told.choice) if told.HasField("choice") else None,
    )


def _to_step(step: wire.ExplanationStep) -> ExplanationStep:
    return ExplanationStep(
        id=step.task_id,
        capability=step.capability,
        state=task_states.name_of(step.state),
        depth=step.depth,
        waiting_for=to_waiting_for(step.waiting_for) if step.HasField("waiting_for") else None,
        error=from_failure(step.error, step.task_id) if step.HasField("error") else None,
        attempt=_to_attempt(step.attempt) if step.HasField("attempt") else None,
        repeated=step.repeated,
        truncated=step.truncated,
    )


def _to_attempt(attempt: wire.CurrentAttempt) -> CurrentAttempt:
    return CurrentAttempt(
        number=attempt.number,
        agent=attempt.agent,
        instance=attempt.instance,
        host=attempt.host or None,
        pid=attempt.pid or None,
        started_at=time_of(attempt.started_at_ms),
        last_event_at=time_if_set(attempt.last_event_at_ms),
        progress=read_json(attempt.progress_json or "null", "the progress"),
    )
