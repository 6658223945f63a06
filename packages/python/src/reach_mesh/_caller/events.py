import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Literal

from reach_mesh._caller.task_info import TaskState, error_of, task_states
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._payloads.receive import OUTPUT, receive
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.json import read_json
from reach_mesh._wire import task_pb2 as wire
from reach_mesh._wire.router_pb2 import RouterService, WatchTaskRequest, WatchTaskResponse


@dataclass(frozen=True, slots=True)
class StateChange:
    """The data of a `state` event. The last one has the task's `output` or its `error`."""

    state: TaskState
    output: Any = None
    error: ReachError | None = None


@dataclass(frozen=True, slots=True)
class Gap:
    """The data of a `gap` event: this many progress and delta events are no longer kept."""

    missed: int


@dataclass(frozen=True, slots=True)
class TaskEvent:
    seq: int
    """Rises with each event, though not always by one. `watch(after=seq)` resumes from here."""
    attempt: int
    """0 before the first attempt. A new attempt voids the deltas of the earlier ones."""
    type: Literal["state", "progress", "delta", "gap"]
    data: Any
    """A `StateChange`, a `Gap`, or what the handler passed to `task.progress` or `task.emit`."""


async def follow_task(
    connection: Connection, id: str, after: int, needs_agent: bool, waiter: CurrentTask | None
) -> AsyncGenerator[TaskEvent, None]:
    """A task's events up to its final state, each once, through any break. `waiter` is suspended between them."""
    responses = connection.stream(
        RouterService.watch_task,
        lambda: WatchTaskRequest(id=id, after_seq=after, needs_agent=needs_agent),
        patience=math.inf,
        suspends=waiter is not None,
    )
    async with aclosing(responses):
        while events := await (_suspended(waiter, id, responses) if waiter else _next_events(responses)):
            for event in events:
                after = event.seq
                final = event.HasField("outcome")
                if final and waiter:
                    waiter.heard_of(event.outcome)
                shown = await _to_task_event(connection, event)
                if waiter and shown and shown.type == "state" and shown.data.error:
                    waiter.blame_child(shown.data.error)
                if shown:
                    yield shown
                if final:
                    return


async def _next_events(responses: AsyncIterator[WatchTaskResponse]) -> Sequence[wire.TaskEvent]:
    """A heartbeat is no result: a handler that resumed for each would never be parked, nor found in a deadlock."""
    async for response in responses:
        if response.events:
            return response.events
    return ()


async def _suspended(
    waiter: CurrentTask, id: str, responses: AsyncIterator[WatchTaskResponse]
) -> Sequence[wire.TaskEvent]:
    reasons: list[ReachError] = []

    def interrupt(reason: ReachError) -> None:
        reasons.append(reason)
        reading.cancel()

    resume = waiter.suspend(interrupt, id)
    reading = asyncio.ensure_future(_next_events(responses))
    try:
        return await reading
    except asyncio.CancelledError:
        if reasons:
            raise reasons[0] from reasons[0].cause
        raise
    finally:
        resume()


async def _to_task_event(connection: Connection, event: wire.TaskEvent) -> TaskEvent | None:
    """`None` for a kind of event that only a newer SDK knows."""
    match event.WhichOneof("data"):
        case "delta_json":
            return TaskEvent(event.seq, event.attempt, "delta", read_json(event.delta_json, "a delta"))
        case "progress_json":
            return TaskEvent(event.seq, event.attempt, "progress", read_json(event.progress_json, "the progress"))
        case "gap":
            return TaskEvent(event.seq, event.attempt, "gap", Gap(event.gap))
        case "state" if event.state == wire.TASK_STATE_SUCCEEDED:
            output = await receive(connection, OUTPUT, event.outcome.output, math.inf)
            return TaskEvent(event.seq, event.attempt, "state", StateChange("succeeded", output))
        case "state":
            error = error_of(event.outcome) if event.HasField("outcome") else None
            return TaskEvent(
                event.seq, event.attempt, "state", StateChange(task_states.name_of(event.state), None, error)
            )
    return None
