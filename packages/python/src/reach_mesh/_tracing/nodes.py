"""What all kinds of node are made with."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from reach_mesh._caller.task_info import TaskInfo
from reach_mesh._durable.ask import ASK
from reach_mesh._durable.sleep import SLEEP
from reach_mesh._durable.steps import STEP
from reach_mesh._tracing.details import Details
from reach_mesh._tracing.trace import TraceError, TraceKind, TraceNode, TraceState
from reach_mesh._values.usage import Usage


class Parts(NamedTuple):
    """What the nodes under one task are made from."""

    parent: TaskInfo
    details: Details
    grow: Callable[[TaskInfo], TraceNode]
    """Makes a task's node, with all below it."""
    truncated: bool
    """Whether a child that is missing may only have been left unread."""


UNDER_WAY = frozenset({"waiting", "queued", "assigned", "running", "suspended"})
FAILED = frozenset({"failed", "timed_out"})

_DERIVED_KEY = re.compile(r"(?:[0-9a-f]{64}|(?:gather|decide)-[0-9a-f]{32})#\d+")
_BUILT_IN_KINDS: dict[str, TraceKind] = {STEP: "step", SLEEP: "sleep", ASK: "question", "reach.callback": "callback"}
_COST_UNITS = 1e9


def name_of(key: str | None) -> str | None:
    """A key that an SDK derived is no name."""
    return None if key is None or _DERIVED_KEY.fullmatch(key) else key


def task_node(task: TaskInfo, children: list[TraceNode]) -> TraceNode:
    kind = _BUILT_IN_KINDS.get(task.capability, "task")
    return TraceNode(
        kind=kind,
        name=name_of(task.key),
        state=task.state,
        capability=task.capability if kind == "task" else None,
        task_id=task.id,
        agent=task.agent,
        attempts=_tries_of(task) if kind == "task" else None,
        created_at=task.created_at,
        started_at=task.attempts[0].started_at if task.attempts else None,
        ended_at=task.ended_at,
        usage=sum_usage([task, *children]),
        budget=next((it for it in task.budgets if it.of == "task" and it.name == task.id), None),
        error=TraceError(task.error.reason, task.error.message) if task.error else None,
        waiting_for=task.waiting_for,
        taken="reused" if task.reused_from else "cached" if task.cached_from else None,
        follows_on=task.started_by is not None,
        sleep=task.delay if kind == "sleep" else None,
        by=task.approval.by if task.approval else None,
        children=children,
    )


def group_node(
    kind: TraceKind, state: TraceState, children: list[TraceNode], records: Iterable[TaskInfo] = ()
) -> TraceNode:
    """A node that no task stands for. It lasts from the first of its children and `records` to the last."""
    parts: list[TraceNode | TaskInfo] = [*children, *records]
    return TraceNode(
        kind=kind,
        state=state,
        created_at=min((it.created_at for it in parts if it.created_at), default=None),
        ended_at=None if state in UNDER_WAY else max((it.ended_at for it in parts if it.ended_at), default=None),
        usage=sum_usage(children),
        children=children,
    )


def state_under_way(children: Sequence[TraceNode]) -> TraceState:
    """The state of a group that has not ended: it waits if all that is left of it does."""
    return "waiting" if {child.state for child in children} & UNDER_WAY == {"waiting"} else "running"


def sum_usage(users: Iterable[TraceNode | TaskInfo]) -> Usage | None:
    usages = [user.usage for user in users if user.usage]
    if not usages:
        return None
    # In a budget's units, so that the two agree.
    cost = sum(round(usage.cost * _COST_UNITS) for usage in usages) / _COST_UNITS
    return Usage(sum(usage.input_tokens for usage in usages), sum(usage.output_tokens for usage in usages), cost)


def _tries_of(task: TaskInfo) -> int:
    if not task.attempts:
        return 0
    parked = sum(it.outcome == "parked" for it in task.attempts[:-1]) + sum(it.folded for it in task.attempts)
    return task.attempts[-1].number - parked
