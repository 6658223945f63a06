from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire import context_pb2 as wire

Retention = Literal["transient", "project", "permanent"]
"""For a day, until its project is closed, or for ever; and in any case while an entry or a live task refers to it."""

retentions: "EnumNames[Retention, wire.Retention.ValueType]" = EnumNames(wire.Retention)


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextEntry:
    id: str
    type: str
    """Such as "task_goal", "partial_result", "final_result", "user_feedback", "decision", "artifact" or "note"."""
    content: Any
    """`None` once it is erased."""
    summary: str
    tags: list[str]
    parents: list[str]
    author: str
    """The agent whose handler wrote it, or else the writer's identity."""
    task_id: str | None
    """Set, like `trace_id`, if a handler wrote it."""
    trace_id: str | None
    project: str | None
    retention: Retention
    visible_to: list[str] | None
    """`None` if its whole namespace may see it."""
    created_at: datetime
    expires_at: datetime | None
    """Set if it is transient."""
    erased_at: datetime | None
    hidden: Literal[False] = False


@dataclass(frozen=True, slots=True, kw_only=True)
class HiddenEntry:
    """The place in a lineage of an entry whose `visible_to` leaves the reader out."""

    id: str
    parents: list[str]
    hidden: Literal[True] = True


def to_context_entry(entry: wire.Entry, content: Any) -> ContextEntry:
    return ContextEntry(
        id=entry.id,
        type=entry.type,
        content=content,
        summary=entry.summary,
        tags=list(entry.tags),
        parents=list(entry.parent_ids),
        author=entry.author,
        task_id=entry.task_id or None,
        trace_id=entry.trace_id or None,
        project=entry.project or None,
        retention=retentions.name_of(entry.retention),
        visible_to=list(entry.visible_to.names) if entry.HasField("visible_to") else None,
        created_at=time_of(entry.created_at_ms),
        expires_at=time_if_set(entry.expires_at_ms),
        erased_at=time_if_set(entry.erased_at_ms),
    )
