from dataclasses import dataclass
from datetime import datetime

from reach_mesh._core import Core
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire.schedule_pb2 import ListSchedulesRequest, ScheduleService


@dataclass(frozen=True, slots=True)
class ScheduledRun:
    task_id: str
    at: datetime
    """When it was due."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ScheduleInfo:
    workflow: str
    cron: str
    time_zone: str
    next_at: datetime | None
    """`None` if the expression names no later time."""
    last: ScheduledRun | None


async def schedules(core: Core) -> list[ScheduleInfo]:
    """The workflows that start by the clock, the next that is due first."""
    return [
        ScheduleInfo(
            workflow=it.workflow,
            cron=it.cron,
            time_zone=it.time_zone,
            next_at=time_if_set(it.next_at_ms),
            last=ScheduledRun(it.last_task_id, time_of(it.last_at_ms)) if it.last_task_id else None,
        )
        for it in (await core.connection.unary(ScheduleService.list_schedules, ListSchedulesRequest())).schedules
    ]
