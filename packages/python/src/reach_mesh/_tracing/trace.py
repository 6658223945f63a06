from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from reach_mesh._caller.task_info import TaskInfo, TaskState, WaitingFor
from reach_mesh._values.budget import BudgetStatus
from reach_mesh._values.usage import Usage

TraceKind = Literal[
    "task", "step", "sleep", "question", "callback", "gather", "decide", "value", "forEach", "repeat", "round", "check"
]
"""A "step" is a handler's recorded step. A workflow's step has the kind of what it does."""
TraceState = Literal[TaskState, "pending", "not_run", "skipped", "fell_back", "compensated"]
"""Only a workflow's steps have the states that tasks do not."""


@dataclass(frozen=True, slots=True)
class TraceError:
    reason: str
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class TraceNode:
    kind: TraceKind
    name: str | None = None
    """A workflow's step, as `clean`, `clean[3]`, `round 2`, `fallback` or `compensate`; or a handler's `key`."""
    declared: bool = False
    """Whether it is a step that a workflow's file lists."""
    needs: list[str] = field(default_factory=list)
    """For such a step: the names of the steps beside it that it waits for."""
    state: TraceState
    capability: str | None = None
    task_id: str | None = None
    """`None` if no one task stands for it."""
    agent: str | None = None
    attempts: int | None = None
    """For a task. To go on after being parked is no new attempt here."""
    created_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    usage: Usage | None = None
    """Its own and that of all below it."""
    budget: BudgetStatus | None = None
    """The one that was set for this task."""
    error: TraceError | None = None
    """Also the one that a fallback made up for, and why a voter's ballot did not count."""
    waiting_for: WaitingFor | None = None
    taken: Literal["reused", "cached", "joined"] | None = None
    """Where a result came from without a run: the run that this retries, the cache, or a task with the same key."""
    follows_on: bool = False
    """It is no child of the task above it, but was started by that one's notice or `on_complete`."""
    items: int | None = None
    """How many a `forEach` has, started or not."""
    sleep: timedelta | None = None
    question: str | None = None
    by: str | None = None
    """Who answered a question, or approved a task."""
    verdict: str | None = None
    children: list["TraceNode"] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """All that one request set off."""

    trace_id: str
    tree: list[TraceNode]
    """Usually one node. A task whose parent is no longer kept stands as a root too."""
    usage: Usage | None
    budgets: list[BudgetStatus]
    """Each that one of its tasks spends from, the outermost first."""
    tasks: list[TaskInfo]
    """What the tree is made from, oldest first and without payloads. It includes the records that runs keep."""
    truncated: bool
    """Whether `limit` left older tasks out, and so their usage. The ancestors of the others are still there."""
