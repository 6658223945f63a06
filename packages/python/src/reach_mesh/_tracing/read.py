import asyncio
import re

from reach_mesh._caller.task_info import TaskInfo, to_task_info
from reach_mesh._caller.task_list import tasks as list_tasks
from reach_mesh._connection.connection import Connection
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError
from reach_mesh._tracing.details import find_task, in_turns, read_details
from reach_mesh._tracing.nodes import sum_usage
from reach_mesh._tracing.trace import Trace
from reach_mesh._tracing.tree import grow_tree
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._wire.router_pb2 import GetTaskRequest, RouterService

_PAGE_SIZE = 1000


async def trace(core: Core, id: str, *, limit: int | None = None) -> Trace:
    """All that one request set off, as a tree with its usage. `id` is that of any task in it, or the trace's.

    It reads up to `limit` tasks, the newest first: 100,000 by default, and at most 1,000,000.
    """
    rules.an_id("the id of a task or a trace", id)
    check_arguments("trace", locals(), {"limit": rules.integer(1, 1_000_000)})
    trace_id, most = await _trace_id_of(core, id), limit or 100_000
    found: dict[str, TaskInfo] = {}
    page = None
    while True:
        listed = await list_tasks(core, trace_id=trace_id, page=page, limit=min(_PAGE_SIZE, most - len(found)))
        found.update((task.id, task) for task in listed.tasks)
        if (page := listed.next) is None or len(found) >= most:
            break
    if not found:
        raise ReachError("NOT_FOUND", f'trace {trace_id} has no tasks left; see "reach tasks"')
    if truncated := page is not None:
        await _add_ancestors(core.connection, found)

    tasks = list(reversed(found.values()))
    tasks.sort(key=lambda task: (task.created_at, task.hops))
    details = await read_details(core.connection, tasks)
    # A large tree takes seconds, for which heartbeats cannot wait.
    tree = await asyncio.to_thread(grow_tree, tasks, details, truncated)
    budgets = [*{(it.of, it.name): it for task in tasks for it in task.budgets}.values()]
    return Trace(trace_id=trace_id, tree=tree, usage=sum_usage(tree), budgets=budgets, tasks=tasks, truncated=truncated)


async def _trace_id_of(core: Core, id: str) -> str:
    # Callers make tasks' ids, so one may look like a trace's.
    if re.fullmatch("[0-9a-f]{32}", id) and (await list_tasks(core, trace_id=id, limit=1)).tasks:
        return id
    return (await core.connection.unary(RouterService.get_task, GetTaskRequest(id=id))).task.trace_id


async def _add_ancestors(connection: Connection, found: dict[str, TaskInfo]) -> None:
    level = list(found.values())

    async def add(id: str) -> None:
        if task := await find_task(connection, id):
            level.append(to_task_info(task))

    while above := dict.fromkeys(id for it in level if (id := it.parent_id or it.started_by) and id not in found):
        level.clear()
        await in_turns(above, add)
        found.update((task.id, task) for task in level)
