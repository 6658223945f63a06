from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reach_mesh._caller.task_info import TaskInfo, TaskState, task_states, to_task_info
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._wire.router_pb2 import ListTasksRequest, RouterService
from reach_mesh._wire.task_pb2 import TaskFilter


@dataclass(frozen=True, slots=True)
class TaskPage:
    tasks: list[TaskInfo]
    """Newest first, without inputs and outputs."""
    next: str | None
    """The `page` by which to ask for more; `None` on the last."""


_RULES: rules.Rules = {
    "state": rules.one_or_more(rules.one_of(task_states.names)),
    "capability": rules.name,
    "agent": rules.name,
    "labels": rules.labels,
    "trace_id": rules.an_id,
    "root_id": rules.an_id,
    "limit": rules.integer(1, 1_000),
    "page": rules.text,
}


async def tasks(
    core: Core,
    *,
    state: TaskState | Sequence[TaskState] | None = None,
    capability: str | None = None,
    agent: str | None = None,
    labels: Mapping[str, str] | None = None,
    trace_id: str | None = None,
    root_id: str | None = None,
    limit: int | None = None,
    page: str | None = None,
) -> TaskPage:
    """Up to `limit` tasks, 50 by default, that match all that is given. `root_id` is a task with its descendants."""
    given = locals()
    rules.check_options("tasks", {option: given[option] for option in _RULES}, _RULES)
    wanted = TaskFilter(
        states=task_states.numbers_of(state),
        capability=capability or "",
        agent=agent or "",
        labels=dict(labels or {}),
        trace_id=trace_id or "",
        root_id=root_id or "",
    )
    found: list[TaskInfo] = []
    while True:
        request = ListTasksRequest(filter=wanted, limit=(limit or 50) - len(found), page_token=page or "")
        response = await core.connection.unary(RouterService.list_tasks, request)
        found += map(to_task_info, response.tasks)
        page = response.next_page_token or None
        if page is None or len(response.tasks) >= request.limit:
            return TaskPage(found, page)
