from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import time_if_set
from reach_mesh._wire import monitor_pb2 as wire

BreakerState = Literal["closed", "open", "half_open"]

_breaker_states: EnumNames[BreakerState, wire.BreakerState.ValueType] = EnumNames(wire.BreakerState)


@dataclass(frozen=True, slots=True)
class OldestTask:
    task_id: str
    queued: timedelta
    """How long it has been queued."""


@dataclass(frozen=True, slots=True, kw_only=True)
class BreakerStatus:
    state: BreakerState
    trial_at: datetime | None
    """While it is open: when it lets a trial through."""
    tripped_instances: list[str]
    """The instances whose own breakers are not closed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueStatus:
    """All of one capability's queues together."""

    capability: str
    unfinished: int
    """Its tasks that have not ended."""
    queued: int
    """Those of them that are free to start, and that no instance has taken."""
    oldest: OldestTask | None
    """The first of those."""
    instances: int
    """Those that offer it and take work."""
    slots: int
    """Of those instances, which share them among all their capabilities."""
    busy_slots: int
    paused: bool
    """By a pause of the capability, or of everything."""
    breaker: BreakerStatus | None
    """`None` unless its policy has one."""


async def queues(core: Core, *, capability: str | None = None) -> list[QueueStatus]:
    """How each capability stands just now, by name."""
    rules.check_options("queues", {"capability": capability}, {"capability": rules.name})
    request = wire.ListQueuesRequest(capability=capability or "")
    answer = await core.connection.unary(wire.MonitorService.list_queues, request)
    return [_to_queue_status(queue) for queue in answer.queues]


def _to_queue_status(queue: wire.QueueStatus) -> QueueStatus:
    oldest_id = queue.oldest_task_id
    return QueueStatus(
        capability=queue.capability,
        unfinished=queue.unfinished,
        queued=queue.queued,
        oldest=OldestTask(oldest_id, timedelta(milliseconds=queue.oldest_ms)) if oldest_id else None,
        instances=queue.instances,
        slots=queue.slots,
        busy_slots=queue.busy_slots,
        paused=queue.paused,
        breaker=_to_breaker_status(queue.breaker) if queue.HasField("breaker") else None,
    )


def _to_breaker_status(breaker: wire.BreakerStatus) -> BreakerStatus:
    return BreakerStatus(
        state=_breaker_states.name_of(breaker.state),
        trial_at=time_if_set(breaker.trial_at_ms),
        tripped_instances=list(breaker.tripped_instances),
    )
