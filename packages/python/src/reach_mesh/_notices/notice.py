from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reach_mesh._payloads.receive import inline_json_of
from reach_mesh._values.json import read_json
from reach_mesh._values.time import time_of
from reach_mesh._values.trace_context import TraceContext, to_trace_context
from reach_mesh._wire import notice_pb2 as wire

BROADCAST_TOPIC = "reach.broadcast"
DATA = "the notice's data"


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    id: str
    """The same on every delivery of this notice."""
    topic: str
    data: Any
    publisher: str
    """The agent whose handler published it, or else the publisher's identity."""
    published_at: datetime
    task_id: str | None
    """Set if a task's handler published it."""
    trace_id: str | None
    """Set if it is in a chain: a handler of a task or of another notice published it, or the mesh did."""
    trace_context: TraceContext | None
    """The span in which it was published, as W3C's headers. With OpenTelemetry installed it is current already."""


def to_notice(notice: wire.Notice) -> Notice:
    return Notice(
        id=notice.id,
        topic=notice.topic,
        data=read_json(inline_json_of(notice.data), f"the data of notice {notice.id}"),
        publisher=notice.publisher,
        published_at=time_of(notice.published_at_ms),
        task_id=notice.task_id or None,
        trace_id=notice.trace_id or None,
        trace_context=to_trace_context(notice.trace_context),
    )
