from dataclasses import dataclass
from datetime import datetime

from reach_mesh._core import Core
from reach_mesh._values.time import time_of
from reach_mesh._wire import monitor_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    id: str
    """The same in the notice that it fired and in the one that it cleared."""
    kind: str
    """One of "failures", "latency", "backlog", "no_agent" and "untaken". More may come."""
    capability: str
    fired_at: datetime
    value: float
    """As its notices have it: a share from 0 to 1 for "failures", tasks for "backlog", and otherwise milliseconds."""
    threshold: float
    message: str
    next_step: str
    task_id: str | None
    """A task that shows it."""


async def alerts(core: Core) -> list[Alert]:
    """The alerts that have fired and have not cleared, oldest first."""
    answer = await core.connection.unary(wire.MonitorService.list_alerts, wire.ListAlertsRequest())
    return [_to_alert(alert) for alert in answer.alerts]


def _to_alert(alert: wire.Alert) -> Alert:
    return Alert(
        id=alert.id,
        kind=alert.kind,
        capability=alert.capability,
        fired_at=time_of(alert.fired_at_ms),
        value=alert.value,
        threshold=alert.threshold,
        message=alert.message,
        next_step=alert.next_step,
        task_id=alert.task_id or None,
    )
