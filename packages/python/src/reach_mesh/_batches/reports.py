"""What is told of a batch."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reach_mesh._caller.task_info import TaskState
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.budget import BudgetStatus, to_budget_status
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire import batch_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchStatus:
    """A batch's items, counted at one instant."""

    name: str
    total: int
    """The sum of the five that follow."""
    unfinished: int
    succeeded: int
    failed: int
    timed_out: int
    canceled: int
    created_at: datetime
    ended_at: datetime | None
    """`None`, like `expires_at`, while an item is unfinished."""
    expires_at: datetime | None
    budget: BudgetStatus | None


@dataclass(frozen=True, slots=True)
class BatchPage:
    batches: list[BatchStatus]
    """The one that was last submitted to comes first."""
    next: str | None
    """The `page` by which to ask for more; `None` on the last."""


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchResult:
    key: str
    task_id: str
    """The item's latest task."""
    state: TaskState
    output: Any
    error: ReachError | None
    """It is `NOT_FOUND` if the task has expired from history."""
    fallback_from: str | None
    """Set if a breaker's fallback stood in for this capability."""


@dataclass(frozen=True, slots=True)
class BatchRetryOutcome:
    retried: int
    refused: int
    """How many cannot run again, as when their capability is gone."""
    error: ReachError | None
    """Why the first of those cannot."""


def to_batch_status(batch: wire.Batch) -> BatchStatus:
    return BatchStatus(
        name=batch.name,
        total=batch.total,
        unfinished=batch.unfinished,
        succeeded=batch.succeeded,
        failed=batch.failed,
        timed_out=batch.timed_out,
        canceled=batch.canceled,
        created_at=time_of(batch.created_at_ms),
        ended_at=time_if_set(batch.ended_at_ms),
        expires_at=time_if_set(batch.expires_at_ms),
        budget=to_budget_status(batch.budget) if batch.HasField("budget") else None,
    )
